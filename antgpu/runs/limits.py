"""Stop rules. Each is an option that limits one of a job's counters."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from antgpu.errors import InputError, Option, warn
from antgpu.options import MOST_COUNT, Count, Help, Options, Positive
from antgpu.runs.command import Command
from antgpu.runs.job import Counters
from antgpu.runs.scenario import overridden

TIME = "time"


class GenerationLimits(Options):
    usual_generations: ClassVar[int] = 50

    generations: Annotated[
        Count | None, Help("Stop after so many generations.", default="50, or no limit if a time is given")
    ] = None
    patience: Annotated[Count | None, Help("Stop after so many generations without progress.")] = None
    time: Annotated[Positive | None, Help("Stop evolving after this long. The race follows.", "SECONDS")] = (
        None
    )

    def settled(self) -> Self:
        """A time limit alone leaves the generations open."""
        if self.generations or self.time:
            return self
        return self.model_copy(update={"generations": self.usual_generations})


class NewLimits(Options):
    """Those of every kind of run, as `resume` takes them."""

    generations: Annotated[Count | None, Help("The new total.")] = None
    steps: Annotated[Count | None, Help("The new total, for a training.")] = None
    evaluations: Annotated[Count | None, Help("The new total, for a minimization.")] = None
    patience: Annotated[Count | None, GenerationLimits.help_for("patience")] = None
    time: Annotated[Positive | None, Help("The new total, in seconds.", "SECONDS")] = None


class Force(Options):
    force: Annotated[bool, Help("Go on with a function that now gives other values.")] = False


def shares_used(command: Command, options: Mapping[str, Any], counters: Counters) -> dict[str, float]:
    """Of each limit that is set. A run is over when one reaches 1."""
    return {name: counters[name] / options[name] for name in command.limits if options.get(name)}


def reached(command: Command, options: Mapping[str, Any], counters: Counters) -> list[str]:
    return [name for name, share in shares_used(command, options, counters).items() if share >= 1]


def extended(
    command: Command, stored: Mapping[str, Any], counters: Counters, new_limits: Mapping[str, Any]
) -> dict[str, Any]:
    """A stored run's options under new limits, which lift any that it has already reached."""
    if not new_limits:
        return dict(stored)
    lifted = {name: False if stored[name] is True else None for name in reached(command, stored, counters)}
    options = overridden({**stored, **lifted}, new_limits, command)
    if not (options.get(command.count) or options.get(TIME)):  # or the default would apply again
        options[command.count] = MOST_COUNT
    return options


def check_totals(
    command: Command,
    folder: Path,
    options: Mapping[str, Any],
    counters: Counters,
    new_limits: Mapping[str, Any],
) -> None:
    if TIME in new_limits and options[TIME] <= (spent := counters.get(TIME, 0)):
        warn(
            f"{folder} has run for {spent:.3g} s already, and ",
            Option(TIME),
            " is the new total, so it ends here",
        )
    done = counters[command.count]
    if (total := options.get(command.count)) and done >= total + command.step_size(options):
        raise InputError(
            f"{folder} has run {done:,} {command.count} already; ", Option(command.count), " is the new total"
        )

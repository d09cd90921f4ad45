"""Stop rules. Each is an option that is compared with one of a job's counters."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from antgpu.errors import InputError, Option, warn
from antgpu.options import MOST_COUNT, Count, Help, Options, Positive
from antgpu.runs.command import Command, Target
from antgpu.runs.job import Counters, Job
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
    """The stop rules of all commands, as `resume` takes them."""

    generations: Annotated[Count | None, Help("The new total.")] = None
    steps: Annotated[Count | None, Help("The new total, for a training.")] = None
    evaluations: Annotated[Count | None, Help("The new total, for a minimization.")] = None
    patience: Annotated[Count | None, GenerationLimits.help_for("patience")] = None
    time: Annotated[Positive | None, Help("The new total, in seconds.", "SECONDS")] = None
    target: Annotated[float | None, Help("The new target, for a minimization.")] = None
    target_score: Annotated[float | None, Help("The new target, for a training.")] = None


class Force(Options):
    force: Annotated[bool, Help("Go on with a function that now gives other values.")] = False


def shares_used(command: Command, options: Mapping[str, Any], counters: Counters) -> dict[str, float]:
    """Of each limit that is set. A run is over when one reaches 1."""
    return {name: counters[name] / options[name] for name in command.limits if options.get(name)}


def _reached_limits(command: Command, options: Mapping[str, Any], counters: Counters) -> list[str]:
    return [name for name, share in shares_used(command, options, counters).items() if share >= 1]


def _is_reached(target: Target, options: Mapping[str, Any], counters: Counters) -> bool:
    goal = options.get(target.option)
    if goal is None or (target.switch and not options[target.switch]):
        return False
    value = counters.get(target.option, math.nan)
    return value >= goal if target.is_higher_better(options) else value <= goal


def stop_reason(command: Command, options: Mapping[str, Any], job: Job) -> str | None:
    """If several rules are met at once, a target is the one to name."""
    counters = job.counters()
    if (target := command.target) and _is_reached(target, options, counters):
        return target.switch or target.option
    return job.own_stop_reason or next(iter(_reached_limits(command, options, counters)), None)


def _target_changes(
    target: Target, stored: Mapping[str, Any], counters: Counters, new_limits: Mapping[str, Any]
) -> dict[str, Any]:
    if target.option in new_limits:
        return {target.switch: True} if target.switch else {}
    if _is_reached(target, stored, counters):
        return {target.switch: False} if target.switch else {target.option: None}
    return {}


def extended(
    command: Command, stored: Mapping[str, Any], counters: Counters, new_limits: Mapping[str, Any]
) -> dict[str, Any]:
    """A stored run's options under new stop rules.

    A new limit lifts the rules that it has already met. A new target does not, as it may never be reached.
    """
    if not new_limits:
        return dict(stored)
    has_new_limit = any(name in new_limits for name in command.limits)
    changes = dict.fromkeys(_reached_limits(command, stored, counters) if has_new_limit else ())
    if command.target:
        changes |= _target_changes(command.target, stored, counters, new_limits)
    options = overridden({**stored, **changes}, new_limits, command)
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

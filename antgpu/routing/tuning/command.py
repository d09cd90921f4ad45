"""`tune`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field

from antgpu.errors import InputError, Option
from antgpu.io.archive import State
from antgpu.optimizers.genetic import Rates
from antgpu.options import Count, FigureFormat, Hardware, Help, OneOrMore, Options
from antgpu.places.options import Columns, PlaceSources
from antgpu.places.readers.objects import places_from
from antgpu.routing.tours.classic import TourBudget
from antgpu.routing.tuning.job import PARAMETERS, TuningJob, instance_file
from antgpu.routing.tuning.result import TEST_RUNS, Tuning
from antgpu.runs.command import Argument, Command, Paragraph, TextTable
from antgpu.runs.evolution import Settings
from antgpu.runs.evolution_history import EvolutionHistory
from antgpu.runs.job import Counters
from antgpu.runs.limits import GenerationLimits
from antgpu.runs.placement import announced_backend
from antgpu.runs.scenario import read_scenario
from antgpu.text import command_line, counted


class Instances(Options):
    files: Annotated[list[Any], OneOrMore, Help("The instances to tune on.", is_flag=False, is_path=True)] = (
        Field(default_factory=list)
    )
    test: Annotated[
        list[Any], OneOrMore, Help("An instance to test the champion on.", "FILE", is_path=True)
    ] = Field(default_factory=list)


# Each score takes thousands of tours, so the population is small and leans on mutation.
TuningSettings = Settings.with_defaults(colonies=64, final_trials=16)
TuningRates = Rates.with_defaults(discard=0.6, mutation=0.08)


class TuningLimits(GenerationLimits):
    usual_generations: ClassVar[int] = 18

    generations: Annotated[
        Count | None, GenerationLimits.help_for("generations", default="18, or no limit if a time is given")
    ] = None


class TuningOutput(Options):
    figure_format: FigureFormat = "png"


def _table(tuning: Tuning) -> TextTable:
    rows = [
        (
            tested.name,
            name,
            f"{it.length:,.6g}",
            "{:,.6g} to {:,.6g}".format(*it.interval),
            f"{it.length / (tested.default.length or 1) - 1:+.2%}",
        )
        for tested in tuning.tests
        for name, it in tested.contenders().items()
    ]
    return TextTable(
        ("test file", "", "mean length", "95% interval", "against default"), rows, text_columns=2
    )


class Tune(Command):
    name = "tune"
    report = "antgpu.routing.tuning.report:TUNINGS"
    argument = Argument(
        "FILE...", "Instances to tune on, or a TOML scenario. Ctrl-C gives the best so far.", repeats=True
    )
    outlives_its_folder = True
    own_files = (PARAMETERS, instance_file("*"))

    def option_groups(self) -> Sequence[type[Options]]:
        return (
            Instances,
            TourBudget,
            TuningSettings,
            TuningLimits,
            TuningRates,
            Columns,
            TuningOutput,
            Hardware,
        )

    def options_named(self, words: Sequence[str], encoding: str | None) -> dict[str, Any]:
        if len(words) == 1 and Path(*words).suffix.lower() == ".toml":
            return read_scenario(Path(*words), self, encoding)
        return {"files": list(words)}

    def new_job(self, options: Mapping[str, Any], given: None, stack: ExitStack) -> TuningJob:
        instances = Instances.picked_from(options)
        if not (instances.files and instances.test):
            raise InputError(
                "give instances to tune on, and with ", Option("test"), " at least one to test on"
            )
        columns = Columns.picked_from(options)
        training = [places_from(PlaceSources(points=source), columns) for source in instances.files]
        testing = [places_from(PlaceSources(points=source), columns) for source in instances.test]
        settled = TuningLimits.picked_from(options).settled().model_dump()
        for group in TourBudget, TuningSettings, TuningRates, TuningOutput:
            settled |= group.picked_from(options).model_dump()
        hardware = Hardware.picked_from(options)
        return TuningJob(training, testing, settled, partial(announced_backend, hardware, stack))

    def counters_in(self, state: State) -> Counters:
        return EvolutionHistory.from_state(state).counters()

    def closing_text(self, result: Tuning) -> Iterator[Paragraph]:
        if result.tests:
            yield _table(result)
            tours = result.parameters["tours"]
            yield f"Means of {TEST_RUNS} runs of {tours:,} tours. The default is Ant Colony System."
        else:
            generations = counted(len(result.history), "generation")
            yield f"Interrupted after {generations}, so the champion is untested."
        chosen = {
            name: value for name, value in result.parameters.items() if name not in TourBudget.model_fields
        }
        variant = chosen.pop("variant")
        digits = 3 if result.folder else 8  # all of them, if they are in no file
        yield f"Champion: {variant}, " + ", ".join(
            f"{name} {value:.{digits}g}" for name, value in chosen.items()
        )
        if result.folder:
            yield (
                f"Run it with: {command_line('solve', 'FILE')} ",
                Option("params", result.folder / PARAMETERS),
            )

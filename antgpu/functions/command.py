"""`minimize`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from antgpu import optimizers
from antgpu.errors import InputError, Option, blaming
from antgpu.functions.array_job import ArrayJob
from antgpu.functions.convergence import LastGain
from antgpu.functions.definition import Definition, PythonObjects, definition_of
from antgpu.functions.host_job import HostJob
from antgpu.functions.incumbent import best_feasible_in
from antgpu.functions.job import BEST_ARRAYS, FRONT, MinimizeJob
from antgpu.functions.log import EARLIER_RESULTS, EVALUATIONS
from antgpu.functions.options import (
    Budget,
    Calling,
    SearchSettings,
    Study,
    TableReading,
    Workers,
    own_options,
)
from antgpu.functions.residence import is_resident
from antgpu.functions.result import TARGET, Minimum
from antgpu.functions.storage import ARRAYS, read_arrays, read_space
from antgpu.io.archive import State, naming_damage, read_archive
from antgpu.io.files import read_toml
from antgpu.options import Hardware, Options, TextEncoding, declarations, refuse_foreign
from antgpu.runs.command import Argument, Command, Paragraph, Target
from antgpu.runs.evolution_job import Cluster
from antgpu.runs.job import Counters
from antgpu.runs.scenario import read_scenario

WITHOUT_COMPILING = ". It runs without ", Option("compiled", True)


def _refuse_options_among_genes(space: Any, options: Mapping[str, Any]) -> None:
    """In TOML, every line below `[space]` belongs to it."""
    for name, entry in space.items() if isinstance(space, Mapping) else ():
        if name in options and not isinstance(entry, Mapping | list):
            raise InputError(f"{name} is read as a gene: move its line above [space]")


def check_scratch(calling: Calling) -> None:
    if calling.scratch and not calling.compiled:
        raise InputError(Option("scratch"), " is for a function with ", Option("compiled", True))


def check_compiled(definition: Definition, options: Mapping[str, Any]) -> None:
    if (form := definition.objective.space.form) and not (form.is_vector and form.library.name == "numpy"):
        raise InputError("a compiled function takes one NumPy vector", *WITHOUT_COMPILING)
    if definition.objective.space.stepped:
        raise InputError("a compiled function can have no gene with a step", *WITHOUT_COMPILING)
    if definition.timeout:
        raise InputError("a kernel cannot be ended by ", Option("timeout"), *WITHOUT_COMPILING)
    for name in "vectorized", "workers", "scheduler":
        if options.get(name) and (name, options[name]) != ("workers", 1):
            raise InputError("a compiled function runs on its backend's threads, so leave out ", Option(name))


def check_uncompiled(options: Mapping[str, Any]) -> None:
    if Hardware.picked_from(options).backend == "cuda":
        raise InputError(
            "Python code cannot run on a GPU: give ",
            Option("compiled", True),
            ", or an x0 that lies on the GPU, with ",
            Option("vectorized", True),
        )
    if options.get("scheduler") is not None and options.get("workers"):
        raise InputError("a cluster has its own workers, so leave out ", Option("workers"))


def study_options(path: Path, command: Command, encoding: str | None) -> dict[str, Any]:
    options = read_scenario(path, command, encoding)
    with blaming(path):
        if "space" not in options and (x0 := options.get("x0")) and isinstance(x0, Mapping | list):
            options["space"] = {name: {} for name in x0} if isinstance(x0, Mapping) else [{}] * len(x0)
        _refuse_options_among_genes(options.get("space"), declarations(command.option_groups()))
        read_space(options.get("space"))
    return {"directory": str(path.parent), **options}


def with_stored_arrays(
    folder: Path, options: Mapping[str, Any], given: PythonObjects | None
) -> PythonObjects:
    given = given or PythonObjects()
    if "resident" in options:
        with naming_damage(folder / ARRAYS, "restore it from a backup"):
            return given._replace(stored_start=read_arrays(read_archive(folder / ARRAYS), given.like))
    if given.like is not None:
        raise InputError("the run was begun without arrays of yours, so leave out ", Option("like"))
    return given


class Minimize(Command):
    name = "minimize"
    report = "antgpu.functions.report:MINIMIZATIONS"
    argument = Argument(
        "STUDY", "A TOML file: a function or a command, and its space. Ctrl-C gives the best so far."
    )
    limits = ("evaluations", "time", "patience")
    count = "evaluations"
    target = Target(TARGET, is_higher_better=lambda options: bool(options.get("maximize")))
    adjustable = ("on_error", "timeout")
    own_files = (EVALUATIONS, EARLIER_RESULTS, FRONT, ARRAYS, BEST_ARRAYS)

    def option_groups(self) -> Sequence[type[Options]]:
        return (
            Budget,
            SearchSettings,
            Calling,
            Study,
            TableReading,
            Workers,
            Hardware,
            Cluster,
            TextEncoding,
            *optimizers.option_groups(),
        )

    def check(self, options: Mapping[str, Any]) -> None:
        algorithm = options.get("algorithm", "auto")
        own_groups = SearchSettings, own_options(algorithm)
        refuse_foreign(options, own_groups, optimizers.option_groups(), f"{algorithm} algorithm")
        super().check(options)

    def options_named(self, words: Sequence[str], encoding: str | None) -> dict[str, Any]:
        return study_options(Path(*words), self, encoding)

    def delegate_for(self, words: Sequence[str], encoding: str | None) -> str | None:
        with blaming(Path(*words)):
            return "illuminate" if "measures" in read_toml(Path(*words), encoding or "utf-8") else None

    def new_job(
        self, options: Mapping[str, Any], given: PythonObjects | None, stack: ExitStack
    ) -> MinimizeJob:
        definition = definition_of(options, given or PythonObjects())
        objective = definition.objective
        check_scratch(objective.calling)
        has_earlier = bool(definition.stored["earlier_results"])
        if objective.space.form:
            definition.stored["resident"] = is_resident(objective, options, has_earlier)
            if definition.stored["resident"]:
                return ArrayJob(definition, options, stack)
        if objective.calling.compiled:
            from antgpu.functions.compiled_job import CompiledJob, resident_optimizer

            if objective.settings.objectives > 1:
                raise InputError("a compiled search takes one objective", *WITHOUT_COMPILING)
            check_compiled(definition, options)
            if not has_earlier and (name := resident_optimizer(objective)):
                return CompiledJob(definition, name, options, stack)
            return HostJob(definition, options, stack)
        check_uncompiled(options)
        return HostJob(definition, options, stack)

    def stored_job(
        self, folder: Path, options: Mapping[str, Any], given: PythonObjects | None, stack: ExitStack
    ) -> MinimizeJob:
        return self.new_job(options, with_stored_arrays(folder, options, given), stack)

    def counters_in(self, state: State) -> Counters:
        progress = state.part("progress")
        return {
            "evaluations": progress.values["evaluations"],
            "time": progress.values["seconds"],
            "patience": progress.values["evaluations"] - LastGain.of(progress.arrays["history"]).evaluations,
            TARGET: best_feasible_in(progress.arrays["history"]),
        }

    def closing_text(self, result: Minimum) -> Iterator[Paragraph]:
        yield repr(result)

"""`evolve`: the command that every problem in `registry.PROBLEMS` has."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, Literal

from antgpu import optimizers
from antgpu.engine.problem import Problem
from antgpu.engine.race import estimate_columns
from antgpu.engine.streams import Purpose, stream
from antgpu.errors import InputError, Option
from antgpu.io.archive import State
from antgpu.io.csv_writer import write_table
from antgpu.io.graphs import GRAPH_SUFFIXES
from antgpu.optimizers.map_elites import MapElites
from antgpu.options import FigureFormat, Hardware, Help, Options, TextEncoding, declarations, refuse_foreign
from antgpu.problems import registry
from antgpu.problems.mapping import MAP_ELITES, MapMaker, MeasureOptions
from antgpu.problems.result import Result, closing_text
from antgpu.progress import Tick
from antgpu.runs.command import Argument, Command, Paragraph
from antgpu.runs.elite_map import ARCHIVE_PICTURE, ARCHIVE_TABLE
from antgpu.runs.evolution import Evolution, Settings
from antgpu.runs.evolution_history import EvolutionHistory
from antgpu.runs.evolution_job import Cluster, EvolutionJob, open_scorer
from antgpu.runs.evolvable import ChampionRun, Evolvable, evolvable
from antgpu.runs.folder import RESULTS
from antgpu.runs.job import Counters, Recorder
from antgpu.runs.limits import GenerationLimits
from antgpu.runs.records import RECORDS, Records
from antgpu.runs.scenario import BUNDLED, find_scenario, read_scenario

REVIEWED_INDIVIDUALS = 128
AGREEMENT = 1e-5  # between two float32 scores, as a share


class EvolveOptions(Options):
    problem: Annotated[str, Help("What to evolve, by its name in the registry.", is_flag=False)] = "foraging"
    record: Annotated[Literal["summary", "all"], Help("all keeps every individual of every generation.")] = (
        "summary"
    )
    figure_format: FigureFormat = "png"


class AlgorithmOption(Options):
    algorithm: Annotated[
        str | None,
        Help(
            "What proposes each generation: ga (the paper's), mixed-ga, cmaes, de, nsga2 or map-elites. "
            "For cartpole also how agents learn: dqn, the default, or ddqn.",
            "NAME",
            default="ga",
        ),
    ] = None


class EvolveJob(EvolutionJob):
    problem: Evolvable

    def __init__(self, evolution: Evolution, own_options: Mapping[str, Any]) -> None:
        super().__init__(evolution, own_options)
        self._code_hash = self._stored_code_hash = self.problem.code_hash()

    def step(self, tick: Tick) -> None:
        super().step(tick)
        if self.evolution.history.generation == 1:
            self.problem.review_first_generation(self.evolution.population.scores(1, REVIEWED_INDIVIDUALS))

    def state(self) -> State | None:
        state = super().state()
        return state and state | State({"code_hash": self._code_hash})

    def restore(self, state: State) -> None:
        self._stored_code_hash = state.values["code_hash"]
        super().restore(state)

    def prepare_to_resume(self, folder: Path, is_forced: bool) -> None:
        """The race scores every leader afresh, so forcing leaves no old score in the result."""
        if is_forced or self._stored_code_hash == self._code_hash:
            return
        stored, now = self.evolution.score_leader_again()
        if not math.isclose(stored, now, rel_tol=AGREEMENT):
            raise InputError(
                f"the run was begun on another fitness function: its best genome scored {stored:.7g}, "
                f"and now scores {now:.7g}. To go on all the same, give ",
                Option("force", True),
            )

    def finish(self, stopped_by: str, folder: Path | None) -> Result:
        evolution = self.evolution
        archive = None
        if isinstance(evolution.optimizer, MapElites):
            maker = MapMaker(evolution, evolution.optimizer, self.problem.behaviours())
            verdict = evolution.choose_champion(maker.best_genomes())
            archive = maker.with_champion(verdict.champion)
        else:
            verdict = evolution.choose_champion()
        champion = ChampionRun(
            genes=verdict.champion.genes,
            backend=evolution.scorer.backend,
            id=verdict.typical_run,
            stream=stream(evolution.settings.seed, Purpose.FINAL),
            runs=verdict.champion.runs,
        )
        backend, hardware = evolution.scorer.describe()
        return Result(
            champion=verdict.champion,
            baselines=verdict.baselines,
            digest=evolution.snapshot().digest,
            backend=backend,
            hardware=hardware,
            stopped_by=stopped_by,
            seconds={"colonies": evolution.history.scoring_seconds, "total": evolution.history.clock.seconds},
            folder=folder,
            history=evolution.history.rows.copy(),
            problem=self.problem,
            findings=self.problem.findings(champion),
            archive=archive,
            usable=archive is None or len(archive) > 0,
        )

    def write_inputs(self, folder: Path) -> None:
        self.problem.write_inputs(folder)

    def recorders(self, folder: Path) -> Sequence[Recorder]:
        return [Records(folder / RECORDS, self.evolution)] if self.options()["record"] == "all" else []

    def write_results(self, folder: Path, result: Result) -> None:
        super().write_results(folder, result)
        estimates = [("champion", result.champion), *result.baselines.items()]
        write_table(folder / RESULTS, [{"name": name} | estimate_columns(it) for name, it in estimates])
        result.findings.write(folder, self.options()["figure_format"])
        if result.archive is not None:
            result.archive.write(folder, list(result.champion.genes), self.options()["figure_format"])


def _problem_groups() -> list[type[Options]]:
    return [group for name in registry.PROBLEMS for group in registry.problem_named(name).option_groups]


def _with_optimizer(options: Mapping[str, Any]) -> dict[str, Any]:
    """`algorithm` names an optimizer, unless a problem has an option of that name, with other values."""
    options = dict(options)
    name = options.get("algorithm")
    problem = registry.problem_named(EvolveOptions.picked_from(options).problem)
    if name in ("auto", *optimizers.offered_names()) or (
        name and "algorithm" not in declarations(problem.option_groups)
    ):
        del options["algorithm"]
        options["optimizer"] = Settings.model_fields["optimizer"].default if name == "auto" else name
    if MeasureOptions.among(options) and options.setdefault("optimizer", MAP_ELITES) != MAP_ELITES:
        raise InputError("a map's measures and cells need ", Option("algorithm", MAP_ELITES))
    if options.get("optimizer") == MAP_ELITES and options.get("patience"):
        raise InputError("a map has no one fitness to gain in, so leave out ", Option("patience"))
    return options


def _with_rules(problem: Evolvable, options: Mapping[str, Any]) -> Evolvable:
    return problem.replace(**{name: options[name] for name in problem.rule_names if name in options})


class Evolve(Command):
    name = "evolve"
    report = "antgpu.problems.report:EVOLUTIONS"
    argument = Argument(
        "SCENARIO",
        "A TOML file, or table1, figure2, riverside, harvest or cartpole. Flags override it.",
        "table1",
    )

    @property
    def own_files(self) -> Sequence[str]:
        problems = map(registry.problem_named, registry.PROBLEMS)
        return [
            RECORDS,
            ARCHIVE_TABLE,
            ARCHIVE_PICTURE,
            *(name for problem in problems for name in problem.own_files),
        ]

    def files_outdated_by_resume(self, folder: Path) -> Sequence[Path]:
        from antgpu.foraging.replay.files import replay_files

        return replay_files(folder)

    def option_groups(self) -> Sequence[type[Options]]:
        search: list[type[Options]] = [
            Settings,
            AlgorithmOption,
            MeasureOptions,
            GenerationLimits,
            *optimizers.option_groups(),
        ]
        return *search, *_problem_groups(), EvolveOptions, Hardware, Cluster, TextEncoding

    def options_named(self, words: Sequence[str], encoding: str | None) -> dict[str, Any]:
        (name,) = words
        if Path(name).suffix.lower() in GRAPH_SUFFIXES:
            raise InputError(f"{name} is a graph, not a scenario: give it as ", Option("graph", name))
        if name == self.argument.default:
            return {}  # its settings are the defaults, to which a problem may prefer others
        return read_scenario(find_scenario(name, BUNDLED), self, encoding)

    def check(self, options: Mapping[str, Any]) -> None:
        AlgorithmOption.picked_from(options)
        super().check(_with_optimizer(options))

    def _job(self, problem: Evolvable, options: Mapping[str, Any], stack: ExitStack) -> EvolveJob:
        settings = Settings.picked_from(options)
        own_group = optimizers.optimizer_named(settings.optimizer).option_group
        refuse_foreign(options, [own_group], optimizers.option_groups(), f"{settings.optimizer} optimizer")
        options = {**problem.usual_options(), **options}
        layout = MeasureOptions.picked_from(options) if settings.optimizer == MAP_ELITES else None
        if layout:
            layout.check_against(problem)
            problem = problem.watched()
        scorer = open_scorer(problem, options, stack)
        stored = {
            **GenerationLimits.picked_from(options).settled().model_dump(),
            **EvolveOptions.picked_from(options).model_dump(),
            "problem": "custom",
        }
        if problem.name in registry.PROBLEMS:  # any other has to be given again, as a Custom has
            stored |= {"problem": problem.name, **problem.options()}
        if not layout:
            return EvolveJob(Evolution(scorer, options), stored)
        layout = layout.settled(scorer, problem.behaviours(), Settings.picked_from(options).colonies)
        evolution = Evolution(scorer, options, layout.as_cells(problem.behaviours()))
        return EvolveJob(evolution, stored | layout.model_dump())

    def new_job(self, options: Mapping[str, Any], given: Problem | None, stack: ExitStack) -> EvolveJob:
        options = _with_optimizer(options)
        if given is None:
            problem_type = registry.problem_named(EvolveOptions.picked_from(options).problem)
            refuse_foreign(
                options, problem_type.option_groups, _problem_groups(), f"{problem_type.name} problem"
            )
            return self._job(problem_type.from_options(options), options, stack)
        problem = evolvable(given)
        others = {name: value for name, value in options.items() if name not in problem.rule_names}
        refuse_foreign(others, [], _problem_groups(), "run, once its problem is made")
        return self._job(_with_rules(problem, options), options, stack)

    def stored_job(
        self, folder: Path, options: Mapping[str, Any], given: Problem | None, stack: ExitStack
    ) -> EvolveJob:
        if given is None:
            problem = registry.problem_named(options["problem"]).from_folder(folder, options)
        else:
            problem = _with_rules(evolvable(given), options)
        return self._job(problem, options, stack)

    def folder_stem(self, words: Sequence[str], options: Mapping[str, Any], flags: Mapping[str, Any]) -> str:
        """After the file of the problem, if a flag has given one."""
        paths = [
            flags[name]
            for name, it in declarations(_problem_groups()).items()
            if it.help.is_path and name in flags and name != "test"
        ]
        first = (paths or words)[0]
        return Path(first[0] if isinstance(first, list) else first).stem

    def counters_in(self, state: State) -> Counters:
        return EvolutionHistory.from_state(state).counters()

    def closing_text(self, result: Result) -> Iterator[Paragraph]:
        return closing_text(result)

    def samples(self) -> Iterator[Problem]:
        for name in registry.PROBLEMS:
            yield from registry.problem_named(name).samples()

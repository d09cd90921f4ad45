"""An optimizer at work on a problem, one generation at a time."""

from collections.abc import Mapping
from time import perf_counter
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from antgpu.backends import Backend
from antgpu.engine.generation import Space, Stage
from antgpu.engine.population import Population, ResidentGeneration, Snapshot, population_rows
from antgpu.engine.problem import Problem, gene_ranges
from antgpu.engine.race import Estimate, Verdict, judge, named_genes
from antgpu.engine.scorer import Scorer
from antgpu.engine.space import real_cube
from antgpu.engine.streams import Purpose, stream
from antgpu.errors import InputError, Option
from antgpu.io.archive import State
from antgpu.kernels.elites.tables import Cells
from antgpu.optimizers import Optimizer, full_name, optimizer_named, started
from antgpu.options import Count, Help, Options, Seed
from antgpu.progress import Tick
from antgpu.runs.evolution_history import EvolutionHistory

FIRST_SPREAD = 0.3  # wide, since a first generation of thousands can afford to cover the space
Runs = Annotated[int, Field(ge=1, le=10**6)]


class Settings(Options):
    """What every evolution has, whatever its problem and its optimizer."""

    colonies: Annotated[Count, Help("The size of the population.")] = 3000
    trials: Annotated[Runs, Help("Runs that are averaged for each score.")] = 1
    final_trials: Annotated[Runs, Field(ge=2), Help("Fresh runs behind each reported fitness.")] = 3000
    optimizer: Annotated[str, Help("What proposes each generation, by its name in the registry.", "NAME")] = (
        "ga"
    )
    seed: Seed = 0


class Evolution:
    def __init__(self, scorer: Scorer, options: Mapping[str, Any], cells: Cells | None = None) -> None:
        """`options` are those of `Settings` and of the optimizer. `cells` are for a map of behaviours."""
        self.scorer = scorer
        self.problem = scorer.problem
        self.settings = Settings.picked_from(options)
        self.history = EvolutionHistory.empty(self.problem.genes)
        size = self.settings.colonies
        optimizer_named(self.settings.optimizer)
        low, high = gene_ranges(self.problem.genes).T
        centre = [0.5] * len(low)
        stage = Stage(full_name(self.settings.optimizer), population=size, start=centre, spread=FIRST_SPREAD)
        self._space = Space(
            low, high, real_cube(len(low)), scorer.backend, self.settings.seed, stage, keeps_digests=True
        )
        if cells:
            self._space = self._space._replace(cells=cells, is_noisy=self.problem.noisy)
        self._options = options
        self._asked = 0  # the number of the last generation that was filled
        self.population = Population(self._space, scorer, size)
        self.optimizer = self._started(0)
        if self.optimizer.size != size:
            raise InputError(
                f"{self.settings.optimizer} needs ", Option("colonies", self.optimizer.size), " or more"
            )
        self.population.compile()
        self.optimizer.compile(self.latest)

    def _started(self, restarts: int) -> Optimizer:
        stage = self._space.stage._replace(number=restarts)
        return started(self._space._replace(stage=stage), self._options)

    @classmethod
    def on(cls, backend: Backend, problem: Problem, **options: Any) -> Self:
        """With room for its generations alone, not for a race."""
        rows = population_rows(problem, Settings.picked_from(options).colonies)
        return cls(Scorer(problem, backend, rows, probe_rows=1), options)

    def options(self) -> dict[str, Any]:
        return {**self.settings.model_dump(), **self.optimizer.options.model_dump()}

    @property
    def latest(self) -> ResidentGeneration:
        """The last generation that was scored."""
        return self.population.generation(self.history.generation)

    @property
    def _is_asked(self) -> bool:
        """Whether the next generation is filled, and awaits its scores."""
        return self._asked == self.history.generation + 1

    def _next_generation(self) -> ResidentGeneration:
        generation = self.population.generation(self.history.generation + 1)
        if not self._is_asked:
            leader = self.history.samples[-1].leaders[0] if self.history.samples else None
            generation.begin(generation.number, self.settings.colonies, leader)
        return generation

    def propose(self) -> ResidentGeneration:
        """The next generation, unscored. An optimizer that is done starts afresh."""
        generation = self._next_generation()
        if not self._is_asked:
            if self.optimizer.is_done:
                self.optimizer = self._started(self.optimizer.space.stage.number + 1)
            self.optimizer.ask(generation)
            self._asked = generation.number
        return generation

    def advance(self, tick: Tick | None = None) -> None:
        """Make and score a generation. If that is cut short, the last one is still whole."""
        began = perf_counter()
        generation = self.propose()
        key = stream(self.settings.seed, Purpose.SCORING, generation.number)
        statistics = self.population.score(generation.number, self.settings.trials, key, tick)
        self.optimizer.tell(generation)
        self.optimizer.review()
        # Under noise the best score is luck, so progress is judged by the median.
        watched = "median" if self.problem.noisy else "best"
        self.history.add_generation(statistics, perf_counter() - began, watched)

    def snapshot(self) -> Snapshot:
        return self.latest.snapshot()

    def last_leader(self) -> Verdict:
        """The best of the last generation, on the one score that it has."""
        fitness = float(self.history.rows["best"][-1])
        genes = named_genes(self.problem, self.history.samples[-1].leaders[0])
        return Verdict(Estimate(genes, fitness, (fitness, fitness), 1), {})

    def score_leader_again(self) -> tuple[float, float]:
        """The last generation's best score, and that individual's score now on the same random numbers."""
        genes, fitness, _ = self.snapshot()
        best = np.array([fitness.argmin()])
        key = stream(self.settings.seed, Purpose.SCORING, self.history.generation)
        again = self.scorer.evaluate(genes[best], best, key, self.settings.trials)
        return float(fitness[best][0]), float(again.fitness[0])

    def choose_champion(self, *others: NDArray[np.float32]) -> Verdict:
        """Race the leaders of all generations. But a genome means nothing without the state it grew with."""
        if self.problem.state():
            return self.last_leader()
        leaders = np.unique(
            np.concatenate([*(sample.leaders for sample in self.history.samples), *others]), axis=0
        )
        return judge(self.scorer, leaders, self.settings.seed, self.settings.final_trials)

    def state(self) -> State:
        genes, fitness, inherited = self.snapshot()
        arrays = {f"state_{index}": array for index, array in enumerate(inherited)}
        values = {"state_arrays": len(inherited), "restarts": self.optimizer.space.stage.number}
        own = State(values, {"genes": genes, "fitness": fitness, **arrays})
        unscored = self._next_generation().unscored_state() if self._is_asked else State()
        return (
            own
            | self.history.state()
            | self.optimizer.state().named("optimizer")
            | unscored.named("unscored")
        )

    def restore(self, state: State) -> None:
        inherited = tuple(state.arrays[f"state_{index}"] for index in range(state.values["state_arrays"]))
        snapshot = Snapshot(state.arrays["genes"], state.arrays["fitness"], inherited)
        if restarts := state.values["restarts"]:
            self.optimizer = self._started(restarts)
        self.history = EvolutionHistory.from_state(state)
        self._asked = self.history.generation
        self.optimizer.restore(state.part("optimizer"), self.population.restore(self._asked, snapshot))
        if (unscored := state.part("unscored")).arrays:
            self._next_generation().restore_unscored(unscored)
            self._asked += 1

"""The search behind `solve`: one population of colonies after another.

A population evolves until its tours agree. Then a new one starts, as large as there is time for,
and in the end crosses with the best tour so far. One that is running out of time drops its worse
half, which hastens agreement.
"""

import math
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray

from antgpu.engine.population import Snapshot
from antgpu.engine.problem import Solution
from antgpu.engine.scorer import row_bytes
from antgpu.io.archive import State
from antgpu.kernels.tours.colony import POLISH_CITIES, Memory
from antgpu.progress import Tick
from antgpu.routing.tours.colonies import Parts, TourColonies, links_of, order_of
from antgpu.routing.tours.first_tour import colony_with_first_tour
from antgpu.routing.tours.search import Search, SearchSetting, shorter
from antgpu.runs.evolution import Evolution

FEWEST_COLONIES = 2
USUAL_COLONIES = 32
MOST_COLONIES = 300
MOST_STATE_BYTES = 200e6
MUTATION = 0.05

PATIENCE = 60  # generations without a shorter tour, after which the tours count as agreeing
SHORT_PATIENCE = 5  # if half of the colonies already have that length
HALVING_SHARES = (0.75, 0.85, 0.92, 0.96)  # of the time
PLANNED_SHARE = 0.8  # of the time left, for a new population
HOPELESS_PACE = 3  # times too slow to agree in the time left

# First guesses, fitted to TSPLIB. The seconds of later populations are measured.
SECONDS_PER_COLONY = 0.6e-6  # times the number of cities to the power of GROWTH
GROWTH = 1.4
MOST_USEFUL_THREADS = 16
FEWEST_GENERATIONS = 20  # to agree
CITIES_PER_GENERATION = 35
FEWEST_TO_BEAT_ONE = 18  # colonies; with time for fewer, a lone one does better


@dataclass
class _Population:
    """What the search knows of its present population."""

    first_size: int
    began: float  # seconds, as is `checked`
    checked: float  # when halving was last considered
    is_apart: bool  # from an earlier best tour, which it should cross with before it ends
    size: int = 0
    seed: int = 0
    record: float = math.inf
    idle: int = 0  # generations since the record


def colony_evolution(setting: SearchSetting, size: int, seed: int, parts: Parts) -> Evolution:
    problem = TourColonies(setting.encoding.cities, size, parts)
    rates = {"mutation": MUTATION} if parts.evolution else {"mutation": 1, "elitism": 0}
    evolution = Evolution.on(setting.backend, problem, colonies=size, seed=seed, **rates)
    evolution.scorer.launch_seconds = setting.launch_seconds
    return evolution


def _guessed_seconds_per_colony(cities: int, threads: int) -> float:
    return float(SECONDS_PER_COLONY * cities**GROWTH / min(threads, MOST_USEFUL_THREADS))


def has_time_for_a_population(cities: int, threads: int, time: float | None) -> bool:
    colonies = PLANNED_SHARE * (time or math.inf) / _guessed_seconds_per_colony(cities, threads)
    return colonies >= FEWEST_TO_BEAT_ONE


class ColonySearch(Search):
    """With no time to plan for, sizes depend on the problem alone, so the result can be repeated."""

    def __init__(self, setting: SearchSetting, parts: Parts) -> None:
        super().__init__(setting)
        self._parts = parts
        self._evolution = colony_evolution(setting, FEWEST_COLONIES, 0, parts)  # compiles
        self._population: _Population | None = None
        self._unreviewed: NDArray[np.int64] | None = None  # the last generation's lengths
        self._seconds_per_colony = _guessed_seconds_per_colony(
            setting.encoding.size, setting.backend.most_workers()
        )

    @property
    def _seconds(self) -> float:
        return self.setting.clock.seconds

    @property
    def _seconds_left(self) -> float:
        return (self.setting.time or math.inf) - self._seconds

    def _open(self, population: _Population, size: int) -> None:
        """Each population, and each regrouping of one, has a seed of its own."""
        entropy = np.random.SeedSequence([self.setting.seed, len(self.rows)]).generate_state(1, np.uint64)
        population.seed = int(entropy[0]) >> 1
        population.size = size
        self._evolution = colony_evolution(self.setting, size, population.seed, self._parts)

    def _start_population(self) -> _Population:
        if self.setting.time:
            size = int(PLANNED_SHARE * self._seconds_left / self._seconds_per_colony)
        else:
            size = 2 * self._population.first_size if self._population else USUAL_COLONIES
        fitting = int(MOST_STATE_BYTES / row_bytes(self._evolution.problem))
        size = max(FEWEST_COLONIES, min(MOST_COLONIES, fitting, size))
        now = self._seconds
        self._population = _Population(
            first_size=size, began=now, checked=now, is_apart=self.kept is not None
        )
        self._open(self._population, size)
        return self._population

    def _regroup(self, population: _Population, size: int) -> None:
        """Go on with the best `size` colonies, the last of which takes the best earlier tour."""
        genes, fitness, state = self._evolution.snapshot()
        history = self._evolution.history
        history.samples = ()
        best = np.argsort(Memory(*state).length, kind="stable")[:size]
        memory = Memory(*(array[best] for array in state))
        if self.kept:
            memory.links[-1] = links_of(self.kept.values)
            memory.length[-1] = self.kept.cost
        self._open(population, size)
        self._evolution.continue_from(history, Snapshot(genes[best], fitness[best], memory), State())

    def _should_halve(self, population: _Population) -> bool:
        if not (time := self.setting.time):
            return False
        checked = population.checked
        population.checked = self._seconds
        is_due = any(checked < share * time <= population.checked for share in HALVING_SHARES)
        history = self._evolution.history
        to_go = FEWEST_GENERATIONS + self.setting.encoding.size / CITIES_PER_GENERATION - history.generation
        is_behind = float(history.rows["seconds"][-1]) * to_go > HOPELESS_PACE * self._seconds_left
        return population.size > FEWEST_COLONIES and (is_due or is_behind)

    def _review(self, population: _Population, lengths: NDArray[np.int64]) -> None:
        """Decide how to go on. With no time for another population, the ants of this one carry on."""
        polishing = 1 + math.ceil(self.setting.encoding.size / POLISH_CITIES)
        if self._evolution.history.generation <= polishing:
            return
        is_settled = population.idle >= SHORT_PATIENCE and np.median(lengths) == population.record
        agrees = is_settled or population.idle >= PATIENCE
        spent = self._seconds - population.began
        if self._should_halve(population):
            self._regroup(population, max(FEWEST_COLONIES, population.size // 2))
        elif agrees and population.is_apart:
            self._regroup(population, population.size)
            population.idle = 0
            population.is_apart = False
        elif agrees and spent * min(1, USUAL_COLONIES / population.first_size) < self._seconds_left:
            self.kept = self.best()
            self._seconds_per_colony = spent / population.first_size
            self._start_population()

    def _keep_a_first_tour(self) -> None:
        """Ants build tours that differ, as crossover needs, but they order far-apart clusters badly."""
        colony = colony_with_first_tour(self.setting.encoding.cities, self.setting.seed, self._parts)
        if colony.age:
            colony.polish()
            self.kept = Solution(colony.length(), order_of(colony.links()))

    def step(self, tick: Tick) -> None:
        if not (self._population or self.kept):
            self._keep_a_first_tour()
        if self._population and self._unreviewed is not None:
            self._review(self._population, self._unreviewed)
            self._unreviewed = None
        population = self._population or self._start_population()
        evolution = self._evolution
        evolution.advance(tick)
        lengths = evolution.population.scores(evolution.history.generation, population.size).outputs.length
        self.note(lengths)
        self._unreviewed = lengths
        population.idle = 0 if lengths.min() < population.record else population.idle + 1
        population.record = min(population.record, int(lengths.min()))

    def best(self) -> Solution | None:
        return shorter(self.kept, self._evolution.best_solution())

    def state(self) -> State:
        population = self._population and asdict(self._population)
        arrays = {} if self._unreviewed is None else {"unreviewed": self._unreviewed}
        own = State({"population": population, "seconds_per_colony": self._seconds_per_colony}, arrays)
        evolution = self._evolution.state() if self._evolution.history.generation else State()
        return super().state() | own | evolution.named("evolution")

    def restore(self, state: State) -> None:
        super().restore(state)
        if "population" not in state.values:  # a lone colony began this run
            self.kept = self.stored_best(state)
            return
        self._seconds_per_colony = state.values["seconds_per_colony"]
        self._unreviewed = state.arrays.get("unreviewed")
        if state.values["population"]:
            self._population = population = _Population(**state.values["population"])
            self._evolution = colony_evolution(self.setting, population.size, population.seed, self._parts)
        if (evolution := state.part("evolution")).values:
            self._evolution.restore(evolution)

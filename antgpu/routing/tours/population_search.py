"""The search behind `solve`: one population of colonies after another.

A population evolves by crossover until its tours agree. Then a new one starts, as large as there is time for,
and in the end crosses with the best tour so far. One that is running out of time drops its worse
half, which hastens agreement.
"""

import math
from dataclasses import asdict, dataclass

import numpy as np

from antgpu.engine.problem import Solution
from antgpu.engine.scorer import bytes_of
from antgpu.io.archive import State
from antgpu.kernels.tours.colony import ColonyState
from antgpu.progress import Tick
from antgpu.routing.tours.colonies import USUAL_ANTS, Colonies, Operators, colony_state, links_of, order_of
from antgpu.routing.tours.first_tour import search_with_first_tour
from antgpu.routing.tours.search import Lengths, SearchSetting, TourSearch, shorter, stored_tour, tour_state

FEWEST_COLONIES = 2
USUAL_COLONIES = 32
MOST_COLONIES = 300
MOST_STATE_BYTES = 200e6

# A colony has few ants where there are few cities, so that crossover gets its turn.
CITIES_PER_SQUARED_ANT = 12
FEWEST_ANTS = 2
MOST_ANTS = 16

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
FEWEST_TO_BEAT_ONE = 18  # colonies; with time for fewer, a single tour does better


@dataclass
class PopulationProgress:
    first_size: int
    began: float  # seconds, like the next two
    checked: float  # when halving was last considered
    lacks_incumbent: bool  # the best earlier tour, which it should cross with before it ends
    generation_seconds: float = 0.0
    record: float = math.inf
    idle: int = 0  # generations since the record
    is_reviewed: bool = True  # whether it is decided how to go on after the last generation


def _guessed_seconds_per_colony(cities: int, threads: int) -> float:
    return float(SECONDS_PER_COLONY * cities**GROWTH / min(threads, MOST_USEFUL_THREADS))


def has_time_for_a_population(cities: int, threads: int, time: float | None) -> bool:
    colonies = PLANNED_SHARE * (time or math.inf) / _guessed_seconds_per_colony(cities, threads)
    return colonies >= FEWEST_TO_BEAT_ONE


class PopulationSearch(TourSearch):
    """With no time to plan for, sizes depend on the problem alone, so the result can be repeated."""

    def __init__(self, setting: SearchSetting, operators: Operators) -> None:
        super().__init__(setting)
        cities = setting.encoding.size
        ants = np.clip(math.isqrt(cities // CITIES_PER_SQUARED_ANT), FEWEST_ANTS, MOST_ANTS)
        self._parameters = USUAL_ANTS._replace(ants=np.int64(ants))
        self._operators = operators
        self._colonies = self._new_colonies(FEWEST_COLONIES)  # compiles
        self._progress: PopulationProgress | None = None
        self._seconds_per_colony = _guessed_seconds_per_colony(cities, setting.backend.most_workers())

    @property
    def _seconds(self) -> float:
        return self.setting.clock.seconds

    @property
    def _seconds_left(self) -> float:
        return (self.setting.time or math.inf) - self._seconds

    def _new_colonies(self, size: int) -> Colonies:
        setting = self.setting
        return Colonies(
            setting.encoding.cities, setting.backend, size, self._operators, setting.launch_seconds
        )

    def _start_population(self) -> PopulationProgress:
        if self.setting.time:
            size = int(PLANNED_SHARE * self._seconds_left / self._seconds_per_colony)
        else:
            size = 2 * self._progress.first_size if self._progress else USUAL_COLONIES
        fitting = int(MOST_STATE_BYTES / bytes_of(colony_state(self.setting.encoding.cities)))
        size = max(FEWEST_COLONIES, min(MOST_COLONIES, fitting, size))
        now = self._seconds
        self._colonies = self._new_colonies(size)
        self._progress = PopulationProgress(
            first_size=size, began=now, checked=now, lacks_incumbent=self.incumbent is not None
        )
        return self._progress

    def _load(self, state: ColonyState, age: int) -> None:
        self._colonies = self._new_colonies(len(state.length))
        self._colonies.write(state, age)

    def _keep_best(self, size: int) -> None:
        """Go on with the best `size` colonies, the last of which takes the incumbent."""
        everyone = self._colonies.read()
        best = np.argsort(everyone.length, kind="stable")[:size]
        survivors = ColonyState(*(array[best] for array in everyone))
        if self.incumbent:
            survivors.links[-1] = links_of(self.incumbent.values)
            survivors.length[-1] = self.incumbent.cost
        self._load(survivors, self._colonies.age)

    def _should_halve(self, progress: PopulationProgress) -> bool:
        if not (time := self.setting.time):
            return False
        checked = progress.checked
        progress.checked = self._seconds
        is_due = any(checked < share * time <= progress.checked for share in HALVING_SHARES)
        to_go = FEWEST_GENERATIONS + self.setting.encoding.size / CITIES_PER_GENERATION - self._colonies.age
        is_behind = progress.generation_seconds * to_go > HOPELESS_PACE * self._seconds_left
        return self._colonies.size > FEWEST_COLONIES and (is_due or is_behind)

    def _review(self, progress: PopulationProgress) -> None:
        """Decide how to go on. With no time for another population, the ants of this one carry on."""
        progress.is_reviewed = True
        is_settled = (
            progress.idle >= SHORT_PATIENCE and np.median(self._colonies.lengths()) == progress.record
        )
        agrees = is_settled or progress.idle >= PATIENCE
        spent = self._seconds - progress.began
        if self._should_halve(progress):
            self._keep_best(max(FEWEST_COLONIES, self._colonies.size // 2))
        elif agrees and progress.lacks_incumbent:
            self._keep_best(self._colonies.size)
            progress.idle = 0
            progress.lacks_incumbent = False
        elif agrees and spent * min(1, USUAL_COLONIES / progress.first_size) < self._seconds_left:
            self.incumbent = self.best()
            self._seconds_per_colony = spent / progress.first_size
            self._start_population()

    def _first_tour(self) -> Solution | None:
        """Ants build tours that differ, as crossover needs, but they order far-apart clusters badly."""
        search = search_with_first_tour(self.setting.encoding.cities, self.setting.seed, self._operators)
        if not search.has_tour:
            return None
        search.polish()
        return Solution(search.length(), order_of(search.links()))

    def step(self, generation: int, tick: Tick) -> Lengths:
        if not (self._progress or self.incumbent):
            self.incumbent = self._first_tour()
        if self._progress and not self._progress.is_reviewed:
            self._review(self._progress)
        progress = self._progress or self._start_population()
        is_evolving = self._colonies.are_polished
        began = self._seconds
        self._colonies.advance(self.setting.stream(generation), self._parameters, tick=tick)
        lengths = self._colonies.lengths()
        progress.generation_seconds = self._seconds - began
        progress.is_reviewed = not is_evolving
        progress.idle = 0 if lengths.min() < progress.record else progress.idle + 1
        progress.record = min(progress.record, int(lengths.min()))
        return lengths

    def best(self) -> Solution | None:
        return shorter(self.incumbent, self._colonies.best())

    def state(self) -> State:
        if not self._progress:
            return super().state()
        values = {
            "progress": asdict(self._progress),
            "age": self._colonies.age,
            "seconds_per_colony": self._seconds_per_colony,
        }
        population = State(values, self._colonies.read()._asdict())
        return (
            super().state() | population.named("population") | tour_state(self.incumbent).named("incumbent")
        )

    def restore(self, state: State) -> None:
        population = state.part("population")
        if not population.values:
            super().restore(state)
            return
        self.incumbent = stored_tour(state.part("incumbent"))
        self._progress = PopulationProgress(**population.values["progress"])
        self._seconds_per_colony = population.values["seconds_per_colony"]
        self._load(ColonyState(**population.arrays), population.values["age"])

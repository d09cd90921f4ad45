"""Colonies on a backend. Each keeps a tour, and improves it by crossover, ants and local search."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.backends import Backend, Kernel
from antgpu.engine.problem import Solution, spec
from antgpu.kernels.tours.ants import AntParameters
from antgpu.kernels.tours.cities import Cities
from antgpu.kernels.tours.colony import ColonyData, ColonyState, ColonyStep, advance_colonies, is_young
from antgpu.kernels.tours.local_search import NO_SEARCH
from antgpu.progress import Tick
from antgpu.routing.launcher import Launcher
from antgpu.routing.tours.scratch import colony_scratch
from antgpu.runs.command import SAMPLE_SIZE, KernelSample

ADVANCE_COLONIES = Kernel(advance_colonies)
CANDIDATES = 8
CHILDREN = 30
POLISH_DEPTH = 3
LOWEST_EXPONENT = -100  # of a weight, which must stay above zero in float32
FIRST_BETA = 5  # strong, for a fair first tour, yet random enough for the colonies to differ
SAMPLE_GENERATIONS = 3  # to build, to polish, and to cross and edit

# Evolving these gains nothing: see reports/routing-parameters.md.
USUAL_ANTS = AntParameters(
    ants=np.int64(8),
    edits=np.int64(2),
    stride=np.int64(8),
    bridge_rate=np.float32(0.5),
    depth=np.int64(5),
    beta=np.float32(2),
    evaporation=np.int64(80),
)

Links = NDArray[np.int32]  # [city, 2]: a tour, as each city's two neighbours


class Operators(NamedTuple):
    """What the search uses. The ablation turns these off one by one."""

    ants: bool = True
    local_search: bool = True
    crossover: bool = True


ALL_OPERATORS = Operators()


def order_of(links: Links) -> NDArray[np.intp]:
    following = links[:, 1].tolist()
    order = [0]
    for _ in range(len(links) - 1):
        order.append(following[order[-1]])
    return np.array(order)


def links_of(order: NDArray[np.intp]) -> Links:
    links = np.empty((len(order), 2), np.int32)
    links[order] = np.column_stack([np.roll(order, 1), np.roll(order, -1)])
    return links


def colony_state(cities: Cities) -> ColonyState:
    """The arrays of one colony."""
    size, width = cities.candidates.shape
    return ColonyState(
        links=spec(np.int32, size, 2), pheromone=spec(np.uint8, size, width), length=spec(np.int64)
    )


def _colony_data(cities: Cities) -> ColonyData:
    exponents = np.maximum(-FIRST_BETA * cities.log_length.astype(np.float64), LOWEST_EXPONENT)
    return ColonyData(cities, first_weights=np.exp2(exponents).astype(np.float32))


class Colonies:
    """Two states take turns, so that the last generation stays whole while the next is made."""

    def __init__(
        self,
        cities: Cities,
        backend: Backend,
        size: int,
        operators: Operators = ALL_OPERATORS,
        launch_seconds: float = math.inf,
    ) -> None:
        self.size = size
        self.age = 0  # in generations
        self._cities = cities
        self._backend = backend
        self._operators = operators
        scratch = colony_scratch(*cities.candidates.shape)
        self._launcher = Launcher(
            backend, ADVANCE_COLONIES, _colony_data(cities), scratch, size, launch_seconds
        )
        self._latest: ColonyState = self._launcher.for_each_search(colony_state(cities))
        self._spare: ColonyState = self._launcher.for_each_search(colony_state(cities))
        self._launcher.compile(self._step(USUAL_ANTS, 0), self._latest, self._spare)

    def _step(self, parameters: AntParameters, tolerance: float) -> ColonyStep:
        operators = self._operators
        if not operators.ants:
            parameters = parameters._replace(ants=np.int64(0))
        if not operators.local_search:
            parameters = parameters._replace(depth=np.int64(NO_SEARCH))
        return ColonyStep(
            age=np.int64(self.age),
            children=np.int64(CHILDREN if operators.crossover and self.size > 1 else 0),
            polish_depth=np.int64(POLISH_DEPTH if operators.local_search else NO_SEARCH),
            tolerance=np.int64(tolerance),
            parameters=parameters,
        )

    @property
    def are_polished(self) -> bool:
        """Whether all of each first tour has had local search. Only then do ants and crossover begin."""
        return not is_young(self._cities, self.age)

    def advance(
        self, stream: np.uint64, parameters: AntParameters, tolerance: float = 0, tick: Tick | None = None
    ) -> None:
        """One generation, in which an ant may lengthen a tour by up to `tolerance`."""
        self._launcher.run(stream, self._step(parameters, tolerance), self._latest, self._spare, tick=tick)
        self._latest, self._spare = self._spare, self._latest
        self.age += 1

    def lengths(self) -> NDArray[np.int64]:
        return self._backend.read(self._latest.length)

    def read(self) -> ColonyState:
        return ColonyState(*map(self._backend.read, self._latest))

    def write(self, state: ColonyState, age: int) -> None:
        for target, rows in zip(self._latest, state, strict=True):
            self._backend.write(target, rows)
        self.age = age

    def best(self) -> Solution | None:
        if not self.age:
            return None
        state = self.read()
        best = int(state.length.argmin())
        return Solution(int(state.length[best]), order_of(state.links[best]))


def sample_colonies(cities: Cities) -> KernelSample:
    def prepare(backend: Backend) -> Colonies:
        return Colonies(cities, backend, SAMPLE_SIZE)

    def run(backend: Backend) -> ColonyState:
        colonies = prepare(backend)
        for generation in range(SAMPLE_GENERATIONS):
            colonies.advance(np.uint64(generation), USUAL_ANTS)
        return colonies.read()

    return KernelSample(ADVANCE_COLONIES.name, prepare, run)

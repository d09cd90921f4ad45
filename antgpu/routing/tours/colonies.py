"""The problem behind `solve`: colonies that each keep a tour, and evolve their ants' habits."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.backends import Kernel
from antgpu.engine.problem import Gene, Problem, Solution, spec
from antgpu.kernels.tours import colony, subtours
from antgpu.kernels.tours.cities import Cities
from antgpu.kernels.tours.construction import Walk
from antgpu.kernels.tours.crossover import Cycles
from antgpu.kernels.tours.tour import COUNTERS, JOURNAL_ITEMS, WorkingTour

SEARCH = Kernel(colony.search)
CANDIDATES = 8
CHILDREN = 30
CACHE_LINE = 16  # floats of padding, so that two threads' short tables never share one
LOWEST_EXPONENT = -100  # of a weight, which must stay above zero in float32
FIRST_BETA = 5  # strong, for a fair first tour, yet random enough for the colonies to differ


class Parts(NamedTuple):
    """What the search uses. The ablation turns these off one by one."""

    ants: bool = True
    local_search: bool = True
    crossover: bool = True
    evolution: bool = True


def tour_tables(size: int) -> WorkingTour:
    return WorkingTour(
        order=spec(np.int32, size),
        position=spec(np.int32, size),
        queue=spec(np.int32, size),
        queued=spec(np.int32, size),
        accepted=spec(np.int32, 2 * size),
        journal=spec(np.int32, JOURNAL_ITEMS),
        counters=spec(COUNTERS),
    )


def walk_tables(size: int, width: int) -> Walk:
    return Walk(
        is_open=spec(np.float32, size),
        following=spec(np.int32, size),
        preceding=spec(np.int32, size),
        sums=spec(np.float32, width + CACHE_LINE),
        hints=spec(np.int32, 2 * size),
    )


def _child_tables(size: int) -> subtours.Child:
    return subtours.Child(
        links=spec(np.int32, 2 * size),
        changes=spec(np.int32, subtours.CHANGE_ITEMS),
        cuts=spec(np.int32, subtours.MOST_CUTS),
        subtour=spec(np.int32, subtours.MOST_CUTS),
        sizes=spec(np.int32, subtours.MOST_CUTS),
        stamps=spec(np.int64, size),
        counters=spec(subtours.CHILD_COUNTERS),
    )


def _cycle_tables(size: int) -> Cycles:
    return Cycles(
        unshared=spec(np.int32, 4 * size),
        starts=spec(np.int32, size),
        path=spec(np.int32, 2 * size + 1),
        step_of=spec(np.int32, 2 * size),
        best_changes=spec(np.int32, subtours.CHANGE_ITEMS),
    )


def order_of(links: NDArray[np.int32]) -> NDArray[np.intp]:
    following = links[:, 1].tolist()
    order = [0]
    for _ in range(len(links) - 1):
        order.append(following[order[-1]])
    return np.array(order)


def links_of(order: NDArray[np.intp]) -> NDArray[np.int32]:
    links = np.empty((len(order), 2), np.int32)
    links[order] = np.column_stack([np.roll(order, 1), np.roll(order, -1)])
    return links


class TourColonies(Problem):
    noisy = False

    def __init__(self, cities: Cities, colonies: int, parts: Parts) -> None:
        self.cities = cities
        self.colonies = colonies
        self.parts = parts
        # Few ants to a generation where there are few cities, so that crossover gets its turn.
        most_ants = min(8, max(3, (len(cities.fixed) // 16).bit_length()))
        self.genes = (
            Gene("log2_ants", 0, most_ants),
            Gene("edits", 1, 4.99),
            Gene("log2_stride", 0, 6),
            Gene("depth", 1, 10.99),
            Gene("beta", 0, 4),
            Gene("evaporation", 0.02, 0.6),
            Gene("bridging", 0, 1),
        )

    def kernel(self) -> Kernel:
        return SEARCH

    def constants(self) -> colony.SearchPlan:
        cities = self.cities
        exponents = np.maximum(-FIRST_BETA * cities.log_length.astype(np.float64), LOWEST_EXPONENT)
        return colony.SearchPlan(
            cities=cities,
            first_weights=np.exp2(exponents).astype(np.float32),
            colonies=np.int64(self.colonies),
            children=np.int64(CHILDREN if self.parts.crossover else 0),
            use_ants=np.int64(self.parts.ants),
            use_local_search=np.int64(self.parts.local_search),
        )

    def scratch(self) -> colony.SearchScratch:
        size, width = self.cities.candidates.shape
        return colony.SearchScratch(
            tour=tour_tables(size),
            walk=walk_tables(size, width),
            child=_child_tables(size),
            cycles=_cycle_tables(size),
        )

    def outputs(self) -> colony.SearchOutputs:
        return colony.SearchOutputs(length=spec(np.int64))

    def state(self) -> colony.Memory:
        return colony.Memory(
            links=spec(np.int32, len(self.cities.fixed), 2),
            pheromone=spec(np.uint8, *self.cities.candidates.shape),
            length=spec(np.int64),
            age=spec(np.int64),
            tolerance=spec(np.int64),
        )

    def best_solution(self, state: tuple) -> Solution:
        memory = colony.Memory(*state)
        best = int(memory.length.argmin())
        return Solution(int(memory.length[best]), order_of(memory.links[best]))

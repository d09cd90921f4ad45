"""The problem behind `solve`: colonies that each keep a tour, and evolve their ants' habits."""

from typing import NamedTuple

import numpy as np

from antgpu.backends import Kernel
from antgpu.engine.problem import ArraySpec, Gene, Problem
from antgpu.kernels.tours import colony, subtours
from antgpu.kernels.tours.construction import Walk
from antgpu.kernels.tours.crossover import Cycles
from antgpu.kernels.tours.tour import COUNTERS, JOURNAL_ITEMS, Tour
from antgpu.problems.tours.encoding import Encoding

SEARCH = Kernel(colony.search)
CANDIDATES = 8
CHILDREN = 30
FIRST_BETA = 5  # strong, for a fair first tour, yet random enough for the colonies to differ


class Parts(NamedTuple):
    """What the search uses. The ablation turns these off one by one."""

    ants: bool = True
    local_search: bool = True
    crossover: bool = True
    evolution: bool = True


def tables(*sizes: int, dtype: type = np.int32) -> list[ArraySpec]:
    return [ArraySpec(dtype, (size,)) for size in sizes]


def tour_tables(size: int) -> Tour:
    return Tour._make([*tables(size, size, size, size, JOURNAL_ITEMS), ArraySpec(COUNTERS)])


def walk_tables(size: int, width: int) -> Walk:
    return Walk._make(
        [
            *tables(size, dtype=np.float32),
            *tables(size, size),
            *tables(width + 16, dtype=np.float32),
            *tables(2 * size),
        ]
    )


class TourColonies(Problem):
    noisy = False

    def __init__(self, encoding: Encoding, colonies: int, parts: Parts) -> None:
        self.encoding, self.colonies, self.parts = encoding, colonies, parts
        # Few ants to a generation where there are few cities, so that crossover gets its turn.
        most_ants = min(8, max(3, (encoding.size // 16).bit_length()))
        self.genes = (
            Gene("log2_ants", 0, most_ants),
            Gene("edits", 1, 4.99),
            Gene("log2_stride", 0, 6),
            Gene("depth", 1, 4.99),
            Gene("beta", 0, 4),
            Gene("evaporation", 0.02, 0.6),
        )

    def kernel(self) -> Kernel:
        return SEARCH

    def constants(self) -> colony.Plan:
        cities, parts = self.encoding.cities, self.parts
        weights = np.exp2(np.maximum(-FIRST_BETA * cities.log_length.astype(np.float64), -100)).astype(
            np.float32
        )
        numbers = self.colonies, CHILDREN * parts.crossover, parts.ants, parts.local_search
        return colony.Plan(cities, weights, *map(np.int64, numbers))

    def scratch(self) -> tuple:
        size, width = self.encoding.cities.candidates.shape
        cuts, changes = subtours.MOST_CUTS, subtours.CHANGE_ITEMS
        child = [
            *tables(2 * size, changes, cuts, cuts, cuts),
            *tables(size, dtype=np.int64),
            ArraySpec(subtours.CHILD_COUNTERS),
        ]
        cycles = tables(4 * size, size, 2 * size + 1, 2 * size, changes)
        return colony.Scratch(
            tour_tables(size), walk_tables(size, width), subtours.Child._make(child), Cycles._make(cycles)
        )

    def outputs(self) -> tuple:
        return colony.Outputs._make([ArraySpec(np.int64)])

    def state(self) -> tuple:
        links = ArraySpec(np.int32, (self.encoding.size, 2))
        pheromone = ArraySpec(np.uint8, self.encoding.cities.candidates.shape)
        return colony.Memory._make([links, pheromone, ArraySpec(np.int64), ArraySpec(np.int64)])

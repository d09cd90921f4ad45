"""NSGA-II: the genetic algorithm, with survivors ranked by front and then by crowding distance."""

import numpy as np

from antgpu.backends import Kernel
from antgpu.engine.generation import Generation, Space
from antgpu.engine.measurements import Floats, Measurements
from antgpu.io.archive import State
from antgpu.kernels.search import variation
from antgpu.optimizers.fronts import MOST_EXACT_ROWS, ParallelRanking, pareto_order
from antgpu.optimizers.mixed_genetic import MixedGeneticAlgorithm
from antgpu.options import Options

ADMIT_ROW = Kernel(variation.admit_row)

USUAL_SIZE = 100
FEWEST_GENERATIONS = 25  # a small budget gets a smaller population
LEAST_USUAL_SIZE = 12


class Nsga2(MixedGeneticAlgorithm):
    title = "NSGA-II"
    ranks_fronts = True

    def __init__(self, space: Space, options: Options) -> None:
        super().__init__(space, options)
        slots = 2 * self.size
        self.costs = self.backend.copy_of(
            np.full((slots, space.objectives), np.inf)
        )  # by slot, like the next
        self.table = self.backend.copy_of(np.full((slots, 1), np.nan))
        is_parallel = slots > MOST_EXACT_ROWS and not space.keeps_digests
        self._parallel = ParallelRanking(self.backend, self.costs) if is_parallel else None
        self._fronts = np.empty(0, np.int64)  # by rank, from the exact ranking
        self._is_ranked = False

    @staticmethod
    def usual_size(space: Space) -> int:
        return min(USUAL_SIZE, max(LEAST_USUAL_SIZE, space.stage.evaluations // FEWEST_GENERATIONS))

    def tell(self, generation: Generation) -> None:
        costs, table = generation.measured_on_backend()
        # Until one works, nobody knows how many constraints there are.
        if table.shape[1] > self.table.shape[1]:
            self.table = self.backend.copy_of(np.full((2 * self.size, table.shape[1]), np.nan))
        for rows, by_slot in (costs, self.costs), (table, self.table):
            self.backend.run(ADMIT_ROW, generation.size, rows, self.order, np.int64(self.size), by_slot)
        super().tell(generation)

    def front(self) -> tuple[Floats, Measurements]:
        """The first front, as of the last `tell`."""
        read = self.backend.read
        if not self._is_ranked:
            self.rank()
        order = read(self.order)
        fronts = read(self._parallel.counts)[order] if self._parallel else self._fronts
        table = read(self.table)
        slots = order[fronts == 0][: self.size]
        slots = slots[~np.isnan(table[slots]).any(axis=1)]
        return read(self.pool.points)[slots], Measurements.of(table[slots], self.space.objectives)

    def forget_costs(self) -> None:
        super().forget_costs()
        self.backend.write(self.costs, np.full(self.costs.shape, np.inf))
        self.table = self.backend.copy_of(np.full(self.table.shape, np.nan))

    def rank(self) -> None:
        if self._parallel:
            self.order = self._parallel.order(self.size)
        else:
            order, self._fronts = pareto_order(self.backend.read(self.costs), self.size)
            self.backend.write(self.order, order)
        self._is_ranked = True

    def review(self) -> None:
        """A front is never done."""

    def state(self) -> State:
        read = self.backend.read
        return super().state() | State({}, {"costs": read(self.costs), "table": read(self.table)})

    def restore(self, state: State, last: Generation | None) -> None:
        super().restore(state, last)
        self.backend.write(self.costs, state.arrays["costs"])
        self.table = self.backend.copy_of(state.arrays["table"])
        self._is_ranked = False

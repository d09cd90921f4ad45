"""NSGA-II: the genetic algorithm, with survivors ranked by front and then by crowding distance."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from antgpu.backends import Kernel
from antgpu.backends.host import HostBackend
from antgpu.engine.generation import Generation, Space
from antgpu.engine.measurements import Floats, Measurements
from antgpu.kernels.search import pareto
from antgpu.optimizers.mixed_genetic import MixedGeneticAlgorithm
from antgpu.options import Options

RANK_FRONTS = Kernel(pareto.rank_fronts)

USUAL_SIZE = 100
FEWEST_GENERATIONS = 25  # a small budget gets a smaller population
LEAST_USUAL_SIZE = 12
LARGEST_COST = 2.0**1000  # so that differences are finite


def pareto_order(costs: Floats, survivors: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """The rows from best to worst, and the front of each in that order. The first front is 0."""
    rows, objectives = costs.shape
    lexicographic = np.lexsort(costs.T[::-1])
    ordered = costs[lexicographic].clip(-LARGEST_COST, LARGEST_COST)
    field = pareto.SortedCosts(ordered, np.ascontiguousarray(ordered.argsort(axis=0, kind="stable").T))
    ranking = pareto.Ranking(
        fronts=np.zeros(rows, np.int64),
        crowding=np.zeros(rows),
        below=np.zeros((objectives, rows), np.int64),
        above=np.zeros((objectives, rows), np.int64),
        extent=np.zeros(objectives),
    )
    HostBackend("serial", 1).launch(RANK_FRONTS, 1, field, np.int64(survivors), ranking)
    best_first = np.lexsort((-ranking.crowding, ranking.fronts))
    return lexicographic[best_first], ranking.fronts[best_first]


class Nsga2(MixedGeneticAlgorithm):
    title = "NSGA-II"
    saved = (*MixedGeneticAlgorithm.saved, "costs", "table")
    ranks_fronts = True

    def __init__(self, space: Space, options: Options) -> None:
        super().__init__(space, options)
        self.costs = np.full((2 * self.size, space.objectives), np.inf)  # by slot, like the next
        self.table = np.full((2 * self.size, 1), np.nan)
        self._front = np.empty(0, np.intp)

    @staticmethod
    def usual_size(space: Space) -> int:
        return min(USUAL_SIZE, max(LEAST_USUAL_SIZE, space.stage.evaluations // FEWEST_GENERATIONS))

    def tell(self, generation: Generation) -> None:
        measured = generation.measured()
        slots = self.backend.read(self.order)[self.size :][: generation.size]
        self.costs[slots] = measured.costs
        table = measured.table
        # Until one works, nobody knows how many constraints there are.
        if table.shape[1] > self.table.shape[1]:
            self.table = np.full((len(self.costs), table.shape[1]), np.nan)
        self.table[slots] = table
        super().tell(generation)

    def front(self) -> tuple[Floats, Measurements]:
        """The first front, as of the last `tell`."""
        slots = self._front[~np.isnan(self.table[self._front]).any(axis=1)]
        points = self.backend.read(self.pool.points)[slots]
        return points, Measurements.of(self.table[slots], self.space.objectives)

    def forget_costs(self) -> None:
        super().forget_costs()
        self.costs[:] = np.inf

    def rank(self) -> None:
        order, fronts = pareto_order(self.costs, self.size)
        self._front = order[fronts == 0][: self.size]
        self.backend.write(self.order, order)

    def review(self) -> None:
        """A front is never done."""

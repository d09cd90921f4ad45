"""A genetic algorithm for genes of every kind. Parents win tournaments, and the best of them and their
children survive. The paper's own algorithm is in `genetic.py`.
"""

import math

import numpy as np

from antgpu.backends import Kernel
from antgpu.engine.generation import Space
from antgpu.engine.space import permutation_spans
from antgpu.kernels.search import variation as kernels
from antgpu.kernels.search.tables import PERMUTATION
from antgpu.optimizers.resident import Resident
from antgpu.options import Options

MAKE_OFFSPRING = Kernel(kernels.make_offspring)
ADMIT_OFFSPRING = Kernel(kernels.admit_offspring)

MOST_USUAL_SIZE = 10_000
LEAST_PATIENCE = 20  # generations


class MixedGeneticAlgorithm(Resident):
    title = "the genetic algorithm"
    saved = (*Resident.saved, "best_cost", "best_generation")
    slots_per_member = 2

    def __init__(self, space: Space, options: Options) -> None:
        super().__init__(space, options)
        size = self.size
        self.best_cost = math.inf
        self.best_generation = 0
        orderings = list(permutation_spans(space.cube))
        self._genes = np.int64(np.count_nonzero(space.cube.kinds != PERMUTATION) + len(orderings))
        self._kept = self.backend.zeros((size, space.axes if orderings else 1), np.uint8)
        # A converged population still climbs by mutation, so it gets the time to try each move a few times.
        moves = space.axes + sum((span.stop - span.start) ** 2 for span in orderings)
        self._patience = max(LEAST_PATIENCE, 10 * moves // size)
        self.backend.compile(MAKE_OFFSPRING, *self._making(np.uint64(0)))
        self.backend.compile(ADMIT_OFFSPRING, *self._admitting())

    @staticmethod
    def usual_size(space: Space) -> int:
        return min(MOST_USUAL_SIZE, Resident.usual_size(space))

    def _mating(self, key: np.uint64) -> kernels.Mating:
        return kernels.Mating(
            self.order, np.int64(self.size), np.int64(self.generation), key, np.int64(self.space.is_vast)
        )

    def _making(self, key: np.uint64) -> tuple:
        return self.cube, self._genes, self.pool, self._mating(key), self.trials, self._kept

    def _admitting(self) -> tuple:
        return self.trials, self._mating(np.uint64(0)), self.pool

    def propose(self) -> int:
        self.launch(MAKE_OFFSPRING, self.size, *self._making(self.next_key()))
        self.generation += 1
        return self.size

    def absorb(self, rows: int) -> None:
        self.launch(ADMIT_OFFSPRING, rows, *self._admitting())
        self.rank()

    def review(self) -> None:
        best_cost, _ = self.extreme_costs()
        if best_cost < self.best_cost:
            self.best_cost = best_cost
            self.best_generation = self.generation
        self.is_done = self.generation - self.best_generation > max(self._patience, self.best_generation // 2)

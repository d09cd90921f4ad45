"""A genetic algorithm for genes of every kind. Parents win tournaments, and the best of them and their
children survive. The paper's own algorithm, which `evolve` uses, is in `genetic.py`.
"""

import math

import numpy as np

from antgpu.backends import Kernel
from antgpu.backends.base import map_arrays
from antgpu.engine.space import permutation_spans
from antgpu.kernels.search import variation as kernels
from antgpu.kernels.search.tables import PERMUTATION
from antgpu.optimizers.resident import FEWEST_MEMBERS, Resident
from antgpu.optimizers.strategy import Stage, Task

MAKE_OFFSPRING = Kernel(kernels.make_offspring)
ADMIT_OFFSPRING = Kernel(kernels.admit_offspring)

LEAST_USUAL_SIZE = 8
MOST_USUAL_SIZE = 10_000
LEAST_PATIENCE = 20  # generations


class MixedGeneticAlgorithm(Resident):
    title = "the genetic algorithm"
    saved = (*Resident.saved, "best_cost", "best_generation")

    def __init__(self, task: Task, stage: Stage) -> None:
        size = max(FEWEST_MEMBERS, stage.population or self.usual_size(task.axes, stage))
        super().__init__(task, stage, size, slots=2 * size)
        self.best_cost = math.inf
        self.best_generation = 0
        self._cube = map_arrays(self.backend.upload, task.cube)
        orderings = list(permutation_spans(task.cube))
        self._genes = np.int64(np.count_nonzero(task.cube.kinds != PERMUTATION) + len(orderings))
        self._kept = self.backend.zeros((size, task.axes if orderings else 1), np.uint8)
        # A converged population still climbs by mutation, so it gets the time to try each move a few times.
        moves = task.axes + sum((span.stop - span.start) ** 2 for span in orderings)
        self._patience = max(LEAST_PATIENCE, 10 * moves // size)
        self.compile()

    @staticmethod
    def usual_size(axes: int, stage: Stage) -> int:
        return min(MOST_USUAL_SIZE, max(LEAST_USUAL_SIZE, round(math.sqrt(stage.evaluations / axes))))

    def _mating(self, key: np.uint64) -> kernels.Mating:
        return kernels.Mating(
            self.order, np.int64(self.size), np.int64(self.generation), key, np.int64(self.task.is_vast)
        )

    def _making(self, key: np.uint64) -> tuple:
        return self._cube, self._genes, self.pool, self._mating(key), self.trials, self._kept

    def _admitting(self) -> tuple:
        return self.trials, self._mating(np.uint64(0)), self.pool

    def compile(self) -> None:
        self.backend.compile(MAKE_OFFSPRING, *self._making(np.uint64(0)))
        self.backend.compile(ADMIT_OFFSPRING, *self._admitting())

    def propose(self) -> int:
        self.launch(MAKE_OFFSPRING, self.size, *self._making(self.next_key()))
        self.generation += 1
        return self.size

    def absorb(self, rows: int) -> None:
        self.launch(ADMIT_OFFSPRING, rows, *self._admitting())
        self.rank()

    def has_converged(self) -> bool:
        best_cost = float(self.backend.read(self.pool.costs).min())
        if best_cost < self.best_cost:
            self.best_cost = best_cost
            self.best_generation = self.generation
        return self.generation - self.best_generation > max(self._patience, self.best_generation // 2)

"""Optimizers that are kernels in the unit cube, and whose population stays on its backend."""

import math
from abc import abstractmethod
from typing import ClassVar

import numpy as np

from antgpu.backends import Kernel
from antgpu.backends.base import DeviceArray, leaves, map_arrays
from antgpu.engine.generation import Generation, Space
from antgpu.engine.measurements import Floats
from antgpu.engine.space import random_points, snapped
from antgpu.kernels.search import transfer
from antgpu.kernels.search.tables import Pool
from antgpu.optimizers.base import Optimizer
from antgpu.options import Options

COPY_EXTREMES = Kernel(transfer.copy_extremes)

FEWEST_MEMBERS = 4
COPIES_IN_MEMORY = 6  # of a population's points, on the backend and on their way there
FAVOURITES = 4
ELITE_SHARE = 0.75  # of a first population, at most. Earlier results may all lie in one corner
FLAT = 1e-14  # costs that differ by less than this share are taken to be equal


class Resident(Optimizer):
    """It keeps a `pool` of members. `propose` fills `trials`, and `absorb` learns from their costs."""

    saved: ClassVar[tuple[str, ...]] = ("generation",)
    is_asynchronous = True
    heeds_start = True
    note_columns: ClassVar[int] = 0
    slots_per_member: ClassVar[int] = 1  # in the pool

    def __init__(self, space: Space, options: Options) -> None:
        super().__init__(space, options)
        size = self.size = max(FEWEST_MEMBERS, self.size)
        slots = self.slots_per_member * size
        self.backend = space.backend
        self.backend.require_memory(COPIES_IN_MEMORY * size * space.axes * np.dtype(np.float64).itemsize)
        self.cube = map_arrays(self.backend.upload, space.cube)
        self._extremes = self.backend.zeros((2,), np.float64)
        self.pool = self._new_pool(slots)
        self.trials = self._new_pool(size)
        self.notes = self.backend.zeros((size, self.note_columns), np.float64)
        self.first_points = random_points(space.cube, slots, self.generator)
        if space.stage.elites:
            elites = space.stage.elites[: round(ELITE_SHARE * size)]
            self.first_points[: len(elites)] = elites
        elif space.stage.start is not None:
            self.first_points[0] = snapped(space.cube, np.array([space.stage.start]))
        self._begin_with(self.first_points)

    def _begin_with(self, points: Floats) -> None:
        """The next generation scores them."""
        self.generation = 0
        self.backend.write(self.pool.points, points)
        self.backend.write(self.pool.costs, np.full(len(points), np.inf))
        self.order = self.backend.argsort(self.pool.costs, len(points))  # the pool's slots, best first

    def _new_pool(self, rows: int) -> Pool:
        return Pool(
            points=self.backend.zeros((rows, self.space.axes), np.float64),
            costs=self.backend.zeros((rows,), np.float64),
        )

    @abstractmethod
    def propose(self) -> int:
        """Fill the first rows of `trials`, and return how many."""

    @abstractmethod
    def absorb(self, rows: int) -> None:
        """Learn from the first rows of `trials`."""

    def lasting_arrays(self) -> list[DeviceArray]:
        return [*leaves(self.pool), self.order]

    def next_key(self) -> np.uint64:
        return np.uint64(self.generator.bit_generator.random_raw())

    def rank(self) -> None:
        self.order = self.backend.argsort(self.pool.costs, self.pool.costs.shape[0])

    def forget_costs(self) -> None:
        self._begin_with(self._best_first(self.pool.points))

    def _best_first(self, array: DeviceArray) -> Floats:
        return self.backend.read(array)[self.backend.read(self.order)]

    def compile(self, example: Generation) -> None:
        example.compile_for(self.trials)

    def ask(self, generation: Generation) -> None:
        generation.take_trials(self.trials, self.notes, self.propose())

    def tell(self, generation: Generation) -> None:
        generation.return_trials(self.trials, self.notes)
        self.absorb(generation.size)

    def extreme_costs(self) -> list[float]:
        """Of its best member and of its worst."""
        self.backend.run(COPY_EXTREMES, 1, self.pool.costs, self.order, np.int64(self.size), self._extremes)
        return self.backend.read(self._extremes).tolist()

    def review(self) -> None:
        best, worst = self.extreme_costs()
        self.is_done = bool(worst < math.inf and worst <= best + FLAT * min(abs(best), 1e300))

    def favourites(self) -> Floats:
        members = self._best_first(self.pool.points)[: self.size]
        return np.vstack([snapped(self.space.cube, np.median(members, axis=0)[None]), members[:FAVOURITES]])

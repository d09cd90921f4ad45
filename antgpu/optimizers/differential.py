"""Success-history differential evolution, whose population shrinks as its budget is spent (L-SHADE)."""

import math

import numpy as np

from antgpu.backends import Kernel
from antgpu.backends.base import DeviceArray
from antgpu.engine.generation import Generation, Space
from antgpu.kernels.search import differential as kernels
from antgpu.optimizers.resident import FEWEST_MEMBERS, Resident
from antgpu.options import Options

MAKE_TRIAL = Kernel(kernels.make_trial)
JUDGE_TRIAL = Kernel(kernels.judge_trial)
REMEMBER_SUCCESSES = Kernel(kernels.remember_successes)

MEMORY_ENTRIES = 6
FIRST_SCALE = 0.5
FIRST_CROSSOVER = 0.8
ELITE_SHARE = 0.15
# The paper has 18 members an axis for 10,000 evaluations an axis. This scales that to any budget.
MEMBERS_PER_ROOT = 0.18
FEWEST_GENERATIONS_PER_ROOT_AXIS = 10
LEAST_FIRST_SIZE = 10
MOST_FIRST_NUMBERS = 10**7  # in the points of a population that the user did not choose


class DifferentialEvolution(Resident):
    """A population that the stage gives keeps its size."""

    title = "differential evolution"
    saved = (*Resident.saved, "size", "proposed", "entry")
    note_columns = kernels.NOTES

    def __init__(self, space: Space, options: Options) -> None:
        super().__init__(space, options)
        size = self.size
        self._first_size = size
        self.proposed = 0
        self.entry = 0  # of the memory, which is written in turn
        self._weights = self.backend.zeros((size,), np.float64)
        self._members = kernels.Members(
            pool=self.pool,
            archive=self.backend.empty((size, space.axes), np.float64),
            memory=self.backend.empty((MEMORY_ENTRIES, 2), np.float64),
        )
        self.backend.write(self._members.archive, self.first_points)
        self.backend.write(self._members.memory, np.tile([FIRST_SCALE, FIRST_CROSSOVER], (MEMORY_ENTRIES, 1)))
        self.backend.compile(MAKE_TRIAL, *self._making(np.uint64(0)))
        self.backend.compile(JUDGE_TRIAL, *self._judging())
        self.backend.compile(REMEMBER_SUCCESSES, *self._remembering(0))

    @staticmethod
    def usual_size(space: Space) -> int:
        axes = space.axes
        wanted = MEMBERS_PER_ROOT * math.sqrt(axes * space.stage.evaluations)
        affordable = space.stage.evaluations / (FEWEST_GENERATIONS_PER_ROOT_AXIS * axes)
        return max(LEAST_FIRST_SIZE, round(min(wanted, affordable, MOST_FIRST_NUMBERS / axes)))

    def lasting_arrays(self) -> list[DeviceArray]:
        return [*super().lasting_arrays(), self._members.archive, self._members.memory]

    def _making(self, key: np.uint64) -> tuple:
        round_ = kernels.Round(
            order=self.order,
            size=np.int64(self.size),
            elites=np.int64(max(2, round(ELITE_SHARE * self.size))),
            generation=np.int64(self.generation),
            key=key,
        )
        return self._members, self.cube, round_, self.trials, self.notes

    def _judging(self) -> tuple:
        return self._members, self.trials, self.notes, self._weights

    def _remembering(self, rows: int) -> tuple:
        return self.notes, self._weights, np.int64(rows), self._members.memory, np.int64(self.entry)

    def propose(self) -> int:
        if not self.space.stage.population:
            left = max(0, 1 - self.proposed / self.evaluations)
            self.size = round(FEWEST_MEMBERS + left * (self._first_size - FEWEST_MEMBERS))
        self.launch(MAKE_TRIAL, self.size, *self._making(self.next_key()))
        self.generation += 1
        self.proposed += self.size
        return self.size

    def ask(self, generation: Generation) -> None:
        super().ask(generation)
        if self.space.region:
            points, notes = generation.proposal()
            generation.set_points(points, np.hstack([notes, points]))

    def tell(self, generation: Generation) -> None:
        """Members stay unrepaired: repair puts many on one face, which their differences cannot leave."""
        if self.space.region:
            notes, unrepaired = np.hsplit(generation.proposal().notes, [self.note_columns])
            generation.set_points(unrepaired, notes)
        super().tell(generation)

    def absorb(self, rows: int) -> None:
        self.launch(JUDGE_TRIAL, rows, *self._judging())
        self.launch(REMEMBER_SUCCESSES, 2, *self._remembering(rows))
        self.entry = (self.entry + 1) % MEMORY_ENTRIES
        self.rank()

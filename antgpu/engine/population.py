"""A population on its backend, where it is scored, ranked and summed up."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from antgpu.backends import Kernel
from antgpu.backends.base import DeviceArray, map_arrays
from antgpu.engine.generation import Generation, Space
from antgpu.engine.measurements import Floats, Measurements
from antgpu.engine.problem import Problem, Scores, hash_arrays
from antgpu.engine.scorer import Scorer
from antgpu.engine.statistics import Statistics, Summariser
from antgpu.engine.timed_scoring import ShapeTuner
from antgpu.io.archive import State
from antgpu.kernels.search import transfer
from antgpu.kernels.search.tables import Pool
from antgpu.progress import Tick

SCALE_POINTS = Kernel(transfer.scale_points)
COPY_COSTS = Kernel(transfer.copy_costs)
FILLED_ARRAYS = ("genes", "ids", "parents")  # of a batch
INDIVIDUALS_PER_COPY = 64
FEWEST_COPIES = 4
MOST_COPIES = 64


class Snapshot(NamedTuple):
    """A scored generation on the host."""

    genes: NDArray[np.float32]
    fitness: NDArray[np.float32]
    state: tuple[NDArray[Any], ...]

    @property
    def digest(self) -> str:
        return hash_arrays(self.genes, self.fitness, *self.state)


def population_rows(problem: Problem, size: int) -> int:
    """The individuals, then copies of the last leader, which measure it on fresh seeds."""
    copies = min(MOST_COPIES, max(FEWEST_COPIES, size // INDIVIDUALS_PER_COPY))
    return size + (copies if problem.noisy else 1)


class ResidentGeneration(Generation):
    """A generation that a kernel scores where it is. Rows past its population are copies of a leader."""

    def __init__(self, space: Space, scorer: Scorer, size: int, rows: int) -> None:
        super().__init__(space, 0, size)
        self.buffers = scorer.new_buffers(rows)
        self.batch = self.buffers.batch
        self.is_rewound = True  # whether its batch's counters are at zero, as summing up leaves them
        self._backend = space.backend
        self._rows = rows
        self._is_unit = space.low.dtype == np.float64 and bool((space.ranges == (0, 1)).all())
        self._leader: NDArray[Any] | None = None

    def begin(self, number: int, size: int, leader: NDArray[Any] | None = None) -> None:
        self.number = number
        self.size = size
        self._leader = leader
        self._proposal = self._trials = None

    def set_genes(self, genes: ArrayLike) -> None:
        """Each inherits the state of its own row."""
        own = np.asarray(genes, self.space.low.dtype).reshape(self.size, -1)
        own = own.clip(self.space.low, self.space.high)
        leader = own[0] if self._leader is None else self._leader
        rows = np.arange(self._rows)
        self._backend.write(self.batch.genes, np.vstack([own, np.tile(leader, (self._rows - self.size, 1))]))
        self._backend.write(self.batch.ids, rows)
        self._backend.write(self.batch.parents, np.column_stack([rows, rows]) % self.size)

    def genes(self) -> NDArray[Any]:
        return self._backend.read(self.batch.genes, self.size)

    def fitness(self) -> NDArray[Any]:
        return self._backend.read(self.batch.fitness, self.size)

    def work(self) -> NDArray[np.int64]:
        return self._backend.read(self.batch.work, self.size)

    def set_points(self, points: Floats, notes: Floats | None = None) -> None:
        low, high = self.space.ranges.T.astype(np.float64)
        self.set_genes(low + points * (high - low))
        super().set_points(points, notes)

    def _points_in_batch(self) -> Floats:
        low, high = self.space.ranges.T.astype(np.float64)
        return (self.genes() - low) / (high - low)

    def measured(self) -> Measurements:
        costs = self.fitness().astype(np.float64)[:, None]
        return Measurements(values=costs, constraints=costs[:, :0], costs=costs)

    @cached_property
    def _scaling(self) -> tuple[DeviceArray, DeviceArray]:
        """The genes' ranges, and room for the leader."""
        ranges = self.space.ranges
        return self._backend.upload(ranges), self._backend.empty((len(ranges),), ranges.dtype)

    def compile_for(self, trials: Pool) -> None:
        self._backend.compile(COPY_COSTS, self.batch.fitness, trials.costs)
        if not self._is_unit:
            self._backend.compile(SCALE_POINTS, trials.points, np.int64(0), *self._scaling, self.batch)

    def take_trials(self, trials: Pool, notes: DeviceArray, rows: int) -> None:
        self._trials = trials, notes
        self.size = rows
        if self._is_unit:  # the kernel then scores the optimizer's own array
            self.batch = self.batch._replace(genes=trials.points)
            return
        ranges, leader = self._scaling
        self._backend.write(
            leader, np.full(self.space.axes, np.nan) if self._leader is None else self._leader
        )
        self._backend.launch(
            SCALE_POINTS, self._rows, trials.points, np.int64(rows), ranges, leader, self.batch
        )

    def return_costs(self, costs: DeviceArray) -> None:
        self._backend.run(COPY_COSTS, self.size, self.batch.fitness, costs)

    def behaviour(self) -> DeviceArray:
        return self.buffers.outputs.behaviour

    def snapshot(self) -> Snapshot:
        state = map_arrays(lambda array: self._backend.read(array, self.size), self.buffers.state)
        return Snapshot(self.genes(), self.fitness(), state)

    def unscored_state(self) -> State:
        """What it was filled with, for a run that is interrupted before its scores are in."""
        if self._trials or self._proposal:
            return State({}, self.proposal()._asdict())
        return State({}, {name: self._backend.read(getattr(self.batch, name)) for name in FILLED_ARRAYS})

    def restore_unscored(self, state: State) -> None:
        if "points" in state.arrays:
            self.set_points(state.arrays["points"], state.arrays["notes"])
            return
        for name in FILLED_ARRAYS:
            self._backend.write(getattr(self.batch, name), state.arrays[name])


class Population:
    """Two generations that take turns, so that one stays whole while the next is made."""

    def __init__(self, space: Space, scorer: Scorer, size: int) -> None:
        rows = population_rows(scorer.problem, size)
        self._scorer = scorer
        self._backend = scorer.backend
        self._size = size
        self._generations = [ResidentGeneration(space, scorer, size, rows) for _ in range(2)]
        self.tuner = ShapeTuner(scorer, rows)
        self.summariser = Summariser(scorer.backend, scorer.problem.genes, size)

    def compile(self) -> None:
        self._scorer.compile()
        self.summariser.compile(self._generations[0].batch)

    def generation(self, number: int) -> ResidentGeneration:
        """It takes the place of the one before the last."""
        generation = self._generations[number % 2]
        generation.number = number
        return generation

    def score(self, number: int, trials: int, key: np.uint64, tick: Tick | None = None) -> Statistics:
        generation = self.generation(number)
        batch = generation.batch._replace(trials=np.int64(trials), stream=key)
        inherited = self.generation(number - 1).buffers.state
        is_rewound = generation.is_rewound
        generation.is_rewound = False
        seconds = self.tuner.score(generation.buffers._replace(batch=batch), inherited, tick, is_rewound)
        self._rank(generation)
        statistics = self.summariser.sum_up(generation.batch, generation.order, seconds)
        generation.is_rewound = True
        return statistics

    def _rank(self, generation: ResidentGeneration) -> None:
        for each in self._generations:
            each.order = None  # freed first, so that the device never holds two
        generation.order = self._backend.argsort(generation.batch.fitness, self._size)

    def scores(self, number: int, most: int) -> Scores:
        return self._scorer.read(self.generation(number).buffers, min(most, self._size))

    def restore(self, number: int, snapshot: Snapshot) -> ResidentGeneration:
        generation = self.generation(number)
        targets = generation.batch.genes, generation.batch.fitness, *generation.buffers.state
        for target, rows in zip(targets, (snapshot.genes, snapshot.fitness, *snapshot.state), strict=True):
            self._backend.write(target, rows)
        self._rank(generation)
        return generation

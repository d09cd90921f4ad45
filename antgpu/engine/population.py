"""A population on its backend, where it is scored, ranked and summed up."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from antgpu.backends.base import DeviceArray, map_arrays
from antgpu.engine.problem import Problem, Scores, hash_arrays
from antgpu.engine.scorer import Scorer
from antgpu.engine.statistics import Statistics, Summariser
from antgpu.engine.timed_scoring import ShapeTuner
from antgpu.progress import Tick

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


class Generation:
    """One generation, on the backend. An optimizer fills it when it is asked, and reads it when it is told.

    Attributes:
        number: From 1.
        size: How many individuals it has.
        batch: Its arrays, for an optimizer that is a kernel. Rows past `size` are copies of the last leader.
        order: Once it is scored, its rows from best to worst, on the backend.
    """

    def __init__(self, scorer: Scorer, size: int) -> None:
        self.number = 0
        self.size = size
        self.rows = population_rows(scorer.problem, size)
        self.buffers = scorer.new_buffers(self.rows)
        self.batch = self.buffers.batch
        self.order: DeviceArray = None
        self.last_leader: NDArray[np.float32] | None = None
        self.is_rewound = True  # whether its batch's counters are at zero, as summing up leaves them
        self._backend = scorer.backend

    def set_genes(self, genes: ArrayLike) -> None:
        """Fill it from the host, with a row per individual. Each inherits the state of its own row."""
        own = np.asarray(genes, np.float32).reshape(self.size, -1)
        leader = own[0] if self.last_leader is None else self.last_leader
        rows = np.arange(self.rows)
        self._backend.write(self.batch.genes, np.vstack([own, np.tile(leader, (self.rows - self.size, 1))]))
        self._backend.write(self.batch.ids, rows)
        self._backend.write(self.batch.parents, np.column_stack([rows, rows]) % self.size)

    def genes(self) -> NDArray[np.float32]:
        return self._backend.read(self.batch.genes, self.size)

    def fitness(self) -> NDArray[np.float32]:
        """Lower is better. NaN has become infinity."""
        return self._backend.read(self.batch.fitness, self.size)

    def work(self) -> NDArray[np.int64]:
        return self._backend.read(self.batch.work, self.size)

    def snapshot(self) -> Snapshot:
        state = map_arrays(lambda array: self._backend.read(array, self.size), self.buffers.state)
        return Snapshot(self.genes(), self.fitness(), state)


class Population:
    """Two generations that take turns, so that one stays whole while the next is made."""

    def __init__(self, scorer: Scorer, size: int) -> None:
        self._scorer = scorer
        self._backend = scorer.backend
        self._size = size
        self._generations = Generation(scorer, size), Generation(scorer, size)
        self.tuner = ShapeTuner(scorer, population_rows(scorer.problem, size))
        self.summariser = Summariser(scorer.backend, scorer.problem.genes, size)

    def compile(self) -> None:
        self._scorer.compile()
        self.summariser.compile(self._generations[0].batch)

    def generation(self, number: int) -> Generation:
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

    def _rank(self, generation: Generation) -> None:
        for each in self._generations:
            each.order = None  # freed first, so that the device never holds two
        generation.order = self._backend.argsort(generation.batch.fitness, self._size)

    def scores(self, number: int, most: int) -> Scores:
        return self._scorer.read(self.generation(number).buffers, min(most, self._size))

    def restore(self, number: int, snapshot: Snapshot) -> Generation:
        generation = self.generation(number)
        targets = generation.batch.genes, generation.batch.fitness, *generation.buffers.state
        for target, rows in zip(targets, (snapshot.genes, snapshot.fitness, *snapshot.state), strict=True):
            self._backend.write(target, rows)
        self._rank(generation)
        return generation

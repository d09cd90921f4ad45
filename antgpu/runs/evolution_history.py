"""What an evolution remembers of its generations: a row for each, and a bounded sample of the rest."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from antgpu.engine.problem import Gene
from antgpu.engine.statistics import Statistics
from antgpu.io.archive import State
from antgpu.runs.history import History
from antgpu.runs.job import Counters

FITNESS_COLUMNS = ("best", "q25", "median", "q75", "mean", "leader")
MOST_SAMPLES = 128


class Sample(NamedTuple):
    generation: int
    leaders: NDArray[np.float32]
    histograms: NDArray[np.int64]


def _importance(statistics: Statistics) -> tuple[float, ...]:
    """The share of the variance in rank that each gene explains alone (omega squared, over its bins)."""
    counts = statistics.histograms
    size = int(counts[0].sum())
    bins = (counts > 0).sum(axis=1)
    total = size * (size**2 - 1) / 12  # the sum of squares of the ranks
    deviations = statistics.rank_sums - counts * (size - 1) / 2
    between = (deviations**2 / np.maximum(counts, 1)).sum(axis=1)
    chance = (total - between) / np.maximum(size - bins, 1)
    return tuple(np.maximum(0, (between - (bins - 1) * chance) / np.maximum(total + chance, 1)).tolist())


def _thinned(samples: tuple[Sample, ...], latest: int) -> tuple[Sample, ...]:
    """Evenly spaced generations from the first, and the latest. The spacing doubles as a run grows."""
    stride = 1 << ((latest - 1) // MOST_SAMPLES).bit_length()
    return tuple(it for it in samples if (it.generation - 1) % stride == 0 or it.generation == latest)


class EvolutionHistory(History):
    def __init__(self, columns: DTypeLike) -> None:
        super().__init__(columns)
        self.samples: tuple[Sample, ...] = ()
        self.importance: Sequence[float] = ()  # from generation 1, whose genes are still independent
        self.scoring_seconds = 0.0
        self._record = np.inf  # the lowest of the column that `patience` watches
        self._record_generation = 0

    @classmethod
    def empty(cls, genes: Sequence[Gene]) -> Self:
        columns = [
            ("generation", np.int64),
            *((name, np.float32) for name in FITNESS_COLUMNS),
            *((f"mean_{gene.name}", np.float32) for gene in genes),
            ("steps", np.int64),
            ("seconds", np.float64),
        ]
        return cls(columns)

    @property
    def generation(self) -> int:
        return len(self)

    def counters(self) -> Counters:
        idle = self.generation - self._record_generation
        return {"generations": self.generation, "patience": idle, "time": self.clock.seconds}

    def add_generation(self, statistics: Statistics, seconds: float, watched: str) -> None:
        """The row comes last, so that a generation that is interrupted here does not count."""
        generation = self.generation + 1
        sample = Sample(generation, statistics.leaders, statistics.histograms)
        self.samples = _thinned((*self.samples, sample), generation)
        self.importance = self.importance or _importance(statistics)
        self.scoring_seconds += statistics.scoring_seconds
        self.clock.add(seconds)
        if (value := float(np.float32(statistics.fitness[FITNESS_COLUMNS.index(watched)]))) < self._record:
            self._record = value
            self._record_generation = generation
        self.append(generation, *statistics.fitness, *statistics.gene_means, statistics.work, seconds)

    def state(self) -> State:
        values = {
            "importance": self.importance,
            "scoring_seconds": self.scoring_seconds,
            "record": self._record,
            "record_generation": self._record_generation,
        }
        samples = {
            f"sample_{name}": np.array([getattr(it, name) for it in self.samples]) for name in Sample._fields
        }
        return super().state() | State(values, samples)

    def restore(self, state: State) -> None:
        super().restore(state)
        arrays = state.arrays
        columns = arrays["sample_generation"].tolist(), arrays["sample_leaders"], arrays["sample_histograms"]
        self.samples = tuple(map(Sample, *columns))
        self.importance = tuple(state.values["importance"])
        self.scoring_seconds = state.values["scoring_seconds"]
        self._record = state.values["record"]
        self._record_generation = state.values["record_generation"]

    @classmethod
    def from_state(cls, state: State) -> Self:
        history = cls(state.arrays["history"].dtype)
        history.restore(state)
        return history

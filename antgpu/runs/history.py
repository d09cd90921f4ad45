"""What an evolution remembers of its generations: a row for each, and a bounded sample of the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from antgpu.engine.problem import Gene
from antgpu.engine.statistics import Statistics
from antgpu.io.archive import State
from antgpu.runs.job import Counters

FITNESS_COLUMNS = ("best", "q25", "median", "q75", "mean", "leader")
MOST_SAMPLES = 128
FEWEST_ROWS = 64
_TOTALS = ("importance", "scoring_seconds", "seconds", "record", "record_generation")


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


@dataclass(frozen=True)
class History:
    """Never changed, only replaced, so an interrupt cannot leave it half updated."""

    room: NDArray[Any]  # the rows, then spare ones that successors fill
    generation: int = 0
    samples: tuple[Sample, ...] = ()
    importance: tuple[float, ...] = ()  # from generation 1, whose genes are still independent
    scoring_seconds: float = 0.0
    seconds: float = 0.0
    record: float = np.inf  # the lowest of the column that `patience` watches
    record_generation: int = 0

    @classmethod
    def empty(cls, genes: Sequence[Gene]) -> Self:
        columns = [
            ("generation", np.int64),
            *((name, np.float32) for name in FITNESS_COLUMNS),
            *((f"mean_{gene.name}", np.float32) for gene in genes),
            ("steps", np.int64),
            ("seconds", np.float64),
        ]
        return cls(np.empty(0, columns))

    @property
    def rows(self) -> NDArray[Any]:
        return self.room[: self.generation]

    def counters(self) -> Counters:
        idle = self.generation - self.record_generation
        return {"generations": self.generation, "patience": idle, "time": self.seconds}

    def extended(self, statistics: Statistics, seconds: float, watched: str) -> Self:
        generation = self.generation + 1
        room = self.room
        if generation > len(room):
            room = np.resize(room, max(FEWEST_ROWS, 2 * generation))
        room[self.generation] = (
            generation,
            *statistics.fitness,
            *statistics.gene_means,
            statistics.work,
            seconds,
        )
        value = float(room[watched][self.generation])
        sample = Sample(generation, statistics.leaders, statistics.histograms)
        return replace(
            self,
            room=room,
            generation=generation,
            samples=_thinned((*self.samples, sample), generation),
            importance=self.importance or _importance(statistics),
            scoring_seconds=self.scoring_seconds + statistics.scoring_seconds,
            seconds=self.seconds + seconds,
            record=min(self.record, value),
            record_generation=generation if value < self.record else self.record_generation,
        )

    def state(self) -> State:
        samples = {
            f"sample_{name}": np.array([getattr(it, name) for it in self.samples]) for name in Sample._fields
        }
        return State({name: getattr(self, name) for name in _TOTALS}, {"history": self.rows, **samples})

    @classmethod
    def from_state(cls, state: State) -> Self:
        arrays = state.arrays
        columns = arrays["sample_generation"].tolist(), arrays["sample_leaders"], arrays["sample_histograms"]
        totals = {name: state.values[name] for name in _TOTALS}
        totals["importance"] = tuple(totals["importance"])
        return cls(arrays["history"], len(arrays["history"]), tuple(map(Sample, *columns)), **totals)

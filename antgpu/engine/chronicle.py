"""What a run remembers of its generations: a row for each, and a bounded sample of the rest."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from antgpu.engine.population import Census
from antgpu.engine.problem import Gene

FITNESS_COLUMNS = ("best", "q25", "median", "q75", "mean", "leader")
MOST_SAMPLES = 128


class Sample(NamedTuple):
    generation: int
    leaders: NDArray[np.float32]
    histograms: NDArray[np.int64]


def history_dtype(genes: tuple[Gene, ...]) -> np.dtype[Any]:
    return np.dtype(
        [("generation", np.int64)]
        + [(name, np.float32) for name in FITNESS_COLUMNS]
        + [(f"mean_{gene.name}", np.float32) for gene in genes]
        + [("steps", np.int64), ("seconds", np.float64)]
    )


def _importance(census: Census) -> tuple[float, ...]:
    """The share of the variance in rank that each gene explains alone (omega squared, over its bins)."""
    counts, size = census.histograms, int(census.histograms[0].sum())
    total, bins = size * (size**2 - 1) / 12, (counts > 0).sum(axis=1)
    deviations = census.rank_sums - counts * (size - 1) / 2
    between = (deviations**2 / np.maximum(counts, 1)).sum(axis=1)
    chance = (total - between) / np.maximum(size - bins, 1)
    return tuple(np.maximum(0, (between - (bins - 1) * chance) / np.maximum(total + chance, 1)).tolist())


def _thinned(samples: tuple[Sample, ...], latest: int) -> tuple[Sample, ...]:
    """Evenly spaced generations from the first, and the latest. The spacing doubles as a run grows."""
    stride = 1 << ((latest - 1) // MOST_SAMPLES).bit_length()
    return tuple(s for s in samples if (s.generation - 1) % stride == 0 or s.generation == latest)


@dataclass(frozen=True)
class Chronicle:
    """Never changed, only replaced, so an interrupt cannot leave it half updated."""

    rows: NDArray[Any]  # the history, then spare room that successors fill
    generation: int = 0
    samples: tuple[Sample, ...] = ()
    importance: tuple[float, ...] = ()  # from generation 1, whose genes are still independent
    scoring_seconds: float = 0.0
    seconds: float = 0.0
    record: float = np.inf  # the lowest of the column that `patience` watches
    record_generation: int = 0

    @property
    def history(self) -> NDArray[Any]:
        return self.rows[: self.generation]

    def extended(self, census: Census, seconds: float, watched: str) -> Self:
        generation = self.generation + 1
        rows = self.rows if generation <= len(self.rows) else np.resize(self.rows, 2 * generation + 62)
        rows[self.generation] = (generation, *census.fitness, *census.gene_means, census.work, seconds)
        value = float(rows[watched][self.generation])
        sample = Sample(generation, census.leaders, census.histograms)
        return replace(
            self,
            rows=rows,
            generation=generation,
            samples=_thinned((*self.samples, sample), generation),
            importance=self.importance or _importance(census),
            scoring_seconds=self.scoring_seconds + census.scoring_seconds,
            seconds=self.seconds + seconds,
            record=min(self.record, value),
            record_generation=generation if value < self.record else self.record_generation,
        )

"""The end of a noisy search: the race among its favourites, and then fresh measurements of the winner."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.engine.generation import Generation, Space
from antgpu.engine.measurements import Floats, Measurements
from antgpu.engine.race import better_half
from antgpu.optimizers.base import Optimizer
from antgpu.options import Options

RACING_SHARE = 0.6  # of the stage; the rest measures the winner
MOST_RUNNERS = 32
LEAST_FIRST_RUNS = 2
MEASURING_BATCH = 16
RELIABLE_SHARE = 0.5  # of the runs that worked for the steadiest runner
SAFETY_MARGIN = 2  # standard errors, by which a runner's mean must meet a noisy constraint
RETREAT_POWER = 3  # so that most steps towards the refuge are short


class Winner(NamedTuple):
    point: Floats
    table: Floats  # its measurements since it won, but for the failures
    failures: int


def _has_worked(table: Floats) -> Any:
    """An infinite value would swamp any mean, so here it is a failure."""
    return np.isfinite(table[..., 0]) & ~np.isnan(table).any(axis=-1)


def _noise(runs: Floats, has_worked: Any) -> Floats:
    """Each column's standard deviation from run to run, pooled over the runners."""
    gaps = np.diff(runs, axis=1)
    is_usable = has_worked[:, 1:] & has_worked[:, :-1] & np.isfinite(gaps)
    squares = (gaps**2).sum(axis=(0, 1), where=is_usable)
    return np.sqrt(squares / np.maximum(1, 2 * is_usable.sum(axis=(0, 1))))


class Race(Optimizer):
    """Its stage's `start` is all the runners, one after another, the most promising first.

    Under a noisy constraint a search favours points that met it by luck. So after the first lap, those
    that break it on average give way to points on the way to the `refuge`, which lies well inside it.
    """

    title = "a race"
    saved = ("runners", "totals", "counts", "repeats", "failures", "refuge")
    has_population = False

    def __init__(self, space: Space, options: Options) -> None:
        super().__init__(space, options)
        runners = np.reshape(space.stage.start or [], (-1, space.axes))
        budget = RACING_SHARE * space.stage.evaluations
        count = min(len(runners), MOST_RUNNERS)
        while count > 1 and LEAST_FIRST_RUNS * count * math.ceil(math.log2(count)) > budget:
            count -= 1
        self._runs_per_lap = int(budget / max(1, math.ceil(math.log2(count))))
        self.runners = runners[:count]
        self.totals = np.zeros((count, 1))  # of each runner's measurements that worked
        self.counts = np.zeros(count)
        self.repeats: list[list[float]] = []  # of the winner, since it won
        self.failures = 0  # likewise
        self.refuge: list[float] = []  # a point, if there is one, until the first lap is over

    @property
    def is_asynchronous(self) -> bool:  # type: ignore[override]
        """A lap needs all its results, but each measurement of the winner stands alone."""
        return len(self.runners) == 1

    def ask(self, generation: Generation) -> None:
        runs = MEASURING_BATCH if len(self.runners) == 1 else self._runs_per_lap // len(self.runners)
        generation.set_points(np.repeat(self.runners, runs, axis=0))

    def tell(self, generation: Generation) -> None:
        table = generation.measured().table
        if len(self.runners) > 1:
            self._end_lap(table)
        else:
            has_worked = _has_worked(table)
            self.runners = generation.proposal().points[:1]  # as it was evaluated
            if fresh := table[has_worked].tolist():  # with other constraints, earlier ones are void
                self.repeats = [*(it for it in self.repeats if len(it) == len(fresh[0])), *fresh]
            self.failures += int(np.count_nonzero(~has_worked))

    def winner(self) -> Winner | None:
        """Once it has been measured."""
        if not (self.repeats or self.failures):
            return None
        return Winner(self.runners[0], np.array(self.repeats or np.empty((0, 1))), self.failures)

    def _end_lap(self, table: Floats) -> None:
        """Runners rank by their mean measurements, so that one failure or unlucky constraint ends no race."""
        table = table.reshape(len(self.runners), -1, table.shape[1])
        has_worked = _has_worked(table)[..., None]
        counts = self.counts + has_worked.sum(axis=(1, 2))
        with np.errstate(all="ignore"):
            totals = self.totals + table.sum(axis=1, where=has_worked)
            means = totals / counts[:, None]
            noise = _noise(table[..., 1:], has_worked)
            finalists_runs = max(1, self._runs_per_lap // 2)  # a margin for fewer would drop the best early
            means[:, 1:] += SAFETY_MARGIN * noise / math.sqrt(finalists_runs)
            costs = Measurements.of(means, 1).cost
        # One that mostly fails is no answer, whatever it gives when it works.
        is_reliable = counts >= RELIABLE_SHARE * counts.max()
        survivors = better_half(np.where(is_reliable, costs, np.inf))
        self.counts = counts[survivors]
        self.runners = self.runners[survivors]
        self.totals = totals[survivors]
        if self.refuge and noise.any():
            self._retreat(np.flatnonzero(~(means[survivors, 1:] <= 0).all(axis=1)))
        self.refuge = []

    def _retreat(self, unsafe: NDArray[np.intp]) -> None:
        """Replace these runners by steps from the best of them to the refuge."""
        if len(unsafe):
            best = self.runners[unsafe[0]]
            shares = (np.arange(1, len(unsafe) + 1) / len(unsafe)) ** RETREAT_POWER
            self.runners[unsafe] = best + shares[:, None] * (self.refuge - best)
            self.totals[:] = 0  # all start again, so that their counts of runs compare
            self.counts[:] = 0

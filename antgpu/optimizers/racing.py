"""The end of a noisy search: the race among its favourites, and then fresh measurements of the winner."""

import math
from typing import Any, NamedTuple

import numpy as np

from antgpu.engine.measurements import Floats, Measurements
from antgpu.engine.race import better_half
from antgpu.optimizers.strategy import Lockstep, Proposal, Stage, Task

RACING_SHARE = 0.6  # of the stage; the rest measures the winner
MOST_RUNNERS = 32
LEAST_FIRST_RUNS = 2
MEASURING_BATCH = 16
RELIABLE_SHARE = 0.5  # of the runs that worked for the steadiest runner


class Winner(NamedTuple):
    point: Floats
    table: Floats  # its measurements since it won, but for the failures
    failures: int


def _has_worked(table: Floats) -> Any:
    """An infinite value would swamp any mean, so here it is a failure."""
    return np.isfinite(table[..., 0]) & ~np.isnan(table).any(axis=-1)


class Race(Lockstep):
    """Its stage's `start` is all the runners, one after another, the most promising first."""

    title = "a race"
    saved = (*Lockstep.saved, "runners", "totals", "counts", "readings", "failures")

    def __init__(self, task: Task, stage: Stage) -> None:
        super().__init__(task, stage)
        runners = np.reshape(stage.start or [], (-1, task.axes))
        budget = RACING_SHARE * stage.evaluations
        count = min(len(runners), MOST_RUNNERS)
        while count > 1 and LEAST_FIRST_RUNS * count * math.ceil(math.log2(count)) > budget:
            count -= 1
        self._runs_per_lap = int(budget / max(1, math.ceil(math.log2(count))))
        self.runners = runners[:count]
        self.totals = np.zeros((count, 1))  # of each runner's measurements that worked
        self.counts = np.zeros(count)
        self.readings: list[list[float]] = []  # of the winner, since it won
        self.failures = 0  # likewise

    def ask(self) -> Proposal | None:
        if len(self.runners) > 1:
            return super().ask()
        return Proposal.of(np.repeat(self.runners, MEASURING_BATCH, axis=0))

    def tell(self, proposal: Proposal, measured: Measurements) -> None:
        if len(self.runners) > 1:
            super().tell(proposal, measured)
        else:
            has_worked = _has_worked(measured.table)
            self.runners = proposal.points[:1]  # as it was evaluated
            if fresh := measured.table[has_worked].tolist():  # with other constraints, earlier ones are void
                self.readings = [*(it for it in self.readings if len(it) == len(fresh[0])), *fresh]
            self.failures += int(np.count_nonzero(~has_worked))

    def winner(self) -> Winner | None:
        """Once it has been measured."""
        if not (self.readings or self.failures):
            return None
        return Winner(self.runners[0], np.array(self.readings or np.empty((0, 1))), self.failures)

    def next_points(self) -> Floats:
        return np.repeat(self.runners, self._runs_per_lap // len(self.runners), axis=0)

    def learn(self, points: Floats, measured: Measurements) -> None:
        """Runners rank by their mean measurements, so that one failure or unlucky constraint ends no race."""
        table = measured.table.reshape(len(self.runners), -1, measured.table.shape[1])
        has_worked = _has_worked(table)[..., None]
        counts = self.counts + has_worked.sum(axis=(1, 2))
        with np.errstate(all="ignore"):
            totals = self.totals + table.sum(axis=1, where=has_worked)
            costs = Measurements.of(totals / counts[:, None], 1).cost
        # One that mostly fails is no answer, whatever it gives when it works.
        is_reliable = counts >= RELIABLE_SHARE * counts.max()
        survivors = better_half(np.where(is_reliable, costs, np.inf))
        self.counts = counts[survivors]
        self.runners = self.runners[survivors]
        self.totals = totals[survivors]

"""The distinct minima at which a search's stages have ended.

Two are distinct if a hill lies between them (Ursem's hill-valley test, 1999). So each new one costs a few
evaluations, on the line to the nearest that is known.
"""

import numpy as np

from antgpu.engine.generation import Proposal
from antgpu.engine.measurements import Floats
from antgpu.io.archive import State

MOST_MINIMA = 100
SAME_PLACE = 1e-3  # of the cube, along every axis
SAME_BASIN = 0.05  # likewise, where no test was made
PROBES = np.array([0.05, 0.2, 0.5])  # shares of the way, from the worse minimum to the better
ROUNDING = 1e-9  # as a share of a cost, or of a depth


class Minima:
    """A row of `known` is a point, and then its cost."""

    saved = ("known", "_tested", "_rival", "_depth", "_heights", "_is_asked")

    def __init__(self, axes: int) -> None:
        self.known = np.empty((0, axes + 1))
        self._tested = np.empty(0)  # the row that awaits its test
        self._rival = 0  # the known one that it may be the same as
        self._depth = 0.0  # how far its stage went down
        self._heights: list[float] = []  # of its probes so far
        self._is_asked = False

    def _nearest(self, point: Floats) -> tuple[int, float]:
        gaps = np.abs(self.known[:, :-1] - point).max(axis=1)
        return int(gaps.argmin()), float(gaps.min())

    def _keep_better(self, index: int, row: Floats) -> None:
        if row[-1] < self.known[index, -1]:
            self.known[index] = row

    def _append(self, row: Floats) -> None:
        rows = np.vstack([self.known, row])
        self.known = rows[rows[:, -1].argsort(kind="stable")[:MOST_MINIMA]]

    def add(self, row: Floats, depth: float) -> None:
        """It is passed over if another's test is still out."""
        if not len(self.known):
            self._append(row)
        elif not len(self._tested):
            self._rival, gap = self._nearest(row[:-1])
            if gap <= SAME_PLACE:
                self._keep_better(self._rival, row)
            elif len(self.known) < MOST_MINIMA or row[-1] < self.known[:, -1].max():
                self._tested = row
                self._depth = float(depth)
                self._heights = []
                self._is_asked = False

    def ask(self) -> Proposal | None:
        if self._is_asked or not len(self._tested):
            return None
        self._is_asked = True
        better, worse = sorted([self._tested, self.known[self._rival]], key=lambda row: row[-1])
        return Proposal.of((worse + PROBES[:, None] * (better - worse))[:, :-1])

    def tell(self, costs: Floats) -> None:
        self._heights += costs.tolist()
        if len(self._tested) and len(self._heights) >= len(PROBES):
            rim = max(self._tested[-1], self.known[self._rival, -1])
            if max(self._heights) > rim + ROUNDING * max(abs(rim), self._depth):
                self._append(self._tested)
            else:
                self._keep_better(self._rival, self._tested)
            self._tested = np.empty(0)

    def give_up_test(self) -> None:
        self._tested = np.empty(0)

    def has(self, point: Floats) -> bool:
        return len(self.known) > 0 and self._nearest(point)[1] <= SAME_PLACE

    def others(self, best: Floats) -> Floats:
        """Those that are not where the best point is, best first."""
        if not len(self.known):
            return self.known
        index, gap = self._nearest(best)
        rows = np.delete(self.known, [index] if gap <= SAME_BASIN else [], axis=0)
        return rows[rows[:, -1].argsort(kind="stable")]

    def state(self) -> State:
        return State.of_attributes(self, self.saved)

    def restore(self, state: State) -> None:
        if state.values:
            state.set_attributes(self, self.saved)

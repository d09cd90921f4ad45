"""Telling an outage, in which everything fails, from a part of the space where the function fails."""

import math

import numpy as np

from antgpu.engine.measurements import Floats
from antgpu.io.archive import State

# Failures in a row that are suspicious: a tenth of the budget, within these.
SUSPICIOUS_SHARE = 0.1
FEWEST_SUSPICIOUS = 5
USUAL_SUSPICIOUS = 20
MOST_SUSPICIOUS = 500  # for a function that has often failed before
CHANCE = 1e-6  # that so many fail in a row at the earlier rate
MOST_RETRIED = 1000
UNCHECKED_SHARE = 0.25  # of a run: so long a streak at its end counts as an outage, though it was not checked


class Streak:
    """The failures since the last evaluation that worked.

    When there are suspiciously many, a point that worked before is tried again: the *check*.
    """

    def __init__(self, axes: int) -> None:
        self.length = 0
        self.points = np.empty((0, axes))  # the first of them
        self.has_failed_check = False
        self._checked_length = 0

    def lengthen(self, points: Floats) -> None:
        self.length += len(points)
        if len(self.points) < MOST_RETRIED:
            self.points = np.vstack([self.points, points])[:MOST_RETRIED]

    def end(self) -> None:
        self.length = self._checked_length = 0
        self.points = self.points[:0]
        self.has_failed_check = False

    def note_check(self, has_worked: bool) -> None:
        self._checked_length = self.length
        self.has_failed_check = not has_worked
        self.length += not has_worked

    def is_suspicious(self, budget: int, evaluations: int, failed: int) -> bool:
        if self.length < max(FEWEST_SUSPICIOUS, 2 * self._checked_length):
            return False
        earlier_rate = (failed - self.length) / (evaluations - self.length + 1)
        by_chance = math.log(CHANCE) / math.log(earlier_rate) if earlier_rate > 0 else 0
        usual = min(USUAL_SUSPICIOUS, SUSPICIOUS_SHARE * budget)
        return self.length >= max(usual, min(by_chance, MOST_SUSPICIOUS))

    def is_outage(self, budget: int, evaluations: int, failed: int) -> bool:
        is_long = self.length >= UNCHECKED_SHARE * evaluations
        return self.has_failed_check or (is_long and self.is_suspicious(budget, evaluations, failed))

    def state(self) -> State:
        values = {
            "length": self.length,
            "checked_length": self._checked_length,
            "has_failed_check": self.has_failed_check,
        }
        return State(values, {"points": self.points})

    def restore(self, state: State) -> None:
        self.length = state.values["length"]
        self._checked_length = state.values["checked_length"]
        self.has_failed_check = state.values["has_failed_check"]
        self.points = state.arrays["points"]

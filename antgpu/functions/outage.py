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


class FailureStreak:
    """The evaluations since the last one that worked. An infinite value counts, as it may stand for an error.

    When there are suspiciously many, a point that worked before is tried again: the *check*.
    """

    def __init__(self, axes: int) -> None:
        self.length = 0
        self.failures = 0  # among them. The others were infinite
        self.points = np.empty((0, axes))  # the first of them
        self.has_failed_check = False
        self._checked_length = 0
        self._earlier_length = 0  # of all streaks that have ended

    def lengthen(self, point: Floats, is_failure: bool) -> None:
        self.length += 1
        self.failures += is_failure
        if len(self.points) < MOST_RETRIED:
            self.points = np.vstack([self.points, point])

    def end(self, is_excused: bool = False) -> None:
        self._earlier_length += 0 if is_excused else self.length
        self.length = self.failures = self._checked_length = 0
        self.points = self.points[:0]
        self.has_failed_check = False

    def note_check(self, has_worked: bool) -> None:
        self._checked_length = self.length
        self.has_failed_check = not has_worked

    @property
    def unchecked(self) -> int:
        return self.length - self._checked_length

    def is_suspicious(self, budget: int, evaluations: int) -> bool:
        if self.length < max(FEWEST_SUSPICIOUS, 2 * self._checked_length):
            return False
        earlier_rate = self._earlier_length / (evaluations - self.length + 1)
        by_chance = math.log(CHANCE) / math.log(earlier_rate) if earlier_rate > 0 else 0
        usual = min(USUAL_SUSPICIOUS, SUSPICIOUS_SHARE * budget)
        return self.length >= max(usual, min(by_chance, MOST_SUSPICIOUS))

    def is_outage(self, budget: int, evaluations: int) -> bool:
        """Also if the run has ended before the check that was due."""
        return self.has_failed_check or self.is_suspicious(budget, evaluations)

    def state(self) -> State:
        return State.of_attributes(self, vars(self))

    def restore(self, state: State) -> None:
        state.set_attributes(self, vars(self))

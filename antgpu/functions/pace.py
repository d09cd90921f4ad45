"""Keeping to a time limit: how many evaluations it leaves, and how many may start at once."""

import math
from typing import NamedTuple

from antgpu.functions.incumbent import Progress

GUESSED_PACE = 10**5  # evaluations a second, until some have been timed
OVERRUN = 0.02  # of the time limit, by which a last batch may be planned to pass it
MOST_GROWTH = 16  # of a batch over the largest so far, since its cost may not be in proportion


class _Mark(NamedTuple):
    evaluations: int
    seconds: float


class Forecast:
    """Of the evaluations in all. It goes by the later half of the run, since first calls are often slow."""

    def __init__(self, progress: Progress, limit: float) -> None:
        self._progress = progress
        self._limit = limit
        self._marks: list[_Mark] = []

    def evaluations(self) -> int:
        now = _Mark(self._progress.evaluations, self._progress.history.clock.seconds)
        marks = self._marks
        if not marks:
            marks += [now] if now.evaluations else []
        elif now.evaluations > marks[-1].evaluations and now.seconds >= 2 * marks[-1].seconds:
            marks[:] = marks[-1], now
        if marks and now.evaluations > marks[0].evaluations:
            pace = (now.evaluations - marks[0].evaluations) / (now.seconds - marks[0].seconds)
        else:
            pace = now.evaluations / now.seconds if now.evaluations > 1 else GUESSED_PACE
        return now.evaluations + math.ceil(pace * max(0, self._limit - now.seconds))


class BatchTimer:
    """Learns what a call costs, from a first one with a single point."""

    def __init__(self) -> None:
        self._quickest = math.inf  # which stands for the cost of a call itself
        self._largest = 0
        self._seconds_per_point = math.inf

    def note(self, points: int, seconds: float) -> None:
        self._quickest = min(self._quickest, seconds)
        if 2 * points >= self._largest:
            # Noise, or a slow first call, can hide the points' own cost. So a share of the whole stands in.
            own = max(seconds - self._quickest, seconds / MOST_GROWTH) if points > 1 else seconds
            self._seconds_per_point = own / max(1, points - 1)
        self._largest = max(self._largest, points)

    def points_within(self, seconds: float) -> int:
        if not self._largest:
            return 1
        return max(1, int(min(MOST_GROWTH * self._largest, seconds / self._seconds_per_point)))

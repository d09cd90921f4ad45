"""How far a search has come, and the best that it has found."""

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.engine.measurements import Floats, Measurement
from antgpu.functions.convergence import LastGain
from antgpu.functions.trials import Trials
from antgpu.functions.values import all_finite, has_failed
from antgpu.io.archive import State
from antgpu.runs.history import History
from antgpu.text import numbered

COUNTS = ("generation", "evaluations", "failed")


def best_feasible_in(history: NDArray[Any]) -> float:
    """At its end. It is NaN if there is none, or if there are several objectives."""
    has_one = len(history) and "best" in (history.dtype.names or ()) and history["violation"][-1] == 0
    return float(history["best"][-1]) if has_one else math.nan


class NearestMiss(NamedTuple):
    """Of the points that could not be brought into the region, the one that came nearest."""

    coordinates: list[float]
    violation: float


class Incumbent(NamedTuple):
    """A row for the best point, one for each point of a front, or none if every evaluation failed."""

    coordinates: Floats
    values: Floats  # [point, objective]; lower is better
    violations: Floats
    stages: dict[str, int]  # the evaluations that each optimizer took
    repeats: Floats | None = None  # under noise, the values whose mean `values` is
    failed_repeats: int = 0
    nearest_miss: NearestMiss | None = None  # if no point at all was in the region
    lost_to_outage: int = 0  # evaluations
    has_region: bool = False
    has_given_up: bool = False  # since next to no point got into the region
    constraints: Floats | None = None  # [point, constraint]: those that are measured, if it has kept them
    repeat_unit: str = "evaluation"  # what each of the `repeats` is the value of
    other_minima: Floats | None = None  # each one's coordinates and then its value, best first
    is_at_minimum: bool = False  # whether a stage has converged on the best point
    trials: Trials | None = None


class Progress:
    """The counts of a search, and its history."""

    saved = ("evaluations", "failed", "excused")

    def __init__(self, objectives: int) -> None:
        measured = [*numbered("best", objectives), "violation", "seconds"]
        self.history = History([*((it, np.int64) for it in COUNTS), *((it, np.float64) for it in measured)])
        self.evaluations = 0
        self.failed = 0
        self.excused = 0  # evaluations that were lost to an outage, and count no more
        self._last_gain = LastGain()

    @property
    def idle(self) -> int:
        """The evaluations since the last gain, as of the history's last row."""
        return int(self.history.rows["evaluations"][-1]) - self._last_gain.evaluations if self.history else 0

    def truncate(self, rows: int) -> None:
        self.history.truncate(rows)
        self._last_gain = LastGain.of(self.history.rows)

    def excuse(self, evaluations: int, failures: int) -> None:
        self.excused += evaluations
        self.evaluations -= evaluations
        self.failed -= failures
        self.truncate(int(np.count_nonzero(self.history.rows["evaluations"] <= self.evaluations)))

    def count(self, measurements: Collection[Measurement]) -> None:
        self.evaluations += len(measurements)
        if not all_finite(measurements):
            self.failed += sum(map(has_failed, measurements))

    @property
    def is_up_to_date(self) -> bool:
        return self.evaluations == (self.history.rows["evaluations"][-1] if self.history else 0)

    def add_row(self, best: Sequence[float], violation: float) -> None:
        history = self.history
        history.append(
            len(history) + 1, self.evaluations, self.failed, *best, violation, history.clock.seconds
        )
        self._last_gain.note(self.evaluations, best[0], violation)

    def state(self) -> State:
        return State.of_attributes(self, self.saved) | self.history.state()

    def restore(self, state: State) -> None:
        state.set_attributes(self, self.saved)
        self.history.restore(state)
        self._last_gain = LastGain.of(self.history.rows)

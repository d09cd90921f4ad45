"""How far a search has come, and the best that it has found."""

import math
from collections.abc import Collection, Sequence
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.engine.measurements import Floats, Measurement
from antgpu.io.archive import State

COUNTS = ("generation", "evaluations", "failed")


def numbered(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [f"{name}_{number}" for number in range(1, count + 1)]


class NearestMiss(NamedTuple):
    """Of the points that could not be brought into the region, the one that came nearest."""

    coordinates: list[float]
    violation: float


class Incumbent(NamedTuple):
    """A row for the best point, one for each point of a front, or none if every evaluation failed."""

    coordinates: Floats
    values: Floats  # [point, objective]; lower is better
    violations: Floats
    stages: dict[str, int]  # the evaluations that each strategy took
    repeats: Floats | None = None  # under noise, the values whose mean `values` is
    failed_repeats: int = 0
    nearest_miss: NearestMiss | None = None  # if no point at all was in the region
    lost_to_outage: int = 0  # evaluations
    has_region: bool = False
    has_given_up: bool = False  # since next to no point got into the region
    constraints: Floats | None = None  # [point, constraint]: those that are measured, if it has kept them


class Progress:
    """Counts, and the rows of the history."""

    def __init__(self, objectives: int) -> None:
        self.columns = [*COUNTS, *numbered("best", objectives), "violation", "seconds"]
        self.rows: list[tuple[float, ...]] = []
        self.evaluations = 0
        self.failed = 0
        self.excused = 0  # evaluations that were lost to an outage, and count no more
        self._earlier_seconds = 0.0
        self._started: float | None = None

    @property
    def seconds(self) -> float:
        return self._earlier_seconds + (0 if self._started is None else perf_counter() - self._started)

    def start_clock(self) -> None:
        self._started = self._started or perf_counter()

    def stop_clock(self) -> None:
        self._earlier_seconds = self.seconds
        self._started = None

    def add_seconds(self, seconds: float) -> None:
        self._earlier_seconds += seconds

    def excuse(self, evaluations: int, failures: int) -> None:
        self.excused += evaluations
        self.evaluations -= evaluations
        self.failed -= failures
        self.rows = [row for row in self.rows if row[COUNTS.index("evaluations")] <= self.evaluations]

    def count(self, measurements: Collection[Measurement]) -> None:
        self.evaluations += len(measurements)
        if math.isnan(sum(map(sum, measurements))):
            self.failed += sum(any(map(math.isnan, measurement)) for measurement in measurements)

    @property
    def is_up_to_date(self) -> bool:
        return self.evaluations == (self.rows[-1][COUNTS.index("evaluations")] if self.rows else 0)

    def add_row(self, best: Sequence[float], violation: float) -> None:
        self.rows.append((len(self.rows) + 1, self.evaluations, self.failed, *best, violation, self.seconds))

    def history(self) -> NDArray[Any]:
        return np.array(
            self.rows, [(name, np.int64 if name in COUNTS else np.float64) for name in self.columns]
        )

    def state(self) -> State:
        counts = {"evaluations": self.evaluations, "failed": self.failed, "excused": self.excused}
        return State({**counts, "seconds": self.seconds}, {"history": self.history()})

    def restore(self, state: State) -> None:
        self.rows = state.arrays["history"].tolist()
        self.evaluations = state.values["evaluations"]
        self.failed = state.values["failed"]
        self.excused = state.values["excused"]
        self._earlier_seconds = state.values["seconds"]

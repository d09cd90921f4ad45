"""Stopping hopeless trials early, by asynchronous successive halving (Li and others, 2020).

A function that yields gives a value after each *epoch*. Some epochs are *rungs*. A trial goes on from a rung
only if it is among the best that have reached it.
"""

import math
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from typing import Any, Self

import numpy as np

from antgpu.engine.measurements import Measurement
from antgpu.functions.options import SearchSettings
from antgpu.functions.values import Failure, as_objectives, has_failed
from antgpu.io.archive import State

FIRST_RUNG = 2  # epochs
RUNG_GROWTH = 2
REDUCTION = 4  # a rung lets one in so many pass
# Good settings may start slowly. So, as in Hyperband, one trial in so many is spared the first rungs.
SPARING_GAP = 3
SPARED_RUNGS = 2
FEWEST_AT_A_RUNG = 4  # before any is stopped there
MOST_AT_A_RUNG = 1000  # that are remembered


class LearningCurve(tuple[float, ...]):
    """The measurement of a function that yields. Its value is the last one."""

    epochs: int
    rungs: Sequence[float]  # its value at each that it reached
    is_stopped: bool

    @classmethod
    def of(cls, measurement: Measurement, epochs: int, rungs: Sequence[float], is_stopped: bool) -> Self:
        curve = cls(measurement)
        vars(curve).update(epochs=epochs, rungs=rungs, is_stopped=is_stopped)
        return curve

    def holding(self, measurement: Measurement) -> Self:
        return self.of(measurement, self.epochs, self.rungs, self.is_stopped)


def _epochs_at(rung: int) -> int:
    return FIRST_RUNG * RUNG_GROWTH**rung


def follow(
    values: Generator[Any, Any, Any], cutoffs: Sequence[float], settings: SearchSettings
) -> LearningCurve | Failure:
    """To its end, or to a rung where it is beyond the cutoff. Its own `finally` blocks run either way."""
    rungs: list[float] = []
    epochs = 0
    value = math.nan
    with closing(values):
        for epochs, yielded in enumerate(values, 1):
            (value,) = as_objectives(settings.in_order(yielded), 1)
            if epochs == _epochs_at(len(rungs)):
                cutoff = cutoffs[len(rungs)] if len(rungs) < len(cutoffs) else math.inf
                rungs.append(value)
                if cutoff < math.inf and not settings.sign * value <= cutoff:
                    return LearningCurve.of((value,), epochs, rungs, is_stopped=True)
    return (
        LearningCurve.of((value,), epochs, rungs, is_stopped=False)
        if epochs
        else Failure.because("it yielded nothing")
    )


def behind(value: float, best_finished: float, sign: float) -> float:
    """For a stopped trial, whose value is not what it would have ended with, and must never be the best."""
    return sign * max(sign * value, math.nextafter(sign * best_finished, math.inf))


class Halving:
    """Its values are such that lower is better."""

    saved = ("_trials", "_rungs", "_best_rungs", "_best_value", "_most_epochs")

    def __init__(self, sign: float) -> None:
        self._sign = sign
        self._trials = 0
        self._rungs: list[list[float]] = []  # the values at each
        # Of the best feasible trial that has finished:
        self._best_rungs: list[float] = []
        self._best_value = math.inf
        self._most_epochs = 0

    def cutoffs(self) -> tuple[float, ...]:
        """None stops a trial that keeps up with the best, or one that is at its last epoch anyway."""
        spared = SPARED_RUNGS if self._trials % SPARING_GAP == 0 else 0
        return tuple(
            math.inf if rung < spared else max(best, sorted(values)[len(values) // REDUCTION - 1])
            for rung, (values, best) in enumerate(zip(self._rungs, self._best_rungs, strict=False))
            if len(values) >= FEWEST_AT_A_RUNG and _epochs_at(rung) < self._most_epochs
        )

    def _note(self, curve: LearningCurve) -> None:
        rungs = np.nan_to_num(self._sign * np.array(curve.rungs), nan=math.inf, posinf=math.inf).tolist()
        self._trials += 1
        self._rungs += [[] for _ in rungs[len(self._rungs) :]]
        for values, value in zip(self._rungs, rungs, strict=False):
            values.append(value)
            del values[:-MOST_AT_A_RUNG]
        is_answer = not (curve.is_stopped or has_failed(curve) or max(curve[1:], default=0) > 0)
        if is_answer and self._sign * curve[0] < self._best_value:
            self._best_value = self._sign * curve[0]
            self._best_rungs = rungs
            self._most_epochs = curve.epochs

    def judged(self, measurements: Mapping[Any, Measurement]) -> dict[Any, Measurement]:
        """As optimizers are to hear of them."""
        judged = dict(measurements)
        for key, curve in measurements.items():
            if isinstance(curve, LearningCurve):
                self._note(curve)
                if curve.is_stopped and not has_failed(curve):
                    judged[key] = behind(curve[0], self._sign * self._best_value, self._sign), *curve[1:]
        return judged

    def state(self) -> State:
        return State.of_attributes(self, self.saved)

    def restore(self, state: State) -> None:
        if state.values:
            state.set_attributes(self, self.saved)

"""The *trials* of a search: every point that it knows of, with its result."""

import math
from collections.abc import Sequence
from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np

from antgpu.engine.measurements import Floats, Measurement, as_table, violations
from antgpu.functions.halving import LearningCurve
from antgpu.io.archive import State

EARLIER = 0  # the number of a result that the search did not ask for
MOST_LOOSE_ROWS = 4096  # before they are packed into arrays
MOST_NUMBERS = 2**23  # beyond which every second trial is forgotten


class TrialRows(NamedTuple):
    """Each has a row for each trial."""

    numbers: Floats  # of the evaluations, from 1
    coordinates: Floats
    values: Floats  # [trial, objective], as the function gave them. NaN is a failure
    violations: Floats
    epochs: Floats  # 0 unless the function yields
    stopped: Floats  # 1 if it was stopped early

    def rows(self, which: Any) -> "TrialRows":
        return TrialRows(*(column[which] for column in self))


class Trials:
    def __init__(self, width: int, signs: Floats) -> None:
        self._signs = signs
        nothing = np.empty(0)
        self._packed = [TrialRows(nothing, np.empty((0, width)), np.empty((0, len(signs))), *[nothing] * 3)]
        self._numbers: list[int] = []
        self._coordinates: list[Floats] = []
        self._measurements: list[Measurement] = []

    def add(
        self, numbers: Sequence[int], coordinates: Sequence[Floats], measurements: Sequence[Measurement]
    ) -> None:
        self._numbers += numbers
        self._coordinates += coordinates
        self._measurements += measurements
        if len(self._numbers) >= MOST_LOOSE_ROWS:
            self._pack()

    def _pack(self) -> None:
        if not self._numbers:
            return
        objectives = len(self._signs)
        # Earlier results may have had fewer constraints.
        table = as_table(self._measurements, objectives, filler=0.0)
        has_failed = np.isnan(table).any(axis=1, keepdims=True)
        curves = [
            (it.epochs, it.is_stopped) if isinstance(it, LearningCurve) else (0, 0)
            for it in self._measurements
        ]
        rows = TrialRows(
            np.array(self._numbers, float),
            np.array(self._coordinates),
            np.where(has_failed, math.nan, table[:, :objectives]),
            np.where(np.ravel(has_failed), math.nan, violations(table[:, objectives:])),
            *np.array(curves, float).T,
        )
        self._packed = [*self._packed, rows]
        self._numbers, self._coordinates, self._measurements = [], [], []
        if sum(column.size for rows in self._packed for column in rows) > MOST_NUMBERS:
            self._packed = [self._thinned(self._joined())]

    def _thinned(self, rows: TrialRows) -> TrialRows:
        """The best in each objective stay."""
        are_answers = np.isfinite(rows.values).all(axis=1) & (rows.violations == 0) & (rows.stopped == 0)
        costs = np.where(np.reshape(are_answers, (-1, 1)), self._signs * rows.values, np.inf)
        return rows.rows(np.union1d(np.arange(0, len(costs), 2), costs.argmin(axis=0)))

    def _joined(self) -> TrialRows:
        return TrialRows(*map(np.concatenate, zip(*self._packed, strict=True)))

    def all(self) -> TrialRows:
        self._pack()
        self._packed = [self._joined()]
        return self._packed[0]

    def snapshot(self) -> Self:
        """As they are now. It costs little until it is read."""
        twin = copy(self)
        vars(twin).update({name: it.copy() for name, it in vars(self).items()})
        return twin

    def state(self) -> State:
        return State({}, self.all()._asdict())

    def restore(self, state: State) -> None:
        if state.arrays:
            self._packed = [TrialRows(**state.arrays)]

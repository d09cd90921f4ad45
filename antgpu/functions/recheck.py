"""Whether a function that has been edited still gives what a run found at its best points."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from antgpu.engine.measurements import Floats, Measurement, as_table
from antgpu.errors import InputError, Option
from antgpu.functions.values import reason_for_failure

# Two values agree to within the smaller of these:
SHARE_OF_VALUE = 1e-6
SHARE_OF_GAIN = 1e-4  # since the first value, so that a large constant hides no change
# And always to within this share of the value and of the first value, or of 1:
ROUNDING = 1e-12
CONSTRAINT_SLACK = 1e-9  # a kernel and Python may differ in the last digit
FEWEST_NOISY_REPEATS = 8
MOST_NOISY_REPEATS = 32
STANDARD_ERRORS = 5  # between two means
LUCKY_DEVIATIONS = 8  # a single stored value may be the luckiest of thousands


class Stored(NamedTuple):
    """What a run found at one point."""

    values: Floats
    is_feasible: bool
    constraints: Floats | None  # if they were kept
    repeats: int  # the evaluations whose mean `values` is, or 0 if it was picked as the best of many
    first_values: Floats  # of the run

    def _tolerance(self) -> Floats:
        gain = np.abs(self.first_values - self.values)
        own = np.fmin(SHARE_OF_VALUE * np.abs(self.values), SHARE_OF_GAIN * gain)
        return own + ROUNDING * (np.abs(self.values) + np.fmin(1, np.abs(self.first_values)))

    def _noise(self, fresh: Floats) -> Floats | float:
        if len(fresh) == 1:
            return 0
        deviation = fresh.std(axis=0, ddof=1)
        if not self.repeats:
            return LUCKY_DEVIATIONS * deviation
        return STANDARD_ERRORS * deviation * math.sqrt(1 / len(fresh) + 1 / self.repeats)

    def _constraints_agree(self, fresh: Floats) -> bool:
        if self.is_feasible and not (fresh <= CONSTRAINT_SLACK).all(axis=1).any():
            return False
        if self.constraints is None or fresh[0].shape != self.constraints.shape or (fresh != fresh[0]).any():
            return True  # they cannot be compared one by one
        return np.allclose(fresh[0], self.constraints, SHARE_OF_VALUE, CONSTRAINT_SLACK)

    def agrees_with(self, measurements: list[Measurement]) -> bool:
        table = as_table(measurements)
        table = table[~np.isnan(table).any(axis=1)]
        values, constraints = np.hsplit(table, [len(self.values)])
        if not (len(table) and self._constraints_agree(constraints)):
            return False
        if (values == self.values).all(axis=1).any() and not np.isfinite(self.values).all():
            return True
        values = values[np.isfinite(values).all(axis=1)]
        if not (len(values) and np.isfinite(self.values).all()):
            return False
        gaps = np.abs(values.mean(axis=0) - self.values)
        return bool((gaps <= self._tolerance() + self._noise(values)).all())


def measured_again(evaluate: Callable[[int], Measurement], stored: Stored) -> list[Measurement]:
    """One if it agrees, two if it differs for certain, and more where there is noise."""
    measurements = [evaluate(0)]
    if stored.agrees_with(measurements):
        return measurements
    measurements.append(evaluate(1))
    first, second = as_table(measurements)
    if np.array_equal(first, second, equal_nan=True) and not stored.repeats:
        return measurements
    repeats = min(MOST_NOISY_REPEATS, max(FEWEST_NOISY_REPEATS, stored.repeats))
    return measurements + [evaluate(repeat) for repeat in range(2, repeats)]


def _shown(values: Floats | Measurement) -> str:
    return ", ".join(f"{value:.12g}" for value in values)


def refusal(change: str) -> InputError:
    return InputError(
        f"the run was begun on another function, or with other args or constraints: {change}. "
        "To forget the old values and go on from its best point, give ",
        Option("force", True),
    )


def change_in_words(stored: Stored, now: Measurement) -> str:
    values = now[: len(stored.values)]
    if reason := reason_for_failure(now):
        return f"its best point gave {_shown(stored.values)}, and now it fails ({reason})"
    if _shown(stored.values) == _shown(values):
        return "the constraints at its best point differ"
    return f"its best point gave {_shown(stored.values)}, and now it gives {_shown(values)}"

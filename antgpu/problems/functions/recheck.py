"""Whether a function that has been edited still gives what a run found at its best point."""

from collections.abc import Callable

import numpy as np

from antgpu.engine.measurements import Floats, Reading, as_table
from antgpu.errors import InputError, Option
from antgpu.problems.functions.values import reason_for_failure

AGREEMENT = 1e-6  # as a share of the value
NEGLIGIBLE = 1e-12  # as a share of the first value, or of 1: a best value near 0 is mostly rounding
NOISY_REPEATS = 8
NOISY_DEVIATIONS = 8  # the stored value may be the luckiest of thousands, and the deviation is a guess


def readings_again(evaluate: Callable[[int], Reading], is_close: Callable[[Floats], bool]) -> list[Reading]:
    """One if it agrees, two if it differs for certain, and more where there is noise."""
    readings = [evaluate(0)]
    if is_close(as_table(readings)):
        return readings
    readings.append(evaluate(1))
    first, second = as_table(readings)
    if np.array_equal(first, second, equal_nan=True):
        return readings
    return readings + [evaluate(repeat) for repeat in range(2, NOISY_REPEATS)]


def agrees(table: Floats, stored: Floats, was_feasible: bool, first_value: float) -> bool:
    """`table` has a row for each fresh reading, and `stored` has the objectives."""
    table = table[~np.isnan(table).any(axis=1)]
    if not len(table):
        return False
    values = table[:, : len(stored)]
    if was_feasible and not (table[:, len(stored) :] <= 0).all(axis=1).any():
        return False
    with np.errstate(all="ignore"):
        noise = NOISY_DEVIATIONS * values.std(axis=0, ddof=1) if len(values) > 1 else 0
        tolerance = AGREEMENT * np.abs(stored) + NEGLIGIBLE * np.fmin(1, abs(first_value)) + noise
        is_near = np.abs(values.mean(axis=0) - stored) <= np.where(np.isfinite(stored), tolerance, 0)
    return bool((is_near | (values == stored).all(axis=0)).all())


def _shown(values: Floats | Reading) -> str:
    return ", ".join(f"{value:.7g}" for value in values)


def refusal(stored: Floats, now: Reading) -> InputError:
    if reason := reason_for_failure(now):
        change = f"now it fails ({reason})"
    elif _shown(stored) == _shown(now[: len(stored)]):
        change = "now its constraints differ"
    else:
        change = f"now it gives {_shown(now[: len(stored)])}"
    return InputError(
        "the run was begun on another function, or with other args or constraints: its best point gave "
        f"{_shown(stored)}, and {change}. To forget the old values and go on from that point, give ",
        Option("force", True),
    )

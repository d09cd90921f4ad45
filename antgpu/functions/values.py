"""What goes into an evaluation, and making numbers of what comes out."""

import math
from collections.abc import Iterable
from contextlib import suppress
from types import GeneratorType
from typing import Any, NamedTuple

import numpy as np

from antgpu.engine.arrays import dtype_name, is_foreign, on_host
from antgpu.engine.measurements import Floats, Measurement
from antgpu.errors import InputError, Option

NAN = "NaN"  # as the reason for a failure

Key = bytes  # a hash of a point's coordinates, or under noise a serial number


class Candidate(NamedTuple):
    """A point that has to be evaluated."""

    key: Key
    coordinates: Floats
    cutoffs: tuple[float, ...] = ()  # for a function that yields: the worst value that passes each rung


class Failure(tuple[float, ...]):
    """The measurement of an evaluation that gave no value."""

    reason: str

    @classmethod
    def because(cls, reason: str) -> "Failure":
        failure = cls((math.nan,))
        failure.reason = reason
        return failure


def has_failed(measurement: Measurement) -> bool:
    return any(map(math.isnan, measurement))


def all_finite(measurements: Iterable[Measurement]) -> bool:
    """A quick look, which may also say no to huge values."""
    return math.isfinite(sum(map(sum, measurements)))


def reason_for_failure(measurement: Measurement) -> str:
    """It is empty if the evaluation worked."""
    return getattr(measurement, "reason", NAN if has_failed(measurement) else "")


class NotNumbers(InputError):
    pass


class WrongCount(InputError):
    """The function has given another number of values than the run takes."""

    given: int

    @classmethod
    def of(cls, given: int, wanted: int, each: str = "") -> "WrongCount":
        advice = ("; for several, give ", Option("objectives", given)) if given > 1 else ()
        error = cls(f"the function gave {given} values{each}, not {wanted}", *advice)
        error.given = given
        return error


def _plain(returned: Any) -> Any:
    """What NumPy would misread or refuse, in a form that it takes."""
    if isinstance(returned, float):
        return returned
    if isinstance(returned, list | tuple):
        return list(map(_plain, returned))
    if isinstance(returned, np.ma.MaskedArray) and returned.dtype.kind in "iuf":
        return np.ma.filled(returned.astype(np.float64), np.nan)
    if hasattr(returned, "tolist") and not isinstance(returned, np.ndarray | np.generic):
        return returned.tolist()  # a tensor may need gradients, or lie on a GPU
    return on_host(returned) if is_foreign(returned) else returned


def as_numbers(returned: Any, source: str) -> Floats:
    with suppress(OverflowError, TypeError, ValueError):
        array = np.asarray(_plain(returned))
        if array.dtype.kind in "biuf" or (array.dtype.kind == "O" and None not in array):
            return array.astype(np.float64)
    hints: dict[type, str] = {
        GeneratorType: ". To be stopped early, the function itself must yield, as with `yield from`",
        dict: '. For a dict of values, name them: objectives={"cost": "min", ...}',
    }
    raise NotNumbers(f"{source} must give numbers, not {returned!r:.80}{hints.get(type(returned), '')}")


def _has_truth_value(values: Any) -> bool:
    if isinstance(values, list):
        return any(map(_has_truth_value, values))
    if isinstance(values, np.ndarray) and values.dtype == object:
        return _has_truth_value(values.tolist())
    return isinstance(values, bool) or getattr(values, "dtype", None) == np.bool_


def _without_arrays(values: Any) -> Any:
    """Another library's array is known by its type alone, so that it stays on its device."""
    if isinstance(values, list | tuple):
        return list(map(_without_arrays, values))
    if is_foreign(values):
        return True if dtype_name(values) == "bool" else 0
    return _plain(values)


def refuse_truth_values(values: Any) -> None:
    """True is 1, which would mean that the constraint is broken."""
    if _has_truth_value(_without_arrays(values)):
        raise InputError(
            "a constraint must give numbers that are at most 0 where it holds, not True or False"
        )


def as_constraint_values(returned: Any) -> Floats:
    if isinstance(returned, float):
        return np.array([returned])
    refuse_truth_values(returned)
    return as_numbers(returned, "a constraint").ravel()


def as_objectives(returned: Any, objectives: int) -> Measurement:
    if isinstance(returned, float) and objectives == 1:
        return (float(returned),)
    if isinstance(returned, Failure):
        return returned
    values = as_numbers(returned, "the function").ravel()
    if len(values) == 1 and math.isnan(values[0]):
        return (math.nan,)
    if len(values) != objectives:
        raise WrongCount.of(len(values), objectives)
    return tuple(values.tolist())

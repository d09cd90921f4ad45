"""Calling a user's function and constraints, and making numbers of what they return."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from antgpu.engine.measurements import Floats, Reading
from antgpu.engine.space import SearchSpace
from antgpu.errors import InputError, Option, mark_as_users
from antgpu.text import counted

EQUALITY_TOLERANCE = 1e-6  # no search in floating point meets an equality exactly
NAN = "NaN"  # as the reason for a failure


class Failure(tuple[float, ...]):
    """The reading of an evaluation that gave no value."""

    reason: str

    @classmethod
    def because(cls, reason: str) -> "Failure":
        failure = cls((math.nan,))
        failure.reason = reason
        return failure


def reason_for_failure(reading: Reading) -> str:
    """It is empty if the evaluation worked."""
    return getattr(reading, "reason", NAN if any(map(math.isnan, reading)) else "")


class NotNumbers(InputError):
    pass


def as_numbers(returned: Any, source: str) -> Floats:
    try:
        array = np.asarray(returned)
        if array.dtype.kind in "biuf" or (array.dtype.kind == "O" and None not in array):
            return array.astype(np.float64)
    except (OverflowError, TypeError, ValueError):
        pass
    raise NotNumbers(f"{source} must give numbers, not {returned!r:.80}")


class Constraint(NamedTuple):
    """It holds where `function` lies from `lowest` to `highest`."""

    function: Callable[..., Any]
    lowest: Any = -np.inf
    highest: Any = 0.0
    own_args: tuple[Any, ...] | None = None  # scipy's kinds get `x` as it is, and these

    def excesses(self, values: Floats) -> Floats:
        """As [point, limit], each at most 0 where it holds. `values` has a row for each point."""
        if self.own_args is None:
            return values
        try:
            lowest, highest = (np.broadcast_to(it, values.shape[1:]) for it in (self.lowest, self.highest))
        except ValueError:
            raise InputError(
                f"a constraint gives {values.shape[1]} values, which its bounds do not match"
            ) from None
        slack = EQUALITY_TOLERANCE * (lowest == highest)
        with np.errstate(invalid="ignore"):
            too_low = (lowest - slack - values)[:, np.isfinite(lowest)]
            too_high = (values - highest - slack)[:, np.isfinite(highest)]
        return np.hstack([too_low, too_high])


class _Product(NamedTuple):
    matrix: Any

    def __call__(self, x: Any) -> Any:
        return (self.matrix @ np.transpose(x)).T


def _as_constraint(given: Any, space: SearchSpace) -> Constraint:
    if callable(given):
        return Constraint(given)
    if isinstance(given, Mapping) and given.get("type") in ("eq", "ineq") and callable(given.get("fun")):
        return Constraint(
            given["fun"], 0, 0 if given["type"] == "eq" else np.inf, tuple(given.get("args", ()))
        )
    if not (hasattr(given, "lb") and hasattr(given, "ub")):
        raise InputError(f"a constraint is a function, or one of scipy's, not {given!r:.80}")
    if hasattr(given, "fun"):
        return Constraint(given.fun, given.lb, given.ub, ())
    if not space.is_array:
        raise InputError("scipy's LinearConstraint and Bounds need a space that is a list of numbers")
    if hasattr(given, "A") and given.A.shape[1] != len(space.genes):
        raise InputError(
            f"a constraint's matrix has {given.A.shape[1]} columns, for {len(space.genes)} genes"
        )
    function: Any = _Product(given.A) if hasattr(given, "A") else np.asarray
    return Constraint(function, given.lb, given.ub, ())


def as_constraints(given: Any, space: SearchSpace) -> tuple[Constraint, ...]:
    is_several = isinstance(given, Iterable) and not isinstance(given, Mapping | str)
    return (
        () if given is None else tuple(_as_constraint(it, space) for it in (given if is_several else [given]))
    )


def as_objectives(returned: Any, objectives: int) -> Reading:
    if isinstance(returned, float) and objectives == 1:
        return (float(returned),)
    if isinstance(returned, Failure):
        return returned
    values = as_numbers(returned, "the function").ravel()
    if len(values) == 1 and math.isnan(values[0]):
        return (math.nan,)
    if len(values) != objectives:
        advice = ("; for several, give ", Option("objectives", len(values))) if len(values) > 1 else ()
        raise InputError(f"the function gave {len(values)} values, not {objectives}", *advice)
    return tuple(values.tolist())


def _rows_of(returned: Any, points: int, source: str) -> Floats:
    """A row for each point. A tuple or a list of arrays is taken for columns."""
    values = as_numbers(returned, source)
    if (
        isinstance(returned, tuple | list)
        and values.ndim == 2
        and all(isinstance(it, np.ndarray) for it in returned)
    ):
        values = values.T if values.shape[1] == points else values
    if values.shape[:1] != (points,) or values.ndim > 2:
        raise InputError(
            f"{source} is vectorized, so it gets a row for each point and must give a value or a row for "
            f"each: for {counted(points, 'point')} it gave an array of shape {values.shape}"
        )
    return values.reshape(points, -1)


@dataclass(frozen=True)
class Objective:
    """It is sent to other processes, so it holds all that an evaluation needs."""

    space: SearchSpace
    function: Callable[..., Any]
    args: tuple[Any, ...] = ()
    constraints: Sequence[Constraint] = ()
    objectives: int = 1
    is_vectorized: bool = False
    skips_errors: bool = False

    def call(self, constraint: Constraint | None, x: Any) -> Any:
        """Call a constraint, or else the function."""
        function = self.function if constraint is None else constraint.function
        if constraint is not None and constraint.own_args is not None:
            return function(x, *constraint.own_args)
        return function(*self.args, **x) if self.space.is_named else function(x, *self.args)

    def _failure(self, error: Exception, place: str) -> Failure:
        if not self.skips_errors:
            mark_as_users(error, place)
            raise error
        return Failure.because(f"{type(error).__name__}: {error}")

    def _place(self, coordinates: Floats) -> str:
        x = self.space.x_at(coordinates)
        return f"at x = {x.tolist() if self.space.is_array else x!r}"

    def at_one(self, coordinates: Floats) -> Reading:
        x_at = self.space.x_at
        try:
            returned = self.call(None, x_at(coordinates))
            limits = self.constraints and [self.call(it, x_at(coordinates)) for it in self.constraints]
        except Exception as error:
            return self._failure(error, self._place(coordinates))
        try:
            reading = as_objectives(returned, self.objectives)
        except NotNumbers as error:
            if self.skips_errors:
                return Failure.because(str(error))
            raise InputError(*error.parts, f", {self._place(coordinates)}") from None
        if not limits or math.isnan(reading[0]):
            return reading
        for constraint, values in zip(self.constraints, limits, strict=True):
            refuse_truth_values(values)
            reading += tuple(
                constraint.excesses(as_numbers(values, "a constraint").reshape(1, -1))[0].tolist()
            )
        return reading

    def _at_many(self, coordinates: Floats) -> list[Reading]:
        x_at = self.space.stacked_x_at
        count = len(coordinates)
        try:
            returned = self.call(None, x_at(coordinates))
            limits = [self.call(constraint, x_at(coordinates)) for constraint in self.constraints]
        except Exception as error:
            return [self._failure(error, f"at the {count} points {x_at(coordinates)!r}")] * count
        columns = [_rows_of(returned, count, "the function")]
        as_objectives(np.zeros(columns[0].shape[1]), self.objectives)
        for constraint, values in zip(self.constraints, limits, strict=True):
            refuse_truth_values(values)
            columns.append(constraint.excesses(_rows_of(values, count, "a constraint")))
        return list(map(tuple, np.hstack(columns).tolist()))

    def __call__(self, rows: Sequence[Floats] | Floats) -> list[Reading]:
        """A reading for each row of coordinates."""
        return self._at_many(np.array(rows)) if self.is_vectorized else [self.at_one(row) for row in rows]


def refuse_truth_values(values: Any) -> None:
    """True is 1, which would mean that the constraint is broken."""
    for value in values if isinstance(values, list | tuple) else [values]:
        if isinstance(value, bool) or getattr(value, "dtype", None) == np.bool_:
            raise InputError(
                "a constraint must give numbers that are at most 0 where it holds, not True or False"
            )

"""Constraints in the forms that users give them, sorted by when a search sees to them."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from antgpu.engine.genes import MOST_DIMENSIONS
from antgpu.engine.measurements import Floats
from antgpu.engine.region import Linear, Values
from antgpu.engine.space import SearchSpace
from antgpu.errors import InputError

THIN_RANGE = 1e-3  # of its own size, or of 1: no search hits so thin a range by chance


def _range_for(width: int, lowest: Any, highest: Any) -> tuple[Floats, Floats]:
    try:
        return np.broadcast_to(lowest, width), np.broadcast_to(highest, width)
    except ValueError:
        raise InputError(f"a constraint gives {width} values, which its bounds do not match") from None


class Constraint(NamedTuple):
    """It holds where `function` lies from `lowest` to `highest`."""

    function: Callable[..., Any]
    lowest: Any = -np.inf
    highest: Any = 0.0
    own_args: tuple[Any, ...] | None = None  # scipy's kinds get `x` as it is, and these

    def range_for(self, width: int) -> tuple[Floats, Floats]:
        return _range_for(width, self.lowest, self.highest)

    def with_range(self, table: Floats) -> Values:
        """`table` has a row of the function's values for each point."""
        return Values(table, *self.range_for(table.shape[1]))

    def excesses(self, table: Floats) -> Floats:
        """As [point, limit], each at most 0 where it holds."""
        if self.own_args is None:
            return table
        _, lowest, highest = self.with_range(table)
        with np.errstate(all="ignore"):
            too_low = (lowest - table)[:, np.isfinite(lowest)]
            too_high = (table - highest)[:, np.isfinite(highest)]
        return np.hstack([too_low, too_high])


class Constraints(NamedTuple):
    """The first two make the *region*, outside which the function is never called."""

    linear: Linear
    curved: tuple[Constraint, ...] = ()  # equalities, and those with `keep_feasible`
    measured: tuple[Constraint, ...] = ()  # the others, which are called with the function

    @property
    def have_region(self) -> bool:
        return bool(len(self.linear.matrix) or self.curved)

    @property
    def are_given(self) -> bool:
        return self.have_region or bool(self.measured)


def _checked_range(lowest: Any, highest: Any) -> tuple[Floats, Floats]:
    try:
        lowest, highest = np.broadcast_arrays(np.array(lowest, float), np.array(highest, float))
    except (TypeError, ValueError):
        raise InputError(f"a constraint's bounds, {lowest!r:.40} and {highest!r:.40}, do not match") from None
    if not ((lowest <= highest) & (lowest < np.inf) & (highest > -np.inf)).all():
        raise InputError(f"a constraint must lie from {lowest} to {highest}, which no number does")
    return lowest.ravel(), highest.ravel()


def _is_thin(constraint: Constraint) -> bool:
    with np.errstate(all="ignore"):
        width = np.subtract(constraint.highest, constraint.lowest)
        return bool((width < THIN_RANGE * np.maximum(1, np.abs(constraint.lowest))).any())


def _as_linear(given: Any, space: SearchSpace) -> Linear:
    """From scipy's LinearConstraint or Bounds."""
    if not space.is_array:
        raise InputError("scipy's LinearConstraint and Bounds need a space that is a list of numbers")
    if len(space.scale.least) > MOST_DIMENSIONS:
        raise InputError(f"scipy's LinearConstraint and Bounds are for at most {MOST_DIMENSIONS:,} genes")
    matrix = given.A if hasattr(given, "A") else np.eye(len(space.genes))
    matrix = np.array(matrix.toarray() if hasattr(matrix, "toarray") else matrix, float)
    if matrix.shape[1] != len(space.genes):
        raise InputError(f"a constraint's matrix has {matrix.shape[1]} columns, for {len(space.genes)} genes")
    if not np.isfinite(matrix).all():
        raise InputError("a constraint's matrix must hold finite numbers")
    lowest, highest = _range_for(len(matrix), *_checked_range(given.lb, given.ub))
    origin = np.zeros(matrix.shape[1])
    strides = origin + 1
    for key, gene in space.stepped.items():  # whose coordinate counts its steps
        origin[space.spans[key]], strides[space.spans[key]] = gene.low, gene.step
    return Linear(matrix * strides, lowest - matrix @ origin, highest - matrix @ origin)


def _merged(parts: list[Linear], width: int) -> Linear:
    """A row that comes twice, with either sign, is one: two inequalities may make an equality."""
    ranges: dict[bytes, tuple[float, float]] = {}
    for part in parts:
        for row, lowest, highest in zip(*part, strict=True):
            sign = -1 if row[(row != 0).argmax()] < 0 else 1
            low, high = sorted([sign * lowest, sign * highest])
            key = (sign * row + 0.0).tobytes()
            earlier_low, earlier_high = ranges.get(key, (low, high))
            ranges[key] = max(low, earlier_low), min(high, earlier_high)
    lowest, highest = np.reshape(list(ranges.values()), (-1, 2)).T
    return Linear(np.frombuffer(b"".join(ranges)).reshape(-1, width), lowest, highest)


def _as_nonlinear(given: Any) -> Constraint:
    if callable(given):
        return Constraint(given)
    if not isinstance(given, Mapping):
        if not all(hasattr(given, name) for name in ("fun", "lb", "ub")):
            raise InputError(f"a constraint is a function, or one of scipy's, not {given!r:.80}")
        return Constraint(given.fun, *_checked_range(given.lb, given.ub), ())
    if given.get("type") not in ("eq", "ineq") or not callable(given.get("fun")):
        raise InputError(f"a constraint's dict needs a 'fun', and a 'type' of 'eq' or 'ineq': {given!r:.80}")
    highest = 0.0 if given["type"] == "eq" else np.inf
    return Constraint(given["fun"], 0.0, highest, tuple(given.get("args", ())))


def as_constraints(given: Any, space: SearchSpace) -> Constraints:
    is_several = isinstance(given, Iterable) and not isinstance(given, Mapping | str)
    linear = []
    curved = []
    measured = []
    for each in () if given is None else given if is_several else [given]:
        if hasattr(each, "lb") and hasattr(each, "ub") and not hasattr(each, "fun"):
            linear.append(_as_linear(each, space))
        elif _is_thin(constraint := _as_nonlinear(each)) or np.any(getattr(each, "keep_feasible", False)):
            curved.append(constraint)
        else:
            measured.append(constraint)
    return Constraints(_merged(linear, len(space.scale.least)), tuple(curved), tuple(measured))

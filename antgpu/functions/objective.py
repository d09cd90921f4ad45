"""Calling a user's function and constraints."""

import inspect
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from antgpu.engine.measurements import Floats, Measurement
from antgpu.engine.region import Values, joined
from antgpu.engine.space import SearchSpace
from antgpu.errors import InputError, mark_as_users
from antgpu.float_errors import callers_float_errors
from antgpu.functions.constraints import Constraint, Constraints
from antgpu.functions.halving import LearningCurve, follow
from antgpu.functions.options import Calling, SearchSettings
from antgpu.functions.values import (
    Candidate,
    Failure,
    NotNumbers,
    as_constraint_values,
    as_numbers,
    as_objectives,
    refuse_truth_values,
)
from antgpu.interrupts import raise_if_received
from antgpu.text import counted

RNG = "rng"  # the parameter by which a function asks for random numbers
THE_FUNCTION = "the function"
A_CONSTRAINT = "a constraint"
MOST_NAMED_NUMBERS = 1000  # of a point, in an error


def _asks_for_rng(function: Callable[..., Any], space: SearchSpace, args: int, is_noisy: bool) -> bool:
    """Whether it has such a parameter, which nothing else fills. Under noise, a default of None asks too."""
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):  # compiled functions may not say
        return False
    if RNG not in parameters or (space.is_named and RNG in space.genes):
        return False
    parameter = parameters[RNG]
    is_left = parameter.kind is parameter.KEYWORD_ONLY or (
        parameter.kind is parameter.POSITIONAL_OR_KEYWORD
        and list(parameters).index(RNG) >= args + (not space.is_named)
    )
    return is_left and (parameter.default is parameter.empty or (is_noisy and parameter.default is None))


def yields(function: Callable[..., Any]) -> bool:
    inner = inspect.unwrap(getattr(function, "func", function))  # of a partial, and under decorators
    return inspect.isgeneratorfunction(inner) or inspect.isgeneratorfunction(type(inner).__call__)


def wrong_shape(source: str, points: int, fault: str) -> InputError:
    return InputError(
        f"{source} is vectorized, so it gets a row for each point (scipy gives a column), and must give a "
        f"value or a row for each: for {counted(points, 'point')} it {fault}"
    )


@dataclass
class Objective:
    """It is sent to other processes, so it holds all that an evaluation needs."""

    space: SearchSpace
    function: Callable[..., Any]
    args: tuple[Any, ...]
    constraints: Constraints
    settings: SearchSettings
    calling: Calling
    float_errors: dict[str, Any] = field(default_factory=callers_float_errors)

    def __post_init__(self) -> None:
        self.own = Constraint(self.function)
        self.yields = yields(self.function)
        self._with_rng = [
            it.function
            for it in (self.own, *self.constraints.measured)
            if it.own_args is None
            and _asks_for_rng(it.function, self.space, len(self.args), self.settings.noisy)
        ]
        # By each function's slot, which is 0 for the objective: whether a list from it is one of columns.
        self._gives_columns: dict[int, bool] = {}
        self._curved_widths = [np.size(constraint.lowest) for constraint in self.constraints.curved]

    @property
    def draws_random_numbers(self) -> bool:
        return bool(self._with_rng)

    def gives_rng_to(self, function: Callable[..., Any]) -> bool:
        return function in self._with_rng

    def call(self, constraint: Constraint, x: Any, key: bytes = b"") -> Any:
        """Call a constraint, or the function as `own`. `key` seeds its random numbers."""
        function = constraint.function
        if constraint.own_args is not None:
            return function(x, *constraint.own_args)
        if not (self._with_rng and function in self._with_rng):
            return function(*self.args, **x) if self.space.is_named else function(x, *self.args)
        rng = np.random.default_rng([self.settings.seed, int.from_bytes(key)])
        return function(*self.args, **x, rng=rng) if self.space.is_named else function(x, *self.args, rng=rng)

    def failure(self, error: BaseException, place: str) -> Failure:
        raise_if_received()  # the error may be what Ctrl-C was turned into
        if self.calling.on_error == "skip":
            return Failure.because(f"{type(error).__name__}: {error}")
        if isinstance(error, SystemExit):  # which would end the program as if all were well
            exit_, error = error, RuntimeError(f"the function called sys.exit({error.code!r})")
            error.__cause__ = exit_
        mark_as_users(error, place)
        raise error

    def place(self, coordinates: Floats) -> str:
        if not self.space.is_array:
            return f"at x = {self.space.x_at(coordinates)!r}"
        more = f", and {len(coordinates) - MOST_NAMED_NUMBERS:,} more" * (
            len(coordinates) > MOST_NAMED_NUMBERS
        )
        return f"at x = {coordinates[:MOST_NAMED_NUMBERS].tolist()}{more}"

    # One point at a time

    def _excesses(self, limits: Sequence[Any]) -> Measurement:
        """From what each measured constraint has returned."""
        measurement: Measurement = ()
        for constraint, values in zip(self.constraints.measured, limits, strict=True):
            measurement += tuple(constraint.excesses(as_constraint_values(values)[None])[0].tolist())
        return measurement

    def measured_at(self, coordinates: Floats) -> Measurement:
        """The constraints' part of a measurement."""
        x_at = self.space.stacked_x_at if self.calling.vectorized else self.space.x_at
        point = coordinates[None] if self.calling.vectorized else coordinates
        return self._excesses([self.call(it, x_at(point)) for it in self.constraints.measured])

    def at_one(self, candidate: Candidate) -> Measurement:
        """To be called under `float_errors`."""
        key, coordinates, cutoffs = candidate
        x_at = self.space.x_at
        measured = self.constraints.measured
        try:
            returned = self.call(self.own, x_at(coordinates), key)
            if self.yields and inspect.isgenerator(returned):  # a decorator may have run it to its end
                returned = follow(returned, cutoffs, self.settings)
            limits = measured and [self.call(it, x_at(coordinates), key) for it in measured]
        except (Exception, SystemExit) as error:
            return self.failure(error, self.place(coordinates))
        raise_if_received()  # a function that has caught Ctrl-C returns a value that is cut short
        try:
            measurement = as_objectives(self.settings.in_order(returned), self.settings.objectives)
            if limits and not math.isnan(measurement[0]):
                measurement += self._excesses(limits)
        except NotNumbers as error:
            if self.calling.on_error == "skip":
                return Failure.because(str(error))
            raise InputError(*error.parts, f", {self.place(coordinates)}") from None
        return returned.holding(measurement) if isinstance(returned, LearningCurve) else measurement

    # Many at once

    def _rows_of(self, returned: Any, points: int, slot: int) -> Floats:
        """A row for each point. A tuple or a list of arrays may also be one of columns."""
        source = A_CONSTRAINT if slot else THE_FUNCTION
        if slot:
            refuse_truth_values(returned)
        values = as_numbers(returned, source)
        are_arrays = isinstance(returned, tuple | list) and all(hasattr(it, "shape") for it in returned)
        if are_arrays and values.ndim == 2:
            if len(values) != values.shape[1]:
                self._gives_columns[slot] = len(values) != points
            values = values.T if self._gives_columns.get(slot, True) else values
        if np.atleast_1d(values).shape[0] != points or values.ndim > 2:
            raise wrong_shape(source, points, f"gave an array of shape {values.shape}")
        self._gives_columns.setdefault(slot, True)
        return values.reshape(points, -1)

    def is_unclear(self, points: int, slot: int) -> bool:
        """A square array does not show which way round it is, so no first batch may give one."""
        sizes = len(self.space.scale.least), len(self.space.genes), self.settings.objectives
        could_be_square = points in sizes or slot != 0  # a constraint may give any number of values
        return could_be_square and slot not in self._gives_columns

    def _refuse_if_transposed(self, constraint: Constraint, point: Floats, error: BaseException) -> None:
        """A function that fails on its first row may want a column."""
        if self.space.is_array and len(point) > 1 and isinstance(error, IndexError | ValueError):
            shape = None
            with suppress(Exception):
                shape = np.shape(self.call(constraint, self.space.stacked_x_at(point[None]).T))
            if shape and shape[-1] == 1 and len(point) not in shape[:-1]:
                source = THE_FUNCTION if constraint is self.own else A_CONSTRAINT
                raise wrong_shape(
                    source, 1, f"raised {type(error).__name__}, and works on a column"
                ) from error

    def _padded(self, coordinates: Floats) -> Floats:
        """The caller's own arrays always come as a whole population, so that `jit` compiles once."""
        size = self.settings.population
        if not (self.space.form and size) or size in (self.space.form.size, self.settings.objectives):
            return coordinates
        return np.pad(coordinates, [(0, max(0, size - len(coordinates))), (0, 0)], "edge")

    def _table(self, constraint: Constraint, slot: int, coordinates: Floats, key: bytes) -> Floats | Failure:
        batch = self._padded(coordinates)
        try:
            returned = self.call(constraint, self.space.stacked_x_at(batch), key)
        except (Exception, SystemExit) as error:
            if not self._gives_columns and self.calling.on_error == "raise":
                self._refuse_if_transposed(constraint, coordinates[0], error)
            points = f"{counted(len(coordinates), 'point')}, {self.space.stacked_x_at(coordinates)!r}"
            return self.failure(error, f"given a row for each of {points}")
        raise_if_received()
        returned = self.settings.in_order(returned) if constraint is self.own else returned
        return self._rows_of(returned, len(batch), slot)[: len(coordinates)]

    def table_at(self, coordinates: Floats, key: bytes) -> Floats | Failure:
        """From one call of each vectorized function: a measurement for each row."""
        columns = []
        for slot, constraint in enumerate([self.own, *self.constraints.measured]):
            table = self._table(constraint, slot, coordinates, key)
            if isinstance(table, Failure):
                return table
            columns.append(constraint.excesses(table))
        as_objectives(np.zeros(columns[0].shape[1]), self.settings.objectives)
        return np.hstack(columns)

    def _at_many(self, candidates: Sequence[Candidate]) -> list[Measurement]:
        table = self.table_at(
            np.array([candidate.coordinates for candidate in candidates]), candidates[0].key
        )
        if isinstance(table, Failure):
            return self._after_failure(candidates, table)
        return list(map(tuple, table.tolist()))

    def _after_failure(self, candidates: Sequence[Candidate], failure: Failure) -> list[Measurement]:
        """One point's exception must not cost the others their values, so the batch is halved."""
        if len(candidates) == 1:
            return [failure]
        half = len(candidates) // 2
        return self(candidates[:half]) + self(candidates[half:])

    def __call__(self, candidates: Sequence[Candidate]) -> list[Measurement]:
        with np.errstate(**self.float_errors):
            if not self.calling.vectorized:
                return [self.at_one(candidate) for candidate in candidates]
            measurements: list[Measurement] = []
            while rest := candidates[len(measurements) :]:
                is_unclear = self.is_unclear(len(rest), len(self.constraints.measured))
                measurements += self._at_many(rest[:1] if is_unclear else rest)
            return measurements

    # The constraints of the region

    def _curved_row(self, constraint: Constraint, coordinates: Floats) -> Floats | Failure:
        try:
            returned = self.call(constraint, self.space.x_at(coordinates))
        except (Exception, SystemExit) as error:
            return self.failure(error, self.place(coordinates))
        return as_constraint_values(returned)

    def _curved_rows(self, constraint: Constraint, slot: int, coordinates: Floats) -> list[Any]:
        if not self.calling.vectorized:
            return [self._curved_row(constraint, row) for row in coordinates]
        rows: list[Any] = []
        while len(rows) < len(coordinates):
            some = coordinates[len(rows) :][: self.settings.population]
            some = some[:1] if self.is_unclear(len(some), slot) else some
            table = self._table(constraint, slot, some, b"")
            rows += [table] * len(some) if isinstance(table, Failure) else list(table)
        return rows

    def curved_values(self, coordinates: Floats) -> Values:
        parts = []
        for index, constraint in enumerate(self.constraints.curved):
            with np.errstate(**self.float_errors):
                rows = self._curved_rows(constraint, -1 - index, coordinates)
            widths = {len(row) for row in rows if not isinstance(row, Failure)}
            if len(widths) > 1:
                raise InputError(f"a constraint gave {max(widths)} values, and elsewhere {min(widths)}")
            width = self._curved_widths[index] = max(widths, default=self._curved_widths[index])
            table = np.array([np.full(width, np.nan) if isinstance(row, Failure) else row for row in rows])
            parts.append(constraint.with_range(table))
        return joined(parts)

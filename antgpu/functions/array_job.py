"""A minimization whose population stays in the memory of the caller's arrays."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from time import perf_counter
from typing import Any, cast

import numpy as np

from antgpu import progress
from antgpu.backends.base import DeviceArray
from antgpu.backends.machine_code import compiling_seconds
from antgpu.engine.array_generation import Limited
from antgpu.engine.form import Form
from antgpu.engine.measurements import Floats, Measurement, as_table, violations
from antgpu.errors import InputError, Option
from antgpu.functions.array_search import ArraySearch
from antgpu.functions.array_values import ValueReader
from antgpu.functions.constraints import Constraint
from antgpu.functions.definition import Definition
from antgpu.functions.evaluators import STEP_SECONDS
from antgpu.functions.incumbent import Incumbent
from antgpu.functions.job import MinimizeJob
from antgpu.functions.objective import THE_FUNCTION, wrong_shape
from antgpu.functions.pace import BatchTimer
from antgpu.functions.pending import KEY_BYTES
from antgpu.functions.residence import backend_for
from antgpu.functions.result import OUTAGE
from antgpu.functions.spaces import Start
from antgpu.functions.values import NAN, Candidate, Failure, has_failed, reason_for_failure
from antgpu.interrupts import interruptible, raise_if_received
from antgpu.io.archive import State
from antgpu.options import MOST_COUNT, Hardware
from antgpu.progress import Tick
from antgpu.text import counted, printable

FEWEST_SUSPICIOUS = 20  # failures in a row, before the best point is tried again
SAME_VALUE = 1e-3  # as a share: copies of one point may be rounded differently, in different rows

Results = tuple[DeviceArray, list[Limited]]


def _key(number: int) -> bytes:
    """It seeds a function's `rng`."""
    return number.to_bytes(KEY_BYTES, signed=True)


class ArrayJob(MinimizeJob):
    saved = (*MinimizeJob.saved, "_streak", "_knows_orientation")

    def __init__(self, definition: Definition, options: Mapping[str, Any], stack: ExitStack) -> None:
        super().__init__(definition, options, stack)
        self._objective = definition.objective
        self._is_vectorized = self._objective.calling.vectorized
        self._has_fixed_batches = self._is_vectorized and self.settings.population is not None
        if self._has_fixed_batches and self._evaluations_left() < (self.settings.population or 0):
            raise InputError(
                "each batch has the whole ", Option("population"), ", so raise ", Option("evaluations")
            )
        form = cast(Form, self.space.form)
        hardware = Hardware.picked_from(options)
        if not self._is_vectorized and hardware.backend == "auto":  # its points go through the host anyway
            hardware = hardware.model_copy(update={"backend": "cpu"})
        self._backend = backend_for(form.library, hardware, stack)
        self.backend_name = self._backend.name
        budget = self.budget.evaluations or MOST_COUNT
        self._search = ArraySearch(
            Start(self.space, definition.x0),
            self.settings,
            budget,
            self.progress,
            self._backend,
            self._objective.constraints.are_given,
        )
        self._search.rows_per_call = None if self._is_vectorized else 1
        self._reader = ValueReader(self._backend)
        self._calls = BatchTimer()
        self._streak = 0  # of failures
        self._lost_to_outage = 0
        self._knows_orientation = not (
            self._is_vectorized and form.is_vector and form.size == self._search.size
        )

    def _evaluations_left(self) -> int:
        return (self.budget.evaluations or MOST_COUNT) - self.progress.evaluations

    # Calling the function

    def _call(self, constraint: Constraint, rows: int, key: bytes, copies_of: Floats | None) -> Any:
        """Each call gets a batch of its own, since an earlier one may have changed its argument."""
        batch = self._search.batch(rows, copies_of)
        try:
            with np.errstate(**self._objective.float_errors):
                returned = interruptible(self._objective.call, constraint, batch, key)
        except (Exception, SystemExit) as error:
            return self._objective.failure(error, f"given a row for each of {counted(rows, 'point')}")
        raise_if_received()  # a function that has caught Ctrl-C returns values that are cut short
        return returned

    def _evaluate_batch(self, rows: int, key: bytes, copies_of: Floats | None = None) -> Results | Failure:
        returned = self._call(self._objective.own, rows, key, copies_of)
        if isinstance(returned, Failure):
            return returned
        values = self._reader.objectives(self.settings.in_order(returned), rows, self.settings.objectives)
        limits = []
        for slot, constraint in enumerate(self._objective.constraints.measured, 1):
            del returned  # it may be a view that holds a whole batch
            if isinstance(returned := self._call(constraint, rows, key, copies_of), Failure):
                return returned
            limits.append(self._reader.limited(constraint, slot, returned, rows))
        return values, limits

    def _as_results(self, measurement: Measurement) -> Results:
        objectives = self.settings.objectives
        table = as_table([measurement], objectives + 1 if has_failed(measurement) else 1)
        limit = [violations(table[:, objectives:])[:, None], np.array([-np.inf]), np.zeros(1)]
        copy_of = self._backend.copy_of
        return copy_of(table[:, :objectives]), [Limited(*map(copy_of, limit))]

    def _measurements(self, results: Results) -> Floats:
        """A row for each point: its values, then its violation."""
        values, limits = results
        read = self._backend.read
        excesses = [
            violations(np.fmax(read(it.lowest) - read(it.values), read(it.values) - read(it.highest)))
            for it in limits
        ]
        return np.column_stack([read(values), sum(excesses, np.zeros(values.shape[0]))])

    def _evaluate_point(self, coordinates: Floats, key: bytes) -> Measurement:
        with np.errstate(**self._objective.float_errors):
            return interruptible(self._objective.at_one, Candidate(key, coordinates))

    def evaluate_aside(self, coordinates: Floats, repeat: int) -> Measurement:
        if not self._is_vectorized:
            return self._evaluate_point(coordinates, _key(-1 - repeat))
        rows = self._search.size if self._has_fixed_batches else 1
        results = self._evaluate_batch(rows, _key(-1 - repeat), coordinates)
        return results if isinstance(results, Failure) else tuple(self._measurements(results)[0].tolist())

    def _check_orientation(self) -> None:
        """A square batch does not show whether the function takes rows. Copies of one point do."""
        size = self._search.size
        if self.settings.noisy or self._evaluations_left() < 2 * size:
            cause = f"with {size} genes and as many points, nothing shows that the function takes rows: "
            raise InputError(cause, "give another, such as ", Option("population", size + 2))
        point = self.space.decode(np.random.default_rng(0).random((1, len(self.space.cube.kinds))))[0]
        results = self._evaluate_batch(size, _key(-1), point)
        self.progress.evaluations += size
        table = np.zeros((1, 1)) if isinstance(results, Failure) else self._measurements(results)
        if not np.allclose(table, table[0], rtol=SAME_VALUE, atol=0, equal_nan=True):
            fault = "gave different values for equal rows. If it does take rows, choose another population"
            raise wrong_shape(THE_FUNCTION, size, fault)
        self._knows_orientation = True

    # A step

    def _note_failures(self, failures: int, rows: int, reason: str) -> None:
        self._streak = self._streak + rows if failures == rows else 0
        if failures and not self.first_failure:
            self.first_failure = printable(reason)
            progress.note(f"An evaluation failed, and ranks last: {self.first_failure}")

    def _enter_one(self, measurement: Measurement) -> None:
        failures = self._search.enter(*self._as_results(measurement))
        self._note_failures(failures, 1, reason_for_failure(measurement))

    def _enter_batch(self, rows: int) -> None:
        """One point's exception must not cost the others their values, so the batch is then halved."""
        results = self._evaluate_batch(rows, _key(self.progress.evaluations))
        if not isinstance(results, Failure):
            self._note_failures(self._search.enter(*results), rows, NAN)
        elif rows == 1:
            self._enter_one(results)
        else:
            self._enter_batch(rows // 2)
            self._enter_batch(rows - rows // 2)

    def _enter_points(self, rows: int) -> None:
        deadline = perf_counter() + min(STEP_SECONDS, self.seconds_left())
        for _ in range(rows):
            (coordinates,) = self._search.coordinates(1)
            self._enter_one(self._evaluate_point(coordinates, _key(self.progress.evaluations)))
            if perf_counter() > deadline or self._search.has_reached_target():
                return

    def _next_rows(self) -> int:
        rows = min(self._search.size - self._search.entered, self._evaluations_left())
        if self._is_vectorized and self.budget.time and not self._has_fixed_batches:
            return min(rows, self._calls.points_within(self.seconds_left()))
        return rows

    def _check_for_outage(self) -> None:
        """When a whole generation has failed, the best point shows whether anything still works."""
        search = self._search
        is_due = self._streak >= max(FEWEST_SUSPICIOUS, search.size) and search.entered == search.size
        if is_due and search.has_a_value:
            if has_failed(self.evaluate_aside(search.best_coordinates()[0], 0)):
                self._lost_to_outage = search.size
                search.withdraw(search.size)
                self.own_stop_reason = OUTAGE
            self._streak = 0

    def _review_budget(self) -> None:
        if self._has_fixed_batches and self._evaluations_left() < self._search.size - self._search.entered:
            self.own_stop_reason = "evaluations"

    def step(self, tick: Tick) -> None:
        search = self._search
        self.start_clock()
        compiled_before = compiling_seconds()
        if not self._knows_orientation:
            self._check_orientation()
        search.horizon = self.horizon()
        if self.budget.time:
            search.reconsider()
        search.ask()
        rows = self._next_rows()
        started = perf_counter()
        (self._enter_batch if self._is_vectorized else self._enter_points)(rows)
        self._calls.note(rows, perf_counter() - started)
        self._check_for_outage()
        search.conclude()
        self.history.clock.add(compiled_before - compiling_seconds())  # which only a first run pays
        self._review_budget()

    def settle(self, tick: Tick) -> None:
        self.history.clock.stop()
        self._search.note_progress()

    def _best_value(self) -> float:
        """Also in the middle of a generation."""
        return self.settings.sign * self._search.best_feasible_value()

    def incumbent(self) -> Incumbent:
        return self._search.incumbent()._replace(lost_to_outage=self._lost_to_outage)

    def forget_values(self) -> None:
        self._search.forget_values()

    def prepare_to_resume(self, folder: Path, is_forced: bool) -> None:
        super().prepare_to_resume(folder, is_forced)
        self._review_budget()

    def state(self) -> State:
        return super().state() | self._search.state()

    def restore(self, state: State) -> None:
        super().restore(state)
        self._search.restore(state)

"""Getting a search's points evaluated: here, or side by side."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from time import perf_counter
from typing import Any, NamedTuple, Protocol

import numpy as np

from antgpu.backends.host import available_cores
from antgpu.engine.measurements import Measurement
from antgpu.errors import InputError, is_users, mark_as_users
from antgpu.functions.definition import Definition
from antgpu.functions.objective import Objective
from antgpu.functions.options import SearchSettings, Workers
from antgpu.functions.pace import BatchTimer
from antgpu.functions.values import Candidate, Failure, Key
from antgpu.functions.workers import Executor, cluster_workers, local_workers
from antgpu.interrupts import interruptible, raise_if_received

STEP_SECONDS = 0.05  # how often limits are checked, if evaluations allow
MOST_IN_A_STEP = 512  # points, one at a time
LONGEST_REPAIRS = 1.0  # seconds, for one batch
RECOUNT_SECONDS = 5.0
# Workers wait for each other, so that their number changes no result, until that has cost too much.
HARMLESS_WAIT_SECONDS = 0.1
MOST_LOST_SECONDS = 0.5

AtOnce = Callable[[Sequence[Candidate]], list[Measurement]]
Record = Callable[[Sequence[Candidate], Sequence[Measurement]], None]


class PointSource(Protocol):
    """What an evaluator asks of a search."""

    settings: SearchSettings
    budget: int

    @property
    def would_overtake(self) -> bool: ...

    def ask(self, most: int, deadline: float) -> list[Candidate]: ...

    def tell(self, measurements: Mapping[Key, Measurement]) -> None: ...

    def take_back(self) -> None: ...


class Evaluator(ABC):
    """`record` is called as soon as an evaluation ends."""

    description = "this process"
    backend_name = "serial"
    processes = 1  # the most that have evaluated at once

    def __init__(self, search: PointSource, objective: Objective, record: Record) -> None:
        self._search = search
        self._objective = objective
        self._record = record
        self._calls = BatchTimer()

    def _ask_for_batches(self, calls: int, seconds_left: float) -> list[Candidate]:
        """For so many vectorized calls side by side, each within the population and the time."""
        most = self._search.settings.population or self._search.budget
        if seconds_left < math.inf:
            most = min(most, self._calls.points_within(seconds_left))
        return self._search.ask(calls * most, perf_counter() + min(LONGEST_REPAIRS, seconds_left / 2))

    @abstractmethod
    def advance(self, seconds_left: float) -> None:
        """Work for a moment, or for one evaluation if that is longer."""

    @abstractmethod
    def evaluate_aside(self, candidate: Candidate) -> Measurement:
        """One evaluation that is no part of the search."""

    def drain(self, tick: Callable[[], None]) -> None:  # noqa: B027
        """Wait for the evaluations that are running."""


class InProcess(Evaluator):
    """Ctrl-C may come anywhere in an evaluation. One that is only in the log is read on resuming."""

    def __init__(
        self, search: PointSource, objective: Objective, record: Record, at_once: AtOnce | None
    ) -> None:
        """`at_once` evaluates a batch, if the function is vectorized or compiled."""
        super().__init__(search, objective, record)
        self._at_once = at_once

    def _evaluate_at_once(
        self, at_once: AtOnce, seconds_left: float, measurements: dict[Key, Measurement]
    ) -> None:
        if candidates := self._ask_for_batches(1, seconds_left):
            started = perf_counter()
            new = interruptible(at_once, candidates)
            self._calls.note(len(candidates), perf_counter() - started)
            self._record(candidates, new)
            measurements.update(zip([candidate.key for candidate in candidates], new, strict=True))

    def _evaluate_each(
        self, candidates: list[Candidate], deadline: float, measurements: dict[Key, Measurement]
    ) -> None:
        """A failure ends the step, so that an outage is looked for at the same points in every run."""
        with np.errstate(**self._objective.float_errors):
            for candidate in candidates:
                measurement = self._objective.at_one(candidate)
                self._record((candidate,), (measurement,))
                measurements[candidate.key] = measurement
                if perf_counter() > deadline or not math.isfinite(sum(measurement)):
                    return

    def advance(self, seconds_left: float) -> None:
        measurements: dict[Key, Measurement] = {}
        try:
            if self._at_once:
                self._evaluate_at_once(self._at_once, seconds_left, measurements)
            else:
                deadline = perf_counter() + min(STEP_SECONDS, seconds_left)
                # Each trial moves the cutoffs of the next.
                most = 1 if self._objective.yields else MOST_IN_A_STEP
                interruptible(self._evaluate_each, self._search.ask(most, deadline), deadline, measurements)
        finally:
            self._search.tell(measurements)
            self._search.take_back()

    def evaluate_aside(self, candidate: Candidate) -> Measurement:
        return (self._at_once or self._objective)([candidate])[0]


class _Call(NamedTuple):
    candidates: list[Candidate]
    started: float


class SideBySide(Evaluator):
    def __init__(self, search: PointSource, objective: Objective, record: Record, executor: Executor) -> None:
        super().__init__(search, objective, record)
        self.description = executor.description
        self.backend_name = executor.backend_name
        self._executor = executor
        self._running: dict[Future[list[Measurement]], _Call] = {}
        self._workers = 0
        self._recount_due = 0.0
        self._idle_since: float | None = None
        self._lost_seconds = 0.0

    def _must_wait(self) -> bool:
        """Whether a free worker should stay so until the others' results are in."""
        now = perf_counter()
        waited = 0 if self._idle_since is None else now - self._idle_since
        lost = self._lost_seconds + max(0, waited - HARMLESS_WAIT_SECONDS)
        if self._search.would_overtake and lost < MOST_LOST_SECONDS:
            self._idle_since = self._idle_since or now
            return True
        self._lost_seconds = lost
        self._idle_since = None
        return False

    def _hand_out(self, seconds_left: float) -> None:
        if perf_counter() >= self._recount_due:
            self._workers = self._executor.size()
            self.processes = max(self.processes, self._workers)
            self._recount_due = perf_counter() + RECOUNT_SECONDS
        while (free := self._workers - len(self._running)) > 0 and not self._must_wait():
            if self._objective.calling.vectorized:
                candidates = self._ask_for_batches(free, seconds_left)
            else:
                candidates = self._search.ask(1, perf_counter() + STEP_SECONDS)
            if not candidates:
                return
            size = math.ceil(len(candidates) / free)
            for first in range(0, len(candidates), size):
                some = candidates[first : first + size]
                self._running[self._executor.submit(some)] = _Call(some, perf_counter())

    def _measurements(
        self, future: "Future[list[Measurement]]", candidates: list[Candidate]
    ) -> list[Measurement]:
        place = self._objective.place(candidates[0].coordinates) if future.exception() else ""
        try:
            return future.result()
        except self._executor.death as error:
            raise_if_received()  # the signal may have reached the worker too
            reason = f"the worker died: {error}".removesuffix(": ")
            if self._objective.calling.on_error == "skip":
                return [Failure.because(reason)] * len(candidates)
            death = RuntimeError(f'{reason}. With on_error="skip", also when resuming, that is one failure')
            mark_as_users(death, place if len(candidates) == 1 else f"perhaps {place}")
            raise death from None
        except Exception as error:
            if not isinstance(error, InputError) and not is_users(error):  # the real one could not be sent
                mark_as_users(error, f"perhaps {place}")
            raise

    def _collect(self) -> None:
        """Every result that is in is kept before an error is raised."""
        errors = []
        for future in wait(self._running, STEP_SECONDS, FIRST_COMPLETED).done:
            candidates, started = self._running.pop(future)
            try:
                measurements = self._measurements(future, candidates)
            except Exception as error:
                errors.append(error)
            else:
                self._calls.note(len(candidates), perf_counter() - started)
                self._record(candidates, measurements)
                self._search.tell(
                    {it.key: measurement for it, measurement in zip(candidates, measurements, strict=True)}
                )
        if errors:
            raise errors[0]

    def advance(self, seconds_left: float) -> None:
        self._hand_out(seconds_left)
        self._collect()

    def evaluate_aside(self, candidate: Candidate) -> Measurement:
        return self._measurements(self._executor.submit([candidate]), [candidate])[0]

    def drain(self, tick: Callable[[], None]) -> None:
        while self._running:
            self._collect()
            tick()


def evaluator_for(
    search: PointSource, definition: Definition, record: Record, options: Mapping[str, Any], stack: ExitStack
) -> Evaluator:
    """For a function that is not compiled."""
    objective = definition.objective
    timeout = definition.timeout
    workers = Workers.picked_from(options).workers or 1
    if options.get("scheduler") is not None:
        executor = cluster_workers(objective, options["scheduler"], timeout)
    elif workers != 1 or timeout:  # only another process can be ended from outside
        executor = local_workers(objective, available_cores() if workers < 0 else workers, timeout)
    else:
        return InProcess(search, objective, record, objective if objective.calling.vectorized else None)
    return SideBySide(search, objective, record, stack.enter_context(executor))

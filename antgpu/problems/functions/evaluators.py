"""Getting a search's points evaluated: here, or side by side."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from time import perf_counter

from antgpu.engine.measurements import Reading
from antgpu.errors import InputError, is_users, mark_as_users
from antgpu.interrupts import interruptible
from antgpu.problems.functions.ledger import Candidate, Key
from antgpu.problems.functions.objective import Objective
from antgpu.problems.functions.search import Search
from antgpu.problems.functions.workers import Workforce

STEP_SECONDS = 0.05  # how often limits are checked, if evaluations allow
RECOUNT_SECONDS = 5.0
# Workers wait for each other, so that their number changes no result, until that has cost too much.
HARMLESS_WAIT_SECONDS = 0.1
MOST_LOST_SECONDS = 0.5

Record = Callable[[Sequence[Candidate], Sequence[Reading]], None]


class Evaluator(ABC):
    """`record` is called as soon as an evaluation ends."""

    description = "this process"

    def __init__(self, search: Search, objective: Objective, record: Record) -> None:
        self._search = search
        self._objective = objective
        self._record = record

    @abstractmethod
    def advance(self) -> None:
        """Work for a moment, or for one evaluation if that is longer."""

    def drain(self, tick: Callable[[], None]) -> None:  # noqa: B027
        """Wait for the evaluations that are running."""


class InProcess(Evaluator):
    def _evaluate(self, candidates: list[Candidate], readings: dict[Key, Reading]) -> None:
        """Ctrl-C may come anywhere in this. An evaluation that is only in the log is read on resuming."""
        if self._objective.is_vectorized and candidates:
            new = self._objective([candidate.coordinates for candidate in candidates])
            self._record(candidates, new)
            readings.update(zip([candidate.key for candidate in candidates], new, strict=True))
            return
        deadline = perf_counter() + STEP_SECONDS
        for candidate in candidates:
            reading = self._objective.at_one(candidate.coordinates)
            self._record((candidate,), (reading,))
            readings[candidate.key] = reading
            if perf_counter() > deadline:
                return

    def advance(self) -> None:
        candidates = self._search.ask()
        readings: dict[Key, Reading] = {}
        try:
            interruptible(self._evaluate, candidates, readings)
        finally:
            self._search.tell(readings)
            self._search.take_back()


class SideBySide(Evaluator):
    def __init__(self, search: Search, objective: Objective, record: Record, workforce: Workforce) -> None:
        super().__init__(search, objective, record)
        self.description = workforce.description
        self._workforce = workforce
        self._running: dict[Future[list[Reading]], list[Candidate]] = {}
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

    def _hand_out(self) -> None:
        if perf_counter() >= self._recount_due:
            self._workers = self._workforce.size()
            self._recount_due = perf_counter() + RECOUNT_SECONDS
        while (free := self._workers - len(self._running)) > 0 and not self._must_wait():
            if not (candidates := self._search.ask(None if self._objective.is_vectorized else 1)):
                return
            size = math.ceil(len(candidates) / free)
            for first in range(0, len(candidates), size):
                some = candidates[first : first + size]
                self._running[self._workforce.submit([it.coordinates for it in some])] = some

    def _collect(self) -> None:
        """Every result that is in is kept before an error is raised."""
        errors = []
        for future in wait(self._running, STEP_SECONDS, FIRST_COMPLETED).done:
            candidates = self._running.pop(future)
            if error := future.exception():
                errors.append((error, candidates[0]))
            else:
                self._record(candidates, future.result())
                self._search.tell(
                    {it.key: reading for it, reading in zip(candidates, future.result(), strict=True)}
                )
        for error, candidate in errors:
            if not isinstance(error, InputError) and not is_users(
                error
            ):  # a worker has died, or its error could not be sent
                mark_as_users(error, f"perhaps at x = {self._objective.space.x_at(candidate.coordinates)!r}")
            raise error

    def advance(self) -> None:
        self._hand_out()
        self._collect()

    def drain(self, tick: Callable[[], None]) -> None:
        while self._running:
            self._collect()
            tick()

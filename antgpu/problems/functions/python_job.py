"""A minimization whose function is called from Python: here, on workers or on a cluster."""

import math
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from antgpu import progress
from antgpu.backends.host import available_cores
from antgpu.backends.machine_code import compiling_seconds
from antgpu.engine.measurements import Floats, Reading
from antgpu.io.archive import State
from antgpu.options import MOST_COUNT
from antgpu.problems.functions.admission import Admission
from antgpu.problems.functions.evaluators import Evaluator, InProcess, SideBySide
from antgpu.problems.functions.job import MinimizeJob
from antgpu.problems.functions.ledger import KEY_BYTES, keys_of
from antgpu.problems.functions.log import EvaluationLog, replay
from antgpu.problems.functions.migrations import migrated_python_job, remeasured
from antgpu.problems.functions.options import Workers
from antgpu.problems.functions.result import OUTAGE, TARGET
from antgpu.problems.functions.search import Search
from antgpu.problems.functions.standing import Standing
from antgpu.problems.functions.subject import Subject
from antgpu.problems.functions.values import Candidate, Failure, reason_for_failure
from antgpu.problems.functions.workers import cluster_workers, local_workers
from antgpu.progress import Tick
from antgpu.runs.job import EXHAUSTION
from antgpu.text import printable


class PythonJob(MinimizeJob):
    def __init__(self, subject: Subject, options: Mapping[str, Any], stack: ExitStack) -> None:
        super().__init__(subject, options, stack)
        objective = subject.objective
        admission = Admission(self.space, subject.x0)
        if (constraints := objective.constraints).have_region:
            admission.keep_to(constraints.linear, objective.curved_values if constraints.curved else None)
        budget = self.budget.evaluations or MOST_COUNT
        self._search = Search(admission, self.settings, budget, self.progress, checks_for_outages=True)
        self._evaluator = self._open_evaluator(options, stack)
        progress.note(f"Evaluating on: {self._evaluator.description}")

    def _open_evaluator(self, options: Mapping[str, Any], stack: ExitStack) -> Evaluator:
        objective = self.subject.objective
        timeout = self.subject.timeout
        workers = Workers.picked_from(options).workers or 1
        if options.get("scheduler") is not None:
            self.backend_name = "cluster"
            workforce = cluster_workers(objective, options["scheduler"], timeout)
        elif workers != 1 or timeout:  # only another process can be ended from outside
            self.backend_name = "cpu"
            workforce = local_workers(objective, available_cores() if workers < 0 else workers, timeout)
        else:
            self.backend_name = "serial"
            return InProcess(self._search, objective, self._record)
        return SideBySide(self._search, objective, self._record, stack.enter_context(workforce))

    def open_log(self, path: Path) -> EvaluationLog:
        log = EvaluationLog(path, self.columns, self.progress.evaluations + self.progress.excused)
        at_once = self.settings.population if self.subject.objective.calling.vectorized else 1
        unheard = log.unheard
        if self._is_old:
            unheard = [(x, remeasured(self._search, self.subject.objective, x, it)) for x, it in unheard]
        replay(self._search, unheard, at_once)
        return log

    def take_up(self, folder: Path, is_forced: bool) -> None:
        super().take_up(folder, is_forced)
        self._search.try_again()
        self.first_failure = self.first_failure if self.progress.failed else ""
        self._review()

    def evaluate_aside(self, coordinates: Floats, repeat: int) -> Reading:
        region = self._search.admission.region
        if region and not self._is_old and not region.contains(coordinates):
            return Failure.because("it breaks a constraint")
        key = (
            (-1 - repeat).to_bytes(KEY_BYTES, signed=True)
            if self.settings.noisy
            else keys_of(coordinates[None])[0]
        )
        return self._evaluator.evaluate_aside(Candidate(key, coordinates))

    def _fits_the_log(self, reading: Reading) -> bool:
        return self._search.fits(reading)

    def forget_values(self) -> None:
        self._search.forget_values()

    def _record(self, candidates: Sequence[Candidate], readings: Sequence[Reading]) -> None:
        for reading in readings:
            self._search.check(reading)
            if math.isnan(sum(reading)) and not self.first_failure:
                self._note_failure(reason_for_failure(reading))
        if self._log:
            self._log.append([candidate.coordinates for candidate in candidates], readings)

    def _note_failure(self, reason: str) -> None:
        if reason:
            self.first_failure = printable(reason)
            progress.note(f"An evaluation failed, and ranks last: {self.first_failure}")

    def _review(self) -> None:
        if self._search.has_reached_target():
            self.own_stop_reason = TARGET
        elif self._search.has_failed_check:
            self.own_stop_reason = OUTAGE
        elif self._search.has_nothing_to_ask:
            self.own_stop_reason = EXHAUSTION

    def step(self, tick: Tick) -> None:
        self.start_clock()
        if self.budget.time:
            self._search.plan_on(self.horizon())
        compiled_before = compiling_seconds()
        try:
            self._evaluator.advance(self.seconds_left())
        except Exception:
            if self._log:  # the others' work is worth keeping
                with suppress(Exception):
                    self._evaluator.drain(lambda: tick(0))
            raise
        self.progress.add_seconds(compiled_before - compiling_seconds())  # which only a first run pays
        if not self.subject.objective.takes_rng:
            self.processes = max(self.processes, self._evaluator.processes)
        self._review()

    def settle(self, tick: Tick) -> None:
        if self.own_stop_reason != TARGET:
            self._evaluator.drain(lambda: tick(0))
        self.progress.stop_clock()
        self._search.settle()

    def standing(self) -> Standing:
        return self._search.standing()

    def state(self) -> State:
        return super().state() | self._search.state()

    def restore(self, state: State) -> None:
        state = migrated_python_job(state, self._search, self.subject.objective)
        super().restore(state)
        self._search.restore(state)
        self._search.take_back()

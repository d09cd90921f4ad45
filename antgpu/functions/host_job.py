"""A minimization that searches on the host. Its function runs here, on workers or on a cluster."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from antgpu import progress
from antgpu.backends.machine_code import compiling_seconds
from antgpu.engine.measurements import Floats, Measurement
from antgpu.engine.region import EQUALITY_TOLERANCE
from antgpu.functions.admission import Admission
from antgpu.functions.columns import LoggedEvaluation
from antgpu.functions.definition import Definition
from antgpu.functions.evaluators import Evaluator, InProcess, evaluator_for
from antgpu.functions.halving import LearningCurve
from antgpu.functions.incumbent import Incumbent
from antgpu.functions.job import MinimizeJob
from antgpu.functions.log import EARLIER_RESULTS, EVALUATIONS, EvaluationLog, read_log, read_trials, replay
from antgpu.functions.pending import FAILED, KEY_BYTES, keys_of
from antgpu.functions.result import CONVERGENCE, OUTAGE
from antgpu.functions.search import Circumstances, Search
from antgpu.functions.trials import EARLIER
from antgpu.functions.values import Candidate, all_finite, has_failed, reason_for_failure
from antgpu.io.archive import State
from antgpu.io.csv_writer import write_rows
from antgpu.io.files import replacing
from antgpu.options import MOST_COUNT, Hardware
from antgpu.progress import Tick
from antgpu.runs.job import EXHAUSTION
from antgpu.runs.placement import backend_for_searches
from antgpu.text import printable

REGION_SLACK = 2 * EQUALITY_TOLERANCE  # for a stored point, which may lie on the very edge


class HostJob(MinimizeJob):
    def __init__(self, definition: Definition, options: Mapping[str, Any], stack: ExitStack) -> None:
        super().__init__(definition, options, stack)
        objective = definition.objective
        admission = Admission(self.space, definition.x0)
        if (constraints := objective.constraints).have_region:
            admission.keep_to(constraints.linear, objective.curved_values if constraints.curved else None)
        budget = self.budget.evaluations or MOST_COUNT
        usual = self._options["usual_budget"] = self._usual_budget(options)
        # A budget that the user gave is there to be used, and so is one that `resume` has changed.
        may_end_early = usual == budget and self.settings.target is None
        circumstances = Circumstances(
            checks_for_outages=True, may_end_early=may_end_early, yields=objective.yields
        )
        self._search = Search(admission, self.settings, budget, self.progress, circumstances)
        self._earlier: list[LoggedEvaluation] = []
        self._is_restored = False
        if earlier := definition.earlier:
            self._learn(list(zip(earlier.coordinates, earlier.measurements, strict=True)))
        self._evaluator = self._open_evaluator(options, stack)
        progress.note(f"Evaluating on: {self._evaluator.description}")

    def _usual_budget(self, options: Mapping[str, Any]) -> int | None:
        """The default that it began with, if it was given no budget."""
        is_given = options.get("evaluations") or options.get("time")
        return options.get("usual_budget") if is_given else self.budget.evaluations

    def _learn(self, earlier: list[LoggedEvaluation]) -> None:
        """Their constraints may have been others, or not been noted, so the present ones are asked."""
        objective = self.definition.objective
        for coordinates, given in earlier:
            present = given[: self.settings.objectives]
            if not has_failed(present):
                present += objective.measured_at(coordinates)
            self._earlier.append(
                (coordinates, given.holding(present) if isinstance(given, LearningCurve) else present)
            )
        self._search.learn(np.array([it[0] for it in self._earlier]), [it[1] for it in self._earlier])

    def write_inputs(self, folder: Path) -> None:
        super().write_inputs(folder)
        if self._earlier:
            with replacing(folder / EARLIER_RESULTS) as file:
                rows = (self.columns.row(EARLIER, *it) for it in self._earlier)
                write_rows(file, chain([self.columns.header()], rows))

    def _recall_trials(self, folder: Path) -> None:
        """They are too many for each checkpoint, and the folder has them anyway."""
        trials = self._search.trials
        if not self.forgotten:
            read_trials(folder / EARLIER_RESULTS, self.columns, trials, range(1, MOST_COUNT))
        heard = range(1 + self.forgotten, 1 + self.progress.evaluations + self.progress.excused)
        read_trials(folder / EVALUATIONS, self.columns, trials, heard)

    def _open_evaluator(self, options: Mapping[str, Any], stack: ExitStack) -> Evaluator:
        objective = self.definition.objective
        if objective.calling.compiled:
            from antgpu.functions.compiled_objective import CompiledCalls

            backend = backend_for_searches(Hardware.picked_from(options), stack)
            self.backend_name = backend.name
            return InProcess(self._search, objective, self._record, CompiledCalls(objective, backend))
        evaluator = evaluator_for(self._search, self.definition, self._record, options, stack)
        self.backend_name = evaluator.backend_name
        return evaluator

    def _is_in_region(self, coordinates: Floats) -> bool:
        region = self._search.admission.region
        if region is None or region.contains(coordinates):
            return True
        values = region.values_at(coordinates[None])
        return not values.excess(REGION_SLACK * (values.lowest == values.highest)).any()

    def _with_present_constraints(self, coordinates: Floats, logged: Measurement) -> Measurement:
        """A point outside the region has no value."""
        if has_failed(logged) or not self._is_in_region(coordinates):
            return FAILED
        return logged[: self.settings.objectives] + self.definition.objective.measured_at(coordinates)

    def open_log(self, path: Path) -> EvaluationLog:
        log = EvaluationLog(path, self.columns, self.progress.evaluations + self.progress.excused)
        calling = self.definition.objective.calling
        at_once = self.settings.population if calling.vectorized or calling.compiled else 1
        unheard = log.unheard
        if self._search.admission.region and not self.fingerprints:  # the log may be of other constraints
            unheard = [(x, self._with_present_constraints(x, logged)) for x, logged in unheard]
        replay(self._search, unheard, at_once)
        return log

    def prepare_to_resume(self, folder: Path, is_forced: bool) -> None:
        if self._is_restored:
            self._recall_trials(folder)
        else:
            self._learn(read_log(folder / EARLIER_RESULTS, self.columns))
        super().prepare_to_resume(folder, is_forced)
        self._search.try_again()
        self.first_failure = self.first_failure if self.progress.failed else ""
        self._review()

    def evaluate_aside(self, coordinates: Floats, repeat: int) -> Measurement:
        serial_number = (-1 - repeat).to_bytes(KEY_BYTES, signed=True)
        key = serial_number if self.settings.noisy else keys_of(coordinates[None])[0]
        return self._evaluator.evaluate_aside(Candidate(key, coordinates))

    def _fits_the_log(self, measurement: Measurement) -> bool:
        return self._search.fits(measurement)

    def forget_values(self) -> None:
        self._search.forget_values()

    def _record(self, candidates: Sequence[Candidate], measurements: Sequence[Measurement]) -> None:
        self._search.check_all(measurements)
        for measurement in () if self.first_failure or all_finite(measurements) else measurements:
            if not self.first_failure and has_failed(measurement):
                self.first_failure = printable(reason_for_failure(measurement))
                progress.note(f"An evaluation failed, and ranks last: {self.first_failure}")
        if self._log:
            self._log.append([candidate.coordinates for candidate in candidates], measurements)

    def _review(self) -> None:
        if self._search.has_failed_check:
            self.own_stop_reason = OUTAGE
        elif self._search.has_converged:
            self.own_stop_reason = CONVERGENCE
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
        self.history.clock.add(compiled_before - compiling_seconds())  # which only a first run pays
        objective = self.definition.objective
        if not objective.gives_rng_to(objective.function):
            self.processes = max(self.processes, self._evaluator.processes)
        self._review()

    def settle(self, tick: Tick) -> None:
        if not self._search.has_reached_target():
            self._evaluator.drain(lambda: tick(0))
        self.history.clock.stop()
        self._search.settle()

    def _best_value(self) -> float:
        """Also in the middle of a generation."""
        return self.settings.sign * self._search.best_feasible_value()

    def incumbent(self) -> Incumbent:
        return self._search.incumbent()

    def state(self) -> State:
        return super().state() | self._search.state()

    def restore(self, state: State) -> None:
        super().restore(state)
        self._search.restore(state)
        self._search.take_back()
        self._is_restored = True

"""A minimization, as a job for the driver."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from antgpu import progress
from antgpu.backends.host import available_cores
from antgpu.engine.measurements import Reading
from antgpu.io.archive import State
from antgpu.io.csv_writer import write_rows
from antgpu.io.files import replacing
from antgpu.options import MOST_COUNT
from antgpu.problems.functions.evaluators import Evaluator, InProcess, SideBySide
from antgpu.problems.functions.ledger import Candidate
from antgpu.problems.functions.log import EVALUATIONS, Columns, EvaluationLog, replay
from antgpu.problems.functions.objective import reason_for_failure
from antgpu.problems.functions.options import Budget, Calling, SearchSettings, Workers
from antgpu.problems.functions.result import TARGET, Ending, Minimum, minimum_of
from antgpu.problems.functions.search import Search
from antgpu.problems.functions.standing import Progress, Standing
from antgpu.problems.functions.subject import Subject
from antgpu.problems.functions.workers import cluster_workers, local_workers
from antgpu.progress import Tick
from antgpu.runs.folder import RESULTS
from antgpu.runs.job import EXHAUSTION, INTERRUPT, Counters, Job, Recorder
from antgpu.text import printable

FRONT = "front.png"


class MinimizeJob(Job):
    """What a search in Python and a compiled one have in common."""

    stage = "Searching"
    steps_are_atomic = True
    backend_name: str
    progress: Progress

    def __init__(self, subject: Subject, options: Mapping[str, Any]) -> None:
        self.space = subject.objective.space
        self.settings = SearchSettings.picked_from(options)
        self.budget = Budget.picked_from(options).settled(len(self.space.cube.kinds))
        self.columns = Columns(self.space, self.settings.objectives)
        self.history_columns = Progress(self.settings.objectives).columns
        self.first_failure = ""
        groups = self.settings, self.budget, Calling.picked_from(options)
        self._options = {
            name: it for group in groups for name, it in group.model_dump().items()
        } | subject.stored
        self._log: EvaluationLog | None = None

    @abstractmethod
    def standing(self) -> Standing: ...

    def options(self) -> dict[str, Any]:
        return self._options

    def counters(self) -> Counters:
        return {"evaluations": self.progress.evaluations, "time": self.progress.seconds}

    def horizon(self) -> int:
        """The evaluations that it can count on, at its pace so far."""
        most = self.budget.evaluations or MOST_COUNT
        if not (self.budget.time and self.progress.seconds):
            return most
        return min(most, 1 + int(self.progress.evaluations * self.budget.time / self.progress.seconds))

    def status(self) -> str:
        text = f"{self.progress.evaluations:,} evaluations"
        if self.progress.rows and self.settings.objectives == 1:
            *_, best, violation, _ = self.progress.rows[-1]
            text += ", no value yet" if math.isnan(best) else f", best {best:.6g}"
            text += " (infeasible)" if violation > 0 else ""
        return text + (f", {self.progress.failed:,} failed" if self.progress.failed else "")

    def history(self, start: int = 0) -> Sequence[Any]:
        return self.progress.rows[start:]

    def finish(self, stopped_by: str, folder: Path | None) -> Minimum:
        ending = Ending(stopped_by, self.backend_name, folder, self.first_failure)
        return minimum_of(self.space, self.settings, self.standing(), self.progress, ending)

    def best_so_far(self, folder: Path | None) -> Minimum | None:
        return self.finish(INTERRUPT, folder) if self.progress.evaluations else None

    def write_results(self, folder: Path, outcome: Minimum) -> None:
        from antgpu.plotting.style import save_plot

        standing = self.standing()
        rows: list[list[Any]] = [[*self.columns.genes, *self.columns.values, "violation"]]
        for point, values, violation in zip(*standing[:3], strict=True):
            rows.append(
                [*self.columns.gene_cells(point), *(self.settings.sign * values).tolist(), float(violation)]
            )
        with replacing(folder / RESULTS) as file:
            write_rows(file, rows)
        save_plot(outcome.plot_convergence, folder / "convergence", self._options["figure_format"])
        if outcome.front:
            save_plot(outcome.plot_front, folder / FRONT, self._options["figure_format"])


class PythonJob(MinimizeJob):
    def __init__(self, subject: Subject, options: Mapping[str, Any], stack: ExitStack) -> None:
        super().__init__(subject, options)
        objective = subject.objective
        most = self.budget.evaluations or MOST_COUNT
        self._search = Search(self.space, self.settings, most, subject.x0)
        self.progress = self._search.progress
        workers = Workers.picked_from(options).workers or 1
        self._evaluator: Evaluator
        if options.get("scheduler") is not None:
            self.backend_name = "cluster"
            workforce = stack.enter_context(cluster_workers(objective, options["scheduler"]))
            self._evaluator = SideBySide(self._search, objective, self._record, workforce)
        elif workers != 1:
            self.backend_name = "cpu"
            workforce = stack.enter_context(
                local_workers(objective, available_cores() if workers < 0 else workers)
            )
            self._evaluator = SideBySide(self._search, objective, self._record, workforce)
        else:
            self.backend_name = "serial"
            self._evaluator = InProcess(self._search, objective, self._record)
        progress.note(f"Evaluating on: {self._evaluator.description}")

    def recorders(self, folder: Path) -> Sequence[Recorder]:
        self._log = EvaluationLog(folder / EVALUATIONS, self.columns, self.progress.evaluations)
        replay(self._search, self._log.unheard)
        self._review()
        return [self._log]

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
        elif self._search.is_exhausted and not self._search.handed_out:
            self.own_stop_reason = EXHAUSTION

    def step(self, tick: Tick) -> None:
        self._search.horizon = self.horizon()
        self.progress.start_clock()
        try:
            self._evaluator.advance()
        except Exception:
            if self._log:  # the others' work is worth keeping
                with suppress(Exception):
                    self._evaluator.drain(lambda: tick(0))
            raise
        self._review()

    def settle(self, tick: Tick) -> None:
        if self.own_stop_reason != TARGET:
            self._evaluator.drain(lambda: tick(0))
        self.progress.stop_clock()
        if not self.progress.is_up_to_date:
            self._search.note_progress()

    def standing(self) -> Standing:
        return self._search.standing()

    def state(self) -> State:
        return self._search.state() | State({"first_failure": self.first_failure})

    def restore(self, state: State) -> None:
        self._search.restore(state)
        self._search.take_back()
        self.first_failure = state.values["first_failure"]

"""A minimization, as a job for the driver."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import cached_property, partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from antgpu.engine.measurements import Floats, Measurement
from antgpu.errors import InputError, Option
from antgpu.functions import recheck
from antgpu.functions.columns import TrialColumns
from antgpu.functions.definition import Definition
from antgpu.functions.fingerprint import UNKNOWN
from antgpu.functions.front import balanced_row, front_order
from antgpu.functions.incumbent import COUNTS, Incumbent, Progress, best_feasible_in
from antgpu.functions.log import EVALUATIONS, EvaluationLog, has_curves
from antgpu.functions.options import Budget, Calling
from antgpu.functions.pace import OVERRUN, Forecast
from antgpu.functions.result import TARGET, Ending, Minimum, can_list_genes, minimum_of
from antgpu.functions.spaces import Start
from antgpu.functions.storage import ARRAYS, arrays_state
from antgpu.io.archive import State, write_archive, write_arrays
from antgpu.io.csv_writer import write_rows
from antgpu.io.files import replacing
from antgpu.options import MOST_COUNT
from antgpu.runs.folder import RESULTS
from antgpu.runs.job import INTERRUPT, Counters, Job, Recorder

FRONT = "front.png"
BEST_ARRAYS = "x.npz"
CHOSEN = "chosen"  # the column that marks the result's own point on a front
MOST_SETUP_SHARE = 0.5  # of a time limit: starting workers and compiling count, but leave so much


class MinimizeJob(Job):
    """What a search on the host and one on a backend have in common."""

    stage = "Searching"
    steps_are_atomic = True
    saves_at_start = True  # the log must never hold values without the function's fingerprint
    saved: tuple[str, ...] = ("fingerprints", "first_failure", "processes", "forgotten")
    backend_name: str

    def __init__(self, definition: Definition, options: Mapping[str, Any], stack: ExitStack) -> None:
        self._made_at: float | None = perf_counter()
        self.definition = definition
        self.space = definition.objective.space
        self.settings = definition.objective.settings
        is_resident = bool(definition.stored.get("resident"))
        self.budget = Budget.picked_from(options).settled(
            len(self.space.cube.kinds), is_resident, self.settings.population
        )
        self.progress = Progress(self.settings.objectives)
        self.history = self.progress.history
        self.first_failure = ""
        self.forgotten = 0  # rows of the log, which are of the function as it was before
        self.processes = 1  # that may have had copies of one random generator
        groups = self.settings, self.budget, Calling.picked_from(options)
        self._options = {
            name: it for group in groups for name, it in group.model_dump().items()
        } | definition.stored
        self._stack = stack
        self._log: EvaluationLog | None = None
        self._forecast = Forecast(self.progress, self.budget.time or math.inf)
        # Of the function as the run began, and as it ended, since it may change its own data as it goes.
        self.fingerprints: list[str] = []
        self._limits = UNKNOWN  # of the constraints, as the last checkpoint has them

    @cached_property
    def columns(self) -> TrialColumns:
        return TrialColumns(self.space, self.settings.names, self.definition.objective.yields)

    @abstractmethod
    def incumbent(self) -> Incumbent: ...

    def options(self) -> dict[str, Any]:
        return self._options

    def _best_value(self) -> float:
        return best_feasible_in(self.history.rows)

    def counters(self) -> Counters:
        counters = {"evaluations": self.progress.evaluations, "time": self.history.clock.seconds}
        counters["patience"] = self.progress.idle if self.budget.patience else 0
        return counters if self.settings.target is None else counters | {TARGET: self._best_value()}

    def horizon(self) -> int:
        """The evaluations that it can count on, at its pace so far."""
        most = self.budget.evaluations or MOST_COUNT
        return min(most, self._forecast.evaluations() + 1) if self.budget.time else most

    def seconds_left(self) -> float:
        return (1 + OVERRUN) * (self.budget.time or math.inf) - self.history.clock.seconds

    def start_clock(self) -> None:
        if self._made_at and self.budget.time:
            setup = perf_counter() - self._made_at
            self.history.clock.add(min(setup, MOST_SETUP_SHARE * self.seconds_left()))
        self._made_at = None
        self.history.clock.start()

    @abstractmethod
    def evaluate_aside(self, coordinates: Floats, repeat: int) -> Measurement:
        """One evaluation that is no part of the search."""

    @abstractmethod
    def forget_values(self) -> None:
        """Go on from the best point, as if no value were known."""

    def open_log(self, path: Path) -> EvaluationLog | None:
        """With the job brought up to its end. Not every job keeps one."""
        return None

    def _is_in_region(self, coordinates: Floats) -> bool:
        return True

    def _fits_the_log(self, measurement: Measurement) -> bool:
        return True

    def _recheck(self) -> None:
        """At the best point, or at the middle and the ends of a front."""
        if self._limits not in (UNKNOWN, self.definition.limits()):
            raise recheck.refusal("a constraint's matrix or bounds differ")
        incumbent = self.incumbent()
        if not len(incumbent.values):
            return
        first_values = self.history.rows[0].item()[len(COUNTS) :] if self.history else incumbent.values[0]
        middle = incumbent.values[:, 0].argsort()[len(incumbent.values) // 2]
        for row in dict.fromkeys([middle, *incumbent.values.argmin(axis=0)]):
            if not self._is_in_region(incumbent.coordinates[row]):  # where the function is never called
                if incumbent.violations[row] == 0:
                    raise recheck.refusal("its best point now breaks a constraint")
                continue
            stored = recheck.Stored(
                values=self.settings.signs * incumbent.values[row],
                is_feasible=incumbent.violations[row] == 0,
                constraints=None if incumbent.constraints is None else incumbent.constraints[row],
                repeats=0 if incumbent.repeats is None else len(incumbent.repeats),
                first_values=np.array(first_values[: self.settings.objectives]),
            )
            measurements = recheck.measured_again(
                partial(self.evaluate_aside, incumbent.coordinates[row]), stored
            )
            if not (stored.agrees_with(measurements) and self._fits_the_log(measurements[0])):
                raise recheck.refusal(recheck.change_in_words(stored, measurements[0]))

    def _begin_again(self) -> None:
        self.forget_values()
        self.forgotten = self.progress.evaluations + self.progress.excused
        self.progress.truncate(0)
        counters = self.counters() | {"patience": 0}
        if any(limit and counters[name] >= limit for name, limit in self.budget.model_dump().items()):
            raise InputError(
                "the old values would be forgotten with no budget left to find new ones: raise ",
                Option("time" if self.budget.time else "evaluations"),
            )

    def prepare_to_resume(self, folder: Path, is_forced: bool) -> None:
        if (folder / EVALUATIONS).is_file():  # whose columns stay, whatever the function has become
            self.columns = TrialColumns(
                self.space,
                self.settings.names,
                has_curves(folder / EVALUATIONS, self.definition.objective.yields),
            )
        if log := self.open_log(folder / EVALUATIONS):
            self._log = self._stack.enter_context(closing(log))
        now = self.definition.fingerprint()
        if is_forced:
            self._begin_again()
        elif now != UNKNOWN and now in self.fingerprints:
            return
        else:
            self._recheck()
        self.fingerprints = [now]

    def recorders(self, folder: Path) -> Sequence[Recorder]:
        self.fingerprints = self.fingerprints or [self.definition.fingerprint()]
        self._log = self._log or self.open_log(folder / EVALUATIONS)
        return [self._log] if self._log else []

    def write_inputs(self, folder: Path) -> None:
        if self.space.form:
            write_archive(folder / ARRAYS, arrays_state(Start(self.space, self.definition.x0)))

    def before_last_checkpoint(self) -> None:
        self.fingerprints[1:] = [self.definition.fingerprint()]

    def state(self) -> State:
        return State.of_attributes(self, self.saved) | State({"limits": self.definition.limits()})

    def restore(self, state: State) -> None:
        state.set_attributes(self, self.saved)
        self._limits = state.values["limits"]

    def status(self) -> str:
        text = f"{self.progress.evaluations:,} evaluations"
        if self.history and self.settings.objectives == 1:
            best, violation = self.history.rows[["best", "violation"]][-1]
            text += ", no value yet" if math.isnan(best) else f", best {best:.6g}"
            text += " (infeasible)" if violation > 0 else ""
        return text + (f", {self.progress.failed:,} failed" if self.progress.failed else "")

    def finish(self, stopped_by: str, folder: Path | None) -> Minimum:
        ending = Ending(
            stopped_by=stopped_by,
            backend=self.backend_name,
            folder=folder,
            first_failure=self.first_failure,
            processes=self.processes,
            function=self.definition.name,
            identity=next(iter(self.fingerprints), UNKNOWN),
            has_curves=self.definition.objective.yields,
            forgotten=self.forgotten,
        )
        return minimum_of(self.space, self.settings, self.incumbent(), self.progress, ending)

    def best_so_far(self, folder: Path | None) -> Minimum | None:
        return self.finish(INTERRUPT, folder) if self.progress.evaluations else None

    def _result_rows(self, incumbent: Incumbent, order: Any) -> Iterator[list[Any]]:
        """Too many genes for a table are left to `BEST_ARRAYS`."""
        has_genes = can_list_genes(self.space)
        is_front = self.settings.objectives > 1
        names = self.columns.genes.values() if has_genes else ()
        values = self.columns.values if has_genes else self.settings.names
        yield [*names, *values, "violation", *[CHOSEN] * is_front]
        chosen = order[balanced_row(incumbent.values[order])] if len(order) else None
        for row in order:
            genes = self.columns.gene_cells(incumbent.coordinates[row]) if has_genes else ()
            results = [
                *(self.settings.signs * incumbent.values[row]).tolist(),
                float(incumbent.violations[row]),
            ]
            yield [*genes, *results, *["yes" if row == chosen else None] * is_front]

    def write_results(self, folder: Path, result: Minimum) -> None:
        from antgpu.plotting.style import save_plot

        incumbent = self.incumbent()
        order = front_order(incumbent.values, self.settings.signs)
        with replacing(folder / RESULTS) as file:
            write_rows(file, self._result_rows(incumbent, order))
        if self.space.form and len(order):
            arrays = self.space.form.by_name(incumbent.coordinates[order if result.front else 0])
            write_arrays(folder / BEST_ARRAYS, arrays)
        super().write_results(folder, result)
        if result.front:
            save_plot(result.plot_front, folder / FRONT, self._options["figure_format"])

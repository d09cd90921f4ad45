"""MAP-Elites at work on a user's function, as a job for the driver.

A generation is scored whole where that is possible. Otherwise, and for the part of one with which a budget
ends, its points go to an evaluator. The archive takes in only whole generations, so that a run which is
resumed gives what an unbroken one would. The rest joins it just for the result.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from antgpu import progress
from antgpu.backends.machine_code import compiling_seconds
from antgpu.engine.cells import cells_for
from antgpu.engine.generation import Generation, Proposal, Space, Stage
from antgpu.engine.measurements import Floats, Measurement, Measurements
from antgpu.engine.space import SearchSpace
from antgpu.errors import InputError, Option, warn
from antgpu.functions.admission import Admission
from antgpu.functions.columns import TrialColumns
from antgpu.functions.definition import Definition
from antgpu.functions.fingerprint import UNKNOWN
from antgpu.functions.illumination.options import MapBudget, MapOptions, MapSettings
from antgpu.functions.illumination.pending import PendingRows
from antgpu.functions.illumination.placement import place
from antgpu.functions.illumination.result import HISTORY_COLUMNS, Archive
from antgpu.functions.job import BEST_ARRAYS
from antgpu.functions.result import OUTAGE, can_list_genes
from antgpu.functions.spaces import Start
from antgpu.functions.storage import ARRAYS, arrays_state
from antgpu.functions.values import Candidate, has_failed, reason_for_failure
from antgpu.io.archive import State, write_archive, write_arrays
from antgpu.kernels.elites import tables
from antgpu.optimizers.map_elites import Elites, MapElites
from antgpu.options import MOST_COUNT, Options
from antgpu.progress import Tick
from antgpu.runs.driver import PLACEMENT
from antgpu.runs.elite_map import layout_of, write_map
from antgpu.runs.history import History
from antgpu.runs.job import EXHAUSTION, INTERRUPT, Counters, Job
from antgpu.text import counted, printable

MOST_BARREN_GENERATIONS = 20  # in a row, with no point inside the constraints' region
FAILURES_OF_AN_OUTAGE = 200  # in whole generations, one after another
SAME_VALUE = 1e-5  # as a share, since float32 may round otherwise in another row of a batch
NOTEWORTHY_SHARE = 0.1  # of the evaluations: so many failures, or points outside the ranges, get a warning


class IlluminateJob(Job):
    stage = "Illuminating"
    steps_are_atomic = True
    saved = ("_fingerprint", "_first_failure", "_turned_away")

    def __init__(
        self, definition: Definition, settings: MapSettings, options: Mapping[str, Any], stack: ExitStack
    ) -> None:
        """`options` are settled, and are those to store, but for where it runs."""
        self._definition = definition
        self._settings = settings
        self._options = options
        self._budget = MapBudget.picked_from(options)
        self._genes = definition.objective.space
        self.history = History(HISTORY_COLUMNS)
        self._fingerprint = ""
        self._limits = UNKNOWN  # of the constraints, as the last checkpoint has them
        self._first_failure = ""
        self._turned_away = 0  # points that the archive has counted as failures, and that cost no evaluation
        self._barren = self._failures_in_a_row = 0
        self._admission = Admission(self._genes, definition.x0)
        if (constraints := definition.objective.constraints).have_region:
            curved = definition.objective.curved_values if constraints.curved else None
            self._admission.keep_to(constraints.linear, curved)
        self._pending = PendingRows(settings, self._budget.evaluations or MOST_COUNT)
        self._placement = place(definition, self._admission, self._pending, self._record, options, stack)
        self._decode = (self._placement.scorer or self._admission).decode
        self._map = MapOptions.picked_from(options)
        self._optimizer = self._new_optimizer()

    def _new_optimizer(self) -> MapElites:
        start = self._admission.start
        space = Space.unit(
            cube=self._genes.cube,
            backend=self._placement.backend,
            seed=self._settings.seed,
            stage=Stage("map-elites", population=self._settings.population, start=start),
            knows_spread=self._genes.steps is not None,
            cells=cells_for(self._map.ranges, self._map.sizes, range(1, self._settings.objectives)),
        )
        return MapElites(space, Options())

    def options(self) -> dict[str, Any]:
        return {name: it for name, it in self._options.items() if name not in PLACEMENT}

    def counters(self) -> Counters:
        return {"evaluations": self._pending.evaluations, "time": self.history.clock.seconds}

    def status(self) -> str:
        filled = int(self._optimizer.figures[tables.FILLED])
        return f"{counted(self._pending.evaluations, 'evaluation')}, {counted(filled, 'cell')} filled"

    # A step

    @property
    def _number(self) -> int:
        """Of the generation that is under way."""
        return len(self.history) + 1

    def _record(self, candidates: Sequence[Candidate], measurements: Sequence[Measurement]) -> None:
        for measurement in measurements:
            if not self._first_failure and has_failed(measurement):
                self._first_failure = printable(reason_for_failure(measurement))
                progress.note(f"An evaluation failed, and is in no cell: {self._first_failure}")

    def _scored_whole(self, tick: Tick) -> Generation | None:
        scorer = self._placement.scorer
        size = self._optimizer.size
        is_affordable = self._pending.evaluations + size <= self._pending.budget
        if not (scorer and scorer.is_ready and is_affordable) or self._pending.has_begun:
            return None
        generation = scorer.blank(self._optimizer.space, self._number, size)
        self._optimizer.ask(generation)
        return scorer.scored(generation, tick)

    def _begin_pending(self) -> None:
        generation = Generation(self._optimizer.space, self._number, self._optimizer.size)
        self._optimizer.ask(generation)
        points, notes = generation.proposal()
        outside = np.zeros(len(points))
        if region := self._admission.region:
            points, outside = region.repair(points)
        self._pending.begin(Proposal(points, notes), self._decode(points), outside != 0)

    def _tell(self, generation: Generation, turned_away: int = 0) -> None:
        self._optimizer.tell(generation)
        self._turned_away += turned_away
        figures = self._optimizer.figures
        filled = int(figures[tables.FILLED])
        costs = (figures[tables.BEST_COST], figures[tables.COST_SUM] / filled) if filled else (np.nan, np.nan)
        best, mean = (self._settings.sign * cost for cost in costs)
        self.history.append(
            self._number, self._pending.evaluations, filled, best, mean, self.history.clock.seconds
        )
        self._barren = self._barren + 1 if turned_away == generation.size else 0
        has_failed_wholly = figures[tables.FAILURES] == generation.size
        evaluated = generation.size - turned_away
        self._failures_in_a_row = self._failures_in_a_row + evaluated if has_failed_wholly else 0
        if self._barren >= MOST_BARREN_GENERATIONS:
            self.own_stop_reason = EXHAUSTION
        elif filled and self._failures_in_a_row >= FAILURES_OF_AN_OUTAGE:
            self.own_stop_reason = OUTAGE

    def _tell_pending(self) -> None:
        if self._pending.has_begun and self._pending.is_whole:
            self._tell(self._pending.scored(self._optimizer.space, self._number), self._pending.unevaluated)
            self._pending.clear()

    def _advance(self, tick: Tick) -> None:
        if generation := self._scored_whole(tick):
            self._pending.evaluations += generation.size
            self._tell(generation)
            return
        if not self._pending.has_begun:
            self._begin_pending()
        self._placement.evaluator().advance((self._budget.time or math.inf) - self.history.clock.seconds)
        self._tell_pending()

    def step(self, tick: Tick) -> None:
        self._fingerprint = self._fingerprint or self._definition.fingerprint()
        self.history.clock.start()
        compiled_before = compiling_seconds()
        with self._settings.naming_measures():
            self._advance(tick)
        self.history.clock.add(compiled_before - compiling_seconds())  # which only a first run pays

    def settle(self, tick: Tick) -> None:
        if self._pending.has_begun:
            self._placement.evaluator().drain(lambda: tick(0))
            self._tell_pending()
        self.history.clock.stop()

    # The result

    def _findings(self) -> tuple[Elites, int, int]:
        """The elites, the failures and the outsiders, with the generation that is under way."""
        optimizer = self._optimizer
        before = optimizer.state()
        if self._pending.has_begun:
            optimizer.tell(self._pending.scored(optimizer.space, self._number))
        failures = optimizer.failures - self._turned_away - self._pending.unevaluated
        findings = optimizer.elites(), failures, optimizer.outsiders
        optimizer.restore(before, None)
        return findings

    def _warn_about(self, archive: Archive) -> None:
        if archive.stopped_by == OUTAGE:
            warn("the function has stopped working, so the map is unfinished: mend it, and resume")
        if archive.failed > NOTEWORTHY_SHARE * archive.nfev:
            warn(f"{archive.failed:,} of the {archive.nfev:,} evaluations failed")
        if archive.outside > NOTEWORTHY_SHARE * archive.nfev:
            warn(f"{archive.outside:,} of the {archive.nfev:,} points lay outside the measures' ranges")
        if not len(archive):
            warn("no cell is filled: no point was feasible, inside the ranges, and of a finite value")

    def finish(self, stopped_by: str, folder: Path | None) -> Archive:
        elites, failures, outsiders = self._findings()
        genes = self._genes
        coordinates = self._decode(elites.points)
        archive = Archive(
            x=genes.stacked_x_at(coordinates) if genes.is_array else list(map(genes.x_at, coordinates)),
            fun=self._settings.sign * elites.costs + 0.0,
            measures=elites.measures,
            names=list(self._map.measures),
            **layout_of(self._optimizer.current_cells(), elites.slots),
            maximize=self._settings.maximize,
            point_at=partial(_point_at, genes, coordinates),
            nfev=self._pending.evaluations,
            failed=failures,
            outside=outsiders,
            function=self._definition.name,
            identity=self._fingerprint,
            stopped_by=stopped_by,
            usable=len(coordinates) > 0 and stopped_by != OUTAGE,
            backend=self._placement.backend_name,
            seconds={"total": self.history.clock.seconds},
            folder=folder,
            history=self.history.rows.copy(),
        )
        self._warn_about(archive)
        return archive

    def best_so_far(self, folder: Path | None) -> Archive | None:
        return self.finish(INTERRUPT, folder) if self._pending.evaluations else None

    def write_inputs(self, folder: Path) -> None:
        if self._genes.form:
            write_archive(folder / ARRAYS, arrays_state(Start(self._genes, self._definition.x0)))

    def write_results(self, folder: Path, result: Archive) -> None:
        super().write_results(folder, result)
        coordinates = self._decode(self._findings()[0].points)
        header: list[str] = []
        rows: Any = [()] * len(result)
        if can_list_genes(self._genes):
            columns = TrialColumns(self._genes, [])
            header = list(columns.genes.values())
            rows = (columns.gene_cells(self._genes.rounded(row)) for row in coordinates)
        write_map(folder, result, header, rows, self._options["figure_format"])
        if self._genes.form and len(result):
            write_arrays(folder / BEST_ARRAYS, self._genes.form.by_name(coordinates))

    # Resuming

    def state(self) -> State:
        parts = {"optimizer": self._optimizer.state(), "pending": self._pending.state()}
        own = State.of_attributes(self, self.saved) | State({"limits": self._definition.limits()})
        return own | self.history.state() | State.of({}, parts)

    def restore(self, state: State) -> None:
        state.set_attributes(self, self.saved)
        self._limits = state.values["limits"]
        self.history.restore(state)
        self._pending.restore(state.part("pending"))
        self._optimizer.restore(state.part("optimizer"), None)

    def _measured_again(self, points: Floats) -> Measurements:
        """These evaluations are no part of the search, or of its budget."""
        pending = self._pending
        before, budget = pending.state(), pending.budget
        coordinates = self._decode(points)
        region = self._admission.region
        pending.budget = pending.evaluations + len(points)
        are_outside = np.array([region is not None and not region.contains(it) for it in coordinates])
        pending.begin(Proposal.of(points), coordinates, are_outside)
        with self._settings.naming_measures():
            while not pending.is_whole:
                self._placement.evaluator().advance(math.inf)
        measured = pending.measured()
        pending.restore(before)
        pending.budget = budget
        return measured

    def _refuse_changes(self, elites: Elites, now: Measurements) -> None:
        before = np.column_stack([elites.costs, elites.measures])
        after = np.column_stack([now.cost, now.values[:, 1:]])
        with np.errstate(invalid="ignore"):
            noise = SAME_VALUE * np.nan_to_num(before.std(axis=0))
        if changed := np.count_nonzero(~np.isclose(after, before, SAME_VALUE, noise).all(axis=1)):
            raise InputError(
                f"the run was begun on another function, or with other args or constraints: {changed:,} of "
                "its elites now give other numbers, or are infeasible. To go on all the same, give ",
                Option("force", True),
            )

    def prepare_to_resume(self, folder: Path, is_forced: bool) -> None:
        """If any code has changed, every elite is evaluated again. Forced, those make a new map."""
        now = self._definition.fingerprint()
        is_same = now != UNKNOWN and (now, self._definition.limits()) == (self._fingerprint, self._limits)
        self._fingerprint = now
        if is_same and not is_forced:
            return
        elites, failures, outsiders = self._findings()
        if not len(elites.points):
            return
        measured = self._measured_again(elites.points)
        if not is_forced:
            self._refuse_changes(elites, measured)
            return
        if not (measured.cost < np.inf).any():
            raise InputError(
                f"every elite now fails, so the map is left as it was. {self._first_failure}".strip()
            )
        self._pending.clear()
        self._optimizer = self._new_optimizer()
        self._optimizer.admit(elites.points, measured)
        self._optimizer.failures, self._optimizer.outsiders, self._turned_away = failures, outsiders, 0


def _point_at(genes: SearchSpace, coordinates: Floats, row: int) -> Any:
    return genes.x_at(coordinates[row])

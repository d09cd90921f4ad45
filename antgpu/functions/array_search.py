"""A search whose population stays in the memory of the caller's arrays. Only a few figures reach the host.

Unlike `Search` it takes results in order, a generation at a time, and keeps nothing for each evaluation.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, cast

import numpy as np

from antgpu.backends import Backend, Kernel
from antgpu.backends.base import DeviceArray
from antgpu.engine.array_generation import ArrayGeneration, Limited, Scoreboard, decoding_on
from antgpu.engine.form import Form
from antgpu.engine.generation import Generation, Proposal, Space, Stage
from antgpu.engine.measurements import Floats, Measurements, violations
from antgpu.errors import InputError, Option
from antgpu.functions.incumbent import Incumbent, Progress
from antgpu.functions.options import SearchSettings
from antgpu.functions.spaces import Start
from antgpu.io.archive import State
from antgpu.kernels.search import decoding
from antgpu.kernels.search.scoring import COLUMNS, COST, FAILURES, ROW, VALUE, VIOLATION
from antgpu.optimizers import OPTIMIZERS, full_name, started
from antgpu.optimizers.leaders import Leaders
from antgpu.optimizers.nsga2 import Nsga2
from antgpu.optimizers.plans import resident_stage

REPEAT_ROW = Kernel(decoding.repeat_row)

# Under noise, the last of the budget measures the answer afresh: this share, and at least so many calls.
MEASURING_SHARE = 0.05
FEWEST_MEASURED_BATCHES = 4
FEWEST_MEASURED_POINTS = 16
PACING_GENERATIONS = 3


class ArraySearch:
    """Behind both `minimize` and `Optimizer`. Its caller `ask`s, and then `enter`s the rows in their order.

    Attributes:
        horizon: The evaluations to plan on, in all.
        rows_per_call: 1 for a plain function, or None for a whole generation.
        entered: How many rows of the pending generation have been scored.
    """

    saved = (
        "_restarts",
        "_asked",
        "_leaders",
        "_favourite",
        "_repeats",
        "_failed_repeats",
        "_spent",
        "_spent_before",
        "_size",
        "_algorithm",
    )

    def __init__(
        self,
        start: Start,
        settings: SearchSettings,
        horizon: int,
        progress: Progress,
        backend: Backend,
        is_constrained: bool = False,
    ) -> None:
        self.space = start.space
        self.form = cast(Form, start.space.form)
        self.settings = settings
        self.horizon = horizon
        self.progress = progress
        self.backend = backend
        self._is_constrained = is_constrained
        self.rows_per_call: int | None = None
        self.entered = 0
        self._start = None if start.x0 is None else start.space.encode(start.x0[None])[0]
        self._decoder = decoding_on(backend, start.space)
        self._best = backend.zeros((1, self.form.size), self.form.dtype)
        self._generation: ArrayGeneration | None = None
        self._before_asking = State()  # the optimizer's own
        self._last: Generation | None = None  # if the optimizer is on the host
        self._asked = 0  # generations
        self._spent: dict[str, int] = {}  # evaluations, by optimizer
        self._forget_results()
        self._begin_stage(0, None)

    def _forget_results(self) -> None:
        self._leaders = np.full((self.settings.objectives, COLUMNS), np.nan)  # the summary of all rows so far
        self._leaders[:, COST] = np.inf
        self._stop_measuring()

    def _stop_measuring(self) -> None:
        self._favourite = np.empty(0)  # its coordinates, while it is measured
        self._repeats: list[float] = []  # the mean of each call
        self._failed_repeats = 0

    def _stage(self, space: Space, restarts: int, size: int | None, algorithm: str | None) -> Stage:
        algorithm = algorithm or full_name(self.settings.algorithm, for_functions=True)
        left = max(1, self.horizon - self.progress.evaluations)
        best = self.space.encode(self.best_coordinates())[0] if self.has_a_value else None
        wanted = Stage(algorithm, left, self.settings.population, self._start, number=restarts)
        stage = resident_stage(space, wanted, best, self._is_constrained)
        size = size or stage.population or OPTIMIZERS[stage.optimizer].usual_size(space._replace(stage=stage))
        if size == self.form.size and not self.settings.population:
            size += 1  # a square batch would not show whether the function takes rows or columns
        return stage._replace(population=size)

    def _begin_stage(self, restarts: int, size: int | None, algorithm: str | None = None) -> None:
        settings = self.settings
        space = Space.unit(
            self.space.cube,
            self.backend,
            seed=settings.seed,
            objectives=settings.objectives,
            is_noisy=settings.noisy,
            is_resident=True,
            is_vast=self.space.is_vast,
            knows_spread=self.space.steps is not None,
        )
        stage = self._stage(space, restarts, size, algorithm)
        self.backend.require_memory(cast(int, stage.population) * self.form.size * self.form.dtype.itemsize)
        self.optimizer = started(space._replace(stage=stage), settings.model_dump())
        if self.optimizer.size != stage.population and settings.population:
            raise InputError(
                f"{stage.optimizer} needs ", Option("population", self.optimizer.size), " or more"
            )
        self._algorithm = stage.optimizer
        self._restarts = restarts
        self._spent_before = self.progress.evaluations
        self._size = self.optimizer.size
        self._last = None
        self._scoreboard = Scoreboard(self.backend, self._size, settings.signs)

    def reconsider(self) -> None:
        """Under a time limit, `auto` chooses again once the pace is known."""
        if self._asked == PACING_GENERATIONS and not (self._restarts or self.is_pending):
            choice = self._stage(self.optimizer.space, 0, None, None).optimizer
            if choice != self._algorithm:
                self._begin_stage(0, None)

    # Asking

    @property
    def size(self) -> int:
        """Of the pending generation, or of the next."""
        return self._generation.size if self._generation else self._size

    @property
    def is_pending(self) -> bool:
        return self._generation is not None or self.is_measuring

    @property
    def is_measuring(self) -> bool:
        return len(self._favourite) > 0

    def _plan_measuring(self) -> None:
        """A plan that flickers with the pace does not end it, but a larger budget does."""
        left = self.horizon - self.progress.evaluations
        fewest = FEWEST_MEASURED_POINTS if self.rows_per_call else FEWEST_MEASURED_BATCHES * self._size
        kept = min(max(fewest, MEASURING_SHARE * self.horizon), self.horizon / 2)
        if left > 2 * (kept + self._size):
            self._stop_measuring()
        elif left < kept + self._size and self.has_a_value and not (self.is_measuring or self.entered):
            favourites = self.optimizer.favourites()
            self._favourite = (
                self.space.decode(favourites[:1]) if len(favourites) else self.best_coordinates()
            )[0]

    def ask(self) -> None:
        """Have a generation pending."""
        if self.settings.noisy:
            self._plan_measuring()
        if self.is_pending:
            return
        if self.optimizer.is_done:
            self._begin_stage(self._restarts + 1, None)
        self._fill_generation()

    def _fill_generation(self) -> None:
        optimizer = self.optimizer
        self._before_asking = optimizer.host_state()
        generation = ArrayGeneration(
            optimizer.space, self._asked + 1, self._scoreboard, self._decoder, self.space.is_plain
        )
        optimizer.ask(generation)
        self._generation = generation

    def _write_copies(self, coordinates: Floats, numbers: DeviceArray) -> None:
        self.backend.run(REPEAT_ROW, numbers.shape[0], self.backend.upload(coordinates), numbers)

    def _write_next(self, numbers: DeviceArray) -> None:
        if self.is_measuring:
            self._write_copies(self._favourite, numbers)
        elif self._generation:
            self._generation.write(numbers, self.entered)

    def batch(self, rows: int, copies_of: Floats | None = None) -> Any:
        """The next rows in the caller's form, newly written. Whatever is done to them changes nothing."""
        fill = self._write_next if copies_of is None else partial(self._write_copies, copies_of)
        shared = self.backend.lend((rows, self.form.size), self.form.dtype, fill)
        return self.form.split(self.form.library.view_of(shared))

    def coordinates(self, rows: int) -> Any:
        """The same on the host, as a table."""
        numbers = self.backend.empty((rows, self.form.size), self.form.dtype)
        self._write_next(numbers)
        return self.backend.read(numbers)

    # Telling

    def enter(self, values: DeviceArray, constraints: Sequence[Limited] = ()) -> int:
        """The results of the next rows. Return how many failed."""
        rows = values.shape[0]
        summary = self._scoreboard.enter(self.entered, values, constraints)
        failures = int(summary[0, FAILURES])
        self.progress.evaluations += rows
        self.progress.failed += failures
        title = (
            "measuring the best"
            if self.is_measuring
            else self.optimizer.title or self.optimizer.space.stage.optimizer
        )
        self._spent = self._spent | {title: self._spent.get(title, 0) + rows}
        if self.is_measuring:
            self._note_repeats(rows)
        elif self._generation:
            if summary[0, COST] < self._leaders[0, COST]:
                self._generation.write(self._best, int(summary[0, ROW]))
            self._leaders = np.where(summary[:, [COST]] < self._leaders[:, [COST]], summary, self._leaders)
            self.entered += rows
        return failures

    def _note_repeats(self, rows: int) -> None:
        """The rows of one call may share their random numbers, so they count as one measurement."""
        table = self.backend.read(self._scoreboard.table, rows)
        values = table[np.isfinite(table).all(axis=1) & (table[:, 1] <= 0), 0]
        if 2 * len(values) > rows:
            self._repeats.append(float((values / len(values)).sum()))
        else:
            self._failed_repeats += 1

    def withdraw(self, evaluations: int) -> None:
        """The pending generation's last rows all failed for no fault of theirs, and are to be tried again."""
        self.entered -= evaluations
        self.progress.excuse(evaluations, evaluations)

    def conclude(self) -> None:
        """Let the optimizer learn, if the pending generation is wholly scored."""
        generation = self._generation
        if generation and self.entered == generation.size:
            self._last = None if generation.is_resident else generation.host_copy()
            self.optimizer.evaluations = max(1, self.horizon - self._spent_before)
            self.optimizer.tell(self._last or generation)
            self.optimizer.review()
            self._asked += 1
            self._generation = None
            self.entered = 0
        if not self.entered:
            self.note_progress()

    def forget_values(self) -> None:
        """The function has changed. Begin again at the best point."""
        if self.has_a_value:
            self._start = self.space.encode(self.best_coordinates())[0]
        self._forget_results()
        self._generation = None
        self.entered = 0
        self._begin_stage(0, self._size)

    # Where it stands

    @property
    def has_a_value(self) -> bool:
        return bool(self._leaders[0, COST] < np.inf)

    def best_coordinates(self) -> Floats:
        return self.backend.read(self._best).astype(np.float64)

    def best_feasible_value(self) -> float:
        """Lower is better."""
        return float(self._leaders[0, VALUE]) if self._leaders[0, VIOLATION] == 0 else math.inf

    def has_reached_target(self) -> bool:
        target = self.settings.target
        return target is not None and self.best_feasible_value() <= self.settings.sign * target

    def note_progress(self) -> None:
        if not self.progress.is_up_to_date:
            best = self.settings.signs * self._leaders[:, VALUE]
            self.progress.add_row(best.tolist(), float(self._leaders[0, VIOLATION]))

    def _front(self, points: Floats, measured: Measurements) -> tuple[Floats, Floats, Floats]:
        """With what is in of the pending generation."""
        leaders = Leaders(points, measured, self._size)
        if self._generation and self.entered:
            rows = slice(self.entered)
            leaders = leaders.merged(
                self._generation.proposal().points[rows], self._generation.measured().rows(rows)
            )
        values, constraints, _ = leaders.measured
        return self.space.decode(leaders.points), values, violations(constraints)

    def _answer(self) -> tuple[Floats, Floats, Floats]:
        """The coordinates, values and violations of the front, of the measured favourite, or of the best."""
        if self._repeats:
            return self._favourite[None], np.array([[np.mean(self._repeats)]]), np.zeros(1)
        if isinstance(self.optimizer, Nsga2) and self.settings.objectives > 1:
            return self._front(*self.optimizer.front())
        found = int(self.has_a_value)
        return (
            self.best_coordinates()[:found],
            self._leaders[:found, [VALUE]],
            self._leaders[:found, VIOLATION],
        )

    def incumbent(self) -> Incumbent:
        was_measured = self._repeats or self._failed_repeats
        return Incumbent(
            *self._answer(),
            stages=self._spent,
            repeats=np.array(self._repeats) if was_measured else None,
            failed_repeats=self._failed_repeats,
            repeat_unit="evaluation" if self.rows_per_call else "call",
        )

    def state(self) -> State:
        """The optimizer is as it was before it filled the pending generation, which it can fill again."""
        read = self.backend.read
        optimizer = self.optimizer.state() | (self._before_asking if self._generation else State())
        values = {"is_asked": self._generation is not None, "entered": self.entered}
        arrays = {"best": read(self._best), "table": read(self._scoreboard.table, self.entered)}
        if last := self._last:
            arrays |= {"last_points": last.proposal().points, "last_table": last.measured().table}
        parts = {"optimizer": optimizer, "progress": self.progress.state()}
        return State.of_attributes(self, self.saved) | State(values, arrays) | State.of({}, parts)

    def restore(self, state: State) -> None:
        arrays = state.arrays
        self.progress.restore(state.part("progress"))
        self.backend.write(self._best, arrays["best"])
        stage = [state.values[name] for name in ("restarts", "size", "algorithm")]
        if stage != [self._restarts, self._size, self._algorithm]:
            self._begin_stage(*stage)
        state.set_attributes(self, self.saved)
        if "last_points" in arrays:
            measured = Measurements.of(arrays["last_table"], self.settings.objectives)
            self._last = Generation.scored(
                self.optimizer.space, self._asked, Proposal.of(arrays["last_points"]), measured
            )
        self.optimizer.restore(state.part("optimizer"), self._last)
        if state.values["is_asked"]:
            self._fill_generation()
            self.entered = state.values["entered"]
            self.backend.write(self._scoreboard.table, arrays["table"])
            self._scoreboard.price(0, self.entered)

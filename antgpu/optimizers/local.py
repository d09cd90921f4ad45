"""A quasi-Newton descent along the real genes, by scipy, with slopes from finite differences.

On a smooth function nothing else gets as far in as few evaluations. On any other it soon gives up.
"""

import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from antgpu.engine.generation import Generation, Space
from antgpu.engine.measurements import Floats, Measurements, as_table
from antgpu.engine.projection import lengths
from antgpu.engine.region import Region, Tangent, Values
from antgpu.engine.space import Window
from antgpu.io.archive import State
from antgpu.optimizers import differences
from antgpu.optimizers.base import Optimizer
from antgpu.optimizers.differences import Probed
from antgpu.optimizers.inversion import Inverted, Question
from antgpu.options import Options

# SLSQP takes cubic time, so beyond these it is L-BFGS-B, which knows no constraints, or nothing.
MOST_DENSE_AXES = 100
MOST_CONSTRAINED_AXES = 500
FEWEST_DENSE_SLOPES = 8  # with a budget for fewer, L-BFGS-B is ahead, since it finds its scale in one step
# The length, in cubes, of the first step that scipy tries. A line search cuts a bold step short at once, but
# a timid one takes the method many steps to outgrow.
FIRST_STEP = 1e4
SECOND_FIRST_STEP = 10.0
RANDOM_FIRST_STEP = 0.1  # from a random start, so that it stays in the basin that it was sent to try
SAFETY = 1e-10  # of the cube: how far inside a constraint to aim, since SLSQP ends on either side of it
LONGEST_LINE_SEARCH = 12
MOST_REGION_CALLS = 200  # with no evaluation between: SLSQP can go round for ever on constraints alone
MOST_IDLE_SLOPES = 4
MOST_IDLE_CONSTRAINED_SLOPES = 40  # SLSQP nears a constraint from outside, where no progress shows
GAIN = 1e-13  # as a share of the value: any less is rounding
LOSING_GAIN = 1e-4  # as a share of what it lacks to the cost to beat: any less is not worth waiting for
# Along open axes it keeps to a window, which is moved and widened whenever the descent gets to its edge.
FIRST_REACH = 2.0  # cubes
WIDENING = 10
NEAR_EDGE = 1e-6  # as a share of the window
LEAST_INDEPENDENCE = 1e-8  # of an equality's normal from the others'


class _Stuck(Exception):
    pass


def _independent_rows(normals: Floats) -> Any:
    """SLSQP fails on an equality that follows from the others."""
    from scipy.linalg import qr

    triangle, order = qr(normals.T, mode="r", pivoting=True)
    return order[: np.count_nonzero(np.abs(triangle.diagonal()) > LEAST_INDEPENDENCE)]


class _Descent:
    """The function as scipy sees it: of the free axes alone, with the constraints after the value."""

    def __init__(self, ask: Question, starts: Floats, space: Space, rng: np.random.Generator) -> None:
        self._ask = ask
        self._region = space.region
        self._cube = space.cube
        self._cost_to_beat = space.stage.cost_to_beat
        self._first_step = RANDOM_FIRST_STEP if space.stage.start is None else FIRST_STEP
        self._axes = np.flatnonzero(space.cube.levels == 0)
        starts, measured = ask(starts)
        best = measured.cost.argmin()
        self._base = starts[best]
        self._at = self._base[self._axes]  # as scipy has it
        self._landed = self._at  # the same, once repaired
        self._measurement = measured.table[best]
        is_constrained = space.region or len(self._measurement) > 1
        self._most_idle_slopes = MOST_IDLE_CONSTRAINED_SLOPES if is_constrained else MOST_IDLE_SLOPES
        self._is_dense = len(self._axes) <= min(
            MOST_DENSE_AXES, space.stage.evaluations / FEWEST_DENSE_SLOPES
        )
        self._rng = rng
        self._slopes: Floats | None = None
        self._step = 0.0
        self._is_central = False
        self._tries = 0
        self._region_calls = 0
        self._idle_slopes = 0
        self._best_at = self._at
        self._best_measurement = self._measurement
        self._best_cost = self._first_cost = float(measured.cost[best])
        self._move_window(FIRST_REACH)

    def _move_window(self, reach: float) -> None:
        (point,) = self._points_at(self._best_at[None])
        lower, upper = Window.around(self._cube, point, reach)
        self._window = Window(lower[self._axes], upper[self._axes])
        margin = NEAR_EDGE * (upper - lower)
        self._open_edges = Window(
            np.where(lower > self._cube.lower, lower + margin, -np.inf)[self._axes],
            np.where(upper < self._cube.upper, upper - margin, np.inf)[self._axes],
        )

    def _is_at_open_edge(self) -> bool:
        return bool((self._best_at.clip(*self._open_edges) != self._best_at).any())

    def _points_at(self, places: Floats) -> Floats:
        points = np.tile(self._base, (len(places), 1))
        points[:, self._axes] = places
        return points

    def _probe(self, places: Floats) -> Probed:
        self._region_calls = 0
        points, measured = self._ask(self._points_at(places))
        table = measured.table
        if table.shape[1] != len(self._measurement):  # all failed, so the constraints are unknown
            table = np.full((len(places), len(self._measurement)), np.nan)
        return Probed(points[:, self._axes], table)

    def _ask_region(self, question: Callable[[], Any]) -> Any:
        self._region_calls += 1
        if self._region_calls > MOST_REGION_CALLS:
            raise _Stuck
        return self._ask(question)

    def _tangent(self, region: Region, at: Floats) -> Tangent:
        (point,) = self._points_at(at[None].clip(*self._window))
        values, slopes = self._ask_region(partial(region.tangent_at, point))
        if not np.isfinite(values.table).all():
            raise _Stuck
        return Tangent(values, slopes[:, self._axes])

    def _region_values(self, region: Region, at: Floats) -> Values:
        return self._ask_region(
            partial(region.values_at, region.decode(self._points_at(at[None].clip(*self._window))))
        )

    def measurement(self, at: Floats) -> Floats:
        at = at.clip(*self._window)
        if not np.array_equal(at, self._at):
            self._tries += 1
            if self._tries > LONGEST_LINE_SEARCH or np.isnan(at).any():
                raise _Stuck
            (self._landed,), (self._measurement,) = self._probe(at[None])
            self._at = at
            self._slopes = None
            self._note_progress(float(Measurements.of(self._measurement[None], 1).cost[0]))
        if np.isfinite(self._measurement).all():
            return self._measurement
        # Worse, so that the line search steps back.
        return self._best_measurement + np.abs(self._best_measurement) + 1

    @property
    def _gap(self) -> float:
        """How far it is above the cost to beat."""
        return max(0, self._best_cost - self._cost_to_beat)

    def _note_progress(self, cost: float) -> None:
        if cost < self._best_cost - max(GAIN * abs(self._best_cost), LOSING_GAIN * self._gap):
            self._idle_slopes = 0
        if cost < self._best_cost:
            self._best_cost = cost
            self._best_at = self._landed
            self._best_measurement = self._measurement

    def _new_slopes(self) -> Floats:
        if self._region:
            tangent = self._tangent(self._region, self._landed)
            if not tangent.has_freedom():
                raise _Stuck
            return differences.slopes_in_region(
                self._probe, tangent, self._window, self._landed, self._step, self._is_central
            )
        if self._is_central:
            return differences.central_slopes(self._probe, self._window, self._at, self._step)
        return differences.forward_slopes(self._probe, self._window, self._at, self._measurement, self._step)

    def slopes(self, at: Floats) -> Floats:
        """As [value or constraint, axis]."""
        self.measurement(at)
        if self._slopes is None:
            self._tries = 0
            self._idle_slopes += 1
            if self._idle_slopes > self._most_idle_slopes or self._is_at_open_edge():
                raise _Stuck
            self._slopes = self._new_slopes()
        if not np.isfinite(self._slopes).all():
            raise _Stuck
        return self._slopes

    def _region_constraints(self, region: Region) -> list[dict[str, Any]]:
        """As scipy takes them, each scaled to a slope of 1."""
        tangent = self._tangent(region, self._at)
        (_, lowest, highest), slopes = tangent
        steepness = lengths(slopes)
        equalities = np.flatnonzero(lowest == highest)
        is_inequality = (lowest < highest) & slopes.any(axis=1)

        def side(kind: str, rows: Any, limits: Floats, sign: int) -> dict[str, Any]:
            scale = sign / steepness[rows]
            return {
                "type": kind,
                "fun": lambda at: scale * (self._region_values(region, at).table[0] - limits)[rows],
                "jac": lambda at: scale[:, None] * self._tangent(region, at).slopes[rows],
            }

        independent = equalities[_independent_rows(tangent.normals())]
        sides = (
            ("eq", independent, lowest, 1),
            ("ineq", np.flatnonzero(is_inequality & np.isfinite(lowest)), lowest, 1),
            ("ineq", np.flatnonzero(is_inequality & np.isfinite(highest)), highest, -1),
        )
        return [side(*each) for each in sides if len(each[1])]

    def _call_scipy(self, steepness: Floats, first_step: float) -> None:
        from scipy.optimize import Bounds, minimize

        offset = self._measurement[0]
        constraints = self._region_constraints(self._region) if self._region else []
        if len(steepness) > 1:
            measured = {
                "type": "ineq",
                "fun": lambda at: -self.measurement(at)[1:] / steepness[1:] - SAFETY,
                "jac": lambda at: -self.slopes(at)[1:] / steepness[1:, None],
            }
            constraints.append(measured)
        is_dense = bool(constraints) or self._is_dense
        minimize(
            lambda at: (self.measurement(at)[0] - offset) / steepness[0] * first_step,
            self._at,
            jac=lambda at: self.slopes(at)[0] / steepness[0] * first_step,
            bounds=Bounds(*self._window),
            method="SLSQP" if is_dense else "L-BFGS-B",
            constraints=constraints,
            options={"maxiter": 10**6, "ftol": 1e-30} | ({} if is_dense else {"gtol": 0, "maxfun": 10**9}),
        )

    def _descend(self, first_step: float, step: float, is_central: bool) -> None:
        """From the best point so far."""
        self._step = step
        self._is_central = is_central
        self._at = self._landed = self._best_at
        self._measurement = self._best_measurement
        self._slopes = None
        self._tries = 0
        self._region_calls = 0
        self._idle_slopes = 0
        with suppress(_Stuck):
            if (slopes := self.slopes(self._at)).any():
                self._call_scipy(lengths(slopes), first_step)

    def run(self) -> None:
        """With cheap slopes first, and then with exact ones for as long as that pays."""
        if np.isfinite(self._measurement).all():
            step = differences.shortest_clear_step(self._probe, self._at, self._measurement, self._rng)
            self._descend(self._first_step, step, is_central=False)
            reach = FIRST_REACH
            while self._is_at_open_edge():
                reach *= WIDENING
                self._move_window(reach)
                self._descend(FIRST_STEP * reach, step * reach / FIRST_REACH, is_central=False)
            if self._gap <= LOSING_GAIN * (self._first_cost - self._best_cost):
                self._descend(SECOND_FIRST_STEP, differences.central_step(step), is_central=True)


def _descend(starts: Floats, space: Space, rng: np.random.Generator, ask: Question) -> None:
    # scipy says so when SLSQP oversteps a bound by a rounding error, which `measurement` puts right.
    warnings.filterwarnings("ignore", "Values in x were outside bounds", RuntimeWarning, "scipy")
    with np.errstate(all="ignore"):
        _Descent(ask, starts, space, rng).run()


class LocalSearch(Optimizer):
    """Its stage's `start` may be several points, one after another, and it begins at the best of them.

    scipy's state cannot be saved, so `restore` answers the same questions again.
    """

    title = "a quasi-Newton descent"
    has_population = False

    def __init__(self, space: Space, options: Options) -> None:
        super().__init__(space, options)
        starts = np.reshape(space.stage.start or self.generator.random(space.axes), (-1, space.axes))
        self._answers: list[Floats] = []
        self._scipy = Inverted(partial(_descend, starts, space, self.generator.spawn(1)[0]))

    def ask(self, generation: Generation) -> None:
        generation.set_points(self._scipy.question)

    def tell(self, generation: Generation) -> None:
        self._answer(generation.proposal().points, generation.measured())

    def _answer(self, points: Floats, measured: Measurements) -> None:
        # After a restore under another scipy the questions may differ, and the descent is then given up.
        if self._scipy.question is None or len(self._scipy.question) != len(points):
            self.is_done = True
        else:
            self._answers.append(measured.table)
            self._scipy.answer((points, measured))
            self.is_done = self._scipy.question is None

    def state(self) -> State:
        answers = as_table([tuple(row) for table in self._answers for row in table])
        return State({"shapes": [it.shape for it in self._answers]}, {"answers": answers})

    def restore(self, state: State, last: Generation | None) -> None:
        region = self.space.region
        first = 0
        for rows, width in state.values["shapes"]:
            if not self.is_done:
                points = region.repair(self._scipy.question).points if region else self._scipy.question
                table = state.arrays["answers"][first : first + rows, :width]
                self._answer(points, Measurements.of(table, 1))
            first += rows

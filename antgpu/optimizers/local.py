"""A quasi-Newton descent along the real genes, by scipy, with slopes from finite differences.

On a smooth function nothing else gets as far in as few evaluations. On any other it soon gives up.
"""

import warnings
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from antgpu.engine.measurements import Floats, Measurements, as_table
from antgpu.io.archive import State
from antgpu.optimizers.inversion import Inverted, Question
from antgpu.optimizers.strategy import Lockstep, Stage, Task

MOST_DENSE_AXES = 100  # SLSQP takes cubic time, so beyond that it is L-BFGS-B, which knows no constraints
# The length, in cubes, of the first step that scipy tries. A line search cuts a bold step short at once, but
# a timid one takes the method many steps to outgrow.
FIRST_STEP = 1e4
SECOND_FIRST_STEP = 10.0
FORWARD_STEP = 1e-9
CENTRAL_STEP = 2e-7
SAFETY = 1e-10  # of the cube: how far inside a constraint to aim, since SLSQP ends on either side of it
LONGEST_LINE_SEARCH = 12
MOST_IDLE_SLOPES = 4
GAIN = 1e-13  # as a share of the value: any less is rounding


class _Stuck(Exception):
    pass


class _Descent:
    """The function as scipy sees it: of the free axes alone, with the constraints after the value."""

    def __init__(self, ask: Question, start: Floats, axes: Any) -> None:
        self._ask = ask
        self._axes = axes
        self._base = start
        self._at = start[axes]
        measured = ask(start[None])
        self._reading = measured.table[0]
        self._slopes: Floats | None = None
        self._is_central = False
        self._tries = 0
        self._idle_slopes = 0
        self._best_at = self._at
        self._best_reading = self._reading
        self.best_cost = float(measured.cost[0])

    def _measure(self, places: Floats) -> Measurements:
        points = np.tile(self._base, (len(places), 1))
        points[:, self._axes] = places
        measured = self._ask(points)
        if measured.table.shape[1] != len(self._reading):  # all failed, so the constraints are unknown
            return Measurements.of(np.full((len(places), len(self._reading)), np.nan), 1)
        return measured

    def reading(self, at: Floats) -> Floats:
        at = at.clip(0, 1)
        if not np.array_equal(at, self._at):
            self._tries += 1
            if self._tries > LONGEST_LINE_SEARCH or np.isnan(at).any():
                raise _Stuck
            measured = self._measure(at[None])
            self._at = at
            self._reading = measured.table[0]
            self._slopes = None
            self._note_progress(float(measured.cost[0]))
        if np.isfinite(self._reading).all():
            return self._reading
        return self._best_reading + np.abs(self._best_reading) + 1  # worse, so the line search steps back

    def _note_progress(self, cost: float) -> None:
        if cost < self.best_cost - GAIN * abs(self.best_cost):
            self._idle_slopes = 0
        if cost < self.best_cost:
            self.best_cost = cost
            self._best_at = self._at
            self._best_reading = self._reading

    def slopes(self, at: Floats) -> Floats:
        """As [value or constraint, axis]."""
        self.reading(at)
        if self._slopes is None:
            self._tries = 0
            self._idle_slopes += 1
            # SLSQP nears a constraint from outside, where its progress does not show in the best cost.
            if self._idle_slopes > MOST_IDLE_SLOPES * (1 if len(self._reading) == 1 else 10):
                raise _Stuck
            self._slopes = self._central_slopes() if self._is_central else self._forward_slopes()
        if not np.isfinite(self._slopes).all():
            raise _Stuck
        return self._slopes

    def _moved(self, targets: Floats) -> Floats:
        """A row for each axis, in which only that axis has moved to its target."""
        places = np.tile(self._at, (len(targets), 1))
        np.fill_diagonal(places, targets)
        return places

    def _forward_slopes(self) -> Floats:
        ahead = self._at + np.where(self._at + FORWARD_STEP <= 1, FORWARD_STEP, -FORWARD_STEP)
        return (self._measure(self._moved(ahead)).table - self._reading).T / (ahead - self._at)

    def _central_slopes(self) -> Floats:
        ahead = np.minimum(self._at + CENTRAL_STEP, 1)
        behind = np.maximum(self._at - CENTRAL_STEP, 0)
        table = self._measure(np.vstack([self._moved(ahead), self._moved(behind)])).table
        return (table[: len(ahead)] - table[len(ahead) :]).T / (ahead - behind)

    def run(self, first_step: float, is_central: bool) -> None:
        """Descend from the best point so far."""
        self._is_central = is_central
        self._at = self._best_at
        self._reading = self._best_reading
        self._slopes = None
        self._tries = 0
        self._idle_slopes = 0
        with suppress(_Stuck):
            steepness = np.linalg.norm(self.slopes(self._at), axis=1)
            if steepness.any() and np.isfinite(steepness).all():
                self._call_scipy(np.where(steepness > 0, steepness, 1), first_step)

    def _call_scipy(self, steepness: Floats, first_step: float) -> None:
        from scipy.optimize import Bounds, minimize

        offset = self._reading[0]
        scale = first_step / steepness[0]
        constraints = {
            "type": "ineq",
            "fun": lambda at: -self.reading(at)[1:] / steepness[1:] - SAFETY,
            "jac": lambda at: -self.slopes(at)[1:] / steepness[1:, None],
        }
        is_dense = len(self._at) <= MOST_DENSE_AXES
        minimize(
            lambda at: scale * (self.reading(at)[0] - offset),
            self._at,
            jac=lambda at: scale * self.slopes(at)[0],
            bounds=Bounds(0, 1),
            method="SLSQP" if is_dense else "L-BFGS-B",
            constraints=constraints if is_dense and len(steepness) > 1 else (),
            options={"maxiter": 10**6, "ftol": 1e-30} | ({} if is_dense else {"gtol": 0, "maxfun": 10**9}),
        )


def _descend(start: Floats, axes: Any, ask: Question) -> None:
    """With cheap slopes first, and then with exact ones for as long as that pays."""
    # scipy says so when SLSQP oversteps a bound by a rounding error, which `reading` puts right.
    warnings.filterwarnings("ignore", "Values in x were outside bounds", RuntimeWarning, "scipy")
    with np.errstate(all="ignore"):
        descent = _Descent(ask, start, axes)
        if descent.best_cost == np.inf:
            return
        descent.run(FIRST_STEP, is_central=False)
        descent.run(SECOND_FIRST_STEP, is_central=True)


class LocalSearch(Lockstep):
    """scipy's state cannot be saved, so `restore` answers the same questions again."""

    title = "a quasi-Newton descent"

    def __init__(self, task: Task, stage: Stage) -> None:
        super().__init__(task, stage)
        start = self.rng.random(task.axes) if stage.start is None else np.array(stage.start)
        self._answers: list[Floats] = []
        self._scipy = Inverted(partial(_descend, start, np.flatnonzero(task.cube.levels == 0)))

    def next_points(self) -> Floats:
        return self._scipy.question

    def learn(self, points: Floats, measured: Measurements) -> None:
        # After a restore under another scipy the questions may differ, and the descent is then given up.
        if np.array_equal(points, self._scipy.question):
            self._answers.append(measured.table)
            self._scipy.answer(measured)
            self.is_done = self._scipy.question is None
        else:
            self.is_done = True

    def state(self) -> State:
        answers = as_table([tuple(row) for table in self._answers for row in table])
        return super().state() | State({"shapes": [it.shape for it in self._answers]}, {"answers": answers})

    def restore(self, state: State) -> None:
        super().restore(state)
        first = 0
        for rows, width in state.values["shapes"]:
            if self._scipy.question is None or len(self._scipy.question) != rows:
                break
            self._answers.append(state.arrays["answers"][first : first + rows, :width])
            self._scipy.answer(Measurements.of(self._answers[-1], 1))
            first += rows
        self.is_done |= self._scipy.question is None

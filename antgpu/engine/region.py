"""The feasible region that a search keeps to: constraints that are met before a point is evaluated.

A point outside is *repaired*. It takes the shortest step that would meet the constraints if they were linear,
and does so again until they hold. That is Newton's method, and for linear constraints a projection.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from antgpu.engine.integer_repair import Linearized, mending_step, rounded_steps
from antgpu.engine.measurements import Floats
from antgpu.engine.projection import lengths, shortest_steps
from antgpu.engine.space import SearchSpace
from antgpu.kernels.search.tables import CHOICE, PERMUTATION

ROUNDING = np.finfo(np.float64).eps
# An equality holds to within this, both in its own unit and as a share of its range over the space.
EQUALITY_TOLERANCE = 1e-6
LEAST_TOLERANCE = 16 * ROUNDING  # as a share of its terms, since no float comes nearer than its rounding
MARGIN = 4  # roundings inside an inequality, so that it holds in whatever order its terms are summed
NUDGE = 1e-4  # for finite differences: large enough for a constraint in float32
MOST_NEWTON_STEPS = 40
GOOD_PROGRESS = 0.5  # the share of its distance that a step may leave, or the slopes are measured again
DAMPING = 0.25
LEAST_DAMPING = 0.01
MOST_INTEGER_STEPS = 3  # for curved constraints


class Values(NamedTuple):
    """What some constraints give, and where they hold. NaN means that one could not be computed."""

    table: Floats  # [point, constraint]
    lowest: Floats  # [constraint]
    highest: Floats

    def rows(self, which: Any) -> "Values":
        return self._replace(table=self.table[which])

    def excess(self, slack: Floats | float = 0) -> Floats:
        """How far each is outside its range, once that is widened by `slack`."""
        return np.maximum(0, np.maximum(self.lowest - self.table, self.table - self.highest) - slack)


class Linear(NamedTuple):
    """They hold where `lowest <= matrix @ coordinates <= highest`."""

    matrix: Floats
    lowest: Floats
    highest: Floats

    def at(self, coordinates: Floats) -> Values:
        # A matrix product's last digit would depend on how many points there are.
        return Values(np.vecdot(coordinates[:, None], self.matrix), self.lowest, self.highest)


class Repaired(NamedTuple):
    points: Floats
    violations: Floats  # 0 for a point in the region, and NaN where a constraint failed


class Tangent(NamedTuple):
    """Constraints near one point of the cube."""

    values: Values
    slopes: Floats  # [constraint, axis]

    def normals(self) -> Floats:
        """Those of the equalities, each of length 1."""
        slopes = self.slopes[self.values.lowest == self.values.highest]
        return slopes / lengths(slopes)[:, None]

    def has_freedom(self) -> bool:
        """Whether the equalities leave any direction to move in."""
        return bool(np.linalg.matrix_rank(self.normals()) < self.slopes.shape[1])


Curved = Callable[[Floats], Values]


def joined(parts: list[Values]) -> Values:
    return Values(*map(np.hstack, zip(*parts, strict=True)))


class Region:
    """Curved constraints are only ever called at points of the space."""

    def __init__(
        self,
        space: SearchSpace,
        decode: Callable[[Floats], Floats],
        linear: Linear,
        curved: Curved | None,
        mends: bool = True,
    ) -> None:
        self._mends = mends
        self.space = space
        self.decode = decode
        self.linear = linear
        self.curved = curved
        scale = space.scale
        self.is_real = np.zeros(len(scale.least), bool)
        self.is_real[scale.columns] = ~scale.is_whole
        self._is_integer = np.zeros_like(self.is_real)
        self._is_integer[scale.columns] = scale.is_whole & ~np.isin(space.cube.kinds, [CHOICE, PERMUTATION])
        self._is_integer &= (scale.least < scale.most) & (linear.matrix.any(axis=0) | bool(curved))
        self._is_bounded = np.ones_like(self.is_real)
        self._is_bounded[scale.columns] = ~scale.is_wide
        self._is_bounded &= np.isfinite(scale.most - scale.least)

    @property
    def can_repair(self) -> bool:
        return bool((self.is_real | self._is_integer).any())

    def flattened(self, mends: bool = True) -> "Region":
        """With the linear constraints alone. They cost next to nothing, but for mending rounded integers."""
        return Region(self.space, self.decode, self.linear, None, mends)

    def values_at(self, coordinates: Floats) -> Values:
        values = self.linear.at(coordinates)
        return joined([values, self.curved(coordinates)]) if self.curved else values

    def linear_slopes(self, values: Values) -> Floats:
        """As [point, constraint, coordinate], with zeros for the curved constraints."""
        slopes = np.zeros((*values.table.shape, len(self.is_real)))
        slopes[:, : len(self.linear.matrix)] = self.linear.matrix
        return slopes

    def slopes_at(self, coordinates: Floats, values: Values, direction: int = 1) -> Floats:
        """Likewise, with finite differences for the curved ones."""
        slopes = self.linear_slopes(values)
        if not (self.curved and len(coordinates) and self.is_real.any()):
            return slopes
        rates = self.space.rates(coordinates)
        # A box may be far larger than the points that matter in it.
        size = np.abs(coordinates[:, self.is_real] / rates[:, self.is_real]).max(axis=1, keepdims=True)
        nudges = direction * NUDGE * rates * np.where(size > ROUNDING, size.clip(max=1), NUDGE)
        return self._with_differences(slopes, coordinates, values, nudges, self.is_real)

    def _with_differences(
        self, slopes: Floats, coordinates: Floats, values: Values, nudges: Floats | int, is_nudged: Any
    ) -> Floats:
        if not self.curved:
            return slopes
        scale = self.space.scale
        has_room = (scale.least <= coordinates + nudges) & (coordinates + nudges <= scale.most)
        targets = np.where(has_room, coordinates + nudges, coordinates - nudges)
        curved = slice(len(self.linear.matrix), None)
        for column in np.flatnonzero(is_nudged):
            nudged = coordinates.copy()
            nudged[:, column] = targets[:, column]
            change = self.curved(nudged).table - values.table[:, curved]
            slopes[:, curved, column] = change / (targets - coordinates)[:, column, None]
        return np.where(np.isfinite(slopes), slopes, 0)

    def _slopes_with_integers(self, coordinates: Floats, values: Values) -> Floats:
        slopes = self.slopes_at(coordinates, values)
        return self._with_differences(slopes, coordinates, values, 1, self._is_integer)

    def tangent_at(self, point: Floats) -> Tangent:
        coordinates = self.decode(point[None])
        with np.errstate(all="ignore"):
            values = self.values_at(coordinates)
            forward, backward = (self.slopes_at(coordinates, values, direction) for direction in (1, -1))
        slopes = (forward + backward)[0] / 2 * self.space.rates(coordinates)
        return Tangent(values, slopes[:, self.space.scale.columns])

    def violations(self, coordinates: Floats, values: Values, slopes: Floats) -> Floats:
        """By how much each point breaks the constraints, in all."""
        steepness = np.abs(slopes)
        span = np.vecdot(steepness, self.space.rates(coordinates)[:, None])
        # A gene with no bound must not buy tolerance by growing.
        terms = np.vecdot(steepness, np.abs(coordinates * self._is_bounded)[:, None]) + np.abs(values.lowest)
        tolerance = np.maximum(EQUALITY_TOLERANCE * span.clip(max=1), LEAST_TOLERANCE * terms)
        return values.excess(np.where(values.lowest == values.highest, tolerance, 0)).sum(axis=1)

    def contains(self, coordinates: Floats) -> bool:
        """Whether this one point is in the region as it stands."""
        row = coordinates[None]
        with np.errstate(all="ignore"):
            values = self.values_at(row)
            return bool(self.violations(row, values, self._slopes_with_integers(row, values))[0] == 0)

    def repair(self, points: Floats) -> Repaired:
        """What becomes of one point does not depend on the others."""
        repaired = Repaired(points.copy(), np.zeros(len(points)))
        with np.errstate(all="ignore"):
            if len(self.linear.matrix):
                repaired = self.flattened()._moved_inside(points)  # noqa: SLF001
            if self.curved and (rows := np.flatnonzero(repaired.violations == 0)).size:
                repaired.points[rows], repaired.violations[rows] = self._moved_inside(repaired.points[rows])
        return repaired

    def _moved_inside(self, points: Floats) -> Repaired:
        """Integers move only where the real genes cannot do it alone."""
        repaired = _Newton(self, points).run()
        latest = repaired.points.copy() if self.curved else points.copy()
        rows = np.flatnonzero((repaired.violations > 0) & self._is_integer.any())
        for _ in range(MOST_INTEGER_STEPS if self.curved else 1):
            if not rows.size:
                break
            latest[rows], violations = self._with_integers_moved(latest[rows])
            is_nearer = violations < repaired.violations[rows]
            repaired.points[rows[is_nearer]] = latest[rows[is_nearer]]
            repaired.violations[rows[is_nearer]] = violations[is_nearer]
            rows = rows[is_nearer & (violations > 0)]
        return repaired

    def _with_integers_moved(self, points: Floats) -> Repaired:
        scale = self.space.scale
        coordinates = self.decode(points)
        values = self.values_at(coordinates)
        around = Linearized(
            slopes=self._slopes_with_integers(coordinates, values),
            least=values.lowest - values.table,
            most=values.highest - values.table,
            lowest_steps=scale.least - coordinates,
            highest_steps=scale.most - coordinates,
        )
        steps = rounded_steps(around, self.space.rates(coordinates), self.is_real, self._is_integer)
        left = around.after(steps)
        foretold = Values(np.zeros_like(left.least), left.least, left.most)
        is_outside = self.violations(coordinates + steps, foretold, around.slopes) > 0
        for row in np.flatnonzero(is_outside & self._mends):
            steps[row] += mending_step(left.rows([row]), self._is_integer)
        targets = (coordinates + steps).clip(scale.least, scale.most)
        return _Newton(self, moved_to(self.space, points, coordinates, targets), around.slopes).run()


def moved_to(space: SearchSpace, points: Floats, coordinates: Floats, targets: Floats) -> Floats:
    """The points at new coordinates. A gene that stays keeps its exact place in the cube."""
    has_moved = (targets != coordinates)[:, space.scale.columns]
    return np.where(has_moved, space.encode(targets), points)


class _Newton:
    """One repair of some points. Between finite differences, slopes follow Broyden's update."""

    def __init__(self, region: Region, points: Floats, slopes_nearby: Floats | None = None) -> None:
        self._region = region
        self._points = points.copy()
        self._coordinates = region.decode(points)
        self._values = region.values_at(self._coordinates)
        self._slopes = region.linear_slopes(self._values) if slopes_nearby is None else slopes_nearby.copy()
        self._are_fresh = np.full(len(points), region.curved is None)  # whether the slopes were measured here
        self._are_trusted = self._are_fresh.copy()
        self._damping = np.ones(len(points))
        self._margins = np.full(len(points), float(MARGIN))
        self._is_equality = self._values.lowest == self._values.highest

    def _rates(self, rows: Any) -> Floats:
        return self._region.space.rates(self._coordinates[rows]) * self._region.is_real

    def _rounding(self, rows: Any, rates: Floats) -> Floats:
        """The least change in each constraint that moving the real genes can make."""
        resolution = ROUNDING * (rates + np.abs(self._coordinates[rows]))
        steepness = np.abs(self._slopes[rows])
        return np.vecdot(steepness, resolution[:, None]) * (np.vecdot(steepness, rates[:, None]) > 0)

    def _measure_of(self, rows: Any) -> Callable[[Values], Floats]:
        """Gives each point's distance from where it may stay, in cubes, as its present slopes have it."""
        rates = self._rates(rows)
        slack = self._rounding(rows, rates) * np.where(self._is_equality, 1, -self._margins[rows, None] / 2)
        steepness = lengths(self._slopes[rows] * rates[:, None])
        return lambda values: (values.excess(slack) / steepness).sum(axis=1)

    def _targets(self, rows: Any) -> Floats:
        scale = self._region.space.scale
        coordinates = self._coordinates[rows]
        rates = self._rates(rows)
        table, lowest, highest = self._values.rows(rows)
        margins = np.minimum(self._margins[rows, None] * self._rounding(rows, rates), (highest - lowest) / 2)
        units = np.where(rates > 0, rates, 1)
        steps = shortest_steps(
            self._slopes[rows] * rates[:, None],
            lowest - table + margins,
            highest - table - margins,
            (scale.least - coordinates) / units,
            (scale.most - coordinates) / units,
        )
        targets = coordinates + self._damping[rows, None] * np.nan_to_num(steps) * rates
        return targets.clip(scale.least, scale.most)

    def _refresh(self, rows: Any) -> None:
        self._slopes[rows] = self._region.slopes_at(self._coordinates[rows], self._values.rows(rows))
        self._are_fresh[rows] = self._are_trusted[rows] = True

    def _update_slopes(self, rows: Any, coordinates: Floats, table: Floats) -> None:
        curved = slice(len(self._region.linear.matrix), None)
        rates = self._rates(rows)
        steps = coordinates - self._coordinates[rows]
        in_cube = np.divide(steps, rates, out=np.zeros_like(steps), where=rates > 0)
        weights = in_cube / np.where(rates > 0, rates, 1) / np.vecdot(in_cube, in_cube)[:, None]
        unforeseen = table - self._values.table[rows] - np.vecdot(self._slopes[rows], steps[:, None])
        self._slopes[rows, curved] += np.nan_to_num(unforeseen[:, curved, None] * weights[:, None])
        self._are_fresh[rows] = False

    def _step(self, rows: Any) -> Any:
        """Return the rows that can hope to gain from another."""
        region = self._region
        if (doubted := rows[~self._are_trusted[rows]]).size:
            self._refresh(doubted)
        distance_of = self._measure_of(rows)
        before = distance_of(self._values.rows(rows))
        points = moved_to(region.space, self._points[rows], self._coordinates[rows], self._targets(rows))
        coordinates = region.decode(points)
        values = region.values_at(coordinates)
        after = distance_of(values)
        is_nearer = after < before
        gained = rows[is_nearer]
        failed = rows[~is_nearer & self._are_fresh[rows]]
        if region.curved:
            self._update_slopes(gained, coordinates[is_nearer], values.table[is_nearer])
            self._are_trusted[rows] = self._are_fresh[rows] | (after < GOOD_PROGRESS * before)
        self._points[gained] = points[is_nearer]
        self._coordinates[gained] = coordinates[is_nearer]
        self._values.table[gained] = values.table[is_nearer]
        self._damping[gained] = np.minimum(1, self._damping[gained] / DAMPING)
        self._try_otherwise(failed)
        is_left = np.where(is_nearer, after, before) > 0
        return rows[is_left & (self._damping[rows] >= LEAST_DAMPING)]

    def _try_otherwise(self, rows: Any) -> None:
        """A region may be too thin for margins, and a curve too bent for a whole step."""
        if rows.size:
            is_inside = self._violations(rows) == 0
            had_margins = self._margins[rows] > 0
            shrinking = DAMPING if self._region.curved else 0
            self._damping[rows] *= np.where(is_inside, 0, np.where(had_margins, 1, shrinking))
            self._margins[rows] = 0

    def _violations(self, rows: Any) -> Floats:
        return self._region.violations(self._coordinates[rows], self._values.rows(rows), self._slopes[rows])

    def run(self) -> Repaired:
        rows = np.arange(len(self._points))
        if self._region.is_real.any():
            unsettled = rows[self._measure_of(rows)(self._values) > 0]
            unsettled = unsettled[np.isfinite(self._values.table[unsettled]).all(axis=1)]
            for _ in range(MOST_NEWTON_STEPS):
                if not unsettled.size:
                    break
                unsettled = self._step(unsettled)
        return Repaired(self._points, self._violations(rows))

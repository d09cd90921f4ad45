"""What becomes of a proposed point before it is evaluated: it is repaired, kept apart, and decoded."""

from time import perf_counter
from typing import NamedTuple

import numpy as np

from antgpu.engine.measurements import Floats
from antgpu.engine.region import Curved, Linear, Region
from antgpu.engine.space import SearchSpace, snapped
from antgpu.functions.incumbent import NearestMiss
from antgpu.functions.pace import BatchTimer
from antgpu.io.archive import State

USUAL_POINTS = 4096  # at a time, so that a huge proposal holds nothing up
# At a time, since a user's constraints may be slow.
LEAST_REPAIR_SECONDS = 0.01
MOST_REPAIR_SECONDS = 0.25
MOST_SLOPES = 2**22  # numbers, in the linear constraints of points that are repaired together
LEAST_SPACING = 2e-3  # of a gene's range, between two experiments by hand: nobody can set them closer
CALLS_PER_REPAIR = 30  # of a curved constraint, roughly
NEARER = 0.99  # the share of the least violation so far, below which a miss is progress


class Admitted(NamedTuple):
    points: Floats
    coordinates: Floats
    violations: Floats | None = None  # of the region, if there is one. A point with any is not evaluated
    came_nearer: bool = False  # whether one missed the region by less than any before


class Admission:
    """The first `experiments` points are run by hand."""

    saved = ("nearest_miss", "turned_away", "let_in", "_earlier")

    def __init__(self, space: SearchSpace, x0: Floats | None, experiments: int = 0) -> None:
        self.space = space
        self.experiments = experiments
        self.start = None if x0 is None else space.encode(x0[None])
        self.region: Region | None = None
        self.nearest_miss: NearestMiss | None = None
        self.turned_away = 0  # points that could not be brought into the region
        self.let_in = 0  # those that could, also if they were known already
        self._x0 = x0
        self._told: dict[bytes, Floats] = {}  # the coordinates of points that it did not choose, by point
        self._repairs = BatchTimer()
        self._earlier = np.empty((0, len(space.cube.kinds)))  # the experiments so far

    def keep_to(self, linear: Linear, curved: Curved | None) -> None:
        self.region = Region(self.space, self.decode, linear, curved)

    @property
    def cheapness(self) -> int:
        """How many points it can turn away for the price of one repair, if it can try none."""
        return CALLS_PER_REPAIR if self.region and not self.region.can_repair else 1

    def forget_misses(self) -> None:
        self.nearest_miss = None
        self.turned_away = 0

    def decode(self, points: Floats) -> Floats:
        coordinates = self.space.decode(points)
        if self.start is not None:  # which the way into the cube and back would round
            coordinates[(points == self.start).all(axis=1)] = self._x0
        for row, point in enumerate(points if self._told else ()):  # likewise
            coordinates[row] = self._told.get(point.tobytes(), coordinates[row])
        return coordinates

    def remember(self, coordinates: Floats) -> Floats:
        """Of experiments that somebody else chose. Return their points."""
        points = self.space.encode(coordinates)
        self._told.update(zip((point.tobytes() for point in points), coordinates, strict=True))
        self._earlier = np.vstack(
            [self._earlier, points[: max(0, self.experiments - 1 - len(self._earlier))]]
        )
        return points

    def _kept_apart(self, points: Floats) -> Floats:
        """One that is all but the same as an earlier experiment becomes that one."""
        cube = self.space.cube
        spacing = np.where(cube.levels, 0, LEAST_SPACING)
        points = (
            np.where(self.space.active_axes(points), points, 0)
            if self.space.is_conditional
            else points.copy()
        )
        for point in points:
            gaps = np.abs(snapped(cube, self._earlier) - snapped(cube, point[None]))
            if (twins := np.flatnonzero((gaps <= spacing).all(axis=1))).size:
                point[:] = self._earlier[twins[0]]
            elif len(self._earlier) < self.experiments:
                self._earlier = np.vstack([self._earlier, point])
        return points

    def _repaired(self, region: Region, points: Floats, deadline: float) -> Admitted:
        most = max(1, MOST_SLOPES // max(1, region.linear.matrix.size))
        started = perf_counter()
        seconds = min(MOST_REPAIR_SECONDS, max(LEAST_REPAIR_SECONDS, deadline - started))
        points = points[: min(most, self._repairs.points_within(seconds))]
        points, violations = region.repair(points)
        self._repairs.note(len(points), perf_counter() - started)
        coordinates = self.decode(points)
        violations[np.isnan(violations)] = np.inf
        self.turned_away += int(np.count_nonzero(violations))
        self.let_in += int(np.count_nonzero(violations == 0))
        before = self.nearest_miss.violation if self.nearest_miss else np.inf
        nearest = np.where(violations > 0, violations, np.inf).argmin()
        if 0 < violations[nearest] <= before:
            self.nearest_miss = NearestMiss(coordinates[nearest].tolist(), float(violations[nearest]))
        return Admitted(points, coordinates, violations, 0 < violations[nearest] < NEARER * before)

    def admit(self, points: Floats, wanted: int, deadline: float) -> Admitted:
        """As many of the first points as it is worth doing together."""
        points = points[: max(wanted, USUAL_POINTS)]
        if self.region:
            return self._repaired(self.region, points, deadline)
        if len(self._earlier) < self.experiments:
            points = self._kept_apart(points)
        return Admitted(points, self.decode(points))

    def state(self) -> State:
        told = np.reshape(list(self._told.values()), (-1, len(self.space.scale.least)))
        return State.of_attributes(self, self.saved) | State({}, {"told": told})

    def restore(self, state: State) -> None:
        self.remember(state.arrays["told"])
        state.set_attributes(self, self.saved)
        self.nearest_miss = self.nearest_miss and NearestMiss(*self.nearest_miss)

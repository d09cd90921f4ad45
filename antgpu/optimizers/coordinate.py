"""A global search along each axis alone, for functions that are a sum of one term for each gene.

Two more evaluations than there are axes tell whether a function is such a sum. Each axis is then searched
as in Brent-STEP (Baudiš and Pošík, 2015): by parabolas in a valley, and else where a valley could best hide.
"""

import numpy as np

from antgpu.engine.generation import Generation, Space
from antgpu.engine.measurements import Floats
from antgpu.engine.space import Window
from antgpu.kernels.search.tables import HIGHEST_FEASIBLE_COST
from antgpu.optimizers.base import Optimizer
from antgpu.optimizers.differences import along_each_axis
from antgpu.options import Options

ADDITIVE = 1e-6  # the share of the changes that a sum of terms may leave unexplained
NARROWEST_GAP = 1e-11
GAIN = 1e-9  # as a share of an axis's range of costs
EXPLORING_GAP = 3  # rounds; at least so often, each axis looks for a new valley
COMBINING_GAP = 5  # rounds
REACH = 0.5  # cubes, along an open axis


def _parabola_step(places: Floats, costs: Floats, wanted: float) -> float | None:
    """The lowest vertex among the valleys that three neighbours enclose, if it is below `wanted`."""
    slopes = np.diff(costs) / np.diff(places)
    curvature = np.diff(slopes) / (places[2:] - places[:-2])
    vertices = (places[:-2] + places[1:-1]) / 2 - slopes[:-1] / (2 * curvature)
    depths = costs[1:-1] - curvature * (places[1:-1] - vertices) ** 2
    is_open = (slopes[:-1] < 0) & (slopes[1:] >= 0) & (np.abs(vertices - places[1:-1]) > NARROWEST_GAP)
    depths[~is_open | np.isnan(depths)] = np.inf
    return float(vertices[depths.argmin()]) if depths.min(initial=np.inf) < wanted else None


def _easiest_gap(places: Floats, costs: Floats, wanted: float) -> float:
    """The middle of the gap in which the gentlest parabola would get down to `wanted`."""
    heights = np.sqrt(costs - wanted)
    gaps = np.diff(places)
    difficulty = np.where(gaps > NARROWEST_GAP, (heights[:-1] + heights[1:]) / gaps, np.inf)
    easiest = np.nan_to_num(difficulty, nan=np.inf).argmin()
    return float(places[easiest] + gaps[easiest] / 2)


class CoordinateSearch(Optimizer):
    title = "a search along each axis"
    saved = ("places", "costs")
    has_population = False

    def __init__(self, space: Space, options: Options) -> None:
        super().__init__(space, options)
        self._base = np.array(space.stage.start)
        self._window = Window.around(space.cube, self._base, REACH)
        # As [round, axis]: where that axis was tried while all others were at the base.
        self.places = np.empty((0, space.axes))
        self.costs = np.empty((0, space.axes))

    def _next_place(self, axis: int) -> float:
        places, firsts = np.unique(self.places[:, axis], return_index=True)
        for bound in self._window.lower[axis], self._window.upper[axis]:
            if bound not in places:
                return bound
        costs = self.costs[firsts, axis]
        wanted = costs.min() - GAIN * (np.median(costs) - costs.min())
        explores = len(self.places) % EXPLORING_GAP == 0 or self.space.cube.levels[axis]
        with np.errstate(all="ignore"):
            vertex = None if explores else _parabola_step(places, costs, wanted)
            return _easiest_gap(places, costs, wanted) if vertex is None else vertex

    def _next_points(self) -> Floats:
        if not len(self.places):
            lower, upper = self._window
            shifts = (upper - lower) * self.generator.uniform(0.25, 0.75, len(lower))
            places = lower + (self._base - lower + shifts) % (upper - lower)
            return np.vstack([along_each_axis(self._base, places), places, self._base])
        points = along_each_axis(
            self._base, np.array([self._next_place(it) for it in range(self.space.axes)])
        )
        if len(self.places) % COMBINING_GAP:
            return points
        return np.vstack([points, self.places[self.costs.argmin(axis=0), np.arange(self.space.axes)]])

    def ask(self, generation: Generation) -> None:
        generation.set_points(self._next_points())

    def _test_additivity(self, costs: Floats) -> None:
        *alone, together, base = costs.clip(-HIGHEST_FEASIBLE_COST, HIGHEST_FEASIBLE_COST)
        changes = np.array(alone) - base
        is_additive = abs(together - base - changes.sum()) < ADDITIVE * np.abs(changes).sum()
        self.is_done = not (is_additive and costs.max() < HIGHEST_FEASIBLE_COST)
        self.places = self._base[None]
        self.costs = np.full((1, self.space.axes), base)

    def tell(self, generation: Generation) -> None:
        points = generation.proposal().points
        costs = generation.fitness()
        if not len(self.places):
            self._test_additivity(costs)
        axes = self.space.axes
        self.places = np.vstack([self.places, points[:axes].diagonal()])
        self.costs = np.vstack([self.costs, costs[:axes].clip(-HIGHEST_FEASIBLE_COST, HIGHEST_FEASIBLE_COST)])

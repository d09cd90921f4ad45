"""CMA-ES's margin for discrete genes (Hamano, Saito, Nomura and Shirakawa, 2022).

Once a distribution is narrower than one level, no sample leaves that level and the gene is stuck.
The margin keeps a least chance of leaving it.
"""

from statistics import NormalDist

import numpy as np

from antgpu.engine.measurements import Floats
from antgpu.kernels.search.tables import Cube

MOST_CHANCE = 0.2


class Margin:
    def __init__(self, cube: Cube, population: int) -> None:
        self._axes = np.flatnonzero(cube.levels > 1)
        self._levels = cube.levels[self._axes]
        self._chance = min(MOST_CHANCE, 1 / (len(cube.levels) * population))

    def kept(self, mean: Floats, deviations: Floats) -> tuple[Floats, Floats]:
        """A mean that keeps the margin, and the factor by which to widen each axis when sampling."""
        # In units of one level, whose edges are then the whole numbers.
        centre = mean[self._axes].clip(0, 1) * self._levels
        deviation = deviations[self._axes] * self._levels
        level = np.minimum(np.floor(centre), self._levels - 1)
        inner_centre, inner_deviation = self._with_two_ways_out(centre - level, deviation)

        # The first and the last level have one edge, and their mean stays near it.
        reach = -NormalDist().inv_cdf(self._chance) * deviation
        outer_centre = centre.clip(1 - reach, self._levels - 1 + reach)

        is_inner = (level > 0) & (level < self._levels - 1)
        mean = mean.copy()
        stretch = np.ones(len(mean))
        mean[self._axes] = np.where(is_inner, level + inner_centre, outer_centre) / self._levels
        stretch[self._axes] = np.where(is_inner, inner_deviation / deviation, 1)
        return mean, stretch

    def _with_two_ways_out(self, centre: Floats, deviation: Floats) -> tuple[Floats, Floats]:
        """A normal distribution on a level from 0 to 1, with at least half the margin beyond each edge."""
        from scipy.special import ndtr, ndtri

        below = ndtr(-centre / deviation)
        above = ndtr((centre - 1) / deviation)
        is_stuck = np.minimum(below, above) < self._chance / 2
        to_low_edge = -ndtri(below.clip(self._chance / 2, 0.499))
        to_high_edge = -ndtri(above.clip(self._chance / 2, 0.499))
        widened = 1 / (to_low_edge + to_high_edge)
        return np.where(is_stuck, to_low_edge * widened, centre), np.where(is_stuck, widened, deviation)

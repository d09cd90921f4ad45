"""Bayesian optimization, for budgets of a few hundred evaluations at most.

A Gaussian process models the costs, and the next points are those whose expected improvement is greatest
(Jones, Schonlau and Welch, 1998). Several objectives are blended into one, with new weights for each point
(Knowles's ParEGO, 2006).
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from antgpu.engine.generation import Generation, Space
from antgpu.engine.measurements import Floats
from antgpu.engine.space import clipped, snapped
from antgpu.kernels.search.tables import CHOICE, HIGHEST_FEASIBLE_COST
from antgpu.optimizers.base import Optimizer
from antgpu.optimizers.gaussian_process import INACTIVE, GaussianProcess, first_settings, fitted_settings
from antgpu.options import Options

# Before the model is used, points are spread evenly: a share of the stage, within these.
FIRST_SHARE = 0.2
FEWEST_FIRST_POINTS = 5
MOST_FIRST_POINTS = 9
RANDOM_CANDIDATES = 300
NEARBY_CANDIDATES = 300
PARENTS = 6  # of the candidates that are drawn near good points
REFINEMENTS = 2
LEAST_SPREAD = 0.003
MOST_SPREAD = 0.3
LEAST_NEWS = 0.01  # how far from all known points another's must lie; a gradient's probes teach nothing
BLEND_SUM = 0.05  # the weight of the sum of several objectives, beside the worst
REFIT_GROWTH = 1.1  # of the number of measurements


def warped(costs: Floats) -> Floats:
    """Standard scores in which the worse half counts by rank alone, so that disasters do not flatten the
    rest (as in Song and others' Vizier, 2024).
    """
    _, level, counts = np.unique(costs, return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - counts / 2)[level]
    scores = ndtri(ranks / len(costs))
    median = np.sort(costs)[len(costs) // 2]
    if -HIGHEST_FEASIBLE_COST < costs.min() < median < HIGHEST_FEASIBLE_COST:
        is_good = costs < median
        gains = (costs[is_good] - median) / (median - costs.min())
        scores[is_good] = scores[costs == median][0] + gains / math.sqrt(np.mean(gains**2))
    return (scores - scores.mean()) / (scores.std() or 1)


def expected_improvement(mean: Floats, deviation: Floats, best: float) -> Floats:
    lead = (best - mean) / deviation
    return deviation * (lead * ndtr(lead) + np.exp(-(lead**2) / 2) / math.sqrt(math.tau))


def blended(costs: Floats, weights: Floats) -> Floats:
    """Each row's worst objective, as a weighted share of its range. Infeasible rows keep their order."""
    is_feasible = np.abs(costs).max(axis=1) <= HIGHEST_FEASIBLE_COST
    if len(weights) == 1 or not is_feasible.any():
        return costs[:, 0]
    offsets = costs[is_feasible] - costs[is_feasible].min(axis=0)
    ranges = np.quantile(offsets, 0.75, axis=0)
    shares = weights * offsets / np.where(ranges > 0, ranges, np.maximum(offsets.max(axis=0), 1e-300))
    blend = costs.max(axis=1)
    blend[is_feasible] = shares.max(axis=1) + BLEND_SUM * shares.sum(axis=1)
    return blend


class BayesianSearch(Optimizer):
    title = "Bayesian optimization"
    saved = ("points", "costs", "settings", "fitted_count", "proposed")
    has_population = False
    is_asynchronous = True

    def __init__(self, space: Space, options: Options) -> None:
        super().__init__(space, options)
        self._is_choice = space.cube.kinds == CHOICE
        wanted = round(FIRST_SHARE * space.stage.evaluations)
        self._first_points = min(MOST_FIRST_POINTS, max(FEWEST_FIRST_POINTS, wanted))
        self._flat_region = space.region and space.region.flattened(mends=False)
        self.points = np.empty((0, space.axes))
        self.costs = np.empty((0, space.objectives))  # NaN until it is told
        self.settings = first_settings(space.axes)
        self.fitted_count = 0
        self.proposed = 0

    @property
    def _is_told(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.costs[:, 0])

    def _design(self) -> Floats:
        """From a Latin hypercube, in which every gene is spread evenly: what is furthest from all known."""
        strata = self.generator.random((self._first_points, self.space.axes)).argsort(axis=0)
        design = self._admissible((strata + self.generator.random(strata.shape)) / self._first_points)
        points = self.points
        for _ in range(max(1, self._first_points - len(points))):
            gaps = ((design[:, None] - points) ** 2).sum(axis=2).min(axis=1, initial=np.inf)
            points = np.vstack([points, design[gaps.argmax()]])
        return points[len(self.points) :]

    def _as_seen(self, points: Floats) -> Floats:
        return np.where(self.space.active(points), points, INACTIVE) if self.space.active else points

    def _admissible(self, points: Floats) -> Floats:
        """Within the linear constraints, so that the model need not learn what lies beside them."""
        points = self._as_seen(snapped(self.space.cube, points))
        return self._flat_region.repair(points).points if self._flat_region else points

    def _model(self, weights: Floats) -> GaussianProcess:
        scores = warped(blended(self.costs[self._is_told], weights))
        return GaussianProcess(self.points[self._is_told], scores, self._is_choice, self.settings)

    def _near(self, parents: Floats) -> Floats:
        """Each moves along some of its axes, by a distance of its own."""
        points = parents[self.generator.integers(len(parents), size=NEARBY_CANDIDATES)]
        spreads = np.exp(
            self.generator.uniform(math.log(LEAST_SPREAD), math.log(MOST_SPREAD), (len(points), 1))
        )
        one_level = 1 / np.where(self.space.cube.levels > 0, self.space.cube.levels, np.inf)
        moved = points + np.maximum(spreads, one_level / 2) * self.generator.standard_normal(points.shape)
        moved = np.where(
            self._is_choice, self.generator.random(points.shape), clipped(self.space.cube, moved)
        )
        moves = self.generator.random(points.shape) < self.generator.uniform(
            1 / self.space.axes, 1, (len(points), 1)
        )
        return self._admissible(np.where(moves, moved, points))

    def _most_promising(self, model: GaussianProcess) -> Floats:
        believed = model.predict(model.points)[0]
        leaders = model.points[believed.argsort()[:PARENTS]]
        anywhere = self._admissible(self.generator.random((RANDOM_CANDIDATES, self.space.axes)))
        candidates = np.vstack([anywhere, self._near(leaders)])
        for _ in range(REFINEMENTS):
            promise = expected_improvement(*model.predict(candidates), believed.min())
            parents = candidates[(-promise).argsort()[:PARENTS]]
            candidates = np.vstack([parents, self._near(parents)])
        promise = expected_improvement(*model.predict(candidates), believed.min())
        if not self.space.is_noisy:
            promise[(candidates[:, None] == model.points).all(axis=2).any(axis=1)] = -1
        return candidates[promise.argmax()]

    def _chosen(self, told: int) -> Floats:
        objectives = self.space.objectives
        weights = self.generator.dirichlet(np.full(objectives, 0.7)) if objectives > 1 else np.ones(1)
        if told >= REFIT_GROWTH * self.fitted_count or objectives > 1:
            self.settings = fitted_settings(self._model(weights))
            self.fitted_count = told
        return self._most_promising(self._model(weights).expecting(self.points[~self._is_told]))[None]

    def _append(self, points: Floats, costs: Floats | float) -> None:
        self.points = np.vstack([self.points, points])
        self.costs = np.vstack([self.costs, np.broadcast_to(costs, (len(points), self.space.objectives))])

    def ask(self, generation: Generation) -> None:
        told = int(np.count_nonzero(self._is_told))
        is_informed = len(self.points) >= self._first_points and told > self._first_points // 2
        points = self._chosen(told) if is_informed else self._design()
        rows = len(self.points) + np.arange(len(points), dtype=np.float64)
        self._append(points, np.nan)
        # In a small discrete space it would go on proposing what is known, at a growing cost.
        self.proposed += len(points)
        self.is_done = self.proposed > 2 * self.evaluations + self._first_points
        generation.set_points(points, rows[:, None])

    def tell(self, generation: Generation) -> None:
        points, notes = generation.proposal()
        rows = notes[:, 0].astype(np.int64)
        self.costs[rows] = generation.measured().costs
        if not self.space.region:  # an experiment may have been run a little off. A repair may be far off
            self.points[rows] = self._as_seen(points)

    def overhear(self, points: Floats, costs: Floats) -> None:
        points = self._as_seen(points)
        for row in costs[:, 0].argsort(kind="stable"):
            gaps = np.abs(self.points - points[row]).max(axis=1)
            was_lost_to_outage = (gaps == 0) & (self.costs[:, 0] == np.inf)
            self.costs[was_lost_to_outage] = costs[row]
            is_repeat = (gaps == 0).any() and not (self.costs[gaps == 0] == costs[row]).all(axis=1).any()
            if is_repeat or (gaps >= LEAST_NEWS).all():
                self._append(points[row : row + 1], costs[row])

    def favourites(self) -> Floats:
        if not self._is_told.any():
            return super().favourites()
        model = self._model(np.ones(1))
        return model.points[model.predict(model.points)[0].argsort()[:PARENTS]]

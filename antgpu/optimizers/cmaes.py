"""CMA-ES: a normal distribution that learns its mean, its size and its shape from the best of its samples.

The update is Akimoto and Hansen's (2020, "Diagonal acceleration"). It is *active*: the worst samples shrink
the distribution. It learns a scale for each axis apart from the correlations, and in many dimensions the
scales alone. Restarts are its caller's business.
"""

import math
from typing import Any

import numpy as np

from antgpu.backends import Kernel
from antgpu.backends.base import leaves
from antgpu.backends.host import prepared_call
from antgpu.engine.generation import Generation, Space
from antgpu.engine.measurements import Floats
from antgpu.kernels.search import covariance
from antgpu.kernels.search.covariance import EDGE, Distribution, Learner, Learning, Path, Workspace
from antgpu.optimizers.base import Optimizer
from antgpu.optimizers.margin import Margin
from antgpu.options import Options

DRAW_SAMPLES = Kernel(covariance.draw_samples)
LEARN_FROM_SAMPLES = Kernel(covariance.learn_from_samples)

MOST_CORRELATED_AXES = 150  # beyond that, learning a full matrix takes more than any usual budget
NARROWEST_SPREAD = 1e-15
WORST_CONDITION = 1e14
FLAT = 1e-13  # costs that differ by less than this share are taken to be equal
MOST_SHRINKING = 0.75  # of a variance in one update, which keeps the matrix positive definite
NOISY_MEMORY = 0.1  # the weight of the newest mean in their running average
# A repaired sample also ranks by how far it was moved (Sakamoto and Akimoto, 2019), with this weight. Or the
# distribution would drift away from the region, since all samples beyond an edge cost the same.
REPAIR_WEIGHT = 0.5
REVIEW_GAP = 5  # generations
# Decomposing the matrix is slow, so its changes are gathered for some generations: more in many dimensions.
USUAL_GAP = 6
MOST_PENDING_CHANGE = 0.2


def usual_population(axes: int) -> int:
    return 4 + int(3 * math.log(axes))


def unfolded(point: Floats) -> Floats:
    """The inverse of `covariance.folded`."""
    near_low = 2 * np.sqrt(EDGE * point) - EDGE
    near_high = 1 + EDGE - 2 * np.sqrt(EDGE * (1 - point))
    return np.where(point < EDGE, near_low, np.where(point > 1 - EDGE, near_high, point))


def _mass(weights: Floats) -> np.float64:
    """The papers' "variance effective selection mass": how many samples the weights amount to."""
    return weights.sum() ** 2 / (weights**2).sum()


def _ranks(values: Floats) -> Floats:
    """Equal values share one."""
    return np.searchsorted(np.sort(values), values).astype(np.float64)


def _new_path(axes: int, rate: float) -> Path:
    return Path(total=np.zeros(axes), coldness=np.ones(1), rate=np.float64(rate))


def _new_learner(axes: int, parameters: float, preferences: Floats) -> Learner:
    good = preferences[preferences > 0]
    bad = preferences[preferences < 0]
    mass = _mass(good)
    size = len(preferences)
    rank_one = 1 / (2 * (parameters / axes + 1) * (axes + 1) ** 0.75 + mass / 2)
    rank_mu = min((mass + 1 / mass - 2 + size / (2 * (size + 5))) * rank_one, 1 - rank_one)
    bad_total = min(1 + rank_one / rank_mu, 1 + 2 * _mass(bad) / (mass + 2))
    weights = np.where(preferences > 0, preferences / good.sum(), -bad_total * preferences / bad.sum())
    return Learner(_new_path(axes, math.sqrt(mass * rank_one) / 2), rank_one, rank_mu, weights)


def _new_learning(axes: int, size: int) -> Learning:
    preferences = math.log((size + 1) / 2) - np.log(np.arange(1, size + 1))
    preferences[np.abs(preferences) < 1e-12] = 0
    mass = _mass(preferences[preferences > 0])
    sigma_rate = (mass + 2) / (axes + mass + 5)
    return Learning(
        matrix=_new_learner(axes, axes * (axes + 1) / 2, preferences),
        scales=_new_learner(axes, axes, preferences),
        sigma_path=_new_path(axes, sigma_rate),
        damping=1 + sigma_rate + 2 * max(0, math.sqrt((mass - 1) / (axes + 1)) - 1),
        mass=mass,
        usual_length=np.sqrt(axes) * (1 - 1 / (4 * axes) + 1 / (21 * axes**2)),
    )


def _new_distribution(mean: Floats, sigma: float) -> Distribution:
    axes = len(mean)
    correlated = axes if 1 < axes <= MOST_CORRELATED_AXES else 0
    return Distribution(
        mean=mean,
        sigma=np.full(1, sigma, np.float64),
        scales=np.ones(axes),
        stretch=np.ones(axes),
        root=np.eye(correlated),
        inverse_root=np.eye(correlated),
        pending_change=np.zeros((correlated, correlated)),
        condition=np.ones(1),
    )


def _decompose(distribution: Distribution) -> None:
    """Take the pending change into the correlations, and what it does to each axis into the scales."""
    change = distribution.pending_change
    if np.vdot(change, change) > MOST_SHRINKING**2:  # which bounds every eigenvalue
        change *= MOST_SHRINKING / max(MOST_SHRINKING, -np.linalg.eigvalsh(change)[0])
    change.flat[:: len(change) + 1] += 1
    matrix = distribution.root @ change @ distribution.root
    deviations = np.sqrt(matrix.diagonal())
    variances, directions = np.linalg.eigh(matrix / deviations / deviations[:, None])
    lengths = np.sqrt(np.maximum(variances, variances[-1] / (2 * WORST_CONDITION)))
    distribution.scales[:] *= deviations
    np.matmul(directions * lengths, directions.T, out=distribution.root)
    np.matmul(directions / lengths, directions.T, out=distribution.inverse_root)
    distribution.condition[0] = (lengths[-1] / lengths[0]) ** 2
    change.fill(0)


class Cmaes(Optimizer):
    title = "CMA-ES"
    saved = ("generation", "mean_of_means", "heard_samples", "heard_costs", "best_costs", "median_costs")
    is_asynchronous = True

    def __init__(self, space: Space, options: Options) -> None:
        super().__init__(space, options)
        axes = space.axes
        self.size = max(2, self.size)
        start = np.array(space.stage.start or self.generator.uniform(0.1, 0.9, axes))
        self.mean_of_means = np.where(space.cube.levels, start, unfolded(start))
        self.distribution = _new_distribution(self.mean_of_means.copy(), space.stage.spread)
        self.learning = _new_learning(axes, self.size)
        self.work = Workspace(*np.zeros((3, self.size, axes)), *np.zeros((4, axes)))
        self._draw = prepared_call(DRAW_SAMPLES, self.distribution, space.cube.levels, self.work)
        self._learn = prepared_call(LEARN_FROM_SAMPLES, self.distribution, self.learning, self.work)
        self._margin = Margin(space.cube, self.size) if space.cube.levels.any() else None
        change = self.learning.matrix.rank_one + self.learning.matrix.rank_mu
        self._decomposition_gap = max(1, min(int(MOST_PENDING_CHANGE / change), max(USUAL_GAP, axes // 8)))
        self._patience = 10 + math.ceil(30 * axes / self.size)
        self.generation = 0
        self.heard_samples = np.empty((0, axes))
        self.heard_costs = np.empty(0)
        self.best_costs: list[float] = []
        self.median_costs: list[float] = []

    @staticmethod
    def usual_size(space: Space) -> int:
        return usual_population(space.axes)

    def ask(self, generation: Generation) -> None:
        self.generator.standard_normal(out=self.work.normals)
        self._draw()
        points = self.work.points.copy()
        notes = np.hstack([self.work.samples, points]) if self.space.region else self.work.samples.copy()
        generation.set_points(points, notes)

    def _repair_lengths(self, repairs: Floats) -> Floats:
        """As the distribution measures them."""
        distribution = self.distribution
        steps = repairs / distribution.scales
        return np.linalg.norm(steps @ distribution.inverse_root if distribution.root.size else steps, axis=1)

    def _ranked(self, samples: Floats, costs: Floats) -> Any:
        if self.space.region:
            repair_lengths = self._repair_lengths(samples[:, self.space.axes :])
            costs = _ranks(costs) + REPAIR_WEIGHT * _ranks(repair_lengths)
        return costs.argsort(kind="stable")

    def tell(self, generation: Generation) -> None:
        """In a region, each sample is followed by the step that repaired it."""
        axes = self.space.axes
        points, samples = generation.proposal()
        if self.space.region:
            samples = np.hstack([samples[:, :axes], points - samples[:, axes:]])
        costs = generation.measured().cost
        if len(self.heard_costs):
            samples = np.vstack([self.heard_samples, samples])
            costs = np.concatenate([self.heard_costs, costs])
        self.heard_samples = samples[self.size :] if len(costs) >= self.size else samples
        self.heard_costs = costs[self.size :] if len(costs) >= self.size else costs
        if len(costs) >= self.size and not self.is_done:
            ranked = self._ranked(samples[: self.size], costs[: self.size])
            samples[:, :axes].take(ranked, axis=0, out=self.work.samples)
            self._update()
            self.best_costs.append(float(costs[ranked[0]]))
            self.median_costs.append(float(costs[ranked[self.size // 2]]))
            if self.generation % REVIEW_GAP == 0:
                self._review()

    def _update(self) -> None:
        self.generation += 1
        self._learn()
        distribution = self.distribution
        if distribution.root.size and self.generation % self._decomposition_gap == 0:
            _decompose(distribution)
        if self._margin:
            deviations = distribution.sigma * distribution.scales
            distribution.mean[:], distribution.stretch[:] = self._margin.kept(distribution.mean, deviations)
        if self.space.is_noisy:
            self.mean_of_means += NOISY_MEMORY * (distribution.mean - self.mean_of_means)

    def _review(self) -> None:
        """Hansen's rules for when to restart."""
        window = max(self._patience, min(self.generation // 5, 1000), 60)
        del self.best_costs[: -2 * window - 1], self.median_costs[: -2 * window - 1]
        spreads = self.distribution.sigma * self.distribution.scales
        has_collapsed = spreads.max() < NARROWEST_SPREAD or spreads.min() < NARROWEST_SPREAD**2
        is_degenerate = bool(has_collapsed or self.distribution.condition[0] > WORST_CONDITION)
        self.is_done = (
            is_degenerate or self._is_flat() or (not self.space.is_noisy and self._has_stalled(window))
        )

    def _is_flat(self) -> bool:
        recent = self.best_costs[-self._patience :]
        highest = max(*recent, self.median_costs[-1])
        is_level = highest == min(recent) or highest - min(recent) <= FLAT * abs(min(recent)) < math.inf
        return len(recent) == self._patience and is_level

    def _has_stalled(self, window: int) -> bool:
        return len(self.best_costs) >= 2 * window and all(
            sorted(costs[-window:])[window // 2] >= sorted(costs[:window])[window // 2]
            for costs in (self.best_costs, self.median_costs)
        )

    def favourites(self) -> Floats:
        means = np.vstack([self.mean_of_means, self.distribution.mean])
        return np.where(self.space.cube.levels, means.clip(0, 1), np.vectorize(covariance.folded)(means))

    def lasting_arrays(self) -> list[Floats]:
        return [leaf for leaf in leaves((self.distribution, self.learning)) if isinstance(leaf, np.ndarray)]

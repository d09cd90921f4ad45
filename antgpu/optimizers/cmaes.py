"""CMA-ES: a normal distribution that learns its mean, its size and its shape from the best of its samples.

The update is Akimoto and Hansen's (2020, "Diagonal acceleration"). It is *active*: the worst samples shrink
the distribution. It learns a scale for each axis apart from the correlations, and in many dimensions the
scales alone. Restarts are the portfolio's business.
"""

import math
from typing import NamedTuple

import numpy as np

from antgpu.engine.measurements import Floats, Measurements
from antgpu.optimizers.margin import Margin
from antgpu.optimizers.strategy import Proposal, Stage, Strategy, Task

MOST_CORRELATED_AXES = 150  # beyond that, learning a full matrix takes more than any usual budget
EDGE = 0.05  # of the cube: within it, the way to a bound is bent so that the bound can be hit exactly
WIDEST_SPREAD = 0.6
NARROWEST_SPREAD = 1e-15
WORST_CONDITION = 1e14
FLAT = 1e-13  # costs that differ by less than this share are taken to be equal
STRAY = 4.0  # a sample longer than usual by this much came from an earlier distribution, and is shortened
MOST_SHRINKING = 0.75  # of a variance in one update, which keeps the matrix positive definite
NOISY_MEMORY = 0.1  # the weight of the newest mean in their running average


def usual_population(axes: int) -> int:
    return 4 + int(3 * math.log(axes))


def folded(samples: Floats) -> Floats:
    """Any number, mirrored into the cube, with a parabola at each end (as in Hansen's `BoundTransform`)."""
    if samples.min() >= EDGE and samples.max() <= 1 - EDGE:
        return samples
    period = 2 * (1 + 2 * EDGE)
    turned = (samples + EDGE) % period
    mirrored = np.minimum(turned, period - turned) - EDGE
    mirrored = np.where((samples >= EDGE) & (samples <= 1 - EDGE), samples, mirrored)
    near_low = (mirrored + EDGE) ** 2 / (4 * EDGE)
    near_high = 1 - (1 + EDGE - mirrored) ** 2 / (4 * EDGE)
    return np.where(mirrored < EDGE, near_low, np.where(mirrored > 1 - EDGE, near_high, mirrored))


def unfolded(point: Floats) -> Floats:
    near_low = 2 * np.sqrt(EDGE * point) - EDGE
    near_high = 1 + EDGE - 2 * np.sqrt(EDGE * (1 - point))
    return np.where(point < EDGE, near_low, np.where(point > 1 - EDGE, near_high, point))


def _mass(weights: Floats) -> float:
    """The papers' "variance effective selection mass": how many samples the weights amount to."""
    return float(weights.sum() ** 2 / (weights**2).sum())


class Rates(NamedTuple):
    """How fast one part of the distribution learns."""

    rank_one: float
    rank_mu: float
    path: float
    weights: Floats  # by rank; those of the worse half are negative


def _rates(axes: int, parameters: float, preferences: Floats) -> Rates:
    good = preferences[preferences > 0]
    bad = preferences[preferences < 0]
    mass = _mass(good)
    size = len(preferences)
    rank_one = 1 / (2 * (parameters / axes + 1) * (axes + 1) ** 0.75 + mass / 2)
    rank_mu = min((mass + 1 / mass - 2 + size / (2 * (size + 5))) * rank_one, 1 - rank_one)
    bad_total = min(1 + rank_one / rank_mu, 1 + 2 * _mass(bad) / (mass + 2))
    weights = np.where(preferences > 0, preferences / good.sum(), -bad_total * preferences / bad.sum())
    return Rates(rank_one, rank_mu, math.sqrt(mass * rank_one) / 2, weights)


class Cmaes(Strategy):
    """A sample is `mean + sigma * scales * (root @ normal)`, and `root` squared is the correlations."""

    title = "CMA-ES"
    saved = (
        *("mean", "sigma", "scales", "root", "inverse_root", "condition", "pending_change", "stretch"),
        *("sigma_path", "matrix_path", "scales_path", "generation", "mean_of_means"),
        *("heard_samples", "heard_costs", "best_costs", "median_costs"),
    )

    def __init__(self, task: Task, stage: Stage) -> None:
        super().__init__(task, stage)
        axes = task.axes
        self.size = max(2, stage.population or usual_population(axes))
        self._choose_rates(axes)
        self._is_full = 1 < axes <= MOST_CORRELATED_AXES
        self._margin = Margin(task.cube, self.size) if task.cube.levels.any() else None
        self._is_real = task.cube.levels == 0

        start = self.rng.uniform(0.1, 0.9, axes) if stage.start is None else np.array(stage.start)
        self.mean = np.where(self._is_real, unfolded(start), start)
        self.mean_of_means = self.mean
        self.sigma = stage.spread
        self.scales = np.ones(axes)
        self.stretch = np.ones(axes)  # by which the margin widens discrete axes
        self.root = np.eye(axes if self._is_full else 0)
        self.inverse_root = self.root
        self.pending_change = np.zeros_like(self.root)
        self.condition = 1.0
        self.sigma_path = np.zeros(axes)
        self.matrix_path = np.zeros(axes)
        self.scales_path = np.zeros(axes)
        self.generation = 0
        self.heard_samples = np.empty((0, axes))
        self.heard_costs = np.empty(0)
        self.best_costs: list[float] = []
        self.median_costs: list[float] = []

    def _choose_rates(self, axes: int) -> None:
        preferences = math.log((self.size + 1) / 2) - np.log(np.arange(1, self.size + 1))
        preferences[np.abs(preferences) < 1e-12] = 0
        self._matrix_rates = _rates(axes, axes * (axes + 1) / 2, preferences)
        self._scales_rates = _rates(axes, axes, preferences)
        self._mean_weights = self._matrix_rates.weights.clip(min=0)
        self._mass = _mass(self._mean_weights)
        self._sigma_rate = (self._mass + 2) / (axes + self._mass + 5)
        self._damping = 1 + self._sigma_rate + 2 * max(0, math.sqrt((self._mass - 1) / (axes + 1)) - 1)
        self._usual_length = math.sqrt(axes) * (1 - 1 / (4 * axes) + 1 / (21 * axes**2))
        change = self._matrix_rates.rank_one + self._matrix_rates.rank_mu
        self._decomposition_gap = max(1, int(1 / (axes * change)))
        self._patience = 10 + math.ceil(30 * axes / self.size)

    def _in_cube(self, samples: Floats) -> Floats:
        return (
            np.where(self._is_real, folded(samples), samples.clip(0, 1)) if self._margin else folded(samples)
        )

    def ask(self) -> Proposal:
        steps = self.rng.standard_normal((self.size, len(self.mean)))
        if self._is_full:
            steps = steps @ self.root
        samples = self.mean + steps * (self.sigma * self.scales * self.stretch)
        return Proposal(self._in_cube(samples), samples)

    def tell(self, proposal: Proposal, measured: Measurements) -> None:
        samples = proposal.notes
        costs = measured.cost
        if len(self.heard_costs):
            samples = np.vstack([self.heard_samples, samples])
            costs = np.concatenate([self.heard_costs, costs])
        self.heard_samples = samples[self.size :] if len(costs) >= self.size else samples
        self.heard_costs = costs[self.size :] if len(costs) >= self.size else costs
        if len(costs) >= self.size and not self.is_done:
            ranked = costs[: self.size].argsort(kind="stable")
            self._update(samples[ranked])
            self._review(costs[ranked])

    def _whitened(self, steps: Floats) -> Floats:
        return steps @ self.inverse_root if self._is_full else steps

    def _advanced(self, path: Floats, rate: float, step: Floats) -> Floats:
        return (1 - rate) * path + math.sqrt(rate * (2 - rate) * self._mass) * step

    def _update(self, ranked_samples: Floats) -> None:
        self.generation += 1
        steps = (ranked_samples - self.mean) / (self.sigma * self.scales * self.stretch)
        normals = self._whitened(steps)
        lengths = np.sqrt(np.einsum("ij,ij->i", normals, normals)).clip(min=1e-100)
        if lengths.max() > self._usual_length + STRAY:
            shortening = np.where(lengths > self._usual_length + STRAY, self._usual_length / lengths, 1)
            steps *= shortening[:, None]
            normals = self._whitened(steps)
            lengths *= shortening
        mean_step = self.scales * (self._mean_weights @ steps)
        self.mean = self.mean + self.sigma * mean_step
        is_steady = self._adapt_sigma(self._mean_weights @ normals)

        path_step = mean_step * is_steady
        # A bad sample counts by its direction alone.
        bad = slice(self.size // 2, None)
        normals[bad] *= (math.sqrt(len(self.mean)) / lengths[bad])[:, None]
        if self._is_full:
            self._adapt_correlations(path_step, normals)
        self._adapt_scales(path_step, normals)
        if self._is_full and self.generation % self._decomposition_gap == 0:
            self._decompose()
        self.scales = np.minimum(self.scales, WIDEST_SPREAD / self.sigma)
        if self._margin:
            self.mean, self.stretch = self._margin.kept(self.mean, self.sigma * self.scales)
        if self.task.is_noisy:
            self.mean_of_means = self.mean_of_means + NOISY_MEMORY * (self.mean - self.mean_of_means)

    def _adapt_sigma(self, mean_normal: Floats) -> bool:
        """Return whether sigma is about right. While it is far too small, the other paths must wait."""
        axes = len(self.mean)
        self.sigma_path = self._advanced(self.sigma_path, self._sigma_rate, mean_normal)
        squared = float(self.sigma_path @ self.sigma_path)
        warmth = 1 - (1 - self._sigma_rate) ** (2 * self.generation)
        excess = math.sqrt(squared) / self._usual_length - math.sqrt(warmth)
        self.sigma *= math.exp(min(1, self._sigma_rate / self._damping * excess))
        return squared / warmth < (2 + 4 / (axes + 1)) * axes

    def _warmth(self, rates: Rates) -> float:
        """The variance that a path has gathered since it began at zero."""
        return 1 - (1 - rates.path) ** (2 * self.generation)

    def _adapt_correlations(self, path_step: Floats, normals: Floats) -> None:
        rates = self._matrix_rates
        self.matrix_path = self._advanced(self.matrix_path, rates.path, path_step)
        path = self._whitened(self.matrix_path / self.scales)
        change = (normals.T * (rates.rank_mu * rates.weights)) @ normals + np.outer(
            rates.rank_one * path, path
        )
        change.flat[:: len(path) + 1] -= rates.rank_mu * rates.weights.sum() + rates.rank_one * self._warmth(
            rates
        )
        self.pending_change = self.pending_change + change

    def _adapt_scales(self, path_step: Floats, normals: Floats) -> None:
        rates = self._scales_rates
        self.scales_path = self._advanced(self.scales_path, rates.path, path_step)
        path = self._whitened(self.scales_path / self.scales)
        change = rates.rank_one * (path**2 - self._warmth(rates))
        change += rates.rank_mu * (rates.weights @ normals**2 - rates.weights.sum())
        # Among strong correlations, a small change of scale is a large change of shape.
        damping = max(1, math.sqrt(self.condition) - 1)
        self.scales = self.scales * np.exp(np.minimum(change / (2 * damping), 1))

    def _decompose(self) -> None:
        change = self.pending_change
        if np.linalg.norm(change) > MOST_SHRINKING:  # which bounds every eigenvalue
            change = change * MOST_SHRINKING / max(MOST_SHRINKING, -np.linalg.eigvalsh(change)[0])
        covariance = self.root @ (np.eye(len(change)) + change) @ self.root
        deviations = np.sqrt(covariance.diagonal())
        variances, directions = np.linalg.eigh(covariance / np.outer(deviations, deviations))
        lengths = np.sqrt(variances.clip(min=variances[-1] / (2 * WORST_CONDITION)))
        self.scales = self.scales * deviations
        self.root = (directions * lengths) @ directions.T
        self.inverse_root = (directions / lengths) @ directions.T
        self.condition = float(lengths[-1] / lengths[0]) ** 2
        self.pending_change = np.zeros_like(change)

    def _review(self, ranked_costs: Floats) -> None:
        """Hansen's rules for when to restart."""
        window = max(self._patience, min(self.generation // 5, 1000), 60)
        self.best_costs.append(float(ranked_costs[0]))
        self.median_costs.append(float(ranked_costs[self.size // 2]))
        del self.best_costs[: -2 * window - 1], self.median_costs[: -2 * window - 1]
        spreads = self.sigma * self.scales
        has_collapsed = spreads.max() < NARROWEST_SPREAD or spreads.min() < NARROWEST_SPREAD**2
        self.is_done = bool(has_collapsed or self.condition > WORST_CONDITION)
        if self.generation % 5 == 0 and not self.is_done:
            self.is_done = self._is_flat() or (not self.task.is_noisy and self._has_stalled(window))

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
        return self._in_cube(np.vstack([self.mean_of_means, self.mean]))

"""CMA-ES: a normal distribution that learns its mean, its size and its shape from the best of its samples.

The update is Akimoto and Hansen's (2020, "Diagonal acceleration"). It is *active*: the worst samples shrink
the distribution. It learns a scale for each axis apart from the correlations, and in many dimensions the
scales alone. Kernels do all but decompose the matrix. Restarts are its caller's business.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from antgpu.backends import Backend, Kernel
from antgpu.backends.base import DeviceArray, leaves, map_arrays
from antgpu.engine.generation import Generation, Space
from antgpu.engine.measurements import Floats
from antgpu.kernels.search import covariance
from antgpu.kernels.search.covariance import EDGE, Distribution, Learner, Learning, Path, Workspace
from antgpu.kernels.search.tables import Cube, Pool
from antgpu.optimizers.base import Optimizer
from antgpu.optimizers.margin import Margin
from antgpu.options import Options

DRAW_NORMALS = Kernel(covariance.draw_normals)
MAKE_SAMPLE = Kernel(covariance.make_sample)
RANK_SAMPLE = Kernel(covariance.rank_sample)
WHITEN_SAMPLE = Kernel(covariance.whiten_sample)
AVERAGE_SAMPLES = Kernel(covariance.average_samples)
ADAPT_PATHS = Kernel(covariance.adapt_paths)
ADAPT_SCALES = Kernel(covariance.adapt_scales)
ADAPT_CORRELATIONS = Kernel(covariance.adapt_correlations)
MEASURE_SPREADS = Kernel(covariance.measure_spreads)

TABLES = 4  # of the workspace, with a row for each sample
MOST_CORRELATED_AXES = 150  # beyond that, learning a full matrix takes more than any usual budget
NARROWEST_SPREAD = 1e-15
WORST_CONDITION = 1e14
FLAT = 1e-13  # costs that differ by less than this share are taken to be equal
MOST_SHRINKING = 0.75  # of a variance in one update, which keeps the matrix positive definite
NOISY_MEMORY = 0.1  # the weight of the newest mean in their running average
# A repaired sample also ranks by how far it was moved (Sakamoto and Akimoto, 2019), with this weight. Or the
# distribution would drift away from the region, since all samples beyond an edge cost the same.
REPAIR_WEIGHT = 0.5
HOPELESS = 2  # times its recent range of costs: how far above the cost to beat it may settle
REVIEW_GAP = 5  # generations
# A minimum near a bound has a mirror image beyond it. A small population soon settles on one of the two by
# chance. A large one would straddle both for ever, so now and then it learns from its samples as they are
# once mirrored. If it always did, a minimum on the bounds would pull one way, and sigma would grow.
LEAST_MIRRORED_POPULATION = 50
MIRRORING_GAP = 10  # generations
# Decomposing the matrix is slow, so its changes are gathered for some generations: more in many dimensions.
USUAL_GAP = 6
MOST_PENDING_CHANGE = 0.2


def usual_population(axes: int) -> int:
    return 4 + int(3 * math.log(axes))


def unfolded(point: Floats, cube: Cube) -> Floats:
    """The inverse of `covariance.folded`."""
    above = point - cube.lower
    below = cube.upper - point
    near_low = cube.lower + 2 * np.sqrt(EDGE * above) - EDGE
    near_high = cube.upper + EDGE - 2 * np.sqrt(EDGE * below)
    return np.where(above < EDGE, near_low, np.where(below < EDGE, near_high, point))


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
    path = _new_path(axes, math.sqrt(mass * rank_one) / 2)
    return Learner(path, rank_one, np.float64(rank_mu), weights)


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


def _new_workspace(backend: Backend, size: int, axes: int) -> Workspace:
    shapes = {
        **dict.fromkeys(["samples", "points", "steps", "normals"], (size, axes)),
        **dict.fromkeys(["step", "mean_step", "mean_normal"], (axes,)),
        "shortenings": (size,),
        "paths": (2, axes),
        "replaced": (2,),
        "figures": (covariance.FIGURES,),
    }
    return Workspace(**{name: backend.zeros(shape, np.float64) for name, shape in shapes.items()})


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
    heeds_start = True

    def __init__(self, space: Space, options: Options) -> None:
        super().__init__(space, options)
        axes = space.axes
        self.size = max(2, self.size)
        self.backend = backend = space.backend
        backend.require_memory(TABLES * self.size * axes * np.dtype(np.float64).itemsize)
        start = (
            self.generator.uniform(0.1, 0.9, axes)
            if space.stage.start is None
            else np.array(space.stage.start)
        )
        self.mean_of_means = np.where(space.cube.levels, start, unfolded(start, space.cube))
        self.distribution = map_arrays(
            backend.copy_of, _new_distribution(self.mean_of_means, space.stage.spread)
        )
        self.learning = map_arrays(backend.copy_of, _new_learning(axes, self.size))
        self.work = _new_workspace(backend, self.size, axes)
        self._trials = Pool(self.work.points, backend.zeros((self.size,), np.float64))
        self._is_correlated = self.distribution.root.shape[0] > 0
        self._make_samples, self._make_mirrored, self._measure_spreads, *self._learning_steps = (
            self._launches()
        )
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

    def _launches(self) -> list[Callable[[], None]]:
        """Three that stand alone, and then those that learn."""
        backend = self.backend
        axes = self.space.axes
        distribution = self.distribution
        cube = map_arrays(backend.upload, self.space.cube)
        launches: list[tuple[Any, ...]] = [
            (MAKE_SAMPLE, self.size, distribution, cube, np.int64(False)),
            (MAKE_SAMPLE, self.size, distribution, cube, np.int64(True)),
            (MEASURE_SPREADS, 1, distribution),
            (WHITEN_SAMPLE, self.size, distribution, self.learning),
            (AVERAGE_SAMPLES, backend.tiles(axes), self.learning),
            (ADAPT_PATHS, 1, distribution, self.learning),
            (ADAPT_SCALES, backend.tiles(axes), distribution, cube, self.learning),
        ]
        if self._is_correlated:
            launches.append((ADAPT_CORRELATIONS, axes * backend.tiles(axes), distribution, self.learning))
        is_heavy = self.space.is_heavy(self.size)
        return [backend.prepared(*launch, self.work, heavy=is_heavy) for launch in launches]

    def compile(self, example: Generation) -> None:
        example.compile_for(self._trials)
        order = self.backend.empty((0,), np.int64)
        self.backend.compile(RANK_SAMPLE, self._trials.costs, order, self.work)

    def _draw_normals(self) -> None:
        """NumPy is quicker than one core's kernel, but would send a whole population to a device."""
        normals = self.work.normals
        if self.space.is_resident:
            key = np.uint64(self.generator.bit_generator.random_raw())
            tries_the_start = self.generation == 0 and self.space.stage.number == 0
            self.launch(DRAW_NORMALS, self.size, key, np.int64(tries_the_start), normals)
        else:
            self.backend.write(normals, self.generator.standard_normal(normals.shape))

    def ask(self, generation: Generation) -> None:
        self._draw_normals()
        is_due = self.space.keeps_digests or self.generation % MIRRORING_GAP == 0
        mirrors = is_due and self.size >= LEAST_MIRRORED_POPULATION
        (self._make_mirrored if mirrors else self._make_samples)()
        generation.take_trials(self._trials, self.work.samples, self.size)
        if self.space.region:
            points, samples = generation.proposal()
            generation.set_points(points, np.hstack([samples, points]))

    def _repair_lengths(self, repairs: Floats) -> Floats:
        """As the distribution measures them. A region is only ever on the host."""
        distribution = self.distribution
        steps = repairs / distribution.scales
        return np.linalg.norm(steps @ distribution.inverse_root if self._is_correlated else steps, axis=1)

    def _ranked(self, samples: Floats, costs: Floats) -> Any:
        if self.space.region:
            repair_lengths = self._repair_lengths(samples[:, self.space.axes :])
            costs = _ranks(costs) + REPAIR_WEIGHT * _ranks(repair_lengths)
        return costs.argsort(kind="stable")

    def tell(self, generation: Generation) -> None:
        if not generation.holds(self._trials):
            self._hear(generation)
        elif generation.size == self.size and not self.is_done:
            costs = self._trials.costs
            generation.return_costs(costs)
            self.backend.run(RANK_SAMPLE, self.size, costs, self.backend.argsort(costs, self.size), self.work)
            figures = self.backend.read(self.work.figures)
            self._update(figures[covariance.BEST_COST], figures[covariance.MEDIAN_COST])

    def _hear(self, generation: Generation) -> None:
        """Of any rows, on the host. In a region, each sample is followed by the step that repaired it."""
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
            self.backend.write(self.work.steps, samples[:, :axes].take(ranked, axis=0))
            self._update(costs[ranked[0]], costs[ranked[self.size // 2]])

    def _update(self, best_cost: float, median_cost: float) -> None:
        """From the ranked samples in `work.steps`."""
        self.generation += 1
        self.best_costs.append(float(best_cost))
        self.median_costs.append(float(median_cost))
        for launch in self._learning_steps:
            launch()
        if self._is_correlated and self.generation % self._decomposition_gap == 0:
            with self.backend.on_host(self.distribution) as distribution:
                _decompose(distribution)
        if self._margin:
            with self.backend.on_host(self.distribution) as distribution:
                deviations = distribution.sigma * distribution.scales
                distribution.mean[:], distribution.stretch[:] = self._margin.kept(
                    distribution.mean, deviations
                )
        if self.space.is_noisy:
            self.mean_of_means += NOISY_MEMORY * (
                self.backend.read(self.distribution.mean) - self.mean_of_means
            )
        if self.generation % REVIEW_GAP == 0:
            self._review()

    def _review(self) -> None:
        """Hansen's rules for when to restart."""
        window = max(self._patience, min(self.generation // 5, 1000), 60)
        del self.best_costs[: -2 * window - 1], self.median_costs[: -2 * window - 1]
        self._measure_spreads()
        figures = self.backend.read(self.work.figures)
        least = figures[covariance.LEAST_SPREAD]
        has_collapsed = figures[covariance.MOST_SPREAD] < NARROWEST_SPREAD or least < NARROWEST_SPREAD**2
        is_degenerate = bool(
            has_collapsed or self.backend.read(self.distribution.condition)[0] > WORST_CONDITION
        )
        self.is_done = (
            is_degenerate or self._is_flat() or (not self.space.is_noisy and self._has_stalled(window))
        )
        if not self.is_done and self._is_hopeless():
            self.is_done = self.has_given_up = True

    def _is_hopeless(self) -> bool:
        recent = self.best_costs[-self._patience :]
        gap = min(recent) - self.space.stage.cost_to_beat
        return len(recent) == self._patience and gap > HOPELESS * (
            max(*recent, self.median_costs[-1]) - min(recent)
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
        cube = self.space.cube
        means = np.vstack([self.mean_of_means, self.backend.read(self.distribution.mean)])
        folded = np.vectorize(covariance.folded)(means, cube.lower, cube.upper)
        return np.where(cube.levels, means.clip(0, 1), folded)

    def lasting_arrays(self) -> list[DeviceArray]:
        return [
            leaf for leaf in leaves((self.distribution, self.learning)) if not isinstance(leaf, np.generic)
        ]

"""The arithmetic of one generation of CMA-ES, which `optimizers/cmaes.py` explains.

Whatever grows with the population has a thread for each sample, or for each tile of a sum's result.
`evolve`'s digests depend on the order of each sum.
"""

import math
from typing import NamedTuple

from numpy import float64 as f64
from numpy import int64 as i64
from numpy import uint32 as u32
from numpy import uint64 as u64

from .. import portable
from ..maths import exp
from ..primitives import Array, lane_array
from ..rng import derive
from .tables import Cube
from .tiles import tile_at, tile_count

EDGE = 0.05  # of the cube: within it, the way to a bound is bent so that the bound can be hit exactly
WIDEST_SPREAD = 0.6  # of an axis
STRAY = 4.0  # a sample longer than usual by this much came from an earlier distribution, and is shortened
SHORTEST_LENGTH = 1e-100

# What `Workspace.figures` holds.
BEST_COST = 0
MEDIAN_COST = 1
LEAST_SPREAD = 2
MOST_SPREAD = 3
FIGURES = 4

# The rows of `Workspace.paths` and `replaced`.
OF_MATRIX = 0
OF_SCALES = 1


class Distribution(NamedTuple):
    """A sample is `mean + sigma * scales * stretch * (root @ normal)`. All are float64."""

    mean: Array  # [axis]
    sigma: Array  # [1]
    scales: Array  # [axis]
    stretch: Array  # [axis]: by which the margin widens discrete axes
    root: Array  # [axis, axis]: its square is the correlations. Empty if only the scales are learnt
    inverse_root: Array
    pending_change: Array  # [axis, axis]: of the correlations, since `root` was made
    condition: Array  # [1]: of the correlations


class Path(NamedTuple):
    """A fading sum of the mean's steps, which is long if they all went one way."""

    total: Array  # float64 [axis]
    coldness: Array  # float64 [1]: the share of its variance that it lacks, having begun at zero
    rate: f64


class Learner(NamedTuple):
    """How one part of the distribution learns: from a path, and from the ranked samples."""

    path: Path
    rank_one: f64
    rank_mu: f64
    weights: Array  # float64 [rank]; those of the worse half are negative


class Learning(NamedTuple):
    matrix: Learner
    scales: Learner
    sigma_path: Path
    damping: f64  # of sigma's changes
    mass: f64  # how many samples the positive weights amount to
    usual_length: f64  # of a standard normal vector


class Workspace(NamedTuple):
    """All are float64."""

    samples: Array  # [row, axis]
    points: Array  # [row, axis]: the samples, inside the space
    steps: Array  # [rank, axis]: the samples from best to worst, and then their steps from the mean
    normals: Array  # [rank, axis]
    step: Array  # [axis]
    mean_step: Array  # [axis]
    mean_normal: Array  # [axis]
    shortenings: Array  # [rank]: of the steps
    paths: Array  # [learner, axis]: whitened
    replaced: Array  # [learner]: the share of its variance that this generation's update replaces
    figures: Array  # [FIGURES]


def add_multiple(total: Array, factor: float, vector: Array) -> None:
    for axis in range(total.size):
        total[axis] += factor * vector[axis]


def multiply(vector: Array, matrix: Array, product: Array) -> None:
    """An empty matrix stands for the identity."""
    for axis in range(vector.size):
        product[axis] = 0 if matrix.size else vector[axis]
    for axis in range(matrix.shape[0]):
        add_multiple(product, vector[axis], matrix[axis])


def scale(vector: Array, factor: float) -> None:
    for axis in range(vector.size):
        vector[axis] *= factor


def squared_length(vector: Array) -> float:
    total = 0.0
    for value in vector:
        total += value * value
    return f64(total)


def mirrored(sample: float, lower: float, upper: float) -> float:
    """Any number, reflected until it is within an edge of its axis."""
    first = lower - EDGE
    last = upper + EDGE
    if first <= sample <= last:
        return sample
    if lower < 0 and last < sample < 2 * last - first:  # a far lower end would round the distance away
        return 2 * last - sample
    period = 2 * (upper - lower + 2 * EDGE)
    distance = abs(sample - first)
    turned = distance - period * f64(int(distance / period))
    return first + min(turned, period - turned)


def folded(sample: float, lower: float, upper: float) -> float:
    """Any number, brought onto its axis with a parabola at each end (as in Hansen's `BoundTransform`)."""
    inside = mirrored(sample, lower, upper)
    from_first = inside - lower + EDGE
    from_last = upper + EDGE - inside
    if inside < lower + EDGE:
        return lower + from_first * from_first / (4 * EDGE)
    if inside > upper - EDGE:
        return upper - from_last * from_last / (4 * EDGE)
    return inside


def spread(distribution: Distribution, axis: int) -> float:
    return distribution.sigma[0] * distribution.scales[axis] * distribution.stretch[axis]


def draw_normals(row: u32, key: u64, first_row: i64, normals: Array) -> None:
    """Rows before `first_row` get zeros, and so are the mean itself."""
    rng = lane_array(u64)
    rng[0] = derive(key, row)
    for axis in range(normals.shape[1]):
        normals[row, axis] = 0.0 if row < first_row else f64(portable.normal(rng))


def make_sample(row: u32, distribution: Distribution, cube: Cube, mirrors: i64, work: Workspace) -> None:
    """From its standard normal vector."""
    normal = work.normals[row]
    step = work.steps[row]
    multiply(normal, distribution.root, step)
    for axis in range(normal.size):
        lower = cube.lower[axis]
        upper = cube.upper[axis]
        sample = distribution.mean[axis] + step[axis] * spread(distribution, axis)
        if mirrors and not cube.levels[axis]:
            sample = mirrored(sample, lower, upper)
        work.samples[row, axis] = sample
        work.points[row, axis] = (
            min(1.0, max(0.0, sample)) if cube.levels[axis] else folded(sample, lower, upper)
        )


def rank_sample(rank: u32, costs: Array, order: Array, work: Workspace) -> None:
    row = order[rank]
    for axis in range(work.step.size):
        work.steps[rank, axis] = work.samples[row, axis]
    if rank == 0:
        work.figures[BEST_COST] = costs[row]
    if rank == order.size // 2:
        work.figures[MEDIAN_COST] = costs[row]


def whiten_sample(rank: u32, distribution: Distribution, learning: Learning, work: Workspace) -> None:
    """Find its step from the mean, and the normal vector behind that."""
    step = work.steps[rank]
    normal = work.normals[rank]
    for axis in range(step.size):
        step[axis] = (step[axis] - distribution.mean[axis]) / spread(distribution, axis)
    multiply(step, distribution.inverse_root, normal)
    length = max(SHORTEST_LENGTH, math.sqrt(squared_length(normal)))
    work.shortenings[rank] = learning.usual_length / length if length > learning.usual_length + STRAY else 1.0
    is_good = learning.matrix.weights[rank] > 0  # a bad sample counts by its direction alone
    scale(normal, work.shortenings[rank] if is_good else math.sqrt(f64(step.size)) / length)


def average_samples(tile: u32, learning: Learning, work: Workspace) -> None:
    """The weighted means of the better half."""
    first, end = tile_at(tile, work.step.size)
    mean_step = work.mean_step[first:end]
    mean_normal = work.mean_normal[first:end]
    for axis in range(mean_step.size):
        mean_step[axis] = mean_normal[axis] = 0
    for rank in range(work.steps.shape[0]):
        weight = learning.matrix.weights[rank]
        if weight > 0:
            add_multiple(mean_step, weight * work.shortenings[rank], work.steps[rank, first:end])
            add_multiple(mean_normal, weight, work.normals[rank, first:end])


def advance(path: Path, mass: float, step: Array) -> float:
    """Return the variance that the path has gathered."""
    scale(path.total, 1 - path.rate)
    add_multiple(path.total, math.sqrt(path.rate * (2 - path.rate) * mass), step)
    path.coldness[0] *= (1 - path.rate) * (1 - path.rate)
    return 1 - path.coldness[0]


def adapt_sigma(distribution: Distribution, learning: Learning, mean_normal: Array) -> bool:
    """Return whether sigma is about right. While it is far too small, the other paths must wait."""
    path = learning.sigma_path
    warmth = advance(path, learning.mass, mean_normal)
    squared = squared_length(path.total)
    excess = math.sqrt(squared) / learning.usual_length - math.sqrt(warmth)
    distribution.sigma[0] *= exp(min(1.0, path.rate / learning.damping * excess))
    return bool(squared / warmth < (2 + 4 / (mean_normal.size + 1)) * mean_normal.size)


def follow_path(distribution: Distribution, learner: Learner, mass: float, work: Workspace, row: i64) -> None:
    replaced = learner.rank_one * advance(learner.path, mass, work.mean_step)
    for axis in range(work.step.size):
        work.step[axis] = learner.path.total[axis] / distribution.scales[axis]
    multiply(work.step, distribution.inverse_root, work.paths[row])
    for weight in learner.weights:
        replaced += learner.rank_mu * weight
    work.replaced[row] = replaced


def adapt_paths(thread: u32, distribution: Distribution, learning: Learning, work: Workspace) -> None:
    """One thread moves the mean, and learns sigma and the paths."""
    for axis in range(work.mean_step.size):
        work.mean_step[axis] *= distribution.scales[axis]
        distribution.mean[axis] += distribution.sigma[0] * distribution.stretch[axis] * work.mean_step[axis]
    if not adapt_sigma(distribution, learning, work.mean_normal):
        scale(work.mean_step, 0.0)
    follow_path(distribution, learning.matrix, learning.mass, work, i64(OF_MATRIX))
    follow_path(distribution, learning.scales, learning.mass, work, i64(OF_SCALES))


def adapt_scales(
    tile: u32, distribution: Distribution, cube: Cube, learning: Learning, work: Workspace
) -> None:
    learner = learning.scales
    first, end = tile_at(tile, work.step.size)
    path = work.paths[OF_SCALES, first:end]
    change = work.step[first:end]
    for index in range(change.size):
        change[index] = learner.rank_one * path[index] * path[index] - work.replaced[OF_SCALES]
    for rank in range(learner.weights.size):
        normal = work.normals[rank, first:end]
        weight = learner.rank_mu * learner.weights[rank]
        for index in range(change.size):
            change[index] += weight * normal[index] * normal[index]
    # Among strong correlations, a small change of scale is a large change of shape.
    damping = max(1.0, math.sqrt(distribution.condition[0]) - 1)
    for axis in range(first, end):
        adapted = distribution.scales[axis] * exp(min(1.0, work.step[axis] / (2 * damping)))
        widest = WIDEST_SPREAD * (cube.upper[axis] - cube.lower[axis])
        distribution.scales[axis] = min(adapted, widest / distribution.sigma[0])


def adapt_correlations(thread: u32, distribution: Distribution, learning: Learning, work: Workspace) -> None:
    """A thread has one tile of one row of the matrix."""
    learner = learning.matrix
    tiles = tile_count(work.step.size)
    axis = i64(thread) // tiles
    first, end = tile_at(i64(thread) % tiles, work.step.size)
    change = distribution.pending_change[axis, first:end]
    path = work.paths[OF_MATRIX]
    add_multiple(change, learner.rank_one * path[axis], path[first:end])
    for rank in range(learner.weights.size):
        normal = work.normals[rank]
        add_multiple(change, learner.rank_mu * learner.weights[rank] * normal[axis], normal[first:end])
    if first <= axis < end:
        change[axis - first] -= work.replaced[OF_MATRIX]


def measure_spreads(thread: u32, distribution: Distribution, work: Workspace) -> None:
    least = most = distribution.scales[0]
    for own in distribution.scales:
        least = min(least, own)
        most = max(most, own)
    work.figures[LEAST_SPREAD] = distribution.sigma[0] * least
    work.figures[MOST_SPREAD] = distribution.sigma[0] * most

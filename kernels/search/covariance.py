"""The arithmetic of one generation of CMA-ES, which `optimizers/cmaes.py` explains. One thread does it all.

Its arrays are so small that NumPy would spend most of its time in being called.
"""

import math
from typing import NamedTuple

from numpy import float64 as f64
from numpy import uint32 as u32

from ..maths import exp
from ..primitives import Array

EDGE = 0.05  # of the cube: within it, the way to a bound is bent so that the bound can be hit exactly
WIDEST_SPREAD = 0.6
STRAY = 4.0  # a sample longer than usual by this much came from an earlier distribution, and is shortened
SHORTEST_LENGTH = 1e-100
# A minimum near a bound has a mirror image beyond it. A small population soon settles on one of the two by
# chance. A large one would straddle both for ever, so it learns from its samples as they are once mirrored.
LEAST_MIRRORED_POPULATION = 50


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
    points: Array  # [row, axis]: the samples, inside the cube
    normals: Array  # [row, axis]
    step: Array  # [axis]
    whitened: Array  # [axis]
    mean_step: Array  # [axis]
    mean_normal: Array  # [axis]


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


def mirrored(sample: float) -> float:
    """Any number, reflected until it is within an edge of the cube."""
    if -EDGE <= sample <= 1 + EDGE:
        return sample
    period = 2 * (1 + 2 * EDGE)
    distance = abs(sample + EDGE)
    turned = distance - period * f64(int(distance / period))
    return min(turned, period - turned) - EDGE


def folded(sample: float) -> float:
    """Any number, brought into the cube with a parabola at each end (as in Hansen's `BoundTransform`)."""
    inside = mirrored(sample)
    if inside < EDGE:
        return (inside + EDGE) * (inside + EDGE) / (4 * EDGE)
    if inside > 1 - EDGE:
        return 1 - (1 + EDGE - inside) * (1 + EDGE - inside) / (4 * EDGE)
    return inside


def spread(distribution: Distribution, axis: int) -> float:
    return distribution.sigma[0] * distribution.scales[axis] * distribution.stretch[axis]


def draw_samples(thread: u32, distribution: Distribution, levels: Array, work: Workspace) -> None:
    """From the standard normal vectors in `work.normals`."""
    for row in range(work.samples.shape[0]):
        multiply(work.normals[row], distribution.root, work.step)
        for axis in range(levels.size):
            sample = distribution.mean[axis] + work.step[axis] * spread(distribution, axis)
            if not levels[axis] and work.samples.shape[0] >= LEAST_MIRRORED_POPULATION:
                sample = mirrored(sample)
            work.samples[row, axis] = sample
            work.points[row, axis] = min(1.0, max(0.0, sample)) if levels[axis] else folded(sample)


def weigh_samples(distribution: Distribution, learning: Learning, work: Workspace) -> None:
    """Find the normal vector behind each sample, and the weighted means of the better half."""
    axes = work.step.size
    for axis in range(axes):
        work.mean_step[axis] = 0
        work.mean_normal[axis] = 0
    for rank in range(work.samples.shape[0]):
        normal = work.normals[rank]
        for axis in range(axes):
            work.step[axis] = (work.samples[rank, axis] - distribution.mean[axis]) / spread(
                distribution, axis
            )
        multiply(work.step, distribution.inverse_root, normal)
        length = max(SHORTEST_LENGTH, math.sqrt(squared_length(normal)))
        weight = learning.matrix.weights[rank]
        if weight > 0:
            shortening = learning.usual_length / length if length > learning.usual_length + STRAY else 1.0
            scale(normal, shortening)
            add_multiple(work.mean_step, weight * shortening, work.step)
            add_multiple(work.mean_normal, weight, normal)
        else:  # a bad sample counts by its direction alone
            scale(normal, math.sqrt(f64(axes)) / length)
    for axis in range(axes):
        work.mean_step[axis] *= distribution.scales[axis]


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


def follow_path(distribution: Distribution, learner: Learner, mass: float, work: Workspace) -> float:
    """Advance its path, and leave that in `work.whitened`. Return the variance that the update replaces."""
    replaced = learner.rank_one * advance(learner.path, mass, work.mean_step)
    for axis in range(work.step.size):
        work.step[axis] = learner.path.total[axis] / distribution.scales[axis]
    multiply(work.step, distribution.inverse_root, work.whitened)
    for weight in learner.weights:
        replaced += learner.rank_mu * weight
    return replaced


def adapt_correlations(distribution: Distribution, learning: Learning, work: Workspace) -> None:
    learner = learning.matrix
    replaced = follow_path(distribution, learner, learning.mass, work)
    for axis in range(distribution.pending_change.shape[0]):
        change = distribution.pending_change[axis]
        add_multiple(change, learner.rank_one * work.whitened[axis], work.whitened)
        for rank in range(learner.weights.size):
            normal = work.normals[rank]
            add_multiple(change, learner.rank_mu * learner.weights[rank] * normal[axis], normal)
        change[axis] -= replaced


def adapt_scales(distribution: Distribution, learning: Learning, work: Workspace) -> None:
    learner = learning.scales
    replaced = follow_path(distribution, learner, learning.mass, work)
    # Among strong correlations, a small change of scale is a large change of shape.
    damping = max(1.0, math.sqrt(distribution.condition[0]) - 1)
    for axis in range(work.step.size):
        change = learner.rank_one * work.whitened[axis] * work.whitened[axis] - replaced
        for rank in range(learner.weights.size):
            normal = work.normals[rank, axis]
            change += learner.rank_mu * learner.weights[rank] * normal * normal
        adapted = distribution.scales[axis] * exp(min(1.0, change / (2 * damping)))
        distribution.scales[axis] = min(adapted, WIDEST_SPREAD / distribution.sigma[0])


def learn_from_samples(thread: u32, distribution: Distribution, learning: Learning, work: Workspace) -> None:
    """From `work.samples`, which are ranked from best to worst."""
    weigh_samples(distribution, learning, work)
    for axis in range(work.mean_step.size):
        distribution.mean[axis] += distribution.sigma[0] * distribution.stretch[axis] * work.mean_step[axis]
    if not adapt_sigma(distribution, learning, work.mean_normal):
        scale(work.mean_step, 0.0)
    adapt_correlations(distribution, learning, work)
    adapt_scales(distribution, learning, work)

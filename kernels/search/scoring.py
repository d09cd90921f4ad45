"""Scoring a population where it is, with a user's compiled function."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import float64 as f64
from numpy import uint32 as u32

from ..primitives import Array, fetch_and_increment
from . import maths
from .tables import (
    COST_PER_VIOLATION,
    HIGHEST_FEASIBLE_COST,
    HIGHEST_PLAIN_COST,
    LEAST_VIOLATION,
    MOST_VIOLATION,
    PERMUTATION,
    Cube,
    Pool,
    Scale,
)

# What `describe_best` writes. The best point's coordinates follow.
BEST_COST = 0
BEST_VALUE = 1
FIRST_COORDINATE = 2


class Decoding(NamedTuple):
    cube: Cube
    scale: Scale
    first_axes: Array  # int64 [axis]: where its permutation begins


class Workspace(NamedTuple):
    coordinates: Array  # float64 [row, coordinate]
    orders: Array  # int64 [row, coordinate], or no columns: the permutations again, as integers
    failures: Array  # int64 [1]: a count over all generations


def rank_within_permutation(decoding: Decoding, point: Array, axis: int) -> float:
    rank = 0
    first = decoding.first_axes[axis]
    for other in range(first, first + decoding.cube.levels[axis]):
        rank += point[other] < point[axis] or (point[other] == point[axis] and other < axis)
    return f64(rank)


def decode(decoding: Decoding, point: Array, coordinates: Array) -> None:
    """As `SearchSpace.decode` does on the host."""
    scale = decoding.scale
    if coordinates.size > point.size:
        for column in range(coordinates.size):
            coordinates[column] = scale.least[column]
    for axis in range(point.size):
        column = scale.columns[axis]
        number = scale.start[axis] + point[axis] * scale.length[axis]
        if scale.is_log[axis]:
            number = maths.exp(number)
        elif scale.is_wide[axis]:
            number = 0.5 * (maths.exp(number) - maths.exp(-number))
        if decoding.cube.kinds[axis] == PERMUTATION:
            number = rank_within_permutation(decoding, point, axis)
        elif scale.is_whole[axis]:
            number = f64(int(number) - (f64(int(number)) > number))
        coordinates[column] = min(scale.most[column], max(scale.least[column], number))


def excess(constraint: Any) -> float:
    """By how much it is broken. NaN stays NaN."""
    return f64(0) if constraint <= 0 else f64(constraint)


def total_excess(constraints: Any) -> float:
    total = f64(0)
    for constraint in constraints:
        total += excess(constraint)
    return total


def cost_of(value: float, violation: float) -> float:
    """As `Measurements.of` has it on the host."""
    if value != value or violation != violation:
        return f64(np.inf)
    if violation > 0:
        return COST_PER_VIOLATION * min(MOST_VIOLATION, max(LEAST_VIOLATION, violation))
    if value > HIGHEST_PLAIN_COST:
        value = HIGHEST_PLAIN_COST * math.sqrt(math.sqrt(math.sqrt(value / HIGHEST_PLAIN_COST)))
    return min(value, f64(HIGHEST_FEASIBLE_COST)) + 0.0  # adding zero turns -0 into +0, so that they tie


def scoring_kernel(value_at: Callable[..., Any], violation_at: Callable[..., Any]) -> Callable[..., None]:
    """Both take `(coordinates, orders, args)`."""

    def score_points(
        row: u32, decoding: Decoding, trials: Pool, work: Workspace, sign: f64, args: tuple
    ) -> None:
        coordinates = work.coordinates[row]
        orders = work.orders[row]
        decode(decoding, trials.points[row], coordinates)
        for column in range(orders.size):
            orders[column] = int(coordinates[column])
        violation = f64(violation_at(coordinates, orders, args))
        value = sign * f64(value_at(coordinates, orders, args))
        cost = cost_of(value, violation)
        trials.costs[row] = cost
        trials.values[row] = value
        if cost == np.inf:
            trials.values[row] = np.inf  # a NaN's bits differ between devices
            fetch_and_increment(work.failures, 0)

    return score_points


def describe_best(thread: u32, decoding: Decoding, pool: Pool, order: Array, description: Array) -> None:
    best = order[0]
    description[BEST_COST] = pool.costs[best]
    description[BEST_VALUE] = pool.values[best]
    decode(decoding, pool.points[best], description[FIRST_COORDINATE:])

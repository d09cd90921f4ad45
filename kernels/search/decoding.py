"""From points of the cube to a user's coordinates, and finding a generation's best, where it is."""

from typing import NamedTuple

import numpy as np
from numpy import float64 as f64
from numpy import int64 as i64
from numpy import uint32 as u32

from .. import maths
from ..batch import Batch
from ..primitives import Array
from .tables import PERMUTATION, Cube, Scale

# What `describe_best` writes. The best point's coordinates follow, and last the generation's failures.
BEST_COST = 0
BEST_VALUE = 1
FIRST_COORDINATE = 2


class Decoding(NamedTuple):
    cube: Cube
    scale: Scale
    first_axes: Array  # int64 [axis]: where its permutation begins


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


def copy_numbers(source: Array, target: Array) -> None:
    for column in range(source.size):
        target[column] = source[column]


def best_in_stripe(stripe: u32, costs: Array, rows: i64, stripes: Array) -> None:
    """`stripes` is int64 [stripe, 2]. Each gets the first of its best rows, and its number of failures."""
    first = i64(stripe) * rows // stripes.shape[0]
    end = (i64(stripe) + 1) * rows // stripes.shape[0]
    best = min(first, rows - 1)  # a stripe may be empty
    failures = 0
    for row in range(first, end):
        best = row if costs[row] < costs[best] else best
        failures += costs[row] == np.inf
    stripes[stripe, 0] = best
    stripes[stripe, 1] = failures


def describe_best(
    thread: u32, decoding: Decoding, batch: Batch, values: Array, stripes: Array, description: Array
) -> None:
    best = stripes[0, 0]
    failures = 0
    for stripe in range(stripes.shape[0]):
        row = stripes[stripe, 0]
        best = row if batch.fitness[row] < batch.fitness[best] else best
        failures += stripes[stripe, 1]
    description[BEST_COST] = batch.fitness[best]
    description[BEST_VALUE] = values[best]
    description[description.size - 1] = failures
    decode(decoding, batch.genes[best], description[FIRST_COORDINATE : description.size - 1])


def decode_row(row: u32, decoding: Decoding, points: Array, first: i64, numbers: Array) -> None:
    decode(decoding, points[first + i64(row)], numbers[row])


def repeat_row(row: u32, source: Array, numbers: Array) -> None:
    copy_numbers(source, numbers[row])

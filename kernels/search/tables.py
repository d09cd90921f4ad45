"""The arrays and constants that the search kernels share with the host."""

from typing import NamedTuple

from numpy import int64 as i64

from ..primitives import Array

# The kinds of axis.
REAL = 0
INTEGER = 1
CHOICE = 2
PERMUTATION = 3

FARTHEST = 1e30  # the end of an axis that has no bound. It is finite, so that no step overflows

# The least violation costs more than any feasible value. Powers of two, so that scaling loses no digit.
HIGHEST_PLAIN_COST = 2.0**600  # beyond it a cost grows as the value's eighth root, so that every float fits
HIGHEST_FEASIBLE_COST = 2.0**660
COST_PER_VIOLATION = 2.0**830
LEAST_VIOLATION = 2.0**-160
MOST_VIOLATION = 2.0**160


class Cube(NamedTuple):
    """The unit cube that optimizers search.

    A discrete axis is cut into equal stretches, one for each level. A permutation of n items takes
    n axes of n levels, and the ranks of a point's numbers on those axes are the items.

    A real axis may be *open*: a search begins between 0 and 1, but may go on to `lower` and `upper`.
    """

    kinds: Array  # int64 [axis]
    levels: Array  # int64 [axis]: 0 for a real
    lower: Array  # float64 [axis]: 0 or less
    upper: Array  # float64 [axis]: 1 or more


class Scale(NamedTuple):
    """How a point of the cube becomes the coordinates of a user's space."""

    columns: Array  # int64 [axis]: its place among the coordinates
    start: Array  # float64 [axis]: the number at 0, or its logarithm or inverse sinh
    length: Array  # float64 [axis]
    is_log: Array  # bool [axis]
    is_wide: Array  # bool [axis]: on a sinh scale, which is even near 0 and logarithmic far from it
    is_whole: Array  # bool [axis]
    least: Array  # float64 [coordinate]
    most: Array  # float64 [coordinate]


class Pool(NamedTuple):
    """Some individuals."""

    points: Array  # float64 [row, axis]
    costs: Array  # float64 [row]: see `engine.measurements`


class Canvas(NamedTuple):
    """Where a kernel draws some rows of a generation. A point's number becomes `start + number * length`."""

    numbers: Array  # float32 or float64 [row, axis]
    first: i64  # the individual that its first row is for
    start: Array  # float64 [axis]
    length: Array
    least: Array  # float64 [axis]: to which it is then clipped
    most: Array


def copy_point(source: Array, source_row: int, target: Array, target_row: int) -> None:
    for axis in range(source.shape[1]):
        target[target_row, axis] = source[source_row, axis]


def copy_individual(source: Pool, source_row: int, target: Pool, target_row: int) -> None:
    copy_point(source.points, source_row, target.points, target_row)
    target.costs[target_row] = source.costs[source_row]

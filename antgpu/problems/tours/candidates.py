"""Each city's candidate arcs: the few that good tours are mostly made of."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

POOL = 20  # near cities from which each quadrant's nearest are taken
WIDEST_POOL = 1000
WIDER_LOOKS = 400_000  # in all
ROWS_AT_ONCE = 128


def _quadrant_firsts(
    points: NDArray[np.float64], cities: NDArray[np.intp], near: NDArray[np.intp]
) -> NDArray[np.intp]:
    """For each city and quadrant, the first column of `near` that lies in it, or -1."""
    axes = np.argsort(np.ptp(points, axis=0), kind="stable")[-2:]
    x, y = (points[near, axis] - points[cities, axis][:, None] for axis in axes)
    quadrant = np.where((x == 0) & (y == 0), -1, 2 * (x > 0) + (y > 0)).astype(np.int8)
    matches = (quadrant == each for each in range(4))
    return np.column_stack([np.where(match.any(axis=1), match.argmax(axis=1), -1) for match in matches])


def _spread_out(
    points: NDArray[np.float64], cities: NDArray[np.intp], near: NDArray[np.intp], width: int
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Each quadrant's nearest and then the nearest of all, in order; and who has an empty quadrant."""
    firsts = _quadrant_firsts(points, cities, near)
    rank = np.tile(np.arange(near.shape[1], dtype=np.int16), (len(near), 1))
    np.put_along_axis(rank, np.maximum(firsts, 0), -1, axis=1)
    columns = np.sort(np.argsort(rank, axis=1, kind="stable")[:, :width])
    return np.take_along_axis(near, columns, axis=1), firsts.min(axis=1) < 0


def near_points(points: NDArray[np.float64], width: int, norm: float, spread: bool) -> NDArray[np.intp]:
    """The nearest few, nearest first. With `spread`, each quadrant gets one, which links clusters."""
    span = np.ptp(points, axis=0).max() or 1.0
    cities = np.arange(len(points))
    # The tree is quadratic on equal points, and would give them all the same neighbours.
    tree = KDTree(
        (points - points.min(axis=0)) / span + np.random.default_rng(0).random(points.shape) * 1e-12
    )

    def nearest(cities: NDArray[np.intp], count: int) -> NDArray[np.intp]:
        return np.asarray(tree.query(tree.data[cities], 1 + min(count, len(points) - 1), p=norm)[1][:, 1:])

    if not spread:
        return nearest(cities, width)
    near, on_an_edge = _spread_out(points, cities, nearest(cities, POOL), width)
    # A cluster's rim has to look further for the next cluster.
    if (rim := cities[on_an_edge]).size and (pool := min(WIDEST_POOL, WIDER_LOOKS // rim.size)) > POOL:
        near[rim] = _spread_out(points, rim, nearest(rim, pool), width)[0]
    return near


def near_in_matrix(matrix: NDArray[np.int64], width: int) -> NDArray[np.intp]:
    """The nearest in each row, nearest first. Each row breaks its ties in another order."""
    size = len(matrix)
    parts = []
    for first in range(0, size, ROWS_AT_ONCE):
        rows = np.arange(first, min(size, first + ROWS_AT_ONCE))[:, None]
        steps = np.arange(1, size)
        # A length times the size still fits, as a whole tour must, so ties can be broken inside the number.
        keys = (
            np.take_along_axis(matrix[first : first + ROWS_AT_ONCE], (rows + steps) % size, axis=1) * size
            + steps
        )
        nearest = np.sort(np.partition(keys, width - 1, axis=1)[:, :width], axis=1)
        parts.append((rows + nearest) % size)
    return np.concatenate(parts)


def relative_logs(lengths: NDArray[np.float64]) -> NDArray[np.float32]:
    """Base-2 logarithms of each row's lengths over its shortest. A zero counts as a small length."""
    positive = lengths[lengths > 0]
    softened = np.maximum(lengths, 0.1 * np.median(positive) if positive.size else 1.0)
    return np.asarray(np.log2(softened / softened.min(axis=1, keepdims=True)), np.float32)

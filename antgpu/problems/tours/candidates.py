"""Each city's candidate arcs: the few that good tours are mostly made of."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

POOL = 40  # near cities from which each quadrant's nearest are taken
ROWS_AT_ONCE = 512


def near_points(points: NDArray[np.float64], width: int, norm: float, spread: bool) -> NDArray[np.intp]:
    """The nearest few, nearest first. With `spread`, each quadrant gets one, which links clusters."""
    pool = min(len(points) - 1, max(width, POOL * spread))
    span = np.ptp(points, axis=0).max() or 1.0
    # The tree is quadratic on equal points, and would give them all the same neighbours.
    parted = (points - points.min(axis=0)) / span + np.random.default_rng(0).random(points.shape) * 1e-12
    near = KDTree(parted).query(parted, range(2, pool + 2), p=norm)[1]
    if pool == width:
        return np.asarray(near)
    axes = np.argsort(np.ptp(points, axis=0), kind="stable")[-2:]
    x, y = (points[near, axis] - points[:, None, axis] for axis in axes)
    quadrant = np.where((x == 0) & (y == 0), -1, 2 * (x > 0) + (y > 0))
    rank = np.tile(np.arange(pool), (len(points), 1))
    for each in range(4):
        rank[np.arange(len(points)), (quadrant == each).argmax(axis=1)] = -1
    return np.take_along_axis(near, np.sort(np.argsort(rank, axis=1, kind="stable")[:, :width]), axis=1)


def near_in_matrix(matrix: NDArray[np.int64], width: int) -> NDArray[np.intp]:
    """The nearest in each row, nearest first. Each row breaks its ties in another order."""
    size, parts = len(matrix), []
    for first in range(0, size, ROWS_AT_ONCE):
        rows = np.arange(first, min(size, first + ROWS_AT_ONCE))[:, None]
        others = (rows + np.arange(1, size)) % size
        parts.append(
            np.take_along_axis(
                others, np.argsort(matrix[rows, others], axis=1, kind="stable")[:, :width], axis=1
            )
        )
    return np.concatenate(parts)


def relative_logs(lengths: NDArray[np.float64]) -> NDArray[np.float32]:
    """Base-2 logarithms of each row's lengths over its shortest. A zero counts as a small length."""
    positive = lengths[lengths > 0]
    softened = np.maximum(lengths, 0.1 * np.median(positive) if positive.size else 1.0)
    return np.asarray(np.log2(softened / softened.min(axis=1, keepdims=True)), np.float32)

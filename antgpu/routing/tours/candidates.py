"""Each city's candidate arcs: the few that good tours are mostly made of."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

POOL = 16  # near cities from which each quadrant's nearest are taken
POOL_ACROSS_GAPS = 24
QUADRANTS = 4  # numbered so that opposite ones add up to 3
NO_QUADRANT = -1
ROWS_AT_ONCE = 128

Indices = NDArray[np.intp]


def _quadrants(plane: NDArray[np.float64], cities: Indices, near: Indices) -> NDArray[np.int8]:
    """In which of its city's quadrants each of `near` lies."""
    x, y = (axis[near] - axis[cities][:, None] for axis in plane)
    return np.where((x == 0) & (y == 0), NO_QUADRANT, 2 * (x > 0) + (y > 0)).astype(np.int8)


def _nearest(tree: KDTree, points: NDArray[np.float64], count: int, norm: float) -> Indices:
    return np.asarray(tree.query(points, range(1, 1 + min(count, tree.n)), p=norm)[1])


def _spread_out(tree: KDTree, plane: NDArray[np.float64], near: Indices, width: int, norm: float) -> Indices:
    """Each quadrant's nearest, and then the nearest of all.

    A city with an empty quadrant is on the rim of a cluster. It gets the nearest city of a rim that faces it.
    """
    points = tree.data
    cities = np.arange(len(points))
    quadrants = _quadrants(plane, cities, near)
    is_wanted = np.zeros((len(points), near.shape[1] + QUADRANTS), bool)
    across = np.zeros((len(points), QUADRANTS), np.intp)
    rims = []
    for quadrant in range(QUADRANTS):
        is_inside = quadrants == quadrant
        is_wanted[cities, is_inside.argmax(axis=1)] = True
        rims.append(cities[~is_inside.any(axis=1)])
    for quadrant, (rim, facing) in enumerate(zip(rims, rims[::-1], strict=True)):
        if rim.size and facing.size:
            far = facing[_nearest(KDTree(points[facing]), points[rim], POOL_ACROSS_GAPS, norm)]
            is_inside = _quadrants(plane, rim, far) == quadrant
            across[rim, quadrant] = far[np.arange(len(rim)), is_inside.argmax(axis=1)]
            is_wanted[rim, near.shape[1] + quadrant] = is_inside.any(axis=1)
    columns = np.argsort(~is_wanted, axis=1, kind="stable")[:, :width]
    chosen = np.take_along_axis(np.hstack([near, across]), columns, axis=1)
    lengths = np.linalg.norm(points[chosen] - points[:, None], norm, axis=2)
    return np.take_along_axis(chosen, lengths.argsort(axis=1, kind="stable"), axis=1)


def near_points(points: NDArray[np.float64], width: int, norm: float, spread: bool) -> Indices:
    """The nearest few, nearest first. With `spread`, each quadrant gets one, which links clusters."""
    span = np.ptp(points, axis=0).max() or 1.0
    # The tree is quadratic on equal points, and would give them all the same neighbours.
    jitter = np.random.default_rng(0).random(points.shape) * 1e-12
    tree = KDTree((points - points.min(axis=0)) / span + jitter)
    near = _nearest(tree, tree.data, 1 + (POOL if spread else width), norm)[:, 1:]
    plane = points.T[np.argsort(np.ptp(points, axis=0), kind="stable")[-2:]]  # the two widest axes
    return _spread_out(tree, plane, near, width, norm) if spread else near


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

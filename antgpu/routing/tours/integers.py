"""Distances as 64-bit integers, as fine as a whole tour's length leaves room for."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from antgpu.kernels.tours import cities as kernel
from antgpu.places import distances as metrics
from antgpu.places.places import Ends, Places

LONGEST_TOUR = 2**55
ROWS_AT_ONCE = 256  # so that no step needs a second copy of a large matrix
FINEST = 2**40  # steps in the longest distance: float64 holds these, with room for rounding errors


def integer_points(places: Places) -> tuple[NDArray[np.float64], tuple[int, float, float], float]:
    """Points in three dimensions, the kind, scale and bias of their rule, and their factor of length."""
    metric = places.metric
    points = np.pad(places.values, ((0, 0), (0, 3 - places.values.shape[1])))
    finest = min(FINEST, LONGEST_TOUR // len(points) // 3)
    if metric == "GEO":
        radians = metrics.TSPLIB_PI * metrics.geo_degrees(places.values[:, :2]) / 180
        return metrics.unit_vectors(radians), (kernel.SPHERE, metrics.TSPLIB_EARTH_KM, 1.0), 1.0
    if metric == "GEOM":
        radius = 1000 * metrics.TSPLIB_EARTH_KM
        return metrics.unit_vectors(np.radians(places.values)), (kernel.SPHERE, radius, 1.0), 1.0
    if metric == metrics.GLOBE:
        return (
            metrics.unit_vectors(np.radians(places.values)),
            (kernel.SPHERE, metrics.EARTH_KM * 1e6, 0.5),
            1e6,
        )
    kind, scale = {"MAN": (kernel.MANHATTAN, 1.0), "MAX": (kernel.MAXIMUM, np.inf)}.get(
        metric[:3], (kernel.EUCLIDEAN, 1.0)
    )
    if metric in metrics.XRAY_SPEEDS:
        speeds = metrics.XRAY_SPEEDS[metric]
        points = 100 * points / speeds
        kind = kernel.MAXIMUM
        scale = 36_000 / speeds[0]
    span = float(np.ptp(points, axis=0).max())
    if span > finest or (metric == metrics.PLANE and span > 1e-290):
        factor = 2.0 ** np.floor(np.log2(finest / span))
        return (
            (points - points.min(axis=0)) * factor,
            (kind, scale * factor, 0.5),
            factor / 10**0.5 if metric == "ATT" else factor,
        )
    if metric in ("CEIL_2D", "CEIL_3D", "ATT"):
        return points, (kernel.CEILING, 10.0 if metric == "ATT" else 1.0, 0.0), 1.0
    return points, (kind, scale, 0.0 if metric.startswith("FLOOR") else 0.5), 1.0


def _greedy_length(matrix: NDArray[Any], ends: Ends) -> float:
    """Of the round trip that always takes the nearest place, or of the path if its end is fixed."""
    last = (ends.start or 0) if ends.end is None else ends.end
    here = int(last == 0) if ends.start is None and ends.end is not None else ends.start or 0
    left = ~np.isin(np.arange(len(matrix)), (here, last))
    length = 0.0
    while left.any():
        options = np.flatnonzero(left)
        onward = int(options[matrix[here, options].argmin()])
        length = length + float(matrix[here, onward])
        here = onward
        left[onward] = False
    return length + float(matrix[here, last])


def integer_matrix(places: Places, ends: Ends) -> tuple[NDArray[np.int64], float]:
    """The matrix, in which a forbidden arc costs more than any tour, and its factor of length.

    A "big M" must not swamp the other distances. An arc longer than a whole known tour is as good as
    forbidden; and one value above any sum of the others need only stay above it.
    """
    matrix = places.values
    size = len(matrix) + 1
    allowed = np.isfinite(matrix)
    if not places.fixed_edges:
        allowed &= matrix <= _greedy_length(matrix, ends)
    room = LONGEST_TOUR // size // (1 if allowed.all() else size)
    longest = matrix.max(where=allowed, initial=0)
    enough = size * float(matrix.max(where=allowed & (matrix < longest), initial=0))
    if 0 < enough < longest / 2**20:
        longest = enough
    blocks = [slice(first, first + ROWS_AT_ONCE) for first in range(0, len(matrix), ROWS_AT_ONCE)]

    def capped(rows: slice) -> NDArray[Any]:
        return np.asarray(np.minimum(np.where(allowed[rows], matrix[rows], 0), longest))

    is_exact = longest <= room and all((block == np.floor(block)).all() for block in map(capped, blocks))
    factor = (
        1.0 if is_exact else 2.0 ** min(1000, np.floor(np.log2(min(room, 2**52)) - np.log2(float(longest))))
    )
    integers = np.empty(matrix.shape, np.int64)
    for rows in blocks:
        integers[rows] = capped(rows) if is_exact else np.rint(capped(rows) * factor)
    integers[~allowed] = int(integers.max()) * size + 1
    return integers, factor


def reduced(matrix: NDArray[np.int64]) -> tuple[NDArray[np.int64], int]:
    """Less each row's and column's least, which every tour pays. The nearest are then better candidates."""
    np.fill_diagonal(matrix, kernel.IMPOSSIBLE)
    matrix -= (rows := matrix.min(axis=1))[:, None]
    matrix -= (columns := matrix.min(axis=0))
    np.fill_diagonal(matrix, 0)
    return matrix, int(rows.sum() + columns.sum())

"""Distances as 64-bit integers, as fine as a whole tour's length leaves room for."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from antgpu.kernels.tours import cities as kernel
from antgpu.problems.tours import places as metrics
from antgpu.problems.tours.places import Ends, Places

LONGEST_TOUR = 2**55
FINEST = 2**40  # steps in the longest distance: float64 holds these, with room for rounding errors


def _unit_vectors(radians: NDArray[np.float64]) -> NDArray[np.float64]:
    latitude, longitude = radians.T
    return np.column_stack(
        [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]
    )


def integer_points(places: Places) -> tuple[NDArray[np.float64], tuple[int, float, float], float]:
    """Points in three dimensions, the kind, scale and bias of their rule, and their factor of length."""
    metric, points = places.metric, np.pad(places.values, ((0, 0), (0, 3 - places.values.shape[1])))
    finest = min(FINEST, LONGEST_TOUR // len(points) // 3)
    if metric == "GEO":
        radians = metrics.TSPLIB_PI * metrics.geo_degrees(places.values[:, :2]) / 180
        return _unit_vectors(radians), (kernel.SPHERE, metrics.TSPLIB_EARTH_KM, 1.0), 1.0
    if metric == metrics.GLOBE:
        return _unit_vectors(np.radians(places.values)), (kernel.SPHERE, metrics.EARTH_KM * 1e6, 0.5), 1e6
    kind, scale = {"MAN": (kernel.MANHATTAN, 1.0), "MAX": (kernel.MAXIMUM, np.inf)}.get(
        metric[:3], (kernel.EUCLIDEAN, 1.0)
    )
    if metric in metrics.XRAY_SPEEDS:
        speeds = metrics.XRAY_SPEEDS[metric]
        points, kind, scale = 100 * points / speeds, kernel.MAXIMUM, 36_000 / speeds[0]
    span = float(np.ptp(points, axis=0).max())
    if span > finest or (metric == metrics.PLANE and span > 1e-290):
        factor = 2.0 ** np.floor(np.log2(finest / span))
        return (
            (points - points.min(axis=0)) * factor,
            (kind, scale * factor, 0.5),
            factor / 10**0.5 if metric == "ATT" else factor,
        )
    if metric in ("CEIL_2D", "ATT"):
        return points, (kernel.CEILING, 10.0 if metric == "ATT" else 1.0, 0.0), 1.0
    return points, (kind, scale, 0.5), 1.0


def _greedy_length(matrix: NDArray[Any], ends: Ends) -> float:
    """Of the round trip that always takes the nearest place, or of the path if its end is fixed."""
    last = (ends.start or 0) if ends.end is None else ends.end
    here = int(last == 0) if ends.start is None and ends.end is not None else ends.start or 0
    left, length = ~np.isin(np.arange(len(matrix)), (here, last)), 0.0
    while left.any():
        options = np.flatnonzero(left)
        onward = int(options[matrix[here, options].argmin()])
        length, here, left[onward] = length + float(matrix[here, onward]), onward, False
    return length + float(matrix[here, last])


def integer_matrix(places: Places, ends: Ends) -> tuple[NDArray[np.int64], float]:
    """The matrix, in which a forbidden arc costs more than any tour, and its factor of length.

    A "big M" must not swamp the other distances. An arc longer than a whole known tour is as good as
    forbidden; and one value above any sum of the others need only stay above it.
    """
    matrix, size, forbidden = places.values, len(places.values) + 1, np.isinf(places.values)
    if not places.fixed_edges:
        forbidden = forbidden | (matrix > _greedy_length(matrix, ends))
    finite = np.where(forbidden, 0, matrix)
    room = LONGEST_TOUR // size // (size if forbidden.any() else 1)
    is_longest = finite == finite.max()
    enough = size * float(finite[~is_longest].max(initial=0))
    if 0 < enough < finite.max() / 2**20:
        finite = np.where(is_longest, enough, finite)
    longest = float(finite.max())
    if longest <= room and (finite == np.floor(finite)).all():
        integers, factor = finite.astype(np.int64), 1.0
    else:
        factor = 2.0 ** min(1000, np.floor(np.log2(min(room, 2**52)) - np.log2(longest)))
        integers = np.rint(finite * factor).astype(np.int64)
    integers[forbidden] = int(integers.max()) * size + 1
    return integers, factor


def reduced(matrix: NDArray[np.int64]) -> tuple[NDArray[np.int64], int]:
    """Less each row's and column's least, which every tour pays. The nearest are then better candidates."""
    np.fill_diagonal(matrix, kernel.IMPOSSIBLE)
    matrix -= (rows := matrix.min(axis=1))[:, None]
    matrix -= (columns := matrix.min(axis=0))
    np.fill_diagonal(matrix, 0)
    return matrix, int(rows.sum() + columns.sum())

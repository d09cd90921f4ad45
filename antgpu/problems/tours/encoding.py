"""Every kind of problem as the one that the kernels solve: closed, symmetric, and in integers.

An open path gets an extra city, the gap, at no distance from any other and fixed to the path's
chosen ends. An asymmetric place becomes two cities (Jonker and Volgenant's transformation).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from antgpu.errors import InputError
from antgpu.kernels.tours import cities as kernel
from antgpu.kernels.tours.cities import NOBODY, Cities, Rule
from antgpu.problems.tours import places as metrics
from antgpu.problems.tours.candidates import near_in_matrix, near_points, relative_logs
from antgpu.problems.tours.places import Places

FEWEST_CITIES = 4  # fewer places have at most six orders
LARGEST_CROWD = 3
LONGEST_TOUR = 2**55
FINEST = 2**40  # steps in the longest distance: float64 holds these, with room for rounding errors


class Ends(NamedTuple):
    """A closed tour is only listed from its start. An open path is held to the ends that are given."""

    is_open: bool = False
    start: int | None = 0
    end: int | None = None


@dataclass(frozen=True, eq=False)
class Encoding:
    cities: Cities
    place_of: NDArray[np.intp]  # each city's place; the gap's is one past the last
    ends: Ends
    scale: float  # a tour's true length is about `encoded / scale + offset`
    offset: float
    companions: Mapping[int, list[int]] = field(default_factory=dict)  # places that share another's city

    @property
    def size(self) -> int:
        return len(self.place_of)

    @property
    def directed(self) -> bool:
        return bool(self.cities.rule.kind == kernel.DIRECTED)

    def true_length(self, encoded: Any) -> Any:
        return encoded / self.scale + self.offset

    def decode(self, order: NDArray[Any]) -> list[int]:
        """The places of a tour of cities, from its start."""
        return [each for place in self._places_in(order) for each in (place, *self.companions.get(place, ()))]

    def _places_in(self, order: NDArray[Any]) -> list[int]:
        if self.directed:
            first = int(np.flatnonzero(order == 0)[0])
            order = order if order[(first + 1) % len(order)] == 1 else order[::-1]
            order = order[order % 2 == 0]
        places, (is_open, start, end) = self.place_of[order], self.ends
        places = np.roll(places, -int(np.flatnonzero(places == (places.max() if is_open else start or 0))[0]))
        if not is_open:
            turn = not self.directed and len(places) > 2 and places[1] > places[-1]
            return list(map(int, np.roll(places[::-1], 1) if turn else places))
        turn = not self.directed and (places[-1] == start or places[1] == end)
        return list(map(int, places[:0:-1] if turn else places[1:]))


def _unit_vectors(radians: NDArray[np.float64]) -> NDArray[np.float64]:
    latitude, longitude = radians.T
    return np.column_stack(
        [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]
    )


def _integer_points(places: Places) -> tuple[NDArray[np.float64], tuple[int, float, float], float]:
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


def _integer_matrix(places: Places, ends: Ends) -> tuple[NDArray[np.int64], float]:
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


def _reduced(matrix: NDArray[np.int64]) -> tuple[NDArray[np.int64], int]:
    """Less each row's and column's least, which every tour pays. The nearest are then better candidates."""
    np.fill_diagonal(matrix, kernel.IMPOSSIBLE)
    matrix -= (rows := matrix.min(axis=1))[:, None]
    matrix -= (columns := matrix.min(axis=0))
    np.fill_diagonal(matrix, 0)
    return matrix, int(rows.sum() + columns.sum())


def _fixed_table(edges: Sequence[tuple[int, int]], size: int) -> NDArray[np.int32]:
    pairs = np.unique(np.sort(np.array(edges, np.intp).reshape(-1, 2), axis=1), axis=0)
    chains = connected_components(
        coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(size, size)), directed=False
    )[0]
    if np.bincount(pairs.ravel(), minlength=1).max() > 2 or (len(pairs) > size - chains and chains > 1):
        raise InputError(
            "no tour can hold all the fixed edges: with the path's ends they branch or close a loop"
        )
    table = np.full((size, 2), NOBODY, np.int32)
    for a, b in pairs[: size - 1].tolist():  # of a whole fixed tour, the last edge follows from the others
        table[a, int(table[a, 0] != NOBODY)], table[b, int(table[b, 0] != NOBODY)] = b, a
    return table


def _end_edges(ends: Ends, gap: int) -> list[tuple[int, int]]:
    edges = ((gap, ends.start), (ends.end, gap)) if ends.is_open else ()
    return [(a, b) for a, b in edges if a is not None and b is not None]


def _with_gap(
    near: NDArray[np.intp], logs: NDArray[np.float32]
) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """Any city may end an open path, so the gap is everyone's first candidate."""
    near = np.vstack([np.column_stack([np.full(len(near), len(near)), near]), np.arange(near.shape[1] + 1)])
    return near, np.pad(logs, ((0, 1), (1, 0)))


def _companions(places: Places, ends: Ends) -> dict[int, list[int]]:
    """A crowd on one spot would fill its own candidate lists, so it becomes one city."""
    _, spot, crowds = np.unique(places.values, axis=0, return_inverse=True, return_counts=True)
    held = {ends.start or 0, ends.end, *(place for edge in places.fixed_edges for place in edge)}
    groups: dict[int, list[int]] = {}
    for place in np.flatnonzero(crowds[spot.ravel()] > LARGEST_CROWD).tolist():
        if place not in held:
            groups.setdefault(int(spot.flat[place]), []).append(place)
    companions = {group[0]: group[1:] for group in groups.values()}
    return companions if len(places.ids) - sum(map(len, companions.values())) >= FEWEST_CITIES else {}


def _encode_points(places: Places, ends: Ends, width: int, spread: bool) -> Encoding:
    points, (kind, scale, bias), factor = _integer_points(places)
    total, companions = len(points), _companions(places, ends)
    kept = np.setdiff1d(np.arange(total), [place for group in companions.values() for place in group])
    size, place_of = len(kept), kept[KDTree(points[kept], leafsize=2).indices]  # near places get near indices
    points = points[place_of]
    norm = {kernel.MANHATTAN: 1, kernel.MAXIMUM: np.inf}.get(kind, 2)
    near = near_points(points, min(width, size - 1), norm, spread)
    logs = relative_logs(np.linalg.norm(points[near] - points[:, None], norm, axis=2))
    if ends.is_open:
        (near, logs), points, place_of = (
            _with_gap(near, logs),
            np.pad(points, ((0, 1), (0, 0))),
            np.append(place_of, total),
        )
    city_of, edges = np.zeros(total + 1, np.intp), [*places.fixed_edges, *_end_edges(ends, total)]
    city_of[place_of] = np.arange(len(place_of))
    fixed = _fixed_table([(city_of[a], city_of[b]) for a, b in edges], len(place_of))
    rule = Rule(
        np.int64(kind),
        np.float64(scale),
        np.float64(bias),
        np.int64(size if ends.is_open else NOBODY),
        np.int64(bool(edges)),
    )
    cities = Cities(points, np.zeros(0, np.int64), fixed, near.astype(np.int32), logs.ravel(), rule)
    return Encoding(cities, place_of, ends, factor, 0, companions)


def _encode_matrix(places: Places, ends: Ends, width: int) -> Encoding:
    matrix, factor = _integer_matrix(places, ends)
    gap, edges = (
        len(matrix) if ends.is_open else NOBODY,
        [*places.fixed_edges, *_end_edges(ends, len(matrix))],
    )
    matrix = np.pad(matrix, (0, int(ends.is_open)))
    size, width, offset = len(matrix), min(width, len(matrix) - 1), 0
    if places.is_directed:
        matrix, offset = _reduced(matrix)
        kind, place_of, gap = kernel.DIRECTED, np.arange(2 * size) // 2, max(2 * gap, NOBODY)
        edges = [(2 * a + 1, 2 * b) for a, b in edges] + [(2 * p, 2 * p + 1) for p in range(size)]
        inward, outward = near_in_matrix(matrix.T, width), near_in_matrix(matrix, width)
        near = np.stack([2 * inward + 1, 2 * outward], axis=1).reshape(-1, width)
        rows = np.arange(size)[:, None]
        lengths = np.stack([matrix[inward, rows], matrix[rows, outward]], axis=1).reshape(-1, width)
    else:
        kind, place_of, near = kernel.MATRIX, np.arange(size), near_in_matrix(matrix, width)
        lengths = np.take_along_axis(matrix, near, axis=1)
    rule = Rule(np.int64(kind), np.float64(0), np.float64(0), np.int64(gap), np.int64(bool(edges)))
    fixed, logs = _fixed_table(edges, len(place_of)), relative_logs(lengths.astype(np.float64))
    cities = Cities(
        np.zeros((len(place_of), 3)), matrix.ravel(), fixed, near.astype(np.int32), logs.ravel(), rule
    )
    return Encoding(cities, place_of, ends, factor, offset / factor)


def encode(places: Places, ends: Ends, width: int, spread: bool = False) -> Encoding:
    """For four places or more, with up to `width` candidates each; `spread` is as in `near_points`."""
    if places.metric == metrics.MATRIX:
        return _encode_matrix(places, ends, width)
    return _encode_points(places, ends, width, spread)

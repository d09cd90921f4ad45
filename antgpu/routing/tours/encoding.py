"""Every kind of problem as the one that the kernels solve: closed, symmetric, and in integers.

An open path gets an extra city, the gap, at no distance from any other and fixed to the path's
chosen ends. An asymmetric place becomes two cities (Jonker and Volgenant's transformation).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from antgpu.backends import Kernel
from antgpu.backends.host import HostBackend
from antgpu.errors import InputError
from antgpu.kernels.tours import cities as kernel
from antgpu.kernels.tours.cities import NOBODY, Cities, DistanceRule
from antgpu.places.places import Ends, Places
from antgpu.routing.tours.candidates import near_in_matrix, near_points, relative_logs
from antgpu.routing.tours.integers import integer_matrix, integer_points, reduced

MEASURE_CANDIDATES = Kernel(kernel.measure_candidates)

FEWEST_CITIES = 4  # fewer places have at most six orders
LARGEST_CROWD = 3
WITHOUT_A_KERNEL = ("GEO_MEEUS", "GEOM_MEEUS", "TOR_2D", "TOR_3D")  # rare metrics, which get a matrix


@dataclass(frozen=True, eq=False)
class TourEncoding:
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
        places = self.place_of[order]
        (is_open, start, end) = self.ends
        places = np.roll(places, -int(np.flatnonzero(places == (places.max() if is_open else start or 0))[0]))
        if not is_open:
            turn = not self.directed and len(places) > 2 and places[1] > places[-1]
            return list(map(int, np.roll(places[::-1], 1) if turn else places))
        turn = not self.directed and (places[-1] == start or places[1] == end)
        return list(map(int, places[:0:-1] if turn else places[1:]))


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
        table[a, int(table[a, 0] != NOBODY)] = b
        table[b, int(table[b, 0] != NOBODY)] = a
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


def cities_at(
    points: NDArray[np.float64], fixed: NDArray[np.int32], rule: DistanceRule, width: int, spread: bool
) -> Cities:
    """Any gap is the last of the points."""
    real = points if rule.gap == NOBODY else points[:-1]
    norm = {kernel.MANHATTAN: 1, kernel.MAXIMUM: np.inf}.get(int(rule.kind), 2)
    near = near_points(real, min(width, len(real) - 1), norm, spread)
    logs = relative_logs(np.linalg.norm(real[near] - real[:, None], norm, axis=2))
    if rule.gap != NOBODY:
        near, logs = _with_gap(near, logs)
    cities = Cities(
        points=points,
        matrix=np.zeros(0, np.int64),
        fixed=fixed,
        candidates=near.astype(np.int32),
        lengths=np.empty(near.shape, np.int64),
        log_length=logs.ravel(),
        rule=rule,
    )
    HostBackend("serial", 1).launch(MEASURE_CANDIDATES, len(points), cities, cities.lengths)
    return cities


def any_cities() -> Cities:
    """To compile kernels with."""
    rule = DistanceRule(np.int64(0), np.float64(1), np.float64(0), np.int64(NOBODY), np.int64(0))
    return cities_at(np.eye(3), np.full((3, 2), NOBODY, np.int32), rule, width=1, spread=False)


def _encode_points(places: Places, ends: Ends, width: int, spread: bool) -> TourEncoding:
    points, (kind, scale, bias), factor = integer_points(places)
    total = len(points)
    companions = _companions(places, ends)
    kept = np.setdiff1d(np.arange(total), [place for group in companions.values() for place in group])
    size = len(kept)  # near places get near indices
    place_of = kept[KDTree(points[kept], leafsize=2).indices]
    points = points[place_of]
    if ends.is_open:
        points = np.pad(points, ((0, 1), (0, 0)))
        place_of = np.append(place_of, total)
    city_of = np.zeros(total + 1, np.intp)
    edges = [*places.fixed_edges, *_end_edges(ends, total)]
    city_of[place_of] = np.arange(len(place_of))
    fixed = _fixed_table([(city_of[a], city_of[b]) for a, b in edges], len(place_of))
    rule = DistanceRule(
        np.int64(kind),
        np.float64(scale),
        np.float64(bias),
        np.int64(size if ends.is_open else NOBODY),
        np.int64(bool(edges)),
    )
    return TourEncoding(cities_at(points, fixed, rule, width, spread), place_of, ends, factor, 0, companions)


def _encode_matrix(places: Places, ends: Ends, width: int) -> TourEncoding:
    matrix, factor = integer_matrix(places, ends)
    gap = len(matrix) if ends.is_open else NOBODY
    edges = [*places.fixed_edges, *_end_edges(ends, len(matrix))]
    if ends.is_open:
        matrix = np.pad(matrix, (0, 1))
    size = len(matrix)
    width = min(width, len(matrix) - 1)
    offset = 0
    if places.is_directed:
        matrix, offset = reduced(matrix)
        kind = kernel.DIRECTED
        place_of = np.arange(2 * size) // 2
        gap = max(2 * gap, NOBODY)
        edges = [(2 * a + 1, 2 * b) for a, b in edges] + [(2 * p, 2 * p + 1) for p in range(size)]
        inward = near_in_matrix(matrix.T, width)
        outward = near_in_matrix(matrix, width)
        near = np.stack([2 * inward + 1, 2 * outward], axis=1).reshape(-1, width)
        rows = np.arange(size)[:, None]
        lengths = np.stack([matrix[inward, rows], matrix[rows, outward]], axis=1).reshape(-1, width)
    else:
        kind = kernel.MATRIX
        place_of = np.arange(size)
        near = near_in_matrix(matrix, width)
        lengths = np.take_along_axis(matrix, near, axis=1)
    rule = DistanceRule(np.int64(kind), np.float64(0), np.float64(0), np.int64(gap), np.int64(bool(edges)))
    fixed = _fixed_table(edges, len(place_of))
    logs = relative_logs(lengths.astype(np.float64))
    cities = Cities(
        points=np.zeros((len(place_of), 3)),
        matrix=matrix.ravel(),
        fixed=fixed,
        candidates=near.astype(np.int32),
        lengths=lengths,
        log_length=logs.ravel(),
        rule=rule,
    )
    return TourEncoding(cities, place_of, ends, factor, offset / factor)


def encode(places: Places, ends: Ends, width: int, spread: bool = False) -> TourEncoding:
    """For four places or more, with up to `width` candidates each; `spread` is as in `near_points`."""
    if places.metric in WITHOUT_A_KERNEL:
        places = places.tabulated()
    if places.is_matrix:
        return _encode_matrix(places, ends, width)
    return _encode_points(places, ends, width, spread)

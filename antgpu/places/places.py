"""Places to visit, and the true distances between them, as the user gave them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from antgpu.errors import InputError
from antgpu.io.network import Network, path_to
from antgpu.places.distances import (
    EARTH_KM,
    GLOBE,
    IN_DEGREES,
    IN_MINUTES,
    MATRIX,
    between,
    geo_degrees,
    unit_vectors,
)
from antgpu.text import listed

MOST_POINTS = 200_000
MOST_MATRIX_PLACES = 5000
LARGEST = 1e150  # so that a square is finite too
FEWEST_IN_A_TRIANGLE = 3  # distances, of a matrix that could be half of a symmetric one
UNKNOWN_UNIT = "input units"
OPEN_SEA_KM = 500  # there is no land this near to latitude 0, longitude 0
REACHES = (1 + 1e-6, 2, 8)  # how far to look for a leg's path, in turn, as multiples of its likely weight


class Ends(NamedTuple):
    """A closed tour is only listed from its start. An open path is held to the ends that are given."""

    is_open: bool = False
    start: int | None = 0
    end: int | None = None


@dataclass(frozen=True, eq=False)
class Places:
    ids: Sequence[Hashable]
    metric: str
    values: NDArray[Any]  # the matrix, or a row of coordinates per place: latitude first on a globe
    fixed_edges: Sequence[tuple[int, int]] = ()
    name: str = "tour"
    display: NDArray[np.float64] | None = None  # positions to draw a matrix's places at
    columns: Sequence[str] = ()  # of a CSV file, whose rows are handed back in the tour's order
    rows: Sequence[Sequence[str]] = ()
    network: Network | None = None  # whose shortest paths the matrix holds
    nodes: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))  # each place's, in it
    skipped: Sequence[Hashable] = ()  # ids that were left out, as unreachable
    period: float = np.inf  # the size of a torus
    is_displayed_in_degrees: bool = False  # as longitude and latitude
    length_unit: str | None = None  # where the input says, and the metric does not
    times: NDArray[np.float64] | None = None  # minutes along the graph's same paths, which are not stored
    skipped_rows: Sequence[Sequence[str]] = ()  # the cells of the places that were left out

    @property
    def unit(self) -> str:
        return self.length_unit or ("km" if self.metric in (GLOBE, *IN_MINUTES) else UNKNOWN_UNIT)

    @property
    def is_matrix(self) -> bool:
        return self.metric == MATRIX

    @cached_property
    def is_directed(self) -> bool:
        return self.is_matrix and not np.array_equal(self.values, self.values.T)

    @property
    def latlon(self) -> NDArray[np.float64] | None:
        if self.display is not None and (
            self.is_displayed_in_degrees or (self.network and self.network.geographic)
        ):
            return self.display[:, ::-1]
        if self.metric in IN_MINUTES:
            return geo_degrees(self.values)
        return self.values if self.metric in IN_DEGREES else None

    def lengths(self, starts: ArrayLike, ends: ArrayLike) -> NDArray[Any]:
        """From each place in `starts` to its counterpart in `ends`."""
        a = np.asarray(starts, np.intp)
        b = np.asarray(ends, np.intp)
        if self.is_matrix:
            return np.asarray(self.values[a, b])
        return np.where(a == b, 0, between(self.metric, self.values[a], self.values[b], self.period))

    def tabulated(self) -> "Places":
        """The same places, with their distances worked out as a matrix."""
        check_count(len(self.ids), MOST_MATRIX_PLACES)
        everyone = np.arange(len(self.ids))
        matrix = np.array([self.lengths(np.full_like(everyone, place), everyone) for place in everyone])
        return replace(self, metric=MATRIX, values=matrix)

    def walk(self, stops: Sequence[int]) -> list[int]:
        """The nodes of the graph that lead through these places. Without a graph, the places themselves."""
        if self.network is None:
            return list(stops)
        arcs = self.network.matrix()
        distance = self.network.distance
        weight_per_length = 1.0 if distance is None else self.network.length.sum() / (distance.sum() or 1.0)
        nodes = [int(self.nodes[stops[0]])]
        for start, end in pairwise(stops):
            likely_weight = self.values[start, end] * weight_per_length
            nodes += _shortest_path(arcs, nodes[-1], int(self.nodes[end]), likely_weight)[1:]
        return nodes


def _shortest_path(arcs: csr_array, start: int, end: int, likely_weight: float) -> list[int]:
    for limit in *(reach * likely_weight for reach in REACHES), np.inf:
        weights, predecessors = dijkstra(arcs, indices=start, return_predecessors=True, limit=limit)
        if np.isfinite(weights[end]):
            break
    return path_to(end, predecessors)


def check_count(places: int, most: int) -> None:
    if not places:
        raise InputError("there are no places to visit")
    if places > most:
        kind = "with coordinates" if most == MOST_POINTS else "in a matrix or a graph"
        raise InputError(f"the limit is {most:,} places {kind}, not {places:,}")


def _numbers(values: ArrayLike, what: str, copy: bool = True) -> NDArray[Any]:
    try:
        array = np.asarray(values)
        return array.astype(np.int64 if array.dtype.kind in "bi" else np.float64, copy=copy)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{what} must be a rectangular array of numbers") from None


def _check_geocoding(latlon: NDArray[np.float64], ids: Sequence[Hashable]) -> None:
    """A geocoder gives 0, 0 when it fails. Places round the globe, or at whole degrees, may mean it."""
    is_zero = ~latlon.any(axis=1)
    if not is_zero.any() or (latlon % 1 == 0).all():
        return
    points = EARTH_KM * unit_vectors(np.radians(latlon))
    others = points[~is_zero]
    gap = np.linalg.norm(others - points[is_zero][0], axis=1).min()
    width = 2 * np.median(np.linalg.norm(others - others.mean(axis=0), axis=1))
    if gap > max(OPEN_SEA_KM, width):
        names = listed([repr(ids[place]) for place in np.flatnonzero(is_zero).tolist()])
        raise InputError(
            f"the position of {names} is latitude 0, longitude 0, at sea and far from the other places, "
            "as when an address is not found: correct it, or write 0.0001 if it is meant"
        )


def _check_triangles(matrix: NDArray[Any]) -> None:
    """Half of a symmetric matrix looks like a matrix of changeovers that are free one way."""
    fewer, more = sorted(np.count_nonzero(half(matrix > 0)) for half in (np.triu, np.tril))
    if not fewer and more >= FEWEST_IN_A_TRIANGLE:
        raise InputError(
            "one triangle of the matrix is all zeros: mirror the other, or in a table leave it blank; "
            "if those arcs are free, give one of them a tiny length"
        )


def places_at(
    points: ArrayLike, metric: str, ids: Sequence[Hashable] | None = None, **details: Any
) -> Places:
    values = _numbers(points, "the points").astype(np.float64)
    check_count(len(np.atleast_1d(values)), MOST_POINTS)
    if values.ndim != 2 or values.shape[1] not in ((2,) if metric == GLOBE else (2, 3)):
        raise InputError(
            f"expected two coordinates for each place, not shape {values.shape}; give distances as matrix="
        )
    ids = range(len(values)) if ids is None else ids
    if (faulty := np.argwhere(~(np.abs(values) <= ((90, 360) if metric == GLOBE else LARGEST)))).size:
        place, axis = faulty[0]
        name = ("latitude", "longitude")[axis] if metric == GLOBE else "xyz"[axis]
        could_be_longitude = name == "latitude" and abs(values[place, 0]) <= 180
        hint = "; are latitude and longitude swapped?" if could_be_longitude else ""
        raise InputError(f"the {name} of place {ids[place]!r} cannot be {values[place, axis]}{hint}")
    if metric == GLOBE:
        _check_geocoding(values, ids)
    return Places(ids, metric, values, **details)


def places_in_matrix(
    matrix: ArrayLike, ids: Sequence[Hashable] | None = None, copy: bool = True, **details: Any
) -> Places:
    """Row `a`, column `b` is the way from `a` to `b`. Infinity forbids it, and the diagonal is ignored."""
    values = _numbers(matrix, "the matrix", copy)
    if isinstance(matrix, np.ma.MaskedArray):
        values = np.where(np.ma.getmaskarray(matrix), np.inf, values)
    check_count(len(np.atleast_1d(values)), MOST_MATRIX_PLACES)
    if values.ndim != 2 or values.shape[0] != values.shape[1]:
        raise InputError(f"a distance matrix must be square, not of shape {values.shape}")
    ids = range(len(values)) if ids is None else ids
    np.fill_diagonal(values, 0)
    if (faulty := np.argwhere(~((values >= 0) & ((values <= LARGEST**2) | np.isinf(values))))).size:
        row, column = faulty[0]
        value = "NaN" if np.isnan(values[row, column]) else values[row, column]
        raise InputError(
            f"the distance in row {ids[row]!r}, column {ids[column]!r} is {value}: "
            "it must be 0 or more, or inf to forbid the arc"
        )
    _check_triangles(values)
    return Places(ids, MATRIX, values, **details)

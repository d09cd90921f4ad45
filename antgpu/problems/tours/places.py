"""Places to visit, and the true distances between them, as the user gave them."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse.csgraph import dijkstra

from antgpu.errors import InputError, InputWarning
from antgpu.problems.network import Network, path_to

MOST_POINTS, MOST_MATRIX_PLACES = 200_000, 5000
LARGEST = 1e150  # so that a square is finite too
EARTH_KM = 6371.0088  # the mean radius
TSPLIB_EARTH_KM, TSPLIB_PI = 6378.388, 3.141592
XRAY_SPEEDS = {"XRAY1": (1.0, 1.0, 1.0), "XRAY2": (1.25, 1.5, 1.15)}

# Our own metrics are in lower case, and are not rounded. The others are TSPLIB's weight types.
PLANE, GLOBE, MATRIX = "plane", "globe", "matrix"


class Ends(NamedTuple):
    """A closed tour is only listed from its start. An open path is held to the ends that are given."""

    is_open: bool = False
    start: int | None = 0
    end: int | None = None


def geo_degrees(points: NDArray[Any]) -> NDArray[np.float64]:
    """TSPLIB writes degrees and minutes as DDD.MM."""
    return np.asarray(np.trunc(points) + 5 * (points - np.trunc(points)) / 3)


def _geo(start: NDArray[Any], end: NDArray[Any]) -> NDArray[Any]:
    (lat1, lon1), (lat2, lon2) = (TSPLIB_PI * geo_degrees(points.T) / 180 for points in (start, end))
    q1, q2, q3 = np.cos(lon1 - lon2), np.cos(lat1 - lat2), np.cos(lat1 + lat2)
    return np.floor(TSPLIB_EARTH_KM * np.arccos((0.5 * ((1 + q1) * q2 - (1 - q1) * q3)).clip(-1, 1)) + 1)


def _great_circle(start: NDArray[Any], end: NDArray[Any]) -> NDArray[Any]:
    (lat1, lon1), (lat2, lon2) = np.radians(start.T), np.radians(end.T)
    haversine = np.sin((lat2 - lat1) / 2) ** 2 + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    return np.asarray(2 * EARTH_KM * np.arcsin(np.sqrt(haversine.clip(0, 1))))


def _between(metric: str, start: NDArray[Any], end: NDArray[Any]) -> NDArray[Any]:
    gaps = np.abs(start - end)
    match metric.partition("_")[0]:
        case "globe":
            return _great_circle(start, end)
        case "GEO":
            return _geo(start, end)
        case "plane":
            return np.asarray(np.hypot.reduce(gaps, axis=1))
        case "CEIL" | "ATT":
            return np.ceil(np.sqrt((gaps**2).sum(axis=1) / (10 if metric == "ATT" else 1)))
        case "EUC":
            exact = np.sqrt((gaps**2).sum(axis=1))
        case "MAN":
            exact = gaps.sum(axis=1)
        case "MAX":
            exact = gaps.max(axis=1)
        case _:
            gaps[:, 0] = np.minimum(gaps[:, 0], np.abs(gaps[:, 0] - 360))
            exact = 100 * (gaps / XRAY_SPEEDS[metric]).max(axis=1)
    return np.floor(exact + 0.5)  # halves round up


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

    @property
    def unit(self) -> str:
        return "km" if self.metric in (GLOBE, "GEO") else "input units"

    @cached_property
    def is_directed(self) -> bool:
        return self.metric == MATRIX and not np.array_equal(self.values, self.values.T)

    @property
    def latlon(self) -> NDArray[np.float64] | None:
        if self.network and self.network.geographic and self.network.xy is not None:
            return self.network.xy[:, ::-1]
        return (
            self.values
            if self.metric == GLOBE
            else geo_degrees(self.values)
            if self.metric == "GEO"
            else None
        )

    def lengths(self, starts: ArrayLike, ends: ArrayLike) -> NDArray[Any]:
        """From each place in `starts` to its counterpart in `ends`."""
        a, b = np.asarray(starts, np.intp), np.asarray(ends, np.intp)
        lengths = (
            self.values[a, b]
            if self.metric == MATRIX
            else _between(self.metric, self.values[a], self.values[b])
        )
        return np.where(a == b, 0, lengths)

    def walk(self, stops: Sequence[int]) -> list[int]:
        """The stops, with the nodes that a graph's shortest paths pass between them."""
        if self.network is None:
            return list(stops)
        nodes, matrix = [stops[0]], self.network.matrix()
        for stop in stops[1:]:
            reach = self.values[nodes[-1], stop] * (1 + 1e-9)
            nodes += path_to(
                stop, dijkstra(matrix, indices=nodes[-1], return_predecessors=True, limit=reach)[1]
            )[1:]
        return nodes


def check_count(places: int, most: int) -> None:
    if not places:
        raise InputError("there are no places to visit")
    if places > most:
        kind = "with coordinates" if most == MOST_POINTS else "in a matrix or a graph"
        raise InputError(f"the limit is {most:,} places {kind}, not {places:,}")


def _numbers(values: ArrayLike, what: str) -> NDArray[Any]:
    try:
        array = np.asarray(values)
        return array.astype(np.int64 if array.dtype.kind in "bi" else np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{what} must be a rectangular array of numbers") from None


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
        hint = "; are latitude and longitude swapped?" * bool(
            name == "latitude" and abs(values[place, 0]) <= 180
        )
        raise InputError(f"the {name} of place {ids[place]!r} cannot be {values[place, axis]}{hint}")
    return Places(ids, metric, values, **details)


def places_in_matrix(matrix: ArrayLike, ids: Sequence[Hashable] | None = None, **details: Any) -> Places:
    """Row `a`, column `b` is the way from `a` to `b`. Infinity forbids it, and the diagonal is ignored."""
    values = _numbers(matrix, "the matrix")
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
    if len(values) > 3 and np.triu(values).any() != np.tril(values).any():
        message = (
            "one triangle of the matrix is all zeros, so those arcs are free; mirror it if it is symmetric"
        )
        warnings.warn(message, InputWarning, stacklevel=2)
    return Places(ids, MATRIX, values, **details)


def places_on_network(network: Network, **details: Any) -> Places:
    check_count(len(network.nodes), MOST_MATRIX_PLACES)
    matrix = dijkstra(network.matrix())
    if not network.directed:
        matrix = np.minimum(matrix, matrix.T)  # sums in opposite orders round differently
    if (apart := np.argwhere(np.isinf(matrix) & np.isinf(matrix.T))).size:
        first, second = (network.nodes[node] for node in apart[0])
        raise InputError(f"the graph is not connected: there is no way between {first!r} and {second!r}")
    return places_in_matrix(matrix, network.nodes, network=network, display=network.xy, **details)

"""Places to visit, and the true distances between them, as the user gave them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse.csgraph import dijkstra

from antgpu.errors import InputError, warn
from antgpu.io.network import Network, path_to
from antgpu.problems.tours.distances import GLOBE, IN_DEGREES, IN_MINUTES, MATRIX, between, geo_degrees

MOST_POINTS = 200_000
MOST_MATRIX_PLACES = 5000
LARGEST = 1e150  # so that a square is finite too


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

    @property
    def unit(self) -> str:
        return "km" if self.metric in (GLOBE, *IN_MINUTES) else "input units"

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
        nodes = [int(self.nodes[stops[0]])]
        for start, end in pairwise(stops):
            reach = self.values[start, end] * (1 + 1e-9)
            _, predecessors = dijkstra(arcs, indices=nodes[-1], return_predecessors=True, limit=reach)
            nodes += path_to(int(self.nodes[end]), predecessors)[1:]
        return nodes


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
    if len(values) > 3 and np.triu(values > 0).any() != np.tril(values > 0).any():
        warn("one triangle of the matrix is all zeros, so those arcs are free; mirror it if it is symmetric")
    return Places(ids, MATRIX, values, **details)

"""A graph in the form that the problems use: indexed nodes, and arcs sorted by tail and head."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from antgpu.errors import InputError
from antgpu.io.access import TRAVELLERS, Travel
from antgpu.text import listed

MOST_NODES = 5_000_000
_LINE = re.compile(r"\s*LINESTRING\s*\(([^()]*)\)\s*$")


def _polyline(geometry: Any) -> NDArray[np.float64] | None:
    """The points of a WKT or Shapely line. Anything else is drawn straight."""
    if not (line := _LINE.match(str(getattr(geometry, "wkt", geometry)))):
        return None
    try:
        points = np.array([point.split() for point in line[1].split(",")], float)
    except ValueError:
        return None
    return points if points.shape[1:] == (2,) and np.isfinite(points).all() else None


class Ways(NamedTuple):
    """The edges as they were given. Which of two parallel edges is the better depends on the traveller."""

    ends: NDArray[np.int32]  # [edge, 2]
    weights: NDArray[np.float64]
    measures: Mapping[str, NDArray[np.float64]]  # other lengths and times, with NaN where an edge has none
    is_open: Mapping[Travel, NDArray[np.bool_]]  # empty if there are no tags
    geometries: Mapping[int, Any]


@dataclass(frozen=True, eq=False)
class Network:
    """A graph with no parallel arcs or loops. An undirected edge is two arcs."""

    nodes: Sequence[Hashable]
    tail: NDArray[np.int32]
    head: NDArray[np.int32]
    length: NDArray[np.float64]
    directed: bool
    xy: NDArray[np.float64] | None = None  # [node, 2]: longitude and latitude if `geographic`
    geographic: bool = False
    geometries: Mapping[int, Any] = field(default_factory=dict)  # by arc, as given: few are ever drawn
    roles: Mapping[int, str] = field(default_factory=dict)
    weight: str | None = None  # where the lengths came from
    aliases: Mapping[Hashable, int] = field(default_factory=dict)  # other names of nodes
    grid: NDArray[np.bool_] | None = None  # [y, x]: the passable cells, if it is a game's map
    name: str = "graph"  # its file's, without the suffix
    is_metric: bool = False  # whether it is a map whose attribute `length` is in metres
    ways: Ways | None = None  # only if they say more than the arcs do
    travel: Travel | None = None  # for whom the arcs were chosen
    # Paths always minimise `length`. These are by arc too, and are summed along those paths.
    distance: NDArray[np.float64] | None = None
    minutes: NDArray[np.float64] | None = None
    measure: str | None = None  # where `distance` came from, if not from `weight`

    @property
    def manner(self) -> str:
        """How it is travelled, to follow a word in a sentence. It is blank if nothing says."""
        return f" {TRAVELLERS[self.travel].manner}" if self.travel else ""

    def __repr__(self) -> str:
        return f"<Network of {len(self.nodes):,} nodes and {len(self.head):,} arcs>"

    def shape_of(self, arc: int) -> NDArray[np.float64] | None:
        """Its polyline, if it has one."""
        return _polyline(self.geometries[arc]) if arc in self.geometries else None

    def streets_among(self, is_inside: NDArray[np.bool_]) -> NDArray[np.intp]:
        """The arcs that start at these nodes, with one for a street that goes both ways."""
        is_twin = (self.tail > self.head) & is_inside[self.head] & (self.twins() >= 0)
        return np.flatnonzero(is_inside[self.tail] & ~is_twin)

    def polylines(self, arcs: NDArray[np.intp], xy: NDArray[np.float64]) -> list[NDArray[np.float64]]:
        """Each arc's points, in either order, with the nodes at `xy`."""
        lines = list(np.stack([xy[self.tail[arcs]], xy[self.head[arcs]]], axis=1))
        for index, arc in enumerate(arcs.tolist()):
            if (line := self.shape_of(arc)) is not None:
                lines[index] = line
        return lines

    def line_along(self, path: Sequence[int], xy: NDArray[np.float64]) -> NDArray[np.float64]:
        """The points of a path of nodes at `xy`, with the bends of its streets."""
        pieces = [xy[path[0]][None]]
        for line, head in zip(self.polylines(self.arcs_along(path), xy), path[1:], strict=True):
            first_gap, last_gap = np.hypot(*(line[[0, -1]] - xy[head]).T)
            forwards = line if last_gap <= first_gap else line[::-1]
            pieces += [forwards[1:-1], xy[head][None]]
        return np.concatenate(pieces)

    @cached_property
    def first_arc(self) -> NDArray[np.intp]:
        return np.searchsorted(self.tail, np.arange(len(self.nodes) + 1))

    def matrix(self, stops: ArrayLike = ()) -> csr_array:
        """The lengths as a sparse matrix, with no arcs out of `stops`."""
        is_open = np.ones(len(self.nodes), bool)
        is_open[np.asarray(stops, np.intp)] = False
        kept = is_open[self.tail]
        starts = np.concatenate([[0], np.cumsum(np.diff(self.first_arc) * is_open)]).astype(np.int32)
        return csr_array((self.length[kept], self.head[kept], starts), shape=(len(self.nodes),) * 2)

    def arcs_along(self, path: Sequence[int]) -> NDArray[np.intp]:
        nodes = np.asarray(path, np.int64)
        return np.searchsorted(self._arc_keys, nodes[:-1] * len(self.nodes) + nodes[1:])

    def twins(self) -> NDArray[np.intp]:
        """For each arc the one that goes the other way, or -1."""
        turned = self.head.astype(np.int64) * len(self.nodes) + self.tail
        found = np.searchsorted(self._arc_keys, turned).clip(max=len(turned) - 1)
        return np.where(self._arc_keys[found] == turned, found, -1)

    @cached_property
    def _arc_keys(self) -> NDArray[np.int64]:
        return self.tail.astype(np.int64) * len(self.nodes) + self.head


def check_size(nodes: int) -> None:
    if nodes > MOST_NODES:
        raise InputError(f"a graph has at most {MOST_NODES:,} nodes, not {nodes:,}")


def arcs_of(
    ends: NDArray[np.int32], lengths: NDArray[np.float64], directed: bool
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.intp]]:
    """Drop loops, keep the shortest of parallel edges, and sort. Returns each arc's tail, head and edge."""
    edge = np.flatnonzero(ends[:, 0] != ends[:, 1])
    if not edge.size:
        raise InputError("the graph has no edges between two different nodes")
    tail, head = ends[edge].T
    if not directed:
        tail, head = np.concatenate([tail, head]), np.concatenate([head, tail])
        edge = np.tile(edge, 2)
    order = np.lexsort((edge, lengths[edge], head, tail))
    tail = tail[order]
    head = head[order]
    first = np.concatenate([[True], (np.diff(tail) != 0) | (np.diff(head) != 0)])
    return tail[first], head[first], edge[order][first]


def build_network(
    nodes: Sequence[Hashable],
    ends: ArrayLike,
    lengths: ArrayLike,
    directed: bool,
    geometries: Mapping[int, Any] | None = None,
    **details: Any,
) -> Network:
    """`ends`, `lengths` and `geometries` go by edge."""
    check_size(len(nodes))
    length = np.asarray(lengths, np.float64)
    tail, head, edge = arcs_of(np.asarray(ends, np.int32).reshape(-1, 2), length, directed)
    by_arc = {}
    if geometries:
        by_arc = {arc: geometries[it] for arc, it in enumerate(edge.tolist()) if it in geometries}
    return Network(nodes, tail, head, length[edge] + 0.0, directed, geometries=by_arc, **details)


def find_nodes(
    known: Sequence[Hashable],
    nodes: Sequence[Hashable],
    role: str,
    aliases: Mapping[Hashable, int] | None = None,
) -> list[int]:
    """The nodes' indices among the known. Text stands for a node that prints the same, and the reverse."""
    index: dict[Hashable, int] = {}
    if nodes:
        index |= aliases or {}
        index |= {str(node): i for i, node in enumerate(known)}
        index |= {node: i for i, node in enumerate(known)}
    found = [index.get(node, index.get(str(node))) if isinstance(node, Hashable) else None for node in nodes]
    if None in found:
        examples = listed([repr(node) for node in known[:3]])
        raise InputError(f"the {role} {nodes[found.index(None)]!r} is unknown: the ids are like {examples}")
    return [position for position in found if position is not None]


def path_to(node: int, predecessors: NDArray[np.int32]) -> list[int]:
    path = [node]
    while predecessors[path[-1]] >= 0:
        path.append(int(predecessors[path[-1]]))
    return path[::-1]

"""A graph in the form that the problems use: indexed nodes, and arcs sorted by tail and head."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from antgpu.errors import InputError

MOST_NODES = 5_000_000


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
    shapes: Mapping[int, NDArray[np.float64]] = field(default_factory=dict)  # an arc's polyline
    roles: Mapping[int, str] = field(default_factory=dict)
    weight: str | None = None  # where the lengths came from

    def __repr__(self) -> str:
        return f"<Network of {len(self.nodes):,} nodes and {len(self.head):,} arcs>"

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

    @cached_property
    def _arc_keys(self) -> NDArray[np.int64]:
        return self.tail.astype(np.int64) * len(self.nodes) + self.head


def check_size(nodes: int) -> None:
    if nodes > MOST_NODES:
        raise InputError(f"a graph has at most {MOST_NODES:,} nodes, not {nodes:,}")


def build_network(
    nodes: Sequence[Hashable],
    ends: ArrayLike,
    lengths: ArrayLike,
    directed: bool,
    shapes: Mapping[int, NDArray[np.float64]] | None = None,
    **details: Any,
) -> Network:
    """Drop loops, keep the shortest of parallel edges, and sort. `ends` and `shapes` go by edge."""
    check_size(len(nodes))
    pairs, length = np.asarray(ends, np.int32).reshape(-1, 2), np.asarray(lengths, np.float64)
    edge = np.flatnonzero(pairs[:, 0] != pairs[:, 1])
    if not edge.size:
        raise InputError("the graph has no edges between two different nodes")
    tail, head = pairs[edge].T
    if not directed:
        tail, head, edge = np.concatenate([tail, head]), np.concatenate([head, tail]), np.tile(edge, 2)
    order = np.lexsort((edge, length[edge], head, tail))
    tail, head, edge = tail[order], head[order], edge[order]
    first = np.concatenate([[True], (np.diff(tail) != 0) | (np.diff(head) != 0)])
    edge = edge[first]
    by_arc = {arc: shapes[e] for arc, e in enumerate(edge.tolist()) if e in shapes} if shapes else {}
    return Network(nodes, tail[first], head[first], length[edge] + 0.0, directed, shapes=by_arc, **details)


def listed(names: Sequence[object], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


def find_nodes(known: Sequence[Hashable], nodes: Sequence[Hashable], role: str) -> list[int]:
    """The nodes' indices among the known. Text stands for a node that prints the same, and the reverse."""
    index: dict[Hashable, int] = {}
    if nodes:
        index = {str(node): i for i, node in enumerate(known)}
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

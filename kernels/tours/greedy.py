"""The greedy way to a tour: take the shortest edges first, wherever they join the ends of two paths."""

from typing import Any, NamedTuple

from ..primitives import Array
from .cities import NOBODY


class Paths(NamedTuple):
    """All int32. At first every city is a path of its own."""

    links: Array  # [city, 2]: its neighbours, then NOBODY
    other_end: Array  # [city]: of the path that this city ends


def attach(links: Array, city: int, other: int) -> None:
    links[city, 0 if links[city, 0] == NOBODY else 1] = other


def join_greedily(thread: Any, edges: Array, joins: Any, paths: Paths) -> None:
    """Take the first `joins` of the `edges`, [edge, 2], that make no branch and no loop."""
    for edge in range(edges.shape[0]):
        a = edges[edge, 0]
        b = edges[edge, 1]
        are_ends = paths.links[a, 1] == NOBODY and paths.links[b, 1] == NOBODY
        if joins > 0 and are_ends and paths.other_end[a] != b:
            attach(paths.links, a, b)
            attach(paths.links, b, a)
            first = paths.other_end[a]
            last = paths.other_end[b]
            paths.other_end[first] = last
            paths.other_end[last] = first
            joins -= 1

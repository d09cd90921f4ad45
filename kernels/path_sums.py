"""Sums of other amounts along the shortest paths from a stop, such as the minutes that they take."""

import math
from typing import Any, NamedTuple

from numpy import int64 as i64
from numpy import uint32 as u32

from .primitives import Array
from .shortest_paths import Frontier, Roads, spread_from

AMOUNTS = 2


class PathSums(NamedTuple):
    by_arc: Array  # float64 [arc, amount]
    by_node: Array  # float64 [thread, node, amount]


def sum_from(start: Any, roads: Roads, by_arc: Array, reached: Array, sums: Array, stack: Array) -> None:
    """Go depth first over the arcs that lie on a shortest path. A node with no way to it gets infinity."""
    for node in range(reached.size):
        for amount in range(AMOUNTS):
            sums[node, amount] = 0.0 if node == start else math.inf
    stack[0] = start
    size = 1
    while size > 0:
        size -= 1
        tail = u32(stack[size])
        for arc in range(roads.first_arc[tail], roads.first_arc[tail + 1]):
            head = u32(roads.head[u32(arc)])
            if reached[tail] + roads.length[u32(arc)] == reached[head] and sums[head, 0] == math.inf:
                for amount in range(AMOUNTS):
                    sums[head, amount] = sums[tail, amount] + by_arc[u32(arc), amount]
                stack[size] = head
                size += 1


def sum_row(
    thread: u32, first_row: i64, roads: Roads, frontier: Frontier, tallies: PathSums, matrices: Array
) -> None:
    row = first_row + thread
    reached = frontier.reached[thread]
    nodes = frontier.heap_nodes[thread]
    sums = tallies.by_node[thread]
    spread_from(roads.stops[row], roads, reached, frontier.heap_lengths[thread], nodes)
    sum_from(roads.stops[row], roads, tallies.by_arc, reached, sums, nodes)
    for column in range(roads.stops.size):
        for amount in range(AMOUNTS):
            matrices[amount, row, column] = sums[roads.stops[column], amount]

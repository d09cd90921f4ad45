"""Dijkstra's algorithm, from one stop to all the others in each thread.

It prepares a problem's distances, so it runs on the host's cores whatever the backend.
"""

import math
from typing import Any, NamedTuple

from numpy import int64 as i64
from numpy import uint32 as u32

from .primitives import Array


class Roads(NamedTuple):
    first_arc: Array  # int32 [node + 1]
    head: Array  # int32 [arc]
    length: Array  # float64 [arc]
    stops: Array  # int32 [stop]: each one's node


class Frontier(NamedTuple):
    """A row for each thread. A node is put on the binary heap again whenever a shorter way to it is found."""

    reached: Array  # float64 [thread, node]: the shortest way so far
    heap_lengths: Array  # float64 [thread, arc + 1]
    heap_nodes: Array  # int32 [thread, arc + 1]


def move_entry(lengths: Array, nodes: Array, source: int, target: int) -> None:
    """Unsigned indices spare numba its test for negative ones."""
    lengths[u32(target)] = lengths[u32(source)]
    nodes[u32(target)] = nodes[u32(source)]


def push(lengths: Array, nodes: Array, size: int, length: float, node: Any) -> None:
    hole = size
    while hole > 0 and lengths[u32((hole - 1) >> 1)] > length:
        move_entry(lengths, nodes, (hole - 1) >> 1, hole)
        hole = (hole - 1) >> 1
    lengths[u32(hole)] = length
    nodes[u32(hole)] = node


def drop_shortest(lengths: Array, nodes: Array, size: int) -> None:
    """The hole sinks to the bottom without a branch that is hard to predict, and the last entry fills it."""
    last = size - 1
    hole = 0
    while 2 * hole + 2 <= last:
        left = 2 * hole + 1
        child = left + int(lengths[u32(left + 1)] < lengths[u32(left)])
        move_entry(lengths, nodes, child, hole)
        hole = child
    if hole < last:
        push(lengths, nodes, hole, lengths[u32(last)], nodes[u32(last)])


def spread_from(start: Any, roads: Roads, reached: Array, lengths: Array, nodes: Array) -> None:
    for node in range(reached.size):
        reached[node] = math.inf
    reached[start] = 0.0
    push(lengths, nodes, 0, 0.0, start)
    size = 1
    while size > 0:
        length = lengths[0]
        tail = u32(nodes[0])
        drop_shortest(lengths, nodes, size)
        size -= 1
        if length > reached[tail]:
            continue
        for arc in range(roads.first_arc[tail], roads.first_arc[tail + 1]):
            head = u32(roads.head[u32(arc)])
            onward = length + roads.length[u32(arc)]
            if onward < reached[head]:
                reached[head] = onward
                push(lengths, nodes, size, onward, head)
                size += 1


def measure_row(thread: u32, first_row: i64, roads: Roads, frontier: Frontier, matrix: Array) -> None:
    row = first_row + thread
    reached = frontier.reached[thread]
    spread_from(roads.stops[row], roads, reached, frontier.heap_lengths[thread], frontier.heap_nodes[thread])
    for column in range(roads.stops.size):
        matrix[row, column] = reached[roads.stops[column]]

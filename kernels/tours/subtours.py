"""A tour with some edges exchanged falls into subtours. Here they are found and joined again."""

from typing import Any, NamedTuple

import numpy as np

from ..primitives import Array, Record, column, in_caller
from .cities import IMPOSSIBLE, NOBODY, Cities, candidate, distance, is_fixed, wide
from .tour import Tour

MOST_CUTS = 128
CHANGE_ITEMS = 3 * 8 * MOST_CUTS  # four relinks for each cut, and four for each join

CHILD_COUNTERS = np.dtype([("cuts", np.int64), ("changes", np.int64), ("stamp", np.int64)], align=True)


class Child(NamedTuple):
    """The parent's tour with a few links changed. Segment `s` of the parent ends at position `cuts[s]`."""

    links: Array  # int32 [2 * city + side]
    changes: Array  # int32 [CHANGE_ITEMS]: city, old link, new link
    cuts: Array  # int32 [MOST_CUTS]: ascending
    subtour: Array  # int32 [segment]
    sizes: Array  # int32 [subtour]: 0 once it has joined another
    stamps: Array  # int64 [city]: marks the subtour that is being joined
    counters: Record


@in_caller
def own_child(tables: Child, slot: Any) -> Child:
    links, changes, cuts = column(tables.links, slot), column(tables.changes, slot), column(tables.cuts, slot)
    subtour, sizes = column(tables.subtour, slot), column(tables.sizes, slot)
    return Child(links, changes, cuts, subtour, sizes, column(tables.stamps, slot), tables.counters[slot])


def replace_link(links: Array, city: int, old: int, new: int) -> None:
    links[2 * city + (links[2 * city] != old)] = new


def relink(child: Child, city: int, old: int, new: int) -> None:
    replace_link(child.links, city, old, new)
    at = child.counters.changes
    child.changes[at], child.changes[at + 1], child.changes[at + 2] = city, old, new
    child.counters.changes = at + 3


def restore_parent(child: Child) -> None:
    for at in range(child.counters.changes - 3, -3, -3):
        replace_link(child.links, child.changes[at], child.changes[at + 2], child.changes[at + 1])
    child.counters.changes = child.counters.cuts = 0


def add_cut(child: Child, tour: Tour, a: int, b: int) -> None:
    low, high = min(tour.position[a], tour.position[b]), max(tour.position[a], tour.position[b])
    cut, at = low if high - low == 1 else high, child.counters.cuts
    while at > 0 and child.cuts[at - 1] > cut:
        child.cuts[at] = child.cuts[at - 1]
        at -= 1
    child.cuts[at] = cut
    child.counters.cuts += 1


def segment_at(child: Child, position: int) -> int:
    low, high = 0, child.counters.cuts
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if child.cuts[middle] < position else (low, middle)
    return low if low < child.counters.cuts else 0


def segment_span(child: Child, tour: Tour, segment: int) -> tuple[int, int]:
    """Its first and last position. The first segment wraps round, so it starts below zero."""
    previous = child.cuts[segment - 1] if segment else child.cuts[child.counters.cuts - 1] - tour.order.size
    return previous + 1, wide(child.cuts[segment])


def label_subtour(child: Child, tour: Tour, segment: int, subtour: int) -> None:
    entry, came_from = tour.order[segment_span(child, tour, segment)[0]], NOBODY
    child.sizes[subtour] = 0
    while child.subtour[segment] == NOBODY:
        first, last = segment_span(child, tour, segment)
        child.subtour[segment] = subtour
        child.sizes[subtour] += last - first + 1
        exit_position, inward = (last, -1) if entry == tour.order[first] else (first, 1)
        city = tour.order[exit_position]
        inner = tour.order[exit_position + inward] if first < last else came_from
        entry, came_from = child.links[2 * city + (child.links[2 * city] == inner)], city
        segment = segment_at(child, tour.position[entry])


def label_subtours(child: Child, tour: Tour) -> int:
    subtours = 0
    for segment in range(child.counters.cuts):
        child.subtour[segment] = NOBODY
    for segment in range(child.counters.cuts):
        if child.subtour[segment] == NOBODY:
            label_subtour(child, tour, segment, subtours)
            subtours += 1
    return subtours


class Join(NamedTuple):
    """Edges a-b and c-d give way to a-c and b-d."""

    cost: int
    a: int
    b: int
    c: int
    d: int


def cheaper_join(cities: Cities, child: Child, a: int, c: int, best: Join) -> Join:
    bridge = distance(cities, a, c)
    for side in range(2):
        b = wide(child.links[2 * a + side])
        if not is_fixed(cities, a, b):
            opened = bridge - distance(cities, a, b)
            for other_side in range(2):
                d = wide(child.links[2 * c + other_side])
                cost = opened + distance(cities, b, d) - distance(cities, c, d)
                if cost < best.cost and not is_fixed(cities, c, d):
                    best = Join(cost, a, b, c, d)
    return best


def cheapest_join(cities: Cities, tour: Tour, child: Child, subtour: int) -> Join:
    child.counters.stamp += 1
    stamp, nobody = child.counters.stamp, wide(NOBODY)
    best = Join(IMPOSSIBLE >> 1, nobody, nobody, nobody, nobody)
    for searching in range(2):  # first mark the subtour, then look for arcs that leave it
        for segment in range(child.counters.cuts):
            if child.subtour[segment] == subtour:
                first, last = segment_span(child, tour, segment)
                for position in range(first, last + 1):
                    a = wide(tour.order[position])
                    child.stamps[a] = stamp
                    for k in range(cities.candidates.shape[1] * searching):
                        if child.stamps[cities.candidates[a, k]] != stamp:
                            best = cheaper_join(cities, child, a, candidate(cities, a, k), best)
                            tour.counters.work += 12
    tour.counters.work += 4 * child.sizes[subtour]
    return best


def join_subtours(cities: Cities, tour: Tour, child: Child) -> int:
    """Join the smallest subtour to another until one is left. Return the added length, or IMPOSSIBLE."""
    subtours, cost = label_subtours(child, tour), 0
    for _ in range(subtours - 1):
        smallest = NOBODY
        for subtour in range(subtours):
            if child.sizes[subtour] and (smallest == NOBODY or child.sizes[subtour] < child.sizes[smallest]):
                smallest = subtour
        join = cheapest_join(cities, tour, child, smallest)
        if join.a == NOBODY:
            return IMPOSSIBLE
        relink(child, join.a, join.b, join.c)
        relink(child, join.b, join.a, join.d)
        relink(child, join.c, join.d, join.a)
        relink(child, join.d, join.c, join.b)
        host = child.subtour[segment_at(child, tour.position[join.c])]
        for segment in range(child.counters.cuts):
            if child.subtour[segment] == smallest:
                child.subtour[segment] = host
        child.sizes[host], child.sizes[smallest] = child.sizes[host] + child.sizes[smallest], 0
        cost += join.cost
    return cost

"""A tour with some edges exchanged falls into subtours. Here they are found and joined again."""

from typing import Any, NamedTuple

import numpy as np

from ..indices import wide
from ..primitives import Array, Record, column, in_caller
from .cities import IMPOSSIBLE, NOBODY, Cities, candidate, distance, is_fixed
from .tour import WorkingTour, replace_link

MOST_CUTS = 128

# A change is three items: a city, then its old link and its new one.
OLD_LINK = 1
NEW_LINK = 2
ITEMS_PER_CHANGE = 3
CHANGES_PER_CUT = 8  # four to exchange the edge, and four to join a subtour
CHANGE_ITEMS = ITEMS_PER_CHANGE * CHANGES_PER_CUT * MOST_CUTS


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
    return Child(
        links=column(tables.links, slot),
        changes=column(tables.changes, slot),
        cuts=column(tables.cuts, slot),
        subtour=column(tables.subtour, slot),
        sizes=column(tables.sizes, slot),
        stamps=column(tables.stamps, slot),
        counters=tables.counters[slot],
    )


def relink(child: Child, city: int, old: int, new: int) -> None:
    """Replace a link, and note the change so that it can be undone."""
    replace_link(child.links, city, old, new)
    at = child.counters.changes
    child.changes[at] = city
    child.changes[at + OLD_LINK] = old
    child.changes[at + NEW_LINK] = new
    child.counters.changes = at + ITEMS_PER_CHANGE


def restore_parent(child: Child) -> None:
    """Undo every change, the latest first."""
    changes = child.changes
    for at in range(child.counters.changes - ITEMS_PER_CHANGE, -ITEMS_PER_CHANGE, -ITEMS_PER_CHANGE):
        replace_link(child.links, changes[at], changes[at + NEW_LINK], changes[at + OLD_LINK])
    child.counters.changes = 0
    child.counters.cuts = 0


def add_cut(child: Child, tour: WorkingTour, a: int, b: int) -> None:
    """Note that the parent's edge a-b is gone, keeping the cuts in order."""
    low = min(tour.position[a], tour.position[b])
    high = max(tour.position[a], tour.position[b])
    cut = low if high - low == 1 else high  # or else it is the edge that wraps round
    at = child.counters.cuts
    while at > 0 and child.cuts[at - 1] > cut:
        child.cuts[at] = child.cuts[at - 1]
        at -= 1
    child.cuts[at] = cut
    child.counters.cuts += 1


def segment_at(child: Child, position: int) -> int:
    """The segment that holds a position, by binary search."""
    low, high = 0, child.counters.cuts
    while low < high:
        middle = (low + high) >> 1
        if child.cuts[middle] < position:
            low = middle + 1
        else:
            high = middle
    return low if low < child.counters.cuts else 0


def segment_span(child: Child, tour: WorkingTour, segment: int) -> tuple[int, int]:
    """Its first and last position. The first segment wraps round, so it starts below zero."""
    previous = child.cuts[segment - 1] if segment else child.cuts[child.counters.cuts - 1] - tour.order.size
    return previous + 1, wide(child.cuts[segment])


def label_subtour(child: Child, tour: WorkingTour, segment: int, subtour: int) -> None:
    """Follow the child's links from segment to segment, labelling each, until they come round."""
    entry = tour.order[segment_span(child, tour, segment)[0]]
    came_from = NOBODY
    child.sizes[subtour] = 0
    while child.subtour[segment] == NOBODY:
        first, last = segment_span(child, tour, segment)
        child.subtour[segment] = subtour
        child.sizes[subtour] += last - first + 1
        exit_position, inward = (last, -1) if entry == tour.order[first] else (first, 1)
        city = tour.order[exit_position]
        inner = tour.order[exit_position + inward] if first < last else came_from
        outward_side = 1 if child.links[2 * city] == inner else 0
        entry = child.links[2 * city + outward_side]
        came_from = city
        segment = segment_at(child, tour.position[entry])


def label_subtours(child: Child, tour: WorkingTour) -> int:
    """Give every segment the number of its subtour, and return how many subtours there are."""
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
    """The cheapest of `best` and the four joins that add the edge a-c."""
    bridge = distance(cities, a, c)
    for side in range(2):
        b = wide(child.links[2 * a + side])
        if not is_fixed(cities, a, b):
            opened = bridge - distance(cities, a, b)
            for other_side in range(2):
                d = wide(child.links[2 * c + other_side])
                cost = opened + distance(cities, b, d) - distance(cities, c, d)
                if cost < best.cost and not is_fixed(cities, c, d):
                    best = Join(cost=cost, a=a, b=b, c=c, d=d)
    return best


def mark_subtour(child: Child, tour: WorkingTour, subtour: int) -> int:
    """Give the subtour's cities a fresh stamp, and return it."""
    child.counters.stamp += 1
    stamp = child.counters.stamp
    for segment in range(child.counters.cuts):
        if child.subtour[segment] == subtour:
            first, last = segment_span(child, tour, segment)
            for position in range(first, last + 1):
                child.stamps[wide(tour.order[position])] = stamp
    return stamp


def cheapest_join(cities: Cities, tour: WorkingTour, child: Child, subtour: int) -> Join:
    """The best join along a candidate arc that leaves the subtour. Its cities are NOBODY if there is none."""
    stamp = mark_subtour(child, tour, subtour)
    nobody = wide(NOBODY)
    best = Join(cost=IMPOSSIBLE >> 1, a=nobody, b=nobody, c=nobody, d=nobody)
    for segment in range(child.counters.cuts):
        if child.subtour[segment] == subtour:
            first, last = segment_span(child, tour, segment)
            for position in range(first, last + 1):
                a = wide(tour.order[position])
                for k in range(cities.candidates.shape[1]):
                    if child.stamps[cities.candidates[a, k]] != stamp:
                        best = cheaper_join(cities, child, a, candidate(cities, a, k), best)
    return best


def smallest_subtour(child: Child, subtours: int) -> int:
    smallest = NOBODY
    for subtour in range(subtours):
        if child.sizes[subtour] and (smallest == NOBODY or child.sizes[subtour] < child.sizes[smallest]):
            smallest = subtour
    return smallest


def join_subtours(cities: Cities, tour: WorkingTour, child: Child) -> int:
    """Join the smallest subtour to another until one is left. Return the added length, or IMPOSSIBLE."""
    subtours = label_subtours(child, tour)
    cost = 0
    for _ in range(subtours - 1):
        smallest = smallest_subtour(child, subtours)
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
        child.sizes[host] += child.sizes[smallest]
        child.sizes[smallest] = 0
        cost += join.cost
    return cost

"""Edge assembly crossover (Nagata and Kobayashi), one alternating cycle to a child.

The edges that only one of two tours has form cycles that alternate between the tours. A child is
the colony's own tour with one cycle's edges exchanged for the mate's, and its subtours joined.
"""

from typing import Any, NamedTuple

from numpy import float32 as f32

from ..indices import wide
from ..portable import integer
from ..powers import rough_log2
from ..primitives import Array, column
from .cities import NOBODY, Cities, distance
from .subtours import (
    ITEMS_PER_CHANGE,
    MOST_CUTS,
    NEW_LINK,
    OLD_LINK,
    Child,
    add_cut,
    join_subtours,
    relink,
    restore_parent,
)
from .tour import WorkingTour, replace_link

# Whose tour an edge is from.
OWN = 0
MATE = 1

MOST_SAMPLED_COLONIES = 24  # colonies asked how common an edge is
FREE = f32(1e-3)  # the loss of diversity charged to a child that causes none
PSEUDOCOUNT = f32(0.5)  # keeps the logarithm finite for an edge that no sampled colony has


class Parents(NamedTuple):
    """A colony and its mate, as rows of the last generation's tours."""

    links: Array  # int32 [colony, city, 2]
    own: int
    mate: int
    colonies: int


class Cycles(NamedTuple):
    """All int32."""

    unshared: Array  # [4 * city + 2 * whose + side]: the edges not yet in a cycle, or NOBODY
    starts: Array  # [city]: cities that have some
    path: Array  # [2 * city + 1]: the alternating walk, whose edge from an even step is OWN
    step_of: Array  # [2 * city + parity]: where the walk is at this city, or NOBODY
    best_changes: Array  # like Child.changes


def own_cycles(tables: Cycles, slot: Any) -> Cycles:
    return Cycles(
        unshared=column(tables.unshared, slot),
        starts=column(tables.starts, slot),
        path=column(tables.path, slot),
        step_of=column(tables.step_of, slot),
        best_changes=column(tables.best_changes, slot),
    )


def find_differences(own: Array, mate: Array, cycles: Cycles) -> int:
    """List the edges that only one of the tours has, and return how many cities have some."""
    starts = 0
    for city in range(own.shape[0]):
        a, b = own[city, 0], own[city, 1]
        c, d = mate[city, 0], mate[city, 1]
        if ((a != c) & (a != d)) | ((b != c) & (b != d)):
            cycles.unshared[4 * city] = NOBODY if (a == c) | (a == d) else a
            cycles.unshared[4 * city + 1] = NOBODY if (b == c) | (b == d) else b
            cycles.unshared[4 * city + 2] = NOBODY if (c == a) | (c == b) else c
            cycles.unshared[4 * city + 3] = NOBODY if (d == a) | (d == b) else d
            cycles.step_of[2 * city] = NOBODY
            cycles.step_of[2 * city + 1] = NOBODY
            cycles.starts[starts] = city
            starts += 1
    return starts


def take_edge(cycles: Cycles, city: int, whose: int, rng: Array) -> int:
    """Use up one of this tour's unshared edges at the city, and return its other end; or NOBODY."""
    at = 4 * city + 2 * whose + integer(rng, 2)
    if cycles.unshared[at] == NOBODY:
        at ^= 1  # the city's other side
    other = cycles.unshared[at]
    cycles.unshared[at] = NOBODY
    if other != NOBODY:
        back = 4 * other + 2 * whose
        side = 0 if cycles.unshared[back] == city else 1
        cycles.unshared[back + side] = NOBODY
    return other


def walk_to_a_cycle(cycles: Cycles, steps: int, rng: Array) -> tuple[int, int]:
    """Extend the walk until it meets itself. Return the steps between which the cycle lies; equal if none."""
    while True:
        cycles.step_of[2 * cycles.path[steps] + (steps & 1)] = steps
        city = take_edge(cycles, cycles.path[steps], steps & 1, rng)
        if city == NOBODY:  # only at the start: elsewhere an edge in promises an edge out
            cycles.step_of[2 * cycles.path[steps]] = NOBODY
            return steps, steps
        steps += 1
        cycles.path[steps] = city
        first = wide(cycles.step_of[2 * city + (steps & 1)])
        if first != NOBODY:
            for step in range(first + 1, steps):
                cycles.step_of[2 * cycles.path[step] + (step & 1)] = NOBODY
            return first, steps


def exchange_cycle(
    cities: Cities, tour: WorkingTour, child: Child, path: Array, first: int, last: int
) -> int:
    """Swap the cycle's own edges for the mate's. Return the added length."""
    cost = 0
    for step in range(first, last):
        city = path[step]
        following = path[step + 1]
        preceding = path[step - 1 if step > first else last - 1]
        length = distance(cities, city, following)
        if step & 1 == OWN:
            add_cut(child, tour, city, following)
            relink(child, city, following, preceding)
        else:
            relink(child, city, preceding, following)
        cost += -length if step & 1 == OWN else length
    return cost


def log_frequency(parents: Parents, a: int, b: int) -> f32:
    """The logarithm of how many of the next few colonies have the edge a-b."""
    holders = 0
    for offset in range(parents.own + 1, parents.own + min(parents.colonies, MOST_SAMPLED_COLONIES + 1)):
        other = offset - parents.colonies if offset >= parents.colonies else offset
        holders += (parents.links[other, a, 0] == b) | (parents.links[other, a, 1] == b)
    return rough_log2(f32(holders) + PSEUDOCOUNT)


def diversity_lost(child: Child, parents: Parents) -> f32:
    """About how much the entropy of the population's edges falls if the child takes its parent's place."""
    loss = f32(0)
    for at in range(0, child.counters.changes, ITEMS_PER_CHANGE):
        city = child.changes[at]
        for link in range(OLD_LINK, NEW_LINK + 1):
            other = child.changes[at + link]
            if city < other:  # each edge is listed from both its ends
                sign = f32(1) if link == NEW_LINK else f32(-1)
                loss += sign * log_frequency(parents, city, other)
    return max(loss, FREE)


def cross(
    cities: Cities,
    tour: WorkingTour,
    child: Child,
    cycles: Cycles,
    parents: Parents,
    children: int,
    rng: Array,
) -> int:
    """Leave in `child.links` the child that gains most for the diversity that it costs. Return its gain."""
    starts = find_differences(parents.links[parents.own], parents.links[parents.mate], cycles)
    steps = 0
    best_worth = f32(0)
    best_gain = 0
    best_size = 0
    while children > 0 and (starts > 0 or steps > 0):
        pick = wide(integer(rng, starts))
        if steps == 0:
            cycles.path[0] = cycles.starts[pick]
        steps, last = walk_to_a_cycle(cycles, steps, rng)
        if last == 0:  # this start has no unshared edges left
            starts -= 1
            cycles.starts[pick] = cycles.starts[starts]
        elif last - steps <= 2 * MOST_CUTS:
            gain = -exchange_cycle(cities, tour, child, cycles.path, steps, last)
            gain -= join_subtours(cities, tour, child)
            worth = f32(gain) / diversity_lost(child, parents) if gain > 0 else f32(0)
            if worth > best_worth:
                best_worth = worth
                best_gain = gain
                best_size = child.counters.changes
                for at in range(best_size):
                    cycles.best_changes[at] = child.changes[at]
            restore_parent(child)
            children -= 1
        if steps == 0:
            cycles.step_of[2 * cycles.path[0]] = NOBODY
    changes = cycles.best_changes
    for at in range(0, best_size, ITEMS_PER_CHANGE):
        replace_link(child.links, changes[at], changes[at + OLD_LINK], changes[at + NEW_LINK])
    return best_gain

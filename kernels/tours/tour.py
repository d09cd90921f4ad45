"""A tour as an array, changed by 2-opt flips that can be undone. Its direction has no meaning."""

from typing import Any, NamedTuple

import numpy as np

from ..indices import wide
from ..primitives import Array, Record, column, in_caller, rarely_called
from .cities import Cities, distance

ITEMS_PER_FLIP = 4  # the ends of the two edges that it replaces
JOURNAL_ITEMS = ITEMS_PER_FLIP * 1024

COUNTERS = np.dtype(
    [
        ("queue_start", np.int64),
        ("queue_size", np.int64),
        ("journal_size", np.int64),
    ],
    align=True,
)


class WorkingTour(NamedTuple):
    """All int32. As a slot's scratch they are tables; a kernel works on its own columns of them."""

    order: Array  # [position]
    position: Array  # [city]
    queue: Array  # [city]: a ring of the cities that local search has yet to look at
    queued: Array  # [city]: the inverse of a don't-look bit
    accepted: Array  # [2 * city + side]: its neighbours before the present ant set out
    journal: Array  # [JOURNAL_ITEMS]: four cities for each flip
    counters: Record


@in_caller
def own_tour(tables: WorkingTour, slot: Any, size: int) -> WorkingTour:
    return WorkingTour(
        order=column(tables.order, slot)[:size],
        position=column(tables.position, slot),
        queue=column(tables.queue, slot),
        queued=column(tables.queued, slot),
        accepted=column(tables.accepted, slot),
        journal=column(tables.journal, slot),
        counters=tables.counters[slot],
    )


def position_of(tour: WorkingTour, city: int) -> int:
    return wide(tour.position[np.uint64(city)])


def neighbour(tour: WorkingTour, city: int, forward: Any) -> int:
    position = position_of(tour, city) + (1 if forward else -1)
    size = tour.order.size
    position = 0 if position == size else position
    return wide(tour.order[np.uint64(size - 1 if position < 0 else position)])


def lies_between(tour: WorkingTour, first: int, city: int, last: int, forward: Any) -> bool:
    """Whether `city` is on the way from `first` to `last`, ends included."""
    start = position_of(tour, first if forward else last)
    end = position_of(tour, last if forward else first)
    here = position_of(tour, city)
    return ((start <= here) ^ (here <= end)) ^ (start <= end)  # the three cases in one, with no branch


def positions_apart(tour: WorkingTour, a: int, b: int) -> int:
    """The shorter way round."""
    apart = abs(position_of(tour, a) - position_of(tour, b))
    return min(apart, tour.order.size - apart)


def place(tour: WorkingTour, position: int, city: int) -> None:
    tour.order[position] = city
    tour.position[city] = position


def tour_length(cities: Cities, order: Array) -> int:
    length = 0
    for position in range(order.size):
        length += distance(cities, order[position - 1], order[position])
    return length


@rarely_called
def reverse(tour: WorkingTour, first: int, last: int) -> None:
    """Reverse the segment from `first` forward to `last`, or all the rest if that is shorter."""
    size = tour.order.size
    low, high = wide(tour.position[first]), wide(tour.position[last])
    inside = high - low + 1 if high >= low else high - low + 1 + size
    if 2 * inside > size:
        low, high = high + 1, low - 1
        inside = size - inside
    swaps = inside >> 1
    while swaps > 0:
        low = 0 if low == size else low
        high = size - 1 if high < 0 else high
        run = min(swaps, size - low, high + 1)  # as far as neither end wraps round
        for step in range(run):
            left, right = np.uint32(low + step), np.uint32(high - step)
            a, b = np.uint32(tour.order[left]), np.uint32(tour.order[right])
            tour.order[left], tour.order[right] = b, a
            tour.position[a], tour.position[b] = right, left
        low += run
        high -= run
        swaps -= run


def reconnect(tour: WorkingTour, a: int, b: int, c: int) -> None:
    """Join `a` to `c` in place of its neighbour `b`, whichever way round the tour is stored."""
    if neighbour(tour, a, True) != b:
        b, c = c, b
    reverse(tour, b, c)


def note_flip(tour: WorkingTour, a: int, b: int, c: int, d: int) -> None:
    """Plan to replace edges a-b and c-d, which point the same way, with a-c and b-d."""
    at = tour.counters.journal_size
    tour.journal[at] = a
    tour.journal[at + 1] = b
    tour.journal[at + 2] = c
    tour.journal[at + 3] = d
    tour.counters.journal_size = at + ITEMS_PER_FLIP


def note_swap(
    tour: WorkingTour, before: int, first: int, last: int, other_first: int, other_last: int, after: int
) -> None:
    """Plan to let two adjacent segments change places, with neither reversed."""
    note_flip(tour, before, first, other_last, after)
    note_flip(tour, before, other_last, other_first, last)
    note_flip(tour, other_last, last, first, after)


def make_flips(tour: WorkingTour, mark: int) -> None:
    """Carry out the flips planned since the journal had `mark` items."""
    for at in range(mark, tour.counters.journal_size, ITEMS_PER_FLIP):
        reconnect(tour, tour.journal[at], tour.journal[at + 1], tour.journal[at + 2])


def undo_flips(tour: WorkingTour, mark: int) -> None:
    """Take back the flips made since the journal had `mark` items, the latest first."""
    for at in range(tour.counters.journal_size - ITEMS_PER_FLIP, mark - ITEMS_PER_FLIP, -ITEMS_PER_FLIP):
        reconnect(tour, tour.journal[at], tour.journal[at + 2], tour.journal[at + 1])
    tour.counters.journal_size = mark


def flipped_length(cities: Cities, tour: WorkingTour) -> int:
    """What the flips in the journal add to the tour's length."""
    added = 0
    for at in range(0, tour.counters.journal_size, ITEMS_PER_FLIP):
        a, b, c, d = tour.journal[at], tour.journal[at + 1], tour.journal[at + 2], tour.journal[at + 3]
        added += distance(cities, a, c) + distance(cities, b, d)
        added -= distance(cities, a, b) + distance(cities, c, d)
    return added


def replace_link(links: Array, city: int, old: int, new: int) -> None:
    side = 0 if links[2 * city] == old else 1
    links[2 * city + side] = new


def accept_flips(tour: WorkingTour) -> None:
    """Bring `accepted` up to date with the journal."""
    for at in range(tour.counters.journal_size):
        replace_link(tour.accepted, tour.journal[at], tour.journal[at ^ 1], tour.journal[at ^ 2])


def is_accepted(tour: WorkingTour, a: int, b: int) -> bool:
    return tour.accepted[2 * a] == b or tour.accepted[2 * a + 1] == b


def wake(tour: WorkingTour, city: int) -> None:
    """Queue a city for local search, unless it is waiting already."""
    if not tour.queued[city]:
        end = tour.counters.queue_start + tour.counters.queue_size
        tour.queue[end - tour.queue.size if end >= tour.queue.size else end] = city
        tour.queued[city] = 1
        tour.counters.queue_size += 1


def wake_flipped(tour: WorkingTour, mark: int) -> None:
    for at in range(mark, tour.counters.journal_size):
        wake(tour, tour.journal[at])


def next_awake(tour: WorkingTour) -> int:
    start = tour.counters.queue_start
    tour.counters.queue_start = 0 if start + 1 == tour.queue.size else start + 1
    tour.counters.queue_size -= 1
    tour.queued[tour.queue[start]] = 0
    return wide(tour.queue[start])

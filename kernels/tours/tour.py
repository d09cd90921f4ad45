"""A tour as an array, changed by 2-opt flips that can be undone. Its direction has no meaning."""

from typing import Any, NamedTuple

import numpy as np

from ..primitives import Array, Record, column, in_caller
from .cities import Cities, distance, wide

JOURNAL_ITEMS = 4 * 1024

COUNTERS = np.dtype(
    [(name, np.int64) for name in ("queue_start", "queue_size", "journal_size", "work")], align=True
)


class Tour(NamedTuple):
    """All int32. As a slot's scratch they are tables; a kernel works on its own columns of them."""

    order: Array  # [position]
    position: Array  # [city]
    queue: Array  # [city]: a ring of the cities that local search has yet to look at
    queued: Array  # [city]: the inverse of a don't-look bit
    journal: Array  # [JOURNAL_ITEMS]: four cities for each flip
    counters: Record


@in_caller
def own_tour(tables: Tour, slot: Any, size: int) -> Tour:
    order, position = column(tables.order, slot)[:size], column(tables.position, slot)
    queue, queued = column(tables.queue, slot), column(tables.queued, slot)
    return Tour(order, position, queue, queued, column(tables.journal, slot), tables.counters[slot])


def neighbour(tour: Tour, city: int, forward: Any) -> int:
    position, size = tour.position[city] + (1 if forward else -1), tour.order.size
    return wide(tour.order[0 if position == size else position])  # -1 is the last


def lies_between(tour: Tour, first: int, city: int, last: int, forward: Any) -> bool:
    """Whether `city` is on the way from `first` to `last`, ends included."""
    start, end = tour.position[first if forward else last], tour.position[last if forward else first]
    here = tour.position[city]
    return start <= here <= end if start <= end else here >= start or here <= end


def place(tour: Tour, position: int, city: int) -> None:
    tour.order[position], tour.position[city] = city, position


def tour_length(cities: Cities, order: Array) -> int:
    length = 0
    for position in range(order.size):
        length += distance(cities, order[position - 1], order[position])
    return length


def reverse(tour: Tour, first: int, last: int) -> None:
    """Reverse the stretch from `first` forward to `last`, or all the rest if that is shorter."""
    size, low, high = tour.order.size, wide(tour.position[first]), wide(tour.position[last])
    inside = high - low + 1 if high >= low else high - low + 1 + size
    if 2 * inside > size:
        low, high, inside = high + 1, low - 1, size - inside
    swaps = inside >> 1
    tour.counters.work += 4 + (swaps >> 1)
    while swaps > 0:
        low, high = 0 if low == size else low, size - 1 if high < 0 else high
        run = min(swaps, size - low, high + 1)  # as far as neither end wraps round
        for step in range(run):
            left, right = np.uint32(low + step), np.uint32(high - step)
            a, b = np.uint32(tour.order[left]), np.uint32(tour.order[right])
            tour.order[left], tour.order[right], tour.position[a], tour.position[b] = b, a, right, left
        low, high, swaps = low + run, high - run, swaps - run


def reconnect(tour: Tour, a: int, b: int, c: int) -> None:
    if neighbour(tour, a, True) != b:
        b, c = c, b
    reverse(tour, b, c)


def note_flip(tour: Tour, a: int, b: int, c: int, d: int) -> None:
    """Plan to replace edges a-b and c-d, which point the same way, with a-c and b-d."""
    at = tour.counters.journal_size
    tour.journal[at], tour.journal[at + 1], tour.journal[at + 2], tour.journal[at + 3] = a, b, c, d
    tour.counters.journal_size = at + 4


def note_swap(
    tour: Tour, before: int, first: int, last: int, other_first: int, other_last: int, after: int
) -> None:
    """Plan to let two adjacent stretches change places, with neither reversed."""
    note_flip(tour, before, first, other_last, after)
    note_flip(tour, before, other_last, other_first, last)
    note_flip(tour, other_last, last, first, after)


def make_flips(tour: Tour, mark: int) -> None:
    """Carry out the flips planned since the journal had `mark` items."""
    for at in range(mark, tour.counters.journal_size, 4):
        reconnect(tour, tour.journal[at], tour.journal[at + 1], tour.journal[at + 2])


def undo_flips(tour: Tour, mark: int) -> None:
    for at in range(tour.counters.journal_size - 4, mark - 4, -4):
        reconnect(tour, tour.journal[at], tour.journal[at + 2], tour.journal[at + 1])
    tour.counters.journal_size = mark


def wake(tour: Tour, city: int) -> None:
    if not tour.queued[city]:
        end = tour.counters.queue_start + tour.counters.queue_size
        tour.queue[end - tour.queue.size if end >= tour.queue.size else end] = city
        tour.queued[city] = 1
        tour.counters.queue_size += 1


def wake_flipped(tour: Tour, mark: int) -> None:
    for at in range(mark, tour.counters.journal_size):
        wake(tour, tour.journal[at])


def next_awake(tour: Tour) -> int:
    start = tour.counters.queue_start
    tour.counters.queue_start = 0 if start + 1 == tour.queue.size else start + 1
    tour.counters.queue_size -= 1
    tour.queued[tour.queue[start]] = 0
    return wide(tour.queue[start])

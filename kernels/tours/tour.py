"""A tour as an array, changed by 2-opt flips that can be undone. Its direction has no meaning."""

from typing import Any, NamedTuple

import numpy as np

from ..primitives import Array, Record, column, in_caller
from .cities import Cities, distance, wide

ITEMS_PER_FLIP = 4  # the ends of the two edges that it replaces
JOURNAL_ITEMS = ITEMS_PER_FLIP * 1024
REVERSAL_WORK = 4  # charged for any reversal, besides its swaps

COUNTERS = np.dtype(
    [
        ("queue_start", np.int64),
        ("queue_size", np.int64),
        ("journal_size", np.int64),
        ("work", np.int64),  # stands in for time, and is the same on every device
    ],
    align=True,
)


class WorkingTour(NamedTuple):
    """All int32. As a slot's scratch they are tables; a kernel works on its own columns of them."""

    order: Array  # [position]
    position: Array  # [city]
    queue: Array  # [city]: a ring of the cities that local search has yet to look at
    queued: Array  # [city]: the inverse of a don't-look bit
    journal: Array  # [JOURNAL_ITEMS]: four cities for each flip
    counters: Record


@in_caller
def own_tour(tables: WorkingTour, slot: Any, size: int) -> WorkingTour:
    return WorkingTour(
        order=column(tables.order, slot)[:size],
        position=column(tables.position, slot),
        queue=column(tables.queue, slot),
        queued=column(tables.queued, slot),
        journal=column(tables.journal, slot),
        counters=tables.counters[slot],
    )


def neighbour(tour: WorkingTour, city: int, forward: Any) -> int:
    position = tour.position[city] + (1 if forward else -1)
    size = tour.order.size
    return wide(tour.order[0 if position == size else position])  # -1 is the last


def lies_between(tour: WorkingTour, first: int, city: int, last: int, forward: Any) -> bool:
    """Whether `city` is on the way from `first` to `last`, ends included."""
    start = tour.position[first if forward else last]
    end = tour.position[last if forward else first]
    here = tour.position[city]
    return start <= here <= end if start <= end else here >= start or here <= end


def place(tour: WorkingTour, position: int, city: int) -> None:
    tour.order[position] = city
    tour.position[city] = position


def tour_length(cities: Cities, order: Array) -> int:
    length = 0
    for position in range(order.size):
        length += distance(cities, order[position - 1], order[position])
    return length


def reverse(tour: WorkingTour, first: int, last: int) -> None:
    """Reverse the stretch from `first` forward to `last`, or all the rest if that is shorter."""
    size = tour.order.size
    low, high = wide(tour.position[first]), wide(tour.position[last])
    inside = high - low + 1 if high >= low else high - low + 1 + size
    if 2 * inside > size:
        low, high = high + 1, low - 1
        inside = size - inside
    swaps = inside >> 1
    tour.counters.work += REVERSAL_WORK + (swaps >> 1)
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
    """Plan to let two adjacent stretches change places, with neither reversed."""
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

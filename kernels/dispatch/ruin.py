"""Taking strings of stops out of routes that pass near each other (Christiaens and Vanden Berghe, 2020)."""

from typing import Any, NamedTuple

from numpy import float32 as f32

from ..portable import integer, uniform
from ..primitives import Array
from ..tours.cities import wide
from .routes import (
    close_route,
    fill_route,
    following,
    is_saved,
    measure_route,
    open_route,
    save_route,
    start_of,
    take_in_hand,
)
from .tables import WAITING, Draft, Task

MOST_RECALLED = 8  # waiting stops near the seed that get another try
KEEPING_ON = f32(0.9)  # the chance that the part kept inside a split string grows by one more
SWEEPING = f32(0.05)  # the chance that a round may take out whole routes, which frees their vehicles
MOST_REMOVED = 30  # from one route, in such a round
REFITTING = f32(0.1)  # the chance that a ruined route gets another kind of vehicle


class Habits(NamedTuple):
    """A search's genes."""

    most_strings: f32  # that a round takes out, each from a route of its own
    longest_string: f32
    splitting: f32  # the chance that a string leaves some stops in its middle
    opening: f32  # the chance that a new route is considered for a stop that fits elsewhere


def stops_before(task: Task, draft: Draft, stop: int) -> int:
    start = start_of(task, wide(draft.nodes[stop].route))
    count = 0
    while draft.nodes[stop].previous != start:
        stop = wide(draft.nodes[stop].previous)
        count += 1
    return count


def remove_string(task: Task, draft: Draft, stop: int, longest: f32, splitting: f32, rng: Array) -> None:
    """One that has `stop` in it, or spans it."""
    size = wide(draft.routes[draft.nodes[stop].route].size)
    removed = min(size, 1 + int(uniform(rng) * min(f32(size), longest)))
    kept = 0
    if 1 < removed < size and uniform(rng) < splitting:
        kept = 1
        while removed + kept < size and uniform(rng) < KEEPING_ON:
            kept += 1
    span = removed + kept
    position = stops_before(task, draft, stop)
    lowest = max(0, position - span + 1)
    first = lowest + integer(rng, min(position, size - span) - lowest + 1)
    for _ in range(position - first):
        stop = wide(draft.nodes[stop].previous)
    gap = 1 + integer(rng, removed - 1)
    for index in range(span):
        after = following(draft, stop)
        if not gap <= index < gap + kept:
            take_in_hand(task, draft, stop)
        stop = after


def refit(task: Task, draft: Draft, route: int, kind: int, rng: Array) -> None:
    """Hand the route to a spare vehicle of this kind, and take out stops until it can do it."""
    start = start_of(task, route)
    size = wide(draft.routes[route].size)
    first = draft.counters.saved_stops  # the room past the journal's end
    stop = start
    for index in range(size):
        stop = following(draft, stop)
        draft.saved_stops[first + index] = stop
    close_route(task, draft, route)
    open_route(task, draft, route, kind)
    fill_route(task, draft, route, first, size)
    trim(task, draft, route, uniform(rng) < f32(0.5))


def trim(task: Task, draft: Draft, route: int, from_the_start: Any) -> None:
    start = start_of(task, route)
    while draft.routes[route].is_broken:
        end = draft.nodes[start].next if from_the_start else draft.nodes[start + 1].previous
        take_in_hand(task, draft, wide(end))
        measure_route(task, draft, route)


def ruin_route(task: Task, draft: Draft, stop: int, longest: f32, habits: Habits, rng: Array) -> None:
    route = wide(draft.nodes[stop].route)
    save_route(task, draft, route)
    remove_string(task, draft, stop, longest, habits.splitting, rng)
    measure_route(task, draft, route)
    if task.kinds.size > 1 and uniform(rng) < REFITTING:
        kind = wide(integer(rng, task.kinds.size))
        pool = task.kinds[kind].pool
        if draft.spare[pool] > 0 or pool == task.kinds[draft.routes[route].kind].pool:
            refit(task, draft, route, kind, rng)
    if draft.routes[route].size == 0:
        close_route(task, draft, route)


def ruin(task: Task, draft: Draft, seed: int, size: int, habits: Habits, rng: Array) -> None:
    """Around the stop `seed`, in a plan of `size` stops."""
    counters = draft.counters
    usual_size = f32(size - counters.waiting) / f32(max(1, counters.routes))
    longest = f32(MOST_REMOVED) if uniform(rng) < SWEEPING else min(habits.longest_string, usual_size)
    # Where the routes are short, it takes more of them to free as many stops.
    most_strings = (
        habits.most_strings
        * (f32(1) + habits.longest_string)
        / (f32(1) + min(habits.longest_string, usual_size))
    )
    strings = 1 + int(uniform(rng) * most_strings)
    recalled = 0
    for k in range(-1, task.neighbours.shape[1]):
        stop = seed if k < 0 else wide(task.neighbours[seed, k])
        route = wide(draft.nodes[stop].route)
        if route == WAITING and recalled < MOST_RECALLED:
            take_in_hand(task, draft, stop)
            recalled += 1
        elif route > 0 and not is_saved(draft, route):
            ruin_route(task, draft, stop, longest, habits, rng)
            strings -= 1
            if strings == 0:
                break
    if counters.waiting:
        take_in_hand(task, draft, wide(draft.waiting[integer(rng, counters.waiting)]))

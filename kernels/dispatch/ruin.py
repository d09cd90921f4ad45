"""Taking strings of stops out of routes that pass near each other (Christiaens and Vanden Berghe, 2020)."""

import math
from typing import Any, NamedTuple

from numpy import float32 as f32
from numpy import uint64 as u64

from ..indices import wide
from ..portable import integer, uniform
from ..primitives import Array
from .links import following, is_stop, start_of
from .routes import (
    close_route,
    fill_route,
    is_saved,
    listed,
    measure_route,
    open_route,
    remove_partners,
    remove_stop,
    save_route,
)
from .rules import FURTHER_RULES, NOBODY
from .tables import WAITING, ProblemData, WorkingPlan
from .travel import distance, joined, segment_at, travel_time

MOST_RECALLED = 8  # waiting stops near the seed that get another try
SPLIT_GROWTH_RATE = f32(0.9)  # the chance that the part kept inside a split string grows by one more
WHOLE_ROUTE_RATE = f32(0.05)  # the chance that a round may take out whole routes, which frees their vehicles
MOST_REMOVED = 30  # from one route, in such a round
VEHICLE_CHANGE_RATE = f32(0.1)  # the chance that a ruined route gets another kind of vehicle
CROSSING_NEIGHBOURS = 40  # among which two routes cross
MERGE_RATE = f32(0.3)  # the chance that it tries to do without one of its reloads


class RuinParameters(NamedTuple):
    most_strings: f32  # that a round takes out, each from a route of its own
    longest_string: f32
    split_rate: f32  # the chance that a string leaves some stops in its middle
    crossing_rate: f32  # the chance that a round begins by exchanging the tails of two routes
    new_route_rate: f32  # the chance that a new route is considered for a stop that fits elsewhere


def stops_before(data: ProblemData, plan: WorkingPlan, stop: int) -> int:
    start = start_of(data, wide(plan.nodes[stop].route))
    count = 0
    while plan.nodes[stop].previous != start:
        stop = wide(plan.nodes[stop].previous)
        count += 1
    return count


def remove_string(
    data: ProblemData, plan: WorkingPlan, stop: int, longest: f32, split_rate: f32, rng: Array
) -> None:
    """One that has `stop` in it, or spans it."""
    size = wide(plan.routes[plan.nodes[stop].route].size)
    removed = min(size, 1 + int(uniform(rng) * min(f32(size), longest)))
    kept = 0
    if 1 < removed < size and uniform(rng) < split_rate:
        kept = 1
        while removed + kept < size and uniform(rng) < SPLIT_GROWTH_RATE:
            kept += 1
    span = removed + kept
    position = stops_before(data, plan, stop)
    lowest = max(0, position - span + 1)
    first = lowest + integer(rng, min(position, size - span) - lowest + 1)
    for _ in range(position - first):
        stop = wide(plan.nodes[stop].previous)
    gap = 1 + integer(rng, removed - 1)
    for index in range(span):
        after = following(plan, stop)
        if not gap <= index < gap + kept:
            remove_stop(data, plan, stop)
        stop = after


def copy_stops(plan: WorkingPlan, stop: int, end: int, index: int) -> int:
    """Up to the node `end`, into `saved_stops` from this index on. Return the index past them."""
    while stop != end:
        plan.saved_stops[u64(index)] = listed(plan, stop)
        stop = following(plan, stop)
        index += 1
    return index


def change_vehicle(data: ProblemData, plan: WorkingPlan, route: int, kind: int, rng: Array) -> None:
    """Hand the route to a spare vehicle of this kind, and take out stops until it can do it."""
    start = start_of(data, route)
    size = wide(plan.routes[route].size)
    first = plan.counters.saved_stops  # the room past the journal's end
    copy_stops(plan, following(plan, start), start + 1, first)
    close_route(data, plan, route)
    open_route(data, plan, route, kind)
    fill_route(data, plan, route, first, size)
    trim(data, plan, route, uniform(rng) < f32(0.5))


def trim(data: ProblemData, plan: WorkingPlan, route: int, from_the_start: Any) -> None:
    start = start_of(data, route)
    while plan.routes[route].is_broken:
        end = plan.nodes[start].next if from_the_start else plan.nodes[start + 1].previous
        remove_stop(data, plan, wide(end))
        remove_partners(data, plan, plan.counters.removed - 1)
        measure_route(data, plan, route)


def merge_trips(data: ProblemData, plan: WorkingPlan, route: int, rng: Array) -> None:
    """Drop one of its reloads, if the rules allow."""
    reloads = plan.rules.reloads
    stop = start_of(data, route)
    for _ in range(1 + integer(rng, plan.rules.totals[route].trips - 1)):
        stop = following(plan, stop)
        while not reloads[stop]:
            stop = following(plan, stop)
    reloads[stop] = False
    measure_route(data, plan, route)
    if plan.routes[route].is_broken:
        reloads[stop] = True
        measure_route(data, plan, route)


def exchange_tails(data: ProblemData, plan: WorkingPlan, stop: int, other: int) -> None:
    """Of their two routes, so that `other` follows `stop`."""
    route = wide(plan.nodes[stop].route)
    other_route = wide(plan.nodes[other].route)
    start = start_of(data, route)
    other_start = start_of(data, other_route)
    save_route(data, plan, route)
    save_route(data, plan, other_route)
    first = plan.counters.saved_stops
    middle = copy_stops(plan, following(plan, start), following(plan, stop), first)
    middle = copy_stops(plan, other, other_start + 1, middle)
    end = copy_stops(plan, following(plan, other_start), other, middle)
    end = copy_stops(plan, following(plan, stop), start + 1, end)
    fill_route(data, plan, route, first, middle - first)
    fill_route(data, plan, other_route, middle, end - middle)


def ruin_route(
    data: ProblemData, plan: WorkingPlan, stop: int, longest: f32, parameters: RuinParameters, rng: Array
) -> None:
    route = wide(plan.nodes[stop].route)
    save_route(data, plan, route)
    first_removed = plan.counters.removed
    remove_string(data, plan, stop, longest, parameters.split_rate, rng)
    remove_partners(data, plan, first_removed)
    measure_route(data, plan, route)
    if FURTHER_RULES and plan.rules.totals[route].trips > 1 and uniform(rng) < MERGE_RATE:
        merge_trips(data, plan, route, rng)
    if data.kinds.size > 1 and uniform(rng) < VEHICLE_CHANGE_RATE:
        kind = wide(integer(rng, data.kinds.size))
        pool = data.kinds[kind].pool
        if plan.spare[pool] > 0 or pool == data.kinds[plan.routes[route].kind].pool:
            change_vehicle(data, plan, route, kind, rng)
    if plan.routes[route].size == 0:
        close_route(data, plan, route)


def crossing_cost(data: ProblemData, plan: WorkingPlan, stop: int, other: int) -> float:
    """The length that `exchange_tails` would add. It is infinite if that misses a window."""
    before = wide(plan.nodes[other].previous)
    after = following(plan, stop)
    added = -plan.nodes[stop].leg - plan.nodes[before].leg
    for first, second in (stop, other), (before, after):
        start = wide(plan.nodes[first].place)
        end = wide(plan.nodes[second].place)
        length = distance(data.geography, start, end)
        added += length
        if data.is_timed:
            travel = travel_time(data.geography, start, end, length)
            if (
                joined(segment_at(plan.up_to, first), travel, segment_at(plan.onward, second)).duration
                == math.inf
            ):
                return math.inf
    return added


def best_crossing(data: ProblemData, plan: WorkingPlan, stop: int) -> int:
    """A near stop of another route, or `NOBODY`."""
    best = wide(NOBODY)
    least = math.inf
    for k in range(min(CROSSING_NEIGHBOURS, data.neighbours.shape[1])):
        other = wide(data.neighbours[stop, k])
        if 0 < plan.nodes[other].route != plan.nodes[stop].route:
            cost = crossing_cost(data, plan, stop, other)
            if cost < least:
                best = other
                least = cost
    return best


def cross_routes(
    data: ProblemData, plan: WorkingPlan, stop: int, longest: f32, parameters: RuinParameters, rng: Array
) -> bool:
    """Exchange tails with a near route, and ruin both at the seams. Return whether they keep the rules."""
    route = wide(plan.nodes[stop].route)
    other = best_crossing(data, plan, stop) if route > 0 else wide(NOBODY)
    if other == NOBODY:
        return True
    other_route = wide(plan.nodes[other].route)
    seam = following(plan, stop) if is_stop(data, following(plan, stop)) else wide(plan.nodes[other].previous)
    exchange_tails(data, plan, stop, other)
    ruin_route(data, plan, stop, longest, parameters, rng)
    if is_stop(data, seam):
        ruin_route(data, plan, seam, longest, parameters, rng)
    else:
        close_route(data, plan, other_route)
    return not (plan.routes[route].is_broken or plan.routes[other_route].is_broken)


def ruin(
    data: ProblemData, plan: WorkingPlan, seed: int, size: int, parameters: RuinParameters, rng: Array
) -> bool:
    """Around the stop `seed`, in a plan of `size` stops. Return whether the round is worth finishing."""
    counters = plan.counters
    usual_size = f32(size - counters.waiting) / f32(max(1, counters.routes))
    longest = (
        f32(MOST_REMOVED) if uniform(rng) < WHOLE_ROUTE_RATE else min(parameters.longest_string, usual_size)
    )
    # Where the routes are short, it takes more of them to free as many stops.
    most_strings = (
        parameters.most_strings
        * (f32(1) + parameters.longest_string)
        / (f32(1) + min(parameters.longest_string, usual_size))
    )
    strings = 1 + int(uniform(rng) * most_strings)
    if data.neighbours.shape[1] and uniform(rng) < parameters.crossing_rate:
        if not cross_routes(data, plan, seed, longest, parameters, rng):
            return False
        if counters.saved_routes:
            return True
    recalled = 0
    most_recalled = MOST_REMOVED if FURTHER_RULES and longest == MOST_REMOVED else MOST_RECALLED
    for k in range(-1, data.neighbours.shape[1]):
        stop = seed if k < 0 else wide(data.neighbours[seed, k])
        route = wide(plan.nodes[stop].route)
        if route == WAITING and recalled < most_recalled:
            remove_stop(data, plan, stop)
            recalled += 1
        elif route > 0 and not is_saved(plan, route):
            ruin_route(data, plan, stop, longest, parameters, rng)
            strings -= 1
            if strings == 0:
                break
    if counters.waiting:
        remove_stop(data, plan, wide(plan.waiting[integer(rng, counters.waiting)]))
    remove_partners(data, plan, 0)
    return True

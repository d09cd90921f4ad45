"""Putting stops back, one at a time, each where it costs least."""

import math
from typing import NamedTuple

from numpy import float32 as f32
from numpy import uint64 as u64

from ..indices import wide
from ..portable import integer, uniform
from ..primitives import Array
from .insertions import (
    BLINK_RATE,
    Insertion,
    add_visits,
    best_among_visits,
    last_of,
    may_join,
    plain_insertion,
    route_of,
    scheduled_duration,
    taking,
    with_random_details,
)
from .links import add_after, clear_route, following, start_of
from .routes import let_wait, measure_route, open_route, save_route
from .ruin import RuinParameters
from .rules import DROPOFF, FURTHER_RULES, NOBODY
from .tables import ProblemData, WorkingPlan
from .travel import DurationSegment, distance, joined, segment_at, shift_of, travel_time, visit_to
from .visits import may_serve

NEAR_STOPS = 24  # whose routes are tried before any others
SHUFFLE_RATE = f32(0.3)  # the chance that the stops go back in a random order
ANY_KIND_RATE = f32(0.3)  # the chance that a new route takes any vehicle that will do, not the cheapest
CLOSE_GUESS = 0.002  # of a route's duration
SPARE_ROUTE = 0  # which is always empty


class Detour(NamedTuple):
    before: int  # places
    after: int
    inward: float  # distances
    outward: float


def no_insertion(cost: float) -> Insertion:
    """Leaving the stop to wait, which is worth so much to avoid."""
    return plain_insertion(cost, wide(NOBODY), wide(NOBODY))


def duration_with(
    data: ProblemData, up_to: DurationSegment, stop: int, detour: Detour, onward: DurationSegment
) -> float:
    there = joined(
        up_to, travel_time(data.geography, detour.before, stop, detour.inward), visit_to(data, stop)
    )
    return joined(there, travel_time(data.geography, stop, detour.after, detour.outward), onward).duration


def has_room(data: ProblemData, plan: WorkingPlan, route: int, kind: int, stop: int) -> bool:
    dimensions = data.demands.shape[1]
    fits = True
    for dimension in range(dimensions):
        load = plan.loads[u64(route * dimensions + dimension)] + data.demands[u64(stop), u64(dimension)]
        fits &= load <= data.capacities[u64(kind), u64(dimension)]
    return fits


def best_in_route(
    data: ProblemData, plan: WorkingPlan, route: int, stop: int, best: Insertion, rng: Array
) -> Insertion:
    """The cheaper of `best` and the route's own best position."""
    own = plan.routes[u64(route)]
    kind = data.kinds[u64(own.kind)]
    geography = data.geography
    node = start_of(data, route)
    inward = distance(geography, kind.start, stop)
    for position in range(own.size + 1):
        here = plan.nodes[u64(node)]
        place = wide(plan.nodes[u64(here.next)].place)
        outward = distance(geography, stop, place)
        added = inward + outward - here.leg
        cost = kind.distance_cost * added
        if cost < best.cost and own.length + added <= kind.most_distance:
            duration = 0.0
            if data.is_timed:
                up_to = segment_at(plan.up_to, node)
                if up_to.earliest + up_to.duration > data.windows[u64(stop)].due:
                    break  # and every later position is later still
                detour = Detour(wide(here.place), place, inward, outward)
                duration = duration_with(data, up_to, stop, detour, segment_at(plan.onward, here.next))
            if duration <= kind.most_duration and uniform(rng) >= BLINK_RATE:
                best = plain_insertion(cost, node, wide(NOBODY))
        node = wide(here.next)
        if position < own.size:
            inward = outward if geography.is_symmetric else distance(geography, place, stop)
    return best


def best_in_routes(data: ProblemData, plan: WorkingPlan, stop: int, best: Insertion, rng: Array) -> Insertion:
    """Those that this round has changed, and those of near stops; all others only if none will do."""
    counters = plan.counters
    counters.insertion += 1
    changed = min(counters.saved_routes, NEAR_STOPS)
    likely = changed + min(NEAR_STOPS, data.neighbours.shape[1])
    for index in range(likely + counters.routes):
        if index < changed:
            route = wide(plan.saved_routes[u64(index)].route)
        elif index < likely:
            route = wide(plan.nodes[u64(data.neighbours[u64(stop), u64(index - changed)])].route)
        elif index == likely and best.cost < math.inf:
            break
        else:
            route = wide(plan.ranking[u64(index - likely)])
        own = plan.routes[u64(max(route, 0))]
        if own.size > 0 and own.tried_for != counters.insertion:
            own.tried_for = counters.insertion
            if FURTHER_RULES:
                if may_join(data, plan, route, wide(own.kind), stop):
                    best = best_among_visits(data, plan, route, stop, best, rng)
            elif has_room(data, plan, route, wide(own.kind), stop):
                best = best_in_route(data, plan, route, stop, best, rng)
    return best


def best_position(data: ProblemData, plan: WorkingPlan, stop: int, worth: float, rng: Array) -> Insertion:
    """Scheduling is slow. So where times are a choice, the best guess is scheduled first."""
    best = no_insertion(worth)
    if FURTHER_RULES and data.rules.has_choices:
        plan.counters.is_guessing = True
        guess = best_in_routes(data, plan, stop, best, rng)
        plan.counters.is_guessing = False
        if guess.after == NOBODY:
            return best
        route = route_of(plan, guess.after)
        found = taking(data, plan, route, guess, scheduled_duration(data, plan, route, stop, guess))
        if found.duration <= guess.duration * (1 + CLOSE_GUESS):
            return found
        best = found if found.cost < worth else best
    return best_in_routes(data, plan, stop, best, rng)


def cost_alone(data: ProblemData, plan: WorkingPlan, number: int, stop: int) -> float:
    """Of a new route of this kind. It is infinite if that would break a rule."""
    kind = data.kinds[number]
    if not has_room(data, plan, SPARE_ROUTE, number, stop):
        return math.inf
    inward = distance(data.geography, kind.start, stop)
    outward = distance(data.geography, stop, kind.end)
    shift = shift_of(data, number)
    duration = duration_with(data, shift, stop, Detour(kind.start, kind.end, inward, outward), shift)
    if inward + outward > kind.most_distance or (data.is_timed and duration > kind.most_duration):
        return math.inf
    return kind.fixed_cost + kind.distance_cost * (inward + outward)


def in_new_route(
    data: ProblemData, plan: WorkingPlan, kind: int, stop: int, worth: float, rng: Array
) -> Insertion:
    if FURTHER_RULES:
        if not may_serve(data, kind, stop):
            return no_insertion(worth)
        clear_route(data, plan, SPARE_ROUTE, kind)
        measure_route(data, plan, SPARE_ROUTE)
        if not may_join(data, plan, SPARE_ROUTE, kind, stop):
            return no_insertion(worth)
        at = best_among_visits(data, plan, SPARE_ROUTE, stop, no_insertion(worth), rng)
        return Insertion(at.cost, wide(NOBODY), kind, at.dropoff_after, at.reload, at.duration)
    return plain_insertion(cost_alone(data, plan, kind, stop), wide(NOBODY), kind)


def best_in_new_route(
    data: ProblemData, plan: WorkingPlan, stop: int, best: Insertion, rng: Array
) -> Insertion:
    first = wide(integer(rng, data.kinds.size))
    takes_any = uniform(rng) < ANY_KIND_RATE
    for turn in range(data.kinds.size):
        kind = (first + turn) % data.kinds.size
        if plan.spare[data.kinds[kind].pool] > 0:
            alone = in_new_route(data, plan, kind, stop, best.cost, rng)
            if alone.cost < best.cost:
                best = alone
                if takes_any:
                    break
    return best


def random_insertion(data: ProblemData, plan: WorkingPlan, rng: Array) -> Insertion:
    """Whatever the rules say. Where a detour is the shorter way, a route may need two stops to keep them."""
    pick = wide(integer(rng, plan.counters.routes + data.kinds.size))
    if pick < data.kinds.size:
        return plain_insertion(
            0.0, wide(NOBODY), pick if plan.spare[data.kinds[pick].pool] > 0 else wide(NOBODY)
        )
    route = wide(plan.ranking[pick - data.kinds.size])
    node = start_of(data, route)
    for _ in range(integer(rng, plan.routes[route].size + 1)):
        node = following(plan, node)
    return plain_insertion(0.0, node, wide(NOBODY))


def is_placed(insertion: Insertion) -> bool:
    return insertion.after != NOBODY or insertion.kind != NOBODY


def insert(data: ProblemData, plan: WorkingPlan, stop: int, insertion: Insertion) -> None:
    if not is_placed(insertion):
        let_wait(data, plan, stop)
        if FURTHER_RULES and last_of(data, stop) != stop:
            let_wait(data, plan, last_of(data, stop))
        return
    is_new = insertion.kind != NOBODY
    route = wide(plan.ranking[plan.counters.routes]) if is_new else route_of(plan, insertion.after)
    save_route(data, plan, route)
    if is_new:
        open_route(data, plan, route, insertion.kind)
    after = start_of(data, route) if is_new else insertion.after
    if FURTHER_RULES:
        add_visits(data, plan, after, stop, insertion)
    else:
        add_after(data, plan, after, stop)
    measure_route(data, plan, route)


def sort_removed(data: ProblemData, plan: WorkingPlan, rng: Array) -> None:
    """By insertion, since they are few."""
    is_shuffled = uniform(rng) < SHUFFLE_RATE
    ordering = integer(rng, data.orderings.shape[0])
    for index in range(plan.counters.removed):
        stop = plan.removed[index]
        key = uniform(rng) if is_shuffled else data.orderings[ordering, stop]
        at = index
        while at > 0 and plan.keys[at - 1] > key:
            plan.keys[at] = plan.keys[at - 1]
            plan.removed[at] = plan.removed[at - 1]
            at -= 1
        plan.keys[at] = key
        plan.removed[at] = stop


def recreate(
    data: ProblemData,
    plan: WorkingPlan,
    parameters: RuinParameters,
    random_rate: f32,
    hope: float,
    rng: Array,
) -> None:
    """Place the removed stops.

    Args:
        random_rate: The chance that one goes just anywhere.
        hope: An optional stop may cost so many times its prize, since those that follow may share the way.
    """
    for index in range(plan.counters.removed):
        stop = wide(plan.removed[index])
        worth = math.inf
        if FURTHER_RULES:
            own = data.rules.stops[stop]
            if own.role == DROPOFF:
                continue  # it goes with its pickup
            worth = math.inf if own.weight else hope * own.prize
        if uniform(rng) < random_rate:
            insertion = random_insertion(data, plan, rng)
            if FURTHER_RULES and is_placed(insertion):
                insertion = with_random_details(data, plan, stop, insertion, rng)
        else:
            insertion = best_position(data, plan, stop, worth, rng)
            if insertion.after == NOBODY or uniform(rng) < parameters.new_route_rate:
                insertion = best_in_new_route(data, plan, stop, insertion, rng)
        insert(data, plan, stop, insertion)

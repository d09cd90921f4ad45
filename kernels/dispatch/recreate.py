"""Putting stops back, one at a time, each where it costs least."""

import math
from typing import NamedTuple

from numpy import float32 as f32
from numpy import uint64 as u64

from ..indices import wide
from ..portable import integer, uniform
from ..primitives import Array
from .routes import add_after, following, let_wait, measure_route, open_route, save_route, start_of
from .ruin import RuinParameters
from .tables import ProblemData, WorkingPlan
from .travel import DurationSegment, distance, joined, segment_at, shift_of, travel_time, visit_to

NOBODY = -1
NEAR_STOPS = 24  # whose routes are tried before any others
BLINK_RATE = f32(0.01)  # the chance of overlooking a position
SHUFFLE_RATE = f32(0.3)  # the chance that the stops go back in a random order
ANY_KIND_RATE = f32(0.3)  # the chance that a new route takes any vehicle that will do, not the cheapest


class Insertion(NamedTuple):
    """A place for a stop: after a node, or in a new route of a kind."""

    cost: float
    after: int
    kind: int


class Detour(NamedTuple):
    before: int  # places
    after: int
    inward: float  # distances
    outward: float


def no_insertion() -> Insertion:
    return Insertion(math.inf, wide(NOBODY), wide(NOBODY))


def duration_with(
    data: ProblemData, up_to: DurationSegment, stop: int, detour: Detour, onward: DurationSegment
) -> float:
    there = joined(
        up_to, travel_time(data.geography, detour.before, stop, detour.inward), visit_to(data, stop)
    )
    return joined(there, travel_time(data.geography, stop, detour.after, detour.outward), onward).duration


def has_room(data: ProblemData, plan: WorkingPlan, route: int, kind: int, stop: int) -> bool:
    """Route 0 is always empty."""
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
                best = Insertion(cost, node, wide(NOBODY))
        node = wide(here.next)
        if position < own.size:
            inward = outward if geography.is_symmetric else distance(geography, place, stop)
    return best


def best_in_routes(data: ProblemData, plan: WorkingPlan, stop: int, rng: Array) -> Insertion:
    """Those that this round has changed, and those of near stops; all others only if none will do."""
    counters = plan.counters
    counters.insertion += 1
    changed = min(counters.saved_routes, NEAR_STOPS)
    likely = changed + min(NEAR_STOPS, data.neighbours.shape[1])
    best = no_insertion()
    for index in range(likely + counters.routes):
        if index < changed:
            route = wide(plan.saved_routes[u64(index)].route)
        elif index < likely:
            route = wide(plan.nodes[u64(data.neighbours[u64(stop), u64(index - changed)])].route)
        elif index == likely and best.after != NOBODY:
            break
        else:
            route = wide(plan.ranking[u64(index - likely)])
        own = plan.routes[u64(max(route, 0))]
        if own.size > 0 and own.tried_for != counters.insertion:
            own.tried_for = counters.insertion
            if has_room(data, plan, route, wide(own.kind), stop):
                best = best_in_route(data, plan, route, stop, best, rng)
    return best


def cost_alone(data: ProblemData, plan: WorkingPlan, number: int, stop: int) -> float:
    """Of a new route of this kind. It is infinite if that would break a rule."""
    kind = data.kinds[number]
    if plan.spare[kind.pool] <= 0 or not has_room(data, plan, 0, number, stop):
        return math.inf
    inward = distance(data.geography, kind.start, stop)
    outward = distance(data.geography, stop, kind.end)
    shift = shift_of(data, number)
    duration = duration_with(data, shift, stop, Detour(kind.start, kind.end, inward, outward), shift)
    if inward + outward > kind.most_distance or (data.is_timed and duration > kind.most_duration):
        return math.inf
    return kind.fixed_cost + kind.distance_cost * (inward + outward)


def best_in_new_route(
    data: ProblemData, plan: WorkingPlan, stop: int, best: Insertion, rng: Array
) -> Insertion:
    first = wide(integer(rng, data.kinds.size))
    takes_any = uniform(rng) < ANY_KIND_RATE
    for turn in range(data.kinds.size):
        kind = (first + turn) % data.kinds.size
        cost = cost_alone(data, plan, kind, stop)
        if cost < best.cost:
            best = Insertion(cost, wide(NOBODY), kind)
            if takes_any:
                break
    return best


def random_insertion(data: ProblemData, plan: WorkingPlan, rng: Array) -> Insertion:
    """Whatever the rules say. Where a detour is the shorter way, a route may need two stops to keep them."""
    pick = wide(integer(rng, plan.counters.routes + data.kinds.size))
    if pick < data.kinds.size:
        return Insertion(0.0, wide(NOBODY), pick) if plan.spare[data.kinds[pick].pool] > 0 else no_insertion()
    route = wide(plan.ranking[pick - data.kinds.size])
    node = start_of(data, route)
    for _ in range(integer(rng, plan.routes[route].size + 1)):
        node = following(plan, node)
    return Insertion(0.0, node, wide(NOBODY))


def insert(data: ProblemData, plan: WorkingPlan, stop: int, insertion: Insertion) -> None:
    if insertion.cost == math.inf:
        let_wait(plan, stop)
        return
    is_new = insertion.kind != NOBODY
    route = wide(plan.ranking[plan.counters.routes] if is_new else plan.nodes[insertion.after].route)
    save_route(data, plan, route)
    if is_new:
        open_route(data, plan, route, insertion.kind)
    add_after(data, plan, start_of(data, route) if is_new else insertion.after, stop)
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
    data: ProblemData, plan: WorkingPlan, parameters: RuinParameters, random_rate: f32, rng: Array
) -> None:
    """Place the removed stops. `random_rate` is the chance that one goes just anywhere."""
    for index in range(plan.counters.removed):
        stop = wide(plan.removed[index])
        if uniform(rng) < random_rate:
            insertion = random_insertion(data, plan, rng)
        else:
            insertion = best_in_routes(data, plan, stop, rng)
            if insertion.after == NOBODY or uniform(rng) < parameters.new_route_rate:
                insertion = best_in_new_route(data, plan, stop, insertion, rng)
        insert(data, plan, stop, insertion)

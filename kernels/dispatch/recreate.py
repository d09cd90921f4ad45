"""Putting stops back, one at a time, each where it costs least."""

import math
from typing import NamedTuple

from numpy import float32 as f32
from numpy import uint64 as u64

from ..portable import integer, uniform
from ..primitives import Array
from ..tours.cities import wide
from .routes import add_after, following, let_wait, measure_route, open_route, save_route, start_of
from .ruin import Habits
from .tables import Draft, Task
from .travel import Stretch, distance, joined, shift_of, stretch_at, travel_time, visit_to

NOBODY = -1
NEAR_STOPS = 24  # whose routes are tried before any others
BLINKING = f32(0.01)  # the chance of overlooking a position
SHUFFLING = f32(0.3)  # the chance that the stops go back in a random order
ANY_KIND = f32(0.3)  # the chance that a new route takes any kind of vehicle that will do, not the cheapest


class Offer(NamedTuple):
    """A place for a stop: after a node, or in a new route of a kind."""

    cost: float
    after: int
    kind: int


class Detour(NamedTuple):
    before: int  # places
    after: int
    inward: float  # distances
    outward: float


def no_offer() -> Offer:
    return Offer(math.inf, wide(NOBODY), wide(NOBODY))


def duration_with(task: Task, up_to: Stretch, stop: int, detour: Detour, onward: Stretch) -> float:
    there = joined(
        up_to, travel_time(task.geography, detour.before, stop, detour.inward), visit_to(task, stop)
    )
    return joined(there, travel_time(task.geography, stop, detour.after, detour.outward), onward).duration


def has_room(task: Task, draft: Draft, route: int, kind: int, stop: int) -> bool:
    """Route 0 is always empty."""
    dimensions = task.demands.shape[1]
    fits = True
    for dimension in range(dimensions):
        load = draft.loads[u64(route * dimensions + dimension)] + task.demands[u64(stop), u64(dimension)]
        fits &= load <= task.capacities[u64(kind), u64(dimension)]
    return fits


def offer_of_route(task: Task, draft: Draft, route: int, stop: int, best: Offer, rng: Array) -> Offer:
    """The cheaper of `best` and the route's own best position."""
    own = draft.routes[u64(route)]
    kind = task.kinds[u64(own.kind)]
    geography = task.geography
    node = start_of(task, route)
    inward = distance(geography, kind.start, stop)
    for position in range(own.size + 1):
        here = draft.nodes[u64(node)]
        place = wide(draft.nodes[u64(here.next)].place)
        outward = distance(geography, stop, place)
        added = inward + outward - here.leg
        cost = kind.distance_cost * added
        if cost < best.cost and own.length + added <= kind.most_distance:
            duration = 0.0
            if task.is_timed:
                up_to = stretch_at(draft.up_to, node)
                if up_to.earliest + up_to.duration > task.windows[u64(stop)].due:
                    break  # and every later position is later still
                detour = Detour(wide(here.place), place, inward, outward)
                duration = duration_with(task, up_to, stop, detour, stretch_at(draft.onward, here.next))
            if duration <= kind.most_duration and uniform(rng) >= BLINKING:
                best = Offer(cost, node, wide(NOBODY))
        node = wide(here.next)
        if position < own.size:
            inward = outward if geography.is_symmetric else distance(geography, place, stop)
    draft.counters.work += own.size + 1
    return best


def offer_of_routes(task: Task, draft: Draft, stop: int, rng: Array) -> Offer:
    """Those that this round has changed, and those of near stops; all others only if none will do."""
    counters = draft.counters
    counters.insertion += 1
    changed = min(counters.saved_routes, NEAR_STOPS)
    likely = changed + min(NEAR_STOPS, task.neighbours.shape[1])
    best = no_offer()
    for index in range(likely + counters.routes):
        if index < changed:
            route = wide(draft.saved_routes[u64(index)].route)
        elif index < likely:
            route = wide(draft.nodes[u64(task.neighbours[u64(stop), u64(index - changed)])].route)
        elif index == likely and best.after != NOBODY:
            break
        else:
            route = wide(draft.ranking[u64(index - likely)])
        own = draft.routes[u64(max(route, 0))]
        if own.size > 0 and own.tried_for != counters.insertion:
            own.tried_for = counters.insertion
            counters.work += 1
            if has_room(task, draft, route, wide(own.kind), stop):
                best = offer_of_route(task, draft, route, stop, best, rng)
    return best


def cost_alone(task: Task, draft: Draft, number: int, stop: int) -> float:
    """Of a new route of this kind. It is infinite if that would break a rule."""
    kind = task.kinds[number]
    if draft.spare[kind.pool] <= 0 or not has_room(task, draft, 0, number, stop):
        return math.inf
    inward = distance(task.geography, kind.start, stop)
    outward = distance(task.geography, stop, kind.end)
    shift = shift_of(task, number)
    duration = duration_with(task, shift, stop, Detour(kind.start, kind.end, inward, outward), shift)
    if inward + outward > kind.most_distance or (task.is_timed and duration > kind.most_duration):
        return math.inf
    return kind.fixed_cost + kind.distance_cost * (inward + outward)


def offer_of_fleet(task: Task, draft: Draft, stop: int, best: Offer, rng: Array) -> Offer:
    first = wide(integer(rng, task.kinds.size))
    takes_any = uniform(rng) < ANY_KIND
    for turn in range(task.kinds.size):
        kind = (first + turn) % task.kinds.size
        cost = cost_alone(task, draft, kind, stop)
        if cost < best.cost:
            best = Offer(cost, wide(NOBODY), kind)
            if takes_any:
                break
    return best


def random_offer(task: Task, draft: Draft, rng: Array) -> Offer:
    """Whatever the rules say. Where a detour is the shorter way, a route may need two stops to keep them."""
    pick = wide(integer(rng, draft.counters.routes + task.kinds.size))
    if pick < task.kinds.size:
        return Offer(0.0, wide(NOBODY), pick) if draft.spare[task.kinds[pick].pool] > 0 else no_offer()
    route = wide(draft.ranking[pick - task.kinds.size])
    node = start_of(task, route)
    for _ in range(integer(rng, draft.routes[route].size + 1)):
        node = following(draft, node)
    return Offer(0.0, node, wide(NOBODY))


def take_offer(task: Task, draft: Draft, stop: int, offer: Offer) -> None:
    if offer.cost == math.inf:
        let_wait(draft, stop)
        return
    is_new = offer.kind != NOBODY
    route = wide(draft.ranking[draft.counters.routes] if is_new else draft.nodes[offer.after].route)
    save_route(task, draft, route)
    if is_new:
        open_route(task, draft, route, offer.kind)
    add_after(task, draft, start_of(task, route) if is_new else offer.after, stop)
    measure_route(task, draft, route)


def sort_in_hand(task: Task, draft: Draft, rng: Array) -> None:
    """By insertion, since they are few."""
    is_shuffled = uniform(rng) < SHUFFLING
    ordering = integer(rng, task.orderings.shape[0])
    for index in range(draft.counters.in_hand):
        stop = draft.in_hand[index]
        key = uniform(rng) if is_shuffled else task.orderings[ordering, stop]
        at = index
        while at > 0 and draft.keys[at - 1] > key:
            draft.keys[at] = draft.keys[at - 1]
            draft.in_hand[at] = draft.in_hand[at - 1]
            at -= 1
        draft.keys[at] = key
        draft.in_hand[at] = stop


def recreate(task: Task, draft: Draft, habits: Habits, recklessness: f32, rng: Array) -> None:
    """Place the stops in hand. `recklessness` is the chance that one goes just anywhere."""
    for index in range(draft.counters.in_hand):
        stop = wide(draft.in_hand[index])
        if uniform(rng) < recklessness:
            offer = random_offer(task, draft, rng)
        else:
            offer = offer_of_routes(task, draft, stop, rng)
            if offer.after == NOBODY or uniform(rng) < habits.opening:
                offer = offer_of_fleet(task, draft, stop, offer, rng)
        take_offer(task, draft, stop, offer)

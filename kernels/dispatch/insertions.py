"""Where a stop, or a shipment, costs least in a route that keeps the further rules.

Loads, windows, trips and release times are checked in constant time. Where times are a choice, that check
only rules positions out, and one that passes it is then scheduled in full.
"""

import math
from typing import NamedTuple

from numpy import float32 as f32
from numpy import uint64 as u64

from ..indices import wide
from ..portable import integer, uniform
from ..primitives import Array, rarely_called
from .links import add_after, following, is_stop, start_of
from .loads import joined_loads, load_after, load_of, load_up_to, no_load
from .rules import LOADING, NOBODY, PICKUP
from .schedules import shortest_duration
from .tables import ProblemData, WorkingPlan
from .travel import DurationSegment, joined, reloading, segment_at, visit_to
from .visits import (
    Leg,
    leg_between,
    loaded,
    may_follow,
    may_serve,
    on_board_after,
    overtime_cost,
    reload_before,
    suits_trip,
)

BLINK_RATE = f32(0.01)  # the chance of overlooking a position

# Whether a new reload goes in with the stop.
NO_RELOAD = 0
RELOAD_BEFORE = 1
RELOAD_AFTER = 2


class Insertion(NamedTuple):
    """A place for a stop: after a visit, or in a new route of a kind."""

    cost: float
    after: int
    kind: int
    dropoff_after: int  # of a shipment: a later stop, or the pickup itself
    reload: int
    duration: float  # of its route, that its cost is for


def plain_insertion(cost: float, after: int, kind: int) -> Insertion:
    return Insertion(cost, after, kind, wide(NOBODY), wide(NO_RELOAD), 0.0)


def last_of(data: ProblemData, stop: int) -> int:
    """Its dropoff, or else the stop itself."""
    own = data.rules.stops[u64(stop)]
    return wide(own.partner) if own.role == PICKUP else stop


def sum_of(first: Leg, second: Leg) -> Leg:
    return Leg(first.length + second.length, first.time + second.time)


def in_place_of(plan: WorkingPlan, visit: int, legs: Leg) -> Leg:
    """What they add, over the visit's own leg."""
    here = plan.rules.visits[u64(visit)]
    return Leg(legs.length - here.leg, legs.time - here.travel)


def travel_cost(data: ProblemData, kind: int, added: Leg) -> float:
    distance_cost = data.kinds[u64(kind)].distance_cost
    return distance_cost * added.length + data.rules.kinds[u64(kind)].driving_cost * added.time


def least_cost(data: ProblemData, plan: WorkingPlan, route: int, added: Leg, stay: float) -> float:
    """Of so much more travel and service, if the route's waiting absorbs all that it can."""
    kind = wide(plan.routes[u64(route)].kind)
    longer = max(0.0, added.time + stay - plan.rules.totals[u64(route)].idle)
    return travel_cost(data, kind, added) + data.rules.kinds[u64(kind)].duration_cost * longer


def service_of(data: ProblemData, stop: int) -> float:
    """With that of its dropoff."""
    last = last_of(data, stop)
    return data.windows[u64(stop)].service + (data.windows[u64(last)].service if last != stop else 0.0)


def may_join(data: ProblemData, plan: WorkingPlan, route: int, kind: int, stop: int) -> bool:
    """Whether any position could do."""
    rules = data.rules.kinds[u64(kind)]
    size = plan.routes[u64(route)].size + 1 + int(last_of(data, stop) != stop)
    fits = may_serve(data, kind, stop) & (size <= rules.most_stops)
    if rules.most_trips == 1 and data.rules.stops[u64(stop)].role != PICKUP:
        for dimension in range(data.demands.shape[1]):
            whole = load_after(data, plan, start_of(data, route), dimension)
            whole = joined_loads(whole, load_of(data, stop, dimension))
            fits &= max(whole.delivery, whole.pickup) <= data.capacities[u64(kind), u64(dimension)]
    return fits


def keeps_order(data: ProblemData, plan: WorkingPlan, kind: int, stop: int, visit: int, reload: int) -> bool:
    here = plan.rules.visits[u64(visit)]
    before = reload_before(plan, stop) if reload == RELOAD_BEFORE else visit
    is_first_trip = here.loading < plan.nodes.size and reload != RELOAD_BEFORE
    after = wide(here.next)
    may_go_on = may_follow(data, reload_before(plan, after) if reload == RELOAD_AFTER else stop, after)
    return may_follow(data, before, stop) & may_go_on & suits_trip(data, kind, stop, is_first_trip)


def keeps_loads(data: ProblemData, plan: WorkingPlan, kind: int, stop: int, visit: int, reload: int) -> bool:
    last = last_of(data, stop)
    fits = True
    for dimension in range(data.demands.shape[1]):
        load = load_of(data, stop, dimension)
        if last != stop:
            load = joined_loads(load, load_of(data, last, dimension))
        before = no_load() if reload == RELOAD_BEFORE else load_up_to(data, plan, visit, dimension)
        after = no_load() if reload == RELOAD_AFTER else load_after(data, plan, visit, dimension)
        trip = joined_loads(joined_loads(before, load), after)
        fits &= trip.peak <= data.capacities[u64(kind), u64(dimension)]
    return fits


class Way(NamedTuple):
    """The legs that an insertion makes, in order. Those that it does not make are 0."""

    to_reload: Leg
    inward: Leg
    within: Leg  # from a pickup straight to its dropoff
    outward: Leg
    from_reload: Leg


def way_through(data: ProblemData, plan: WorkingPlan, kind: int, stop: int, visit: int, reload: int) -> Way:
    none = Leg(0.0, 0.0)
    last = last_of(data, stop)
    depot = data.rules.kinds[u64(kind)].reload_place
    before = wide(plan.rules.visits[u64(visit)].place)
    after = wide(plan.rules.visits[u64(plan.rules.visits[u64(visit)].next)].place)
    return Way(
        leg_between(data, kind, before, depot) if reload == RELOAD_BEFORE else none,
        leg_between(data, kind, depot if reload == RELOAD_BEFORE else before, stop),
        leg_between(data, kind, stop, last) if last != stop else none,
        leg_between(data, kind, last, depot if reload == RELOAD_AFTER else after),
        leg_between(data, kind, depot, after) if reload == RELOAD_AFTER else none,
    )


def added_by(plan: WorkingPlan, visit: int, way: Way) -> Leg:
    legs = sum_of(sum_of(way.inward, way.outward), way.within)
    return in_place_of(plan, visit, sum_of(legs, sum_of(way.to_reload, way.from_reload)))


def in_a_window(data: ProblemData, stop: int, arrival: float, latest: float) -> bool:
    """Whether its service could begin between these two times."""
    own = data.rules.stops[u64(stop)]
    fits = False
    for index in range(own.first_window, own.first_window + own.windows):
        window = data.rules.windows[u64(index)]
        fits |= max(arrival, window.ready) <= min(latest, window.due)
    return fits


def duration_through(
    data: ProblemData, plan: WorkingPlan, kind: int, stop: int, visit: int, reload: int, way: Way
) -> float:
    """A trip leaves when the last of its goods is released, so its start is joined on afresh."""
    visits = plan.rules.visits
    here = visits[u64(visit)]
    after = wide(here.next)
    own_release = data.rules.stops[u64(stop)].release
    later_release = visits[u64(after)].release_onward if is_stop(data, after) else 0.0
    release = here.release_up_to
    if reload != RELOAD_BEFORE:
        release = max(release, own_release)
    if reload == NO_RELOAD:
        release = max(release, later_release)
    segment = segment_at(plan.up_to, visit)
    if release != visits[u64(here.loading)].release_onward:
        start = loaded(data, plan, kind, wide(here.loading), release)
        segment = joined(start, 0.0, segment_at(plan.rules.in_trip, visit))
    if reload == RELOAD_BEFORE:
        segment = joined(segment, way.to_reload.time, reloading(data, kind, max(own_release, later_release)))
    if data.rules.has_choices and reload != RELOAD_AFTER:
        arrival = segment.earliest + segment.duration + way.inward.time
        latest = segment_at(plan.onward, after).latest - way.outward.time - data.windows[u64(stop)].service
        if not in_a_window(data, stop, arrival, latest):
            return math.inf
    segment = joined(segment, way.inward.time, visit_to(data, stop))
    if last_of(data, stop) != stop:
        segment = joined(segment, way.within.time, visit_to(data, last_of(data, stop)))
    travel = way.outward.time
    if reload == RELOAD_AFTER:
        segment = joined(segment, travel, reloading(data, kind, later_release))
        travel = way.from_reload.time
    return joined(segment, travel, segment_at(plan.onward, after)).duration


def splice(data: ProblemData, plan: WorkingPlan, kind: int, before: int, visit: int, place: int) -> None:
    """Only as far as a schedule needs: the forward links and their times."""
    visits = plan.rules.visits
    first = visits[u64(before)]
    new = visits[u64(visit)]
    new.next = first.next
    new.place = place
    new.travel = leg_between(data, kind, place, wide(visits[u64(first.next)].place)).time
    first.next = visit
    first.travel = leg_between(data, kind, wide(first.place), place).time


@rarely_called
def scheduled_duration(data: ProblemData, plan: WorkingPlan, route: int, stop: int, at: Insertion) -> float:
    """The insertion is tried on the route's visits, which are then put back."""
    kind = wide(plan.routes[u64(route)].kind)
    depot = data.rules.kinds[u64(kind)].reload_place
    last = last_of(data, stop)
    first = plan.rules.visits[u64(at.after)]
    second = plan.rules.visits[u64(at.dropoff_after)]
    first_next, first_travel = wide(first.next), first.travel
    second_next, second_travel = wide(second.next), second.travel
    splice(data, plan, kind, at.after, stop, stop)
    if last != stop:
        splice(data, plan, kind, at.dropoff_after, last, last)
    if at.reload != NO_RELOAD:
        before = at.after if at.reload == RELOAD_BEFORE else last
        splice(data, plan, kind, before, reload_before(plan, stop), depot)
    duration = shortest_duration(data, plan, kind, start_of(data, route))
    second.next = second_next
    second.travel = second_travel
    first.next = first_next
    first.travel = first_travel
    return duration


def time_cost(data: ProblemData, plan: WorkingPlan, route: int, duration: float) -> float:
    """What this duration would add."""
    rules = data.rules.kinds[u64(plan.routes[u64(route)].kind)]
    totals = plan.rules.totals[u64(route)]
    cost = rules.duration_cost * (duration - totals.duration)
    if data.rules.is_balanced:
        cost += overtime_cost(plan, duration + rules.elapsed) - overtime_cost(plan, totals.shift)
    return cost


def taking(data: ProblemData, plan: WorkingPlan, route: int, at: Insertion, duration: float) -> Insertion:
    """The same insertion, at its cost if the route then takes so long."""
    cost = math.inf
    if duration < math.inf:
        cost = at.cost + time_cost(data, plan, route, duration) - time_cost(data, plan, route, at.duration)
    return Insertion(cost, at.after, at.kind, at.dropoff_after, at.reload, duration)


def better_of(
    data: ProblemData,
    plan: WorkingPlan,
    route: int,
    stop: int,
    at: Insertion,
    added: Leg,
    best: Insertion,
    rng: Array,
) -> Insertion:
    """`at` has no cost of time yet, and its duration is that of its segments."""
    own = plan.routes[u64(route)]
    limits = data.kinds[u64(own.kind)]
    totals = plan.rules.totals[u64(route)]
    is_in_range = own.length + added.length <= limits.most_distance
    is_in_range &= totals.driving + added.time <= data.rules.kinds[u64(own.kind)].most_driving
    if not is_in_range or at.duration > limits.most_duration:
        return best
    likely = at.duration + totals.unseen
    cost = at.cost + time_cost(data, plan, route, likely)
    if cost >= best.cost or uniform(rng) < BLINK_RATE:
        return best
    found = Insertion(cost, at.after, at.kind, at.dropoff_after, at.reload, likely)
    if data.rules.has_choices and not plan.counters.is_guessing:
        found = taking(data, plan, route, found, scheduled_duration(data, plan, route, stop, found))
    return found if found.cost < best.cost else best


def route_of(plan: WorkingPlan, visit: int) -> int:
    node = visit if visit < plan.nodes.size else visit - plan.nodes.size
    return wide(plan.nodes[u64(node)].route)


def has_room_after(data: ProblemData, plan: WorkingPlan, kind: int, pickup: int, visit: int) -> bool:
    fits = True
    for dimension in range(data.demands.shape[1]):
        load = on_board_after(data, plan, visit, dimension) + data.rules.pickups[u64(pickup), u64(dimension)]
        fits &= load <= data.capacities[u64(kind), u64(dimension)]
    return fits


def best_dropoff(
    data: ProblemData,
    plan: WorkingPlan,
    route: int,
    pickup: int,
    after: int,
    base_cost: float,
    best: Insertion,
    rng: Array,
) -> Insertion:
    """With the pickup `after` a visit, and other stops between the two ends."""
    visits = plan.rules.visits
    kind = wide(plan.routes[u64(route)].kind)
    dropoff = last_of(data, pickup)
    visit = wide(visits[u64(after)].next)
    inward = leg_between(data, kind, wide(visits[u64(after)].place), pickup)
    outward = leg_between(data, kind, pickup, visit)
    detour = in_place_of(plan, after, sum_of(inward, outward))
    if not (
        has_room_after(data, plan, kind, pickup, after)
        and keeps_order(data, plan, kind, pickup, after, NO_RELOAD)
    ):
        return best
    segment = DurationSegment(0.0, 0.0, 0.0)
    if data.is_timed:
        segment = joined(segment_at(plan.up_to, after), inward.time, visit_to(data, pickup))
    travel = outward.time
    service = service_of(data, pickup)
    at_least = base_cost + least_cost(data, plan, route, detour, service)
    while is_stop(data, visit) and at_least < best.cost and has_room_after(data, plan, kind, pickup, visit):
        here = visits[u64(visit)]
        if data.is_timed:
            segment = joined(segment, travel, visit_to(data, visit))
            if segment.earliest + segment.duration > data.windows[u64(dropoff)].due:
                break
        inward = leg_between(data, kind, visit, dropoff)
        outward = leg_between(data, kind, dropoff, wide(visits[u64(here.next)].place))
        added = sum_of(detour, in_place_of(plan, visit, sum_of(inward, outward)))
        if base_cost + least_cost(data, plan, route, added, service) < best.cost:
            cost = base_cost + travel_cost(data, kind, added)
            duration = 0.0
            if data.is_timed:
                there = joined(segment, inward.time, visit_to(data, dropoff))
                duration = joined(there, outward.time, segment_at(plan.onward, here.next)).duration
            at = Insertion(cost, after, wide(NOBODY), visit, wide(NO_RELOAD), duration)
            best = better_of(data, plan, route, pickup, at, added, best, rng)
        travel = here.travel
        visit = wide(here.next)
    return best


def may_reload(data: ProblemData, plan: WorkingPlan, kind: int, visit: int, reload: int) -> bool:
    """No trip may be empty, but the first of a vehicle that is under way."""
    if reload == RELOAD_AFTER:
        return is_stop(data, wide(plan.rules.visits[u64(visit)].next))
    return is_stop(data, visit) or (visit < plan.nodes.size and data.rules.kinds[u64(kind)].state != LOADING)


@rarely_called
def best_among_visits(
    data: ProblemData, plan: WorkingPlan, route: int, stop: int, best: Insertion, rng: Array
) -> Insertion:
    """The cheaper of `best` and the route's own best position."""
    own = plan.routes[u64(route)]
    kind = wide(own.kind)
    rules = data.rules.kinds[u64(kind)]
    last = last_of(data, stop)
    service = service_of(data, stop)
    base_cost = rules.task_cost * service + (0.0 if own.size else data.kinds[u64(kind)].fixed_cost)
    has_trip_left = plan.rules.totals[u64(route)].trips < rules.most_trips
    start = start_of(data, route)
    visit = start
    while visit != start + 1:
        here = plan.rules.visits[u64(visit)]
        if data.is_timed:
            up_to = segment_at(plan.up_to, visit)
            if up_to.earliest + up_to.duration > data.windows[u64(stop)].due and not has_trip_left:
                break  # and every later position is later still
        direct = way_through(data, plan, kind, stop, visit, wide(NO_RELOAD))
        at_least = base_cost + least_cost(data, plan, route, added_by(plan, visit, direct), service)
        for reload in range(RELOAD_AFTER + 1 if has_trip_left and here.owed == 0 else 1):
            if at_least >= best.cost:
                break  # a reload would only add to it
            if reload != NO_RELOAD and not may_reload(data, plan, kind, visit, reload):
                continue
            way = direct if reload == NO_RELOAD else way_through(data, plan, kind, stop, visit, reload)
            added = added_by(plan, visit, way)
            stay = service if reload == NO_RELOAD else service + rules.reload_time
            if (
                base_cost + least_cost(data, plan, route, added, stay) < best.cost
                and keeps_loads(data, plan, kind, stop, visit, reload)
                and keeps_order(data, plan, kind, stop, visit, reload)
            ):
                duration = (
                    duration_through(data, plan, kind, stop, visit, reload, way) if data.is_timed else 0.0
                )
                at = Insertion(
                    base_cost + travel_cost(data, kind, added), visit, wide(NOBODY), stop, reload, duration
                )
                best = better_of(data, plan, route, stop, at, added, best, rng)
        if last != stop and is_stop(data, wide(here.next)):
            best = best_dropoff(data, plan, route, stop, visit, base_cost, best, rng)
        visit = wide(here.next)
    return best


def with_random_details(
    data: ProblemData, plan: WorkingPlan, stop: int, at: Insertion, rng: Array
) -> Insertion:
    """Its dropoff goes anywhere after it, and a reload on either side."""
    dropoff_after = stop
    node = following(plan, at.after) if at.after != NOBODY else start_of(data, 0)
    while is_stop(data, node) and integer(rng, 2):
        dropoff_after = node
        node = following(plan, node)
    kind = at.kind if at.after == NOBODY else wide(plan.routes[plan.nodes[at.after].route].kind)
    reload = wide(integer(rng, RELOAD_AFTER + 1)) if data.rules.kinds[kind].most_trips > 1 else NO_RELOAD
    return Insertion(at.cost, at.after, at.kind, dropoff_after, reload, 0.0)


def add_visits(data: ProblemData, plan: WorkingPlan, after: int, stop: int, at: Insertion) -> None:
    """`after` is a visit of the route, which may be a reload."""
    reloads = plan.rules.reloads
    reloads[stop] = at.reload == RELOAD_BEFORE
    if after >= plan.nodes.size:
        displaced = after - plan.nodes.size
        reloads[displaced] = False
        reloads[stop] = True
        after = wide(plan.nodes[displaced].previous)
    add_after(data, plan, after, stop)
    last = last_of(data, stop)
    if last != stop:
        reloads[last] = False
        add_after(data, plan, at.dropoff_after, last)
    if at.reload == RELOAD_AFTER and is_stop(data, following(plan, last)):
        reloads[following(plan, last)] = True

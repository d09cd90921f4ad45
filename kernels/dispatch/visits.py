"""A route under the further rules: its stops and reloads as *visits*, and what lies before and after each."""

from typing import NamedTuple

from numpy import uint64 as u64

from ..indices import wide
from ..primitives import rarely_called
from .links import following, is_stop, start_of
from .loads import LoadSegment, joined_loads, load_after, load_of, load_up_to, no_load, store_load
from .rules import AT_THE_DEPOT, DROPOFF, LOADING, ON_BOARD, PICKUP, RETURNING
from .schedules import setup_time, shortest_duration
from .tables import FORBIDDEN, ProblemData, WorkingPlan
from .travel import (
    DurationSegment,
    distance,
    joined,
    leaving,
    reloading,
    segment_at,
    shift_of,
    store_segment,
    travel_time,
    visit_to,
)


class Leg(NamedTuple):
    length: float
    time: float


def leg_between(data: ProblemData, kind: int, a: int, b: int) -> Leg:
    length = distance(data.geography, a, b)
    return Leg(length, travel_time(data.geography, a, b, length) * data.rules.kinds[u64(kind)].slowness)


def reload_before(plan: WorkingPlan, stop: int) -> int:
    return plan.nodes.size + stop


def may_serve(data: ProblemData, kind: int, stop: int) -> bool:
    return data.rules.allowed[u64(data.rules.stops[u64(stop)].needs), u64(data.kinds[u64(kind)].pool)] != 0


def suits_trip(data: ProblemData, kind: int, stop: int, is_first_trip: bool) -> bool:
    """Whether the vehicle can have the stop's goods then."""
    goods = data.rules.stops[u64(stop)].goods
    state = data.rules.kinds[u64(kind)].state
    if not is_first_trip:
        return goods != ON_BOARD
    return state == LOADING or (state != RETURNING and goods != AT_THE_DEPOT)


def may_follow(data: ProblemData, visit: int, after: int) -> bool:
    if not is_stop(data, after):
        return True
    if not is_stop(data, visit):
        return not data.rules.stops[u64(after)].is_backhaul
    return data.rules.stops[u64(visit)].is_backhaul <= data.rules.stops[u64(after)].is_backhaul


def link_visits(plan: WorkingPlan, visit: int, after: int, place: int, leg: Leg) -> None:
    """`place` is that of the second."""
    first = plan.rules.visits[u64(visit)]
    second = plan.rules.visits[u64(after)]
    first.next = after
    first.leg = leg.length
    first.travel = leg.time
    second.previous = visit
    second.place = place


def lay_out(data: ProblemData, plan: WorkingPlan, kind: int, start: int) -> None:
    """Link the route's nodes as visits, with the reloads between them."""
    rules = data.rules.kinds[u64(kind)]
    plan.rules.visits[u64(start)].place = plan.nodes[u64(start)].place
    first = following(plan, start)
    if not is_stop(data, first):
        link_visits(plan, start, first, wide(plan.nodes[u64(first)].place), Leg(0.0, 0.0))
        return
    if rules.state == LOADING:
        plan.rules.reloads[u64(first)] = False
    node = start
    while node != start + 1:
        here = plan.nodes[u64(node)]
        after = wide(here.next)
        place = wide(plan.nodes[u64(after)].place)
        leg = Leg(here.leg, here.travel * rules.slowness)
        if is_stop(data, after) and plan.rules.reloads[u64(after)]:
            depot = rules.reload_place
            reload = reload_before(plan, after)
            link_visits(plan, node, reload, depot, leg_between(data, kind, wide(here.place), depot))
            node = reload
            leg = leg_between(data, kind, depot, place)
        link_visits(plan, node, after, place, leg)
        node = after


def sum_up_onward(data: ProblemData, plan: WorkingPlan, kind: int, start: int) -> bool:
    """From the end back. Return whether every shipment lies within a trip."""
    visits = plan.rules.visits
    segment = shift_of(data, kind)
    store_segment(plan.onward, start + 1, segment)
    release = 0.0
    owed = 0
    is_whole = True
    visit = start + 1
    while visit != start:
        visit = wide(visits[u64(visit)].previous)
        here = visits[u64(visit)]
        here.owed = owed
        if is_stop(data, visit):
            stop = data.rules.stops[u64(visit)]
            owed += int(stop.role == DROPOFF) - int(stop.role == PICKUP) + int(stop.goods == ON_BOARD)
            release = max(release, stop.release)
            here.release_onward = release
            stay = visit_to(data, visit)
        else:
            here.release_onward = release
            is_whole &= visit == start or owed == 0
            stay = reloading(data, kind, release)
            release = 0.0
        if data.is_timed:
            segment = joined(stay, here.travel, segment)
            store_segment(plan.onward, visit, segment)
    return is_whole


def weigh_trips(data: ProblemData, plan: WorkingPlan, kind: int, start: int, dimension: int) -> float:
    """Return the most that is ever on board."""
    visits = plan.rules.visits
    cargo = data.rules.cargo[u64(kind), u64(dimension)]
    load = LoadSegment(0.0, cargo, cargo)
    peak = cargo
    visit = start
    while visit != start + 1:
        store_load(data, plan.rules.load_up_to, visit, dimension, load)
        visit = wide(visits[u64(visit)].next)
        load = joined_loads(load, load_of(data, visit, dimension)) if is_stop(data, visit) else no_load()
        peak = max(peak, load.peak)
    while visit != start:
        load = joined_loads(load_of(data, visit, dimension), load) if is_stop(data, visit) else no_load()
        visit = wide(visits[u64(visit)].previous)
        store_load(data, plan.rules.load_onward, visit, dimension, load)
    return peak


def loaded(data: ProblemData, plan: WorkingPlan, kind: int, loading: int, release: float) -> DurationSegment:
    """From the route's start until it leaves on a trip, whose goods are ready at `release`."""
    if loading < plan.nodes.size:
        return leaving(data, kind, release)
    before = wide(plan.rules.visits[u64(loading)].previous)
    travel = plan.rules.visits[u64(before)].travel
    return joined(segment_at(plan.up_to, before), travel, reloading(data, kind, release))


def time_trips(data: ProblemData, plan: WorkingPlan, kind: int, start: int) -> float:
    """Return the route's duration, with no break, and with each stop's windows as one."""
    visits = plan.rules.visits
    at_any_time = DurationSegment(0.0, 0.0, FORBIDDEN)
    segment = at_any_time
    in_trip = at_any_time
    travel = 0.0
    visit = start
    while visit != start + 1:
        here = visits[u64(visit)]
        if is_stop(data, visit):
            segment = joined(segment, travel, visit_to(data, visit))
            in_trip = joined(in_trip, travel, visit_to(data, visit))
        else:
            segment = loaded(data, plan, kind, visit, here.release_onward)
            in_trip = at_any_time
        store_segment(plan.up_to, visit, segment)
        store_segment(plan.rules.in_trip, visit, in_trip)
        travel = here.travel
        visit = wide(here.next)
    return joined(segment, travel, shift_of(data, kind)).duration


class Tally(NamedTuple):
    size: int
    trips: int
    length: float
    driving: float
    tasks: float  # the time at the stops
    is_allowed: bool  # whether each stop may be where it is


def tally_visits(data: ProblemData, plan: WorkingPlan, kind: int, start: int) -> Tally:
    visits = plan.rules.visits
    size = 0
    trips = 0
    length = 0.0
    driving = 0.0
    tasks = 0.0
    is_allowed = True
    loading = start
    release = 0.0
    visit = start
    while visit != start + 1:
        here = visits[u64(visit)]
        if is_stop(data, visit):
            before = wide(here.previous)
            size += 1
            tasks += data.windows[u64(visit)].service + setup_time(
                data, wide(visits[u64(before)].place), visit
            )
            release = max(release, data.rules.stops[u64(visit)].release)
            is_allowed &= may_serve(data, kind, visit)
            is_allowed &= suits_trip(data, kind, visit, trips == 1)
            is_allowed &= may_follow(data, before, visit)
        else:
            trips += 1
            loading = visit
            release = 0.0
        here.loading = loading
        here.release_up_to = release
        length += here.leg
        driving += here.travel
        visit = wide(here.next)
    return Tally(size, trips, length, driving, tasks, is_allowed)


@rarely_called
def measure_visits(data: ProblemData, plan: WorkingPlan, route: int) -> None:
    """This alone decides whether a route keeps the rules."""
    own = plan.routes[route]
    kind = wide(own.kind)
    limits = data.kinds[kind]
    rules = data.rules.kinds[kind]
    start = start_of(data, route)
    lay_out(data, plan, kind, start)
    tally = tally_visits(data, plan, kind, start)
    is_sound = tally.is_allowed & sum_up_onward(data, plan, kind, start)
    is_sound &= (tally.size <= rules.most_stops) & (tally.trips <= rules.most_trips)
    is_sound &= (tally.length <= limits.most_distance) & (tally.driving <= rules.most_driving)
    for dimension in range(data.demands.shape[1]):
        is_sound &= weigh_trips(data, plan, kind, start, dimension) <= data.capacities[kind, dimension]
    duration = time_trips(data, plan, kind, start) if data.is_timed else 0.0
    by_segments = duration
    if data.rules.has_choices and is_sound and tally.size and duration <= limits.most_duration:
        duration = shortest_duration(data, plan, kind, start)
    is_sound &= duration <= limits.most_duration
    totals = plan.rules.totals[route]
    totals.duration = min(duration, FORBIDDEN) if tally.size else 0.0
    totals.unseen = duration - by_segments if is_sound else 0.0
    busy = tally.driving + tally.tasks + (tally.trips - 1) * rules.reload_time
    totals.idle = max(0.0, min(by_segments, FORBIDDEN) - busy)
    totals.driving = tally.driving
    totals.shift = totals.duration + rules.elapsed if tally.size else 0.0
    totals.trips = tally.trips
    cost = limits.fixed_cost + limits.distance_cost * tally.length + rules.driving_cost * tally.driving
    cost += rules.duration_cost * totals.duration + rules.task_cost * tally.tasks
    own.size = tally.size
    own.length = tally.length
    own.cost = cost if tally.size else 0.0
    own.is_broken = not is_sound and tally.size > 0


def on_board_after(data: ProblemData, plan: WorkingPlan, visit: int, dimension: int) -> float:
    return load_up_to(data, plan, visit, dimension).pickup + load_after(data, plan, visit, dimension).delivery


def overtime_cost(plan: WorkingPlan, shift: float) -> float:
    """What steers a balanced search: it grows ever faster as a shift goes past the target."""
    excess = max(0.0, shift - plan.counters.target)
    return plan.counters.overtime_rate * excess * (1 + excess / plan.counters.overtime_scale)

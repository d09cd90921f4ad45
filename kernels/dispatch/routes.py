"""Changes to routes, and a journal from which a round's changes can be undone."""

from numpy import uint64 as u64

from ..indices import wide
from ..primitives import rarely_called
from .links import clear_route, following, is_stop, link, start_of
from .rules import FURTHER_RULES
from .tables import REMOVED, WAITING, ProblemData, WorkingPlan
from .travel import joined, shift_of, store_segment, visit_to
from .visits import measure_visits, overtime_cost


def time_route(data: ProblemData, plan: WorkingPlan, route: int) -> float:
    """Sum up the segments on both sides of each node, and return the route's duration."""
    start = start_of(data, route)
    shift = shift_of(data, wide(plan.routes[route].kind))
    segment = shift
    node = start
    while node != start + 1:
        store_segment(plan.up_to, node, segment)
        after = following(plan, node)
        visit = shift if after == start + 1 else visit_to(data, after)
        segment = joined(segment, plan.nodes[u64(node)].travel, visit)
        node = after
    duration = segment.duration
    segment = shift
    while node != start:
        store_segment(plan.onward, node, segment)
        node = wide(plan.nodes[u64(node)].previous)
        if node != start:
            segment = joined(visit_to(data, node), plan.nodes[u64(node)].travel, segment)
    return duration


def weigh_route(data: ProblemData, plan: WorkingPlan, route: int, dimension: int) -> float:
    start = start_of(data, route)
    load = 0.0
    stop = following(plan, start)
    while stop < start:
        load += data.demands[u64(stop), u64(dimension)]
        stop = following(plan, stop)
    plan.loads[route * data.demands.shape[1] + dimension] = load
    return load


@rarely_called
def measure_nodes(data: ProblemData, plan: WorkingPlan, route: int) -> None:
    """This alone decides whether a route keeps the rules, if there are no further ones."""
    own = plan.routes[route]
    kind = data.kinds[own.kind]
    start = start_of(data, route)
    size = -1
    length = 0.0
    node = start
    while node != start + 1:
        size += 1
        length += plan.nodes[u64(node)].leg
        node = following(plan, node)
    is_broken = length > kind.most_distance
    for dimension in range(data.demands.shape[1]):
        is_broken |= weigh_route(data, plan, route, dimension) > data.capacities[own.kind, dimension]
    if data.is_timed:
        is_broken |= time_route(data, plan, route) > kind.most_duration
    own.size = size
    own.length = length
    own.cost = kind.fixed_cost + kind.distance_cost * length if size else 0.0
    own.is_broken = is_broken and size > 0


def measure_route(data: ProblemData, plan: WorkingPlan, route: int) -> None:
    """After any change."""
    if FURTHER_RULES:
        measure_visits(data, plan, route)
    else:
        measure_nodes(data, plan, route)


def listed(plan: WorkingPlan, stop: int) -> int:
    """As the journal and a stored plan list it."""
    if FURTHER_RULES:
        return ~stop if plan.rules.reloads[u64(stop)] else stop
    return stop


def unlisted(entry: int) -> int:
    if FURTHER_RULES:
        return max(entry, ~entry)
    return entry


def move_to_rank(plan: WorkingPlan, route: int, rank: int) -> None:
    other = plan.ranking[rank]
    plan.ranking[plan.routes[route].rank] = other
    plan.routes[other].rank = plan.routes[route].rank
    plan.ranking[rank] = route
    plan.routes[route].rank = rank


def is_in_use(plan: WorkingPlan, route: int) -> bool:
    return plan.routes[route].rank < plan.counters.routes


@rarely_called
def open_route(data: ProblemData, plan: WorkingPlan, route: int, kind: int) -> None:
    """With no stops yet."""
    move_to_rank(plan, route, plan.counters.routes)
    plan.counters.routes += 1
    plan.spare[data.kinds[kind].pool] -= 1
    clear_route(data, plan, route, kind)


def close_route(data: ProblemData, plan: WorkingPlan, route: int) -> None:
    """Its stops are the caller's to look after."""
    plan.counters.routes -= 1
    move_to_rank(plan, route, plan.counters.routes)
    plan.spare[data.kinds[plan.routes[route].kind].pool] += 1
    plan.routes[route].cost = 0.0
    plan.routes[route].size = 0
    plan.routes[route].is_broken = False
    if FURTHER_RULES:
        plan.rules.totals[route].shift = 0.0


def let_wait(data: ProblemData, plan: WorkingPlan, stop: int) -> None:
    """A waiting stop's `next` is its index in the list."""
    plan.nodes[stop].route = WAITING
    plan.nodes[stop].next = plan.counters.waiting
    plan.waiting[plan.counters.waiting] = stop
    plan.counters.waiting += 1
    if FURTHER_RULES:
        plan.counters.shortfall += data.rules.stops[stop].weight
        plan.counters.forgone += data.rules.stops[stop].prize


def stop_waiting(data: ProblemData, plan: WorkingPlan, stop: int) -> None:
    plan.counters.waiting -= 1
    last = plan.waiting[plan.counters.waiting]
    plan.waiting[plan.nodes[stop].next] = last
    plan.nodes[last].next = plan.nodes[stop].next
    if FURTHER_RULES:
        plan.counters.shortfall -= data.rules.stops[stop].weight
        plan.counters.forgone -= data.rules.stops[stop].prize


def remove_stop(data: ProblemData, plan: WorkingPlan, stop: int) -> None:
    """From its route, which must have been saved; or from the waiting stops."""
    node = plan.nodes[stop]
    if node.route == WAITING:
        stop_waiting(data, plan, stop)
    else:
        link(data, plan, wide(node.previous), wide(node.next))
        if FURTHER_RULES and is_stop(data, wide(node.next)):
            plan.rules.reloads[node.next] |= plan.rules.reloads[stop]
    node.route = REMOVED
    plan.removed[plan.counters.removed] = stop
    plan.counters.removed += 1


def remove_partners(data: ProblemData, plan: WorkingPlan, first: int) -> None:
    """The other ends of the shipments among the removed stops, from the `first` of those on."""
    if FURTHER_RULES:
        for index in range(first, plan.counters.removed):
            partner = wide(data.rules.stops[plan.removed[index]].partner)
            if partner >= 0 and plan.nodes[partner].route != REMOVED:
                remove_stop(data, plan, partner)


def begin_round(plan: WorkingPlan) -> None:
    counters = plan.counters
    counters.round += 1
    counters.removed = 0
    counters.saved_routes = 0
    counters.saved_stops = 0
    counters.saved_cost = counters.forgone
    counters.saved_overtime = 0.0


def is_saved(plan: WorkingPlan, route: int) -> bool:
    return plan.routes[route].saved_in == plan.counters.round


def save_route(data: ProblemData, plan: WorkingPlan, route: int) -> None:
    """Before its first change in a round."""
    if is_saved(plan, route):
        return
    counters = plan.counters
    own = plan.routes[route]
    own.saved_in = counters.round
    saved = plan.saved_routes[counters.saved_routes]
    saved.route = route
    saved.kind = own.kind
    saved.size = own.size
    counters.saved_routes += 1
    counters.saved_cost += own.cost
    if FURTHER_RULES:
        counters.saved_overtime += overtime_cost(plan, plan.rules.totals[route].shift)
    stop = start_of(data, route)
    for index in range(own.size):
        stop = following(plan, stop)
        plan.saved_stops[u64(counters.saved_stops + index)] = listed(plan, stop)
    counters.saved_stops += own.size


@rarely_called
def fill_route(data: ProblemData, plan: WorkingPlan, route: int, first: int, count: int) -> None:
    """Give an open, empty route these of `saved_stops`."""
    node = start_of(data, route)
    for index in range(first, first + count):
        entry = wide(plan.saved_stops[u64(index)])
        stop = unlisted(entry)
        if FURTHER_RULES:
            plan.rules.reloads[u64(stop)] = entry < 0
        link(data, plan, node, stop)
        plan.nodes[u64(stop)].route = route
        node = stop
    link(data, plan, node, start_of(data, route) + 1)
    measure_route(data, plan, route)


def undo_round(data: ProblemData, plan: WorkingPlan) -> None:
    counters = plan.counters
    for index in range(counters.removed):
        stop = wide(plan.removed[index])
        if plan.nodes[stop].route == WAITING:
            stop_waiting(data, plan, stop)
        plan.nodes[stop].route = REMOVED
    for index in range(counters.saved_routes):
        route = wide(plan.saved_routes[index].route)
        if is_in_use(plan, route):
            close_route(data, plan, route)
    first = 0
    for index in range(counters.saved_routes):
        saved = plan.saved_routes[index]
        if saved.size:
            open_route(data, plan, wide(saved.route), wide(saved.kind))
            fill_route(data, plan, wide(saved.route), first, wide(saved.size))
            first += saved.size
    for index in range(counters.removed):
        if plan.nodes[plan.removed[index]].route == REMOVED:
            let_wait(data, plan, wide(plan.removed[index]))

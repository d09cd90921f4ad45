"""Routes as linked lists, and a journal from which a round's changes can be undone."""

from numpy import uint64 as u64

from ..primitives import rarely_called
from ..tours.cities import wide
from .tables import IN_HAND, WAITING, Draft, Task
from .travel import distance, joined, keep_stretch, shift_of, travel_time, visit_to


def following(draft: Draft, node: int) -> int:
    return wide(draft.nodes[u64(node)].next)  # unsigned, so never tested for being negative


def start_of(task: Task, route: int) -> int:
    """Its first node. The node after that number is its last."""
    return task.demands.shape[0] + 2 * route


def link(task: Task, draft: Draft, node: int, after: int) -> None:
    first = draft.nodes[u64(node)]
    second = draft.nodes[u64(after)]
    first.next = after
    second.previous = node
    first.leg = distance(task.geography, wide(first.place), wide(second.place))
    first.travel = travel_time(task.geography, wide(first.place), wide(second.place), first.leg)


def add_after(task: Task, draft: Draft, before: int, stop: int) -> None:
    link(task, draft, stop, following(draft, before))
    link(task, draft, before, stop)
    draft.nodes[stop].route = draft.nodes[before].route


def time_route(task: Task, draft: Draft, route: int) -> float:
    """Sum up the stretches on both sides of each node, and return the route's duration."""
    start = start_of(task, route)
    shift = shift_of(task, wide(draft.routes[route].kind))
    stretch = shift
    node = start
    while node != start + 1:
        keep_stretch(draft.up_to, node, stretch)
        after = following(draft, node)
        visit = shift if after == start + 1 else visit_to(task, after)
        stretch = joined(stretch, draft.nodes[u64(node)].travel, visit)
        node = after
    duration = stretch.duration
    stretch = shift
    while node != start:
        keep_stretch(draft.onward, node, stretch)
        node = wide(draft.nodes[u64(node)].previous)
        if node != start:
            stretch = joined(visit_to(task, node), draft.nodes[u64(node)].travel, stretch)
    return duration


def weigh_route(task: Task, draft: Draft, route: int, dimension: int) -> float:
    start = start_of(task, route)
    load = 0.0
    stop = following(draft, start)
    while stop < start:
        load += task.demands[u64(stop), u64(dimension)]
        stop = following(draft, stop)
    draft.loads[route * task.demands.shape[1] + dimension] = load
    return load


@rarely_called
def measure_route(task: Task, draft: Draft, route: int) -> None:
    """After any change. This alone decides whether a route keeps the rules."""
    own = draft.routes[route]
    kind = task.kinds[own.kind]
    start = start_of(task, route)
    size = -1
    length = 0.0
    node = start
    while node != start + 1:
        size += 1
        length += draft.nodes[u64(node)].leg
        node = following(draft, node)
    is_broken = length > kind.most_distance
    for dimension in range(task.demands.shape[1]):
        is_broken |= weigh_route(task, draft, route, dimension) > task.capacities[own.kind, dimension]
    if task.is_timed:
        is_broken |= time_route(task, draft, route) > kind.most_duration
        draft.counters.work += 4 * size
    own.size = size
    own.length = length
    own.cost = kind.fixed_cost + kind.distance_cost * length if size else 0.0
    own.is_broken = is_broken and size > 0
    draft.counters.work += size


def move_to_rank(draft: Draft, route: int, rank: int) -> None:
    other = draft.ranking[rank]
    draft.ranking[draft.routes[route].rank] = other
    draft.routes[other].rank = draft.routes[route].rank
    draft.ranking[rank] = route
    draft.routes[route].rank = rank


def is_in_use(draft: Draft, route: int) -> bool:
    return draft.routes[route].rank < draft.counters.routes


@rarely_called
def open_route(task: Task, draft: Draft, route: int, kind: int) -> None:
    """With no stops yet."""
    move_to_rank(draft, route, draft.counters.routes)
    draft.counters.routes += 1
    draft.spare[task.kinds[kind].pool] -= 1
    draft.routes[route].kind = kind
    start = start_of(task, route)
    draft.nodes[start].route = route
    draft.nodes[start].place = task.kinds[kind].start
    draft.nodes[start + 1].place = task.kinds[kind].end
    link(task, draft, start, start + 1)


def close_route(task: Task, draft: Draft, route: int) -> None:
    """Its stops are the caller's to look after."""
    draft.counters.routes -= 1
    move_to_rank(draft, route, draft.counters.routes)
    draft.spare[task.kinds[draft.routes[route].kind].pool] += 1
    draft.routes[route].cost = 0.0
    draft.routes[route].size = 0
    draft.routes[route].is_broken = False


def let_wait(draft: Draft, stop: int) -> None:
    """A waiting stop's `next` is its index in the list."""
    draft.nodes[stop].route = WAITING
    draft.nodes[stop].next = draft.counters.waiting
    draft.waiting[draft.counters.waiting] = stop
    draft.counters.waiting += 1


def stop_waiting(draft: Draft, stop: int) -> None:
    draft.counters.waiting -= 1
    last = draft.waiting[draft.counters.waiting]
    draft.waiting[draft.nodes[stop].next] = last
    draft.nodes[last].next = draft.nodes[stop].next


def take_in_hand(task: Task, draft: Draft, stop: int) -> None:
    """From its route, which must have been saved; or from the waiting stops."""
    node = draft.nodes[stop]
    if node.route == WAITING:
        stop_waiting(draft, stop)
    else:
        link(task, draft, wide(node.previous), wide(node.next))
    node.route = IN_HAND
    draft.in_hand[draft.counters.in_hand] = stop
    draft.counters.in_hand += 1


def begin_round(draft: Draft) -> None:
    counters = draft.counters
    counters.round += 1
    counters.in_hand = 0
    counters.saved_routes = 0
    counters.saved_stops = 0
    counters.saved_cost = 0.0


def is_saved(draft: Draft, route: int) -> bool:
    return draft.routes[route].saved_in == draft.counters.round


def save_route(task: Task, draft: Draft, route: int) -> None:
    """Before its first change in a round."""
    if is_saved(draft, route):
        return
    counters = draft.counters
    own = draft.routes[route]
    own.saved_in = counters.round
    saved = draft.saved_routes[counters.saved_routes]
    saved.route = route
    saved.kind = own.kind
    saved.size = own.size
    counters.saved_routes += 1
    counters.saved_cost += own.cost
    stop = start_of(task, route)
    for index in range(own.size):
        stop = following(draft, stop)
        draft.saved_stops[u64(counters.saved_stops + index)] = stop
    counters.saved_stops += own.size


@rarely_called
def fill_route(task: Task, draft: Draft, route: int, first: int, count: int) -> None:
    """Give an open, empty route these of `saved_stops`."""
    node = start_of(task, route)
    for index in range(first, first + count):
        stop = wide(draft.saved_stops[u64(index)])
        link(task, draft, node, stop)
        draft.nodes[u64(stop)].route = route
        node = stop
    link(task, draft, node, start_of(task, route) + 1)
    measure_route(task, draft, route)


def undo_round(task: Task, draft: Draft) -> None:
    counters = draft.counters
    for index in range(counters.in_hand):
        stop = wide(draft.in_hand[index])
        if draft.nodes[stop].route == WAITING:
            stop_waiting(draft, stop)
        draft.nodes[stop].route = IN_HAND
    for index in range(counters.saved_routes):
        route = wide(draft.saved_routes[index].route)
        if is_in_use(draft, route):
            close_route(task, draft, route)
    first = 0
    for index in range(counters.saved_routes):
        saved = draft.saved_routes[index]
        if saved.size:
            open_route(task, draft, wide(saved.route), wide(saved.kind))
            fill_route(task, draft, wide(saved.route), first, wide(saved.size))
            first += saved.size
    for index in range(counters.in_hand):
        if draft.nodes[draft.in_hand[index]].route == IN_HAND:
            let_wait(draft, wide(draft.in_hand[index]))

"""Routes as linked lists."""

from numpy import uint64 as u64

from ..indices import wide
from .tables import ProblemData, WorkingPlan
from .travel import distance, travel_time


def following(plan: WorkingPlan, node: int) -> int:
    return wide(plan.nodes[u64(node)].next)  # unsigned, so never tested for being negative


def is_stop(data: ProblemData, node: int) -> bool:
    return node < data.demands.shape[0]


def start_of(data: ProblemData, route: int) -> int:
    """Its first node. The node after that number is its last."""
    return data.demands.shape[0] + 2 * route


def link(data: ProblemData, plan: WorkingPlan, node: int, after: int) -> None:
    first = plan.nodes[u64(node)]
    second = plan.nodes[u64(after)]
    first.next = after
    second.previous = node
    first.leg = distance(data.geography, wide(first.place), wide(second.place))
    first.travel = travel_time(data.geography, wide(first.place), wide(second.place), first.leg)


def add_after(data: ProblemData, plan: WorkingPlan, before: int, stop: int) -> None:
    link(data, plan, stop, following(plan, before))
    link(data, plan, before, stop)
    plan.nodes[stop].route = plan.nodes[before].route


def clear_route(data: ProblemData, plan: WorkingPlan, route: int, kind: int) -> None:
    """Join its two ends, which are those of this kind of vehicle."""
    plan.routes[route].kind = kind
    start = start_of(data, route)
    plan.nodes[start].route = route
    plan.nodes[start].place = data.kinds[kind].start
    plan.nodes[start + 1].place = data.kinds[kind].end
    link(data, plan, start, start + 1)

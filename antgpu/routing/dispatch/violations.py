"""Every rule that a given plan breaks, in words."""

from collections import Counter
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from antgpu.routing.dispatch import check
from antgpu.routing.dispatch.orders import GivenPlan, IndexedRoute, Orders
from antgpu.text import counted


class Violation(NamedTuple):
    """A rule that a checked plan breaks.

    Attributes:
        rule: `capacity`, `window`, `hours`, `distance`, `duration`, `depot`, `way`, `vehicles`, `missing`,
            `repeated` or `unknown`.
        route: Its number, from 1, or None.
        stop: Its id, or None.
    """

    rule: str
    route: int | None
    stop: Hashable | None
    message: str


def _of_route(orders: Orders, route: IndexedRoute) -> Iterator[tuple[str, Hashable | None, str]]:
    vehicle = orders.fleet[route.vehicle]
    ids = orders.places.ids
    broken = check.broken_rules(orders, route)
    visits = check.timetable(orders, route)
    for load, amount in enumerate(check.loads_of(orders, route.stops)):
        if check.exceeds(amount, limit := vehicle.capacities[load]):
            carried, held = (orders.load_text(load, it) for it in (amount, limit))
            yield "capacity", None, f"carries {carried}, and holds {held}"
    if "way" in broken:
        yield "way", None, "has a leg along which there is no way"
        return
    for visit in visits[1 : 1 + len(route.stops)]:
        if check.exceeds(visit.start, due := float(orders.due[visit.place])):
            times = f"at {orders.time_text(visit.start)}, after its window closes at {orders.time_text(due)}"
            yield "window", ids[visit.place], f"reaches {ids[visit.place]} {times}"
    finish = visits[-1].departure
    closing = orders.hours_of(vehicle, route.depot)[1]
    taken = finish - visits[0].departure + orders.loading_at(route.depot)
    if "hours" in broken:
        done, latest = map(orders.time_text, (finish, closing))
        yield "hours", None, f"is done at {done}, after its hours end at {latest}"
    if "distance" in broken:
        length, longest = map(orders.length_text, (check.length_of(visits), vehicle.most_distance))
        yield "distance", None, f"drives {length}, and may drive {longest}"
    if "duration" in broken:
        duration, longest = map(orders.duration_text, (taken, vehicle.most_duration))
        yield "duration", None, f"takes {duration}, and may take {longest}"
    if "depot" in broken:
        yield "depot", None, f"starts at {ids[route.depot]}, which is not its vehicle's depot"


def _driver(orders: Orders, route: IndexedRoute) -> str:
    name = orders.fleet[route.vehicle].name
    return f" ({name})" if name else ""


def violations_of(orders: Orders, plan: GivenPlan) -> list[Violation]:
    ids = orders.places.ids
    found = [
        Violation(rule, number, stop, f"Route {number}{_driver(orders, route)} {text}")
        for number, route in enumerate(plan.routes, 1)
        for rule, stop, text in _of_route(orders, route)
    ]
    for row, used in Counter(route.vehicle for route in plan.routes).items():
        vehicle = orders.fleet[row]
        if vehicle.available is not None and used > vehicle.available:
            kind = f" for {vehicle.name}" if vehicle.name else ""
            text = f"The plan has {counted(used, 'route')}{kind}, with {vehicle.available:,} available"
            found.append(Violation("vehicles", None, None, text))
    calls = Counter(stop for route in plan.routes for stop in route.stops)
    for stop in orders.stops.tolist():
        if not calls[stop]:
            found.append(Violation("missing", None, ids[stop], f"{ids[stop]} is on no route"))
        elif calls[stop] > 1:
            found.append(
                Violation("repeated", None, ids[stop], f"{ids[stop]} is visited {calls[stop]} times")
            )
    return found + [
        Violation("unknown", None, id_, f"{id_} is not one of today's stops") for id_ in plan.strays
    ]

"""Every rule that a given plan breaks, in words."""

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

from antgpu.routing.dispatch import check
from antgpu.routing.dispatch.orders import GivenPlan, IndexedRoute, Orders
from antgpu.text import counted


class Violation(NamedTuple):
    """A rule that a checked plan breaks.

    Attributes:
        rule: `capacity`, `window`, `hours`, `distance`, `duration`, `depot`, `way`, `skills`, `shipment`,
            `backhaul`, `break`, `trips`, `stops`, `driving`, `vehicles`, `missing`, `repeated` or `unknown`.
        route: Its number, from 1, or None.
        stop: Its id, or None.
    """

    rule: str
    route: int | None
    stop: Hashable | None
    message: str


def _driver(orders: Orders, route: IndexedRoute) -> str:
    name = orders.fleet[route.vehicle].name
    return f" ({name})" if name else ""


def violations_of(orders: Orders, plan: GivenPlan) -> list[Violation]:
    ids = orders.places.ids
    found = [
        Violation(
            rule,
            number,
            None if stop is None else ids[stop],
            f"Route {number}{_driver(orders, route)} {text}",
        )
        for number, route in enumerate(plan.routes, 1)
        for rule, stop, text in check.breaches(orders, route)
    ]
    for row, used in Counter(route.vehicle for route in plan.routes).items():
        vehicle = orders.fleet[row]
        if vehicle.available is not None and used > vehicle.available:
            kind = f" for {vehicle.name}" if vehicle.name else ""
            text = f"The plan has {counted(used, 'route')}{kind}, with {vehicle.available:,} available"
            found.append(Violation("vehicles", None, None, text))
    calls = Counter(stop for route in plan.routes for stop in route.stops)
    for stop in orders.stops.tolist():
        if not calls[stop] and not orders.is_optional(stop):
            found.append(Violation("missing", None, ids[stop], f"{ids[stop]} is on no route"))
        elif calls[stop] > 1:
            found.append(
                Violation("repeated", None, ids[stop], f"{ids[stop]} is visited {calls[stop]} times")
            )
    return found + [
        Violation("unknown", None, id_, f"{id_} is not one of today's stops") for id_ in plan.strays
    ]

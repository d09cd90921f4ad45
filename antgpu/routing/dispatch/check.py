"""The check of every plan, in plain Python, from the orders as given and apart from the search."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from operator import add
from typing import NamedTuple

from antgpu.routing.dispatch.orders import IndexedRoute, Orders

TOLERANCE = 1e-9  # of a limit, for rounding
TIME_IN_HAND = 60  # minutes between an arrival and the end of its window, which are worth some waiting


class Visit(NamedTuple):
    place: int
    leg: float  # the distance from the place before
    arrival: float
    start: float  # of the service
    departure: float


def exceeds(value: float, limit: float) -> bool:
    return value == math.inf or value > limit + TOLERANCE * max(1, abs(limit))


def _driven(orders: Orders, route: IndexedRoute, leaving: float) -> list[Visit]:
    places = orders.places_along(route)
    legs = orders.distances(places[:-1], places[1:]).tolist()
    travels = orders.travel_times(places[:-1], places[1:]).tolist()
    visits = [Visit(route.depot, 0.0, leaving, leaving, leaving)]
    for place, leg, travel in zip(places[1:], legs, travels, strict=True):
        arrival = visits[-1].departure + travel
        is_stop = len(visits) <= len(route.stops)
        start = max(arrival, float(orders.ready[place])) if is_stop else arrival
        visits.append(
            Visit(place, leg, arrival, start, start + (float(orders.service[place]) if is_stop else 0))
        )
    return visits


def _best_delay(orders: Orders, route: IndexedRoute, visits: Sequence[Visit]) -> float:
    """After the earliest departure, which these visits follow from."""
    vehicle = orders.fleet[route.vehicle]
    earliest, latest = orders.hours_of(vehicle, route.depot)
    waits = list(accumulate(visit.start - visit.arrival for visit in visits))
    stops = visits[1 : 1 + len(route.stops)]
    dues = [float(orders.due[visit.place]) for visit in stops]
    slacks = [due - visit.start for due, visit in zip(dues, stops, strict=True)]
    harmless = min(waits[-1], latest - earliest, *map(add, waits[1:], slacks))
    wanted = max(min(slacks, default=0), TIME_IN_HAND if orders.is_clock else 0)
    margins = [
        max(0, due - visit.arrival - wanted) if due < math.inf else due
        for due, visit in zip(dues, stops, strict=True)
    ]
    comfortable = min(map(add, waits, margins), default=0)
    needed = visits[-1].departure - earliest - orders.longest_time_away(vehicle, route.depot)
    return min(harmless, max(comfortable, needed))


def timetable(orders: Orders, route: IndexedRoute, leaving: float | None = None) -> list[Visit]:
    """With its depots.

    The vehicle leaves so that its tightest stop has as much time in hand as it can, and each other an hour
    if it can. Within that, and as far as its shift demands, it leaves later to spare itself waiting.
    """
    if leaving is not None:
        return _driven(orders, route, leaving)
    earliest, _ = orders.hours_of(orders.fleet[route.vehicle], route.depot)
    visits = _driven(orders, route, earliest)
    if visits[-1].departure == math.inf:
        return visits
    delay = _best_delay(orders, route, visits)
    return _driven(orders, route, earliest + delay) if delay > 0 else visits


def loads_of(orders: Orders, stops: Sequence[int]) -> list[float]:
    return [math.fsum(column) for column in orders.demands[list(stops)].T.tolist()]


def length_of(visits: Sequence[Visit]) -> float:
    return math.fsum(visit.leg for visit in visits)


def cost_of(orders: Orders, route: IndexedRoute) -> float:
    vehicle = orders.fleet[route.vehicle]
    return vehicle.fixed_cost + vehicle.distance_cost * length_of(timetable(orders, route))


def broken_rules(orders: Orders, route: IndexedRoute) -> list[str]:
    """Their names, from the most basic on."""
    vehicle = orders.fleet[route.vehicle]
    visits = timetable(orders, route)
    finish = visits[-1].departure
    tests = {
        "capacity": any(map(exceeds, loads_of(orders, route.stops), vehicle.capacities)),
        "way": length_of(visits) == math.inf or finish == math.inf,
        "window": any(
            exceeds(it.start, float(orders.due[it.place])) for it in visits[1 : 1 + len(route.stops)]
        ),
        "hours": exceeds(finish, orders.hours_of(vehicle, route.depot)[1]),
        "distance": exceeds(length_of(visits), vehicle.most_distance),
        "duration": exceeds(finish - visits[0].departure, orders.longest_time_away(vehicle, route.depot)),
        "depot": route.depot not in orders.depots_of(vehicle),
    }
    return [rule for rule, is_broken in tests.items() if is_broken]


def faults_of(orders: Orders, routes: Sequence[IndexedRoute], unserved: Sequence[int]) -> list[str]:
    """It is empty if the plan is sound."""
    ids = orders.places.ids
    faults = [
        f"route {number} breaks the rule of {rule}"
        for number, route in enumerate(routes, 1)
        for rule in broken_rules(orders, route)
    ]
    visits = Counter([*unserved, *(stop for route in routes for stop in route.stops)])
    visits.subtract(orders.stops.tolist())
    faults += [
        f"{ids[place]!r} is {'listed too often' if extra > 0 else 'missing'}"
        for place, extra in visits.items()
        if extra
    ]
    for row, used in Counter(route.vehicle for route in routes).items():
        if (count := orders.fleet[row].available) is not None and used > count:
            faults.append(f"vehicle {row + 1} has {used} routes, but there are {count}")
    return faults

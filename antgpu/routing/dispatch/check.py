"""The check of every plan, in plain Python, from the orders as given and apart from the search."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from antgpu.routing.dispatch.orders import IndexedRoute, Orders
from antgpu.routing.dispatch.schedule import exceeds, timetable_of
from antgpu.routing.dispatch.trips import loads_along, trips_of
from antgpu.routing.dispatch.vehicles import TIE, Visit
from antgpu.text import counted, listed


class Breach(NamedTuple):
    """A rule that a route breaks."""

    rule: str
    stop: int | None
    text: str  # which goes on from the route's name


def length_of(visits: Sequence[Visit]) -> float:
    return math.fsum(visit.leg for visit in visits)


def driving_of(visits: Sequence[Visit]) -> float:
    return math.fsum(visit.travel for visit in visits)


def shift_of(orders: Orders, visits: Sequence[Visit]) -> float:
    """How long it takes, with its loading."""
    return visits[-1].departure - visits[0].departure + orders.loading_at(visits[0].place)


def cost_along(orders: Orders, route: IndexedRoute, visits: Sequence[Visit]) -> float:
    vehicle = orders.fleet[route.vehicle]
    cost = vehicle.fixed_cost + vehicle.distance_cost * length_of(visits)
    if vehicle.duration_cost:
        cost += vehicle.duration_cost * shift_of(orders, visits)
    if vehicle.driving_cost:
        cost += vehicle.driving_cost * driving_of(visits)
    if vehicle.task_cost:
        stops = [pair for pair in pairwise(it.place for it in visits) if not orders.is_depot(pair[1])]
        cost += vehicle.task_cost * math.fsum(orders.service[b] + orders.setup_time(a, b) for a, b in stops)
    return cost


def cost_of(orders: Orders, route: IndexedRoute) -> float:
    return cost_along(orders, route, timetable_of(orders, route).visits)


def _of_skills(orders: Orders, route: IndexedRoute) -> Iterator[Breach]:
    skills = orders.fleet[route.vehicle].skills
    for stop in route.stops if orders.skills else ():
        id_ = orders.places.ids[stop]
        lacking = [skill for skill in orders.skills[stop] if skill not in skills]
        for tie in (it.removeprefix(TIE) for it in lacking if it.startswith(TIE)):
            yield Breach("skills", stop, f"serves {id_}, which only {tie} may")
        if named := [it for it in lacking if not it.startswith(TIE)]:
            yield Breach("skills", stop, f"serves {id_} without {listed(named)}")


def _of_goods(orders: Orders, route: IndexedRoute) -> Iterator[Breach]:
    """Whether each stop's goods can be on board."""
    under_way = orders.fleet[route.vehicle].under_way
    for turn, trip in enumerate(trips_of(orders, route.stops)):
        is_on_its_way = bool(under_way) and turn == 0
        for stop in trip:
            if stop in orders.carried:
                has_them = bool(under_way and is_on_its_way and stop in under_way.goods)
            else:
                has_them = not (
                    under_way and is_on_its_way and (under_way.is_returning or orders.needs_loading[stop])
                )
            if not has_them:
                yield Breach("goods", stop, f"serves {orders.places.ids[stop]} without its goods")


def _of_order(orders: Orders, route: IndexedRoute) -> Iterator[Breach]:
    ids = orders.places.ids
    for trip in trips_of(orders, route.stops):
        turn_of = {stop: turn for turn, stop in enumerate(trip)}
        for turn, stop in enumerate(trip):
            if (dropoff := orders.dropoff_of.get(stop)) is not None and turn_of.get(dropoff, -1) < turn:
                yield Breach(
                    "shipment", stop, f"collects at {ids[stop]}, and does not go on to {ids[dropoff]}"
                )
            if (pickup := orders.pickup_of.get(stop)) is not None and turn_of.get(pickup, turn) >= turn:
                yield Breach("shipment", stop, f"reaches {ids[stop]} without collecting at {ids[pickup]}")
        backhauls = [orders.is_backhaul(stop) for stop in trip]
        if any(backhauls) and (backhauls[0] or backhauls != sorted(backhauls)):
            first = trip[backhauls.index(True)]
            yield Breach("backhaul", first, f"collects at {ids[first]}, and must make its deliveries first")


def _of_loads(orders: Orders, route: IndexedRoute) -> Iterator[Breach]:
    capacities = orders.fleet[route.vehicle].capacities
    places = orders.places_along(route)
    for load, amounts in enumerate(zip(*loads_along(orders, route), strict=True)):
        if exceeds(most := max(amounts), capacities[load]):
            place = places[amounts.index(most)]
            stop = None if orders.is_depot(place) else place
            where = "" if stop is None else f" from {orders.places.ids[stop]}"
            carried, held = (orders.load_text(load, it) for it in (most, capacities[load]))
            yield Breach("capacity", stop, f"carries {carried}{where}, and holds {held}")


def _of_counts(orders: Orders, route: IndexedRoute) -> Iterator[Breach]:
    vehicle = orders.fleet[route.vehicle]
    trips = trips_of(orders, [*(it.place for it in vehicle.past[1:]), *route.stops])
    if len(trips) > vehicle.most_trips:
        yield Breach("trips", None, f"makes {len(trips)} trips, and may make {vehicle.most_trips}")
    if (stops := sum(map(len, trips))) > vehicle.most_stops:
        yield Breach("stops", None, f"has {counted(stops, 'stop')}, and may have {vehicle.most_stops:,}")


def _of_depots(orders: Orders, route: IndexedRoute) -> Iterator[Breach]:
    vehicle = orders.fleet[route.vehicle]
    ids = orders.places.ids
    if route.depot not in orders.depots_of(vehicle):
        yield Breach("depot", None, f"starts at {ids[route.depot]}, which is not its vehicle's depot")
    for depot in {*filter(orders.is_depot, route.stops)} - {orders.reload_depot(vehicle, route.depot)}:
        yield Breach("depot", None, f"reloads at {ids[depot]}, which is not its vehicle's depot")


def _of_windows(orders: Orders, visits: Sequence[Visit]) -> Iterator[Breach]:
    for visit in visits:
        id_ = orders.places.ids[visit.place]
        if exceeds(visit.start, due := float(orders.due[visit.place])):
            time, closing = orders.time_text(visit.start), orders.time_text(due)
            if orders.is_depot(visit.place):
                yield Breach("hours", None, f"reloads at {time}, after {id_} closes at {closing}")
            else:
                yield Breach(
                    "window", visit.place, f"reaches {id_} at {time}, after its window closes at {closing}"
                )


def _of_travel(orders: Orders, route: IndexedRoute) -> Iterator[Breach]:
    vehicle = orders.fleet[route.vehicle]
    visits, lacks_a_break = timetable_of(orders, route)
    finish = visits[-1].departure
    if length_of(visits) == math.inf or finish == math.inf:
        yield Breach("way", None, "has a leg along which there is no way")
        return
    late = list(_of_windows(orders, visits[max(1, len(vehicle.past)) :][: len(route.stops)]))
    if exceeds(finish, closing := orders.hours_of(vehicle, route.depot)[1]):
        done, latest = map(orders.time_text, (finish, closing))
        late.append(Breach("hours", None, f"is done at {done}, after its hours end at {latest}"))
    elif not vehicle.past and exceeds(visits[0].departure, orders.last_departure(vehicle, route.depot)):
        late.append(Breach("hours", None, f"is loaded after {orders.places.ids[route.depot]} closes"))
    yield from late
    if lacks_a_break and not late:
        yield Breach("break", None, "has no time for its break")
    for rule, verb, amount, limit, text in (
        ("distance", "drive", length_of(visits), vehicle.most_distance, orders.length_text),
        ("driving", "drive", driving_of(visits), vehicle.most_driving, orders.duration_text),
        ("duration", "take", shift_of(orders, visits), vehicle.most_duration, orders.duration_text),
    ):
        if exceeds(amount, limit):
            yield Breach(rule, None, f"{verb}s {text(amount)}, and may {verb} {text(limit)}")


def breaches(orders: Orders, route: IndexedRoute) -> Iterator[Breach]:
    """From the most basic on. A vehicle that only goes home has no choice, and so breaks no rule."""
    if route.stops:
        for rules in _of_skills, _of_goods, _of_order, _of_loads, _of_counts, _of_travel, _of_depots:
            yield from rules(orders, route)


def broken_rules(orders: Orders, route: IndexedRoute) -> list[str]:
    """Their names."""
    return list(dict.fromkeys(breach.rule for breach in breaches(orders, route)))


def faults_of(orders: Orders, routes: Sequence[IndexedRoute], unserved: Sequence[int]) -> list[str]:
    """It is empty if the plan is sound."""
    ids = orders.places.ids
    faults = [
        f"route {number} breaks the rule of {rule}"
        for number, route in enumerate(routes, 1)
        for rule in broken_rules(orders, route)
    ]
    visits = Counter([*unserved, *(it for route in routes for it in route.stops if not orders.is_depot(it))])
    visits.subtract(orders.open_stops.tolist())
    faults += [
        f"{ids[place]!r} is {'listed too often' if extra > 0 else 'missing'}"
        for place, extra in visits.items()
        if extra
    ]
    for row, used in Counter(route.vehicle for route in routes).items():
        if (count := orders.fleet[row].available) is not None and used > count:
            faults.append(f"vehicle {row + 1} has {used} routes, but there are {count}")
    return faults

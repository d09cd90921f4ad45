"""A plan that the user gives, to be checked or to start from. Its stops may have changed since."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from antgpu.errors import InputError, warn
from antgpu.io.files import read_text
from antgpu.places.readers.files import table_in
from antgpu.routing.dispatch.check import broken_rules, cost_of
from antgpu.routing.dispatch.options import Sources, StopColumns
from antgpu.routing.dispatch.orders import GivenPlan, IndexedRoute, Orders
from antgpu.routing.dispatch.readers.matrices import naming
from antgpu.routing.dispatch.readers.plan_table import GivenRoute, lists_routes, routes_in_table, row_in_fleet
from antgpu.routing.dispatch.trips import trips_of
from antgpu.text import counted, listed

ROUTES = "routes.csv"
_SOL_ROUTE = re.compile(r"\s*Route\s*#?\s*(\d{1,9})\s*:([\d\s]*)", re.IGNORECASE)
MOST_VEHICLES_TRIED = 50
MOST_MATCHED = 40_000  # pairs of a route and a vehicle


def routes_in_sol(text: str, orders: Orders) -> Iterator[GivenRoute]:
    in_order = orders.numbered_places()
    row_of = dict(enumerate(orders.numbered_vehicles(), 1))
    for number, line in enumerate(text.splitlines(), 1):
        if found := _SOL_ROUTE.fullmatch(line):
            places = list(map(int, found[2].split()))
            yield GivenRoute(
                row_of.get(int(found[1])),
                [orders.places.ids[in_order[it]] if it < len(in_order) else f"number {it}" for it in places],
            )
        elif line.strip().lower().startswith("route"):
            raise InputError(f"expected `Route #1: 4 2 7`, not {line[:60]!r}", line=number)


def _given_routes(source: Any, orders: Orders, wanted: StopColumns, is_strict: bool) -> Sequence[GivenRoute]:
    if table := table_in(source, wanted, lists_routes):
        return routes_in_table(table, orders, is_strict)
    if isinstance(source, str | PathLike):
        return list(routes_in_sol(read_text(Path(source), wanted.encoding), orders))
    if hasattr(source, "routes"):
        return [
            GivenRoute(
                row_in_fleet(orders, [it.name, str(it.vehicle)]),
                [id_ for trip in it.trips for id_ in (it.depot, *trip)],
            )
            for it in source.routes
        ]
    if not (isinstance(source, list | tuple) and all(isinstance(ids, list | tuple) for ids in source)):
        raise InputError(f"a plan is a file, a Plan, or a list of lists of stops, not {source!r:.60}")
    return [GivenRoute(None, ids) for ids in source]


def _without_empty_trips(orders: Orders, places: Sequence[int], may_reload_first: bool = False) -> list[int]:
    """A depot stays only between two stops."""
    kept = [
        a for a, b in pairwise([*places, orders.depots[0]]) if not (orders.is_depot(a) and orders.is_depot(b))
    ]
    return kept[1:] if kept and orders.is_depot(kept[0]) and not may_reload_first else kept


def _driven_by(orders: Orders, row: int, places: Sequence[int]) -> IndexedRoute:
    """From the depot that the places begin with, or else from the one that suits best."""
    stops = _without_empty_trips(orders, places)
    depots = [places[0]] if places[0] in orders.depots else orders.depots_of(orders.fleet[row])
    routes = [IndexedRoute(row, depot, stops) for depot in depots]
    return min(routes, key=lambda it: _rank(orders, it)) if len(routes) > 1 else routes[0]


def _rank(orders: Orders, route: IndexedRoute) -> tuple[int, float]:
    return len(broken_rules(orders, route)), cost_of(orders, route)


def _with_vehicles(
    orders: Orders, rows: Sequence[int | None], tours: Sequence[list[int]]
) -> list[IndexedRoute]:
    """Routes that name no vehicle get those that break the fewest rules, and then cost least."""
    from scipy.optimize import linear_sum_assignment

    rows = [0 if len(orders.fleet) == 1 else row for row in rows]
    unnamed = [at for at, row in enumerate(rows) if row is None]
    taken = Counter(row for row in rows if row is not None)
    free = list((Counter(orders.numbered_vehicles()) - taken).elements())
    spare = next(row for row, it in enumerate(orders.fleet) if it.available != 0)
    free += [spare] * (len(unnamed) - len(free))
    chosen = dict(zip(unnamed, free, strict=False))
    if 0 < len(unnamed) * len({orders.fleet[row].kind() for row in free}) <= MOST_MATCHED:
        alike = {orders.fleet[row].kind(): row for row in free}
        ranks = {
            kind: [_rank(orders, _driven_by(orders, row, tours[at])) for at in unnamed]
            for kind, row in alike.items()
        }
        faults, costs = np.transpose([ranks[orders.fleet[row].kind()] for row in free])
        costs = np.where(np.isfinite(costs), costs, 0)
        routes, vehicles = linear_sum_assignment(faults + costs / (1 + costs.max() * len(unnamed)))
        chosen = {unnamed[route]: free[vehicle] for route, vehicle in zip(routes, vehicles, strict=True)}
    return [_driven_by(orders, chosen[at] if row is None else row, tours[at]) for at, row in enumerate(rows)]


def _tidied(orders: Orders, route: IndexedRoute, count: int) -> IndexedRoute:
    """Its first calls, without half a shipment, an empty trip, or a stop that needs another skill."""
    vehicle = orders.fleet[route.vehicle]
    calls: list[int] = []
    for trip in trips_of(orders, route.stops[:count]):
        own = [it for it in trip if not orders.skills or set(orders.skills[it]) <= set(vehicle.skills)]
        calls += (
            [it for it in own if orders.dropoff_of.get(it, it) in own and orders.pickup_of.get(it, it) in own]
            if orders.shipments
            else own
        )
        calls.append(orders.reload_depot(vehicle, route.depot))
    return route._replace(stops=_without_empty_trips(orders, calls, bool(vehicle.under_way)))


def _kept(orders: Orders, route: IndexedRoute) -> IndexedRoute:
    """Stops are dropped from the end until it keeps the rules."""
    fitting, too_many = 0, len(route.stops) + 1
    count = len(route.stops)
    while fitting + 1 < too_many:
        if broken_rules(orders, _tidied(orders, route, count)):
            too_many = count
        else:
            fitting = count
        count = (fitting + too_many) // 2
    return _tidied(orders, route, fitting)


def _best_fit(orders: Orders, given_route: IndexedRoute, used: Counter[int]) -> IndexedRoute | None:
    """With the vehicle that it had, or else the first that can do most of it."""
    rows = [row for row, it in enumerate(orders.fleet) if it.available is None or used[row] < it.available]
    rows = [
        row
        for row in rows
        if orders.can_work(orders.fleet[row])
        and (row == given_route.vehicle or not orders.fleet[row].under_way)
    ]
    rows.sort(key=lambda row: row != given_route.vehicle)
    best = None
    for row in rows[:MOST_VEHICLES_TRIED] if given_route.stops else ():
        depots = orders.depots_of(orders.fleet[row])
        for depot in sorted(depots, key=lambda depot: depot != given_route.depot):
            route = _kept(orders, IndexedRoute(row, depot, given_route.stops))
            if len(route.stops) == len(given_route.stops):
                return route
            best = route if len(route.stops) > len(best.stops if best else ()) else best
    return best


def within_the_rules(
    orders: Orders, given: Sequence[IndexedRoute], is_quiet: bool = False
) -> list[IndexedRoute]:
    routes = []
    used: Counter[int] = Counter()
    left = set(orders.open_stops.tolist())
    for given_route in given:
        first_calls = {
            stop: turn for turn, stop in reversed(list(enumerate(given_route.stops))) if stop in left
        }
        calls = [
            it
            for turn, it in enumerate(given_route.stops)
            if orders.is_depot(it) or first_calls.get(it) == turn
        ]
        stops = _without_empty_trips(orders, calls, bool(orders.fleet[given_route.vehicle].under_way))
        if route := _best_fit(orders, given_route._replace(stops=stops), used):
            routes.append(route)
            used[route.vehicle] += 1
            left.difference_update(route.stops)
    dropped = left.intersection(stop for route in given for stop in route.stops)
    if dropped and not is_quiet:
        warn(f"the initial plan breaks today's rules, so {counted(len(dropped), 'stop')} must move")
    return routes


def _given_plan(orders: Orders, given_routes: Sequence[GivenRoute], is_checked: bool) -> GivenPlan:
    place_of = {str(id_): place for place, id_ in enumerate(orders.places.ids)}
    named = dict.fromkeys(str(id_) for given_route in given_routes for id_ in given_route.ids)
    if not place_of.keys() & named:
        raise InputError(f"the {'' if is_checked else 'initial '}plan has none of these stops")
    tours = [[place_of[id_] for id_ in map(str, route.ids) if id_ in place_of] for route in given_routes]
    kept = [at for at, tour in enumerate(tours) if set(tour).difference(orders.depots)]
    routes = _with_vehicles(orders, [given_routes[at].row for at in kept], [tours[at] for at in kept])
    for at, route in zip(kept, routes, strict=True) if is_checked else ():
        end = orders.places_along(route)[-1]
        if tours[at][-1] in orders.depots and end in orders.depots and end != tours[at][-1]:
            ids = orders.places.ids
            raise InputError(
                f"route {at + 1} ends at {ids[tours[at][-1]]!r}, but its vehicle returns to {ids[end]!r}: "
                "give the fleet an end depot"
            )
    return GivenPlan(routes, [id_ for id_ in named if id_ not in place_of], is_checked)


def with_given_routes(orders: Orders, routes: Sequence[GivenRoute], is_checked: bool) -> Orders:
    given = _given_plan(orders, routes, is_checked)
    if is_checked:
        return replace(orders, given=given, initial=())
    if given.strays:
        strays = listed(list(map(repr, given.strays)))
        warn(f"stops of the initial plan that are not among today's are passed over: {strays}")
    return replace(orders, given=given, initial=within_the_rules(orders, given.routes))


def with_given_plan(orders: Orders, sources: Sources, wanted: StopColumns) -> Orders:
    is_checked = sources.check is not None
    if (source := sources.check if is_checked else sources.initial) is None:
        return orders
    if isinstance(source, str | PathLike) and Path(source).is_dir():
        source = Path(source, ROUTES)
    with naming(source):
        return with_given_routes(orders, _given_routes(source, orders, wanted, is_checked), is_checked)

"""An earlier plan to start from. Its stops and vehicles may have changed since."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from antgpu.errors import InputError, warn
from antgpu.io.files import read_text
from antgpu.io.tabular.headers import HEADER_ROWS, named_columns
from antgpu.io.tabular.table import Table
from antgpu.problems.dispatch.check import broken_rules
from antgpu.problems.dispatch.orders import Orders, Route
from antgpu.problems.dispatch.readers.matrices import naming, table_in
from antgpu.text import counted, listed

ROUTES = "routes.csv"
_SOL_ROUTE = re.compile(r"\s*Route\s*#?\s*(\d{1,9})\s*:([\d\s]*)", re.IGNORECASE)
_ROUTE_COLUMN = re.compile("(plan)*route(id|number)?|tour")
_VEHICLE_COLUMN = re.compile("(plan)*vehicle(id|number)?|van|truck|driver")
_ID_COLUMNS = re.compile("(plan)*(stop|place|customer|location)?id"), re.compile("name|stop|customer|place")
MOST_VEHICLES_TRIED = 50


class Wish(NamedTuple):
    vehicle: str  # its row in the fleet from 1, if the plan gave one
    ids: Sequence[object]


def wishes_in_sol(text: str, orders: Orders) -> Iterator[Wish]:
    in_order = orders.numbered_places()
    row_of = {number: str(row + 1) for number, row in enumerate(orders.numbered_vehicles(), 1)}
    for number, line in enumerate(text.splitlines(), 1):
        if found := _SOL_ROUTE.fullmatch(line):
            places = list(map(int, found[2].split()))
            yield Wish(
                row_of.get(int(found[1]), ""),
                [orders.places.ids[in_order[it]] if it < len(in_order) else f"number {it}" for it in places],
            )
        elif line.strip().lower().startswith("route"):
            raise InputError(f"expected `Route #1: 4 2 7`, not {line[:60]!r}", line=number)


def _wishes_in_table(table: Table) -> list[Wish]:
    for top, header in enumerate(table.rows[:HEADER_ROWS]):
        vehicles = named_columns(header, _VEHICLE_COLUMN)
        routes = named_columns(header, _ROUTE_COLUMN) or vehicles
        ids = [column for pattern in _ID_COLUMNS for column in named_columns(header, pattern)]
        if routes and ids:
            wishes: dict[str, tuple[str, list[str]]] = {}
            for row in table.rows[top + 1 :]:
                vehicle = row.cell(vehicles[0]) if vehicles else ""
                # Our own files guard text that looks like a formula with an apostrophe.
                wishes.setdefault(row.cell(routes[0]), (vehicle, []))[1].append(
                    re.sub("^'(?=[-=+@])", "", row.cell(ids[0]))
                )
            return [Wish(*wish) for route, wish in wishes.items() if route]
    raise InputError("a plan needs a column called route or vehicle, and one called id")


def _wishes(source: Any, orders: Orders, encoding: str) -> Sequence[Wish]:
    if table := table_in(source, encoding):
        return _wishes_in_table(table)
    if isinstance(source, str | PathLike):
        return list(wishes_in_sol(read_text(Path(source), encoding), orders))
    if hasattr(source, "routes"):
        return [Wish(str(route.vehicle), [route.depot, *route.stops]) for route in source.routes]
    if not (isinstance(source, list | tuple) and all(isinstance(ids, list | tuple) for ids in source)):
        raise InputError(
            f"an initial plan is a file, a Plan, or a list of lists of stops, not {source!r:.60}"
        )
    return [Wish("", ids) for ids in source]


def _kept(orders: Orders, route: Route) -> Route:
    """Stops are dropped from the end until it keeps the rules."""
    fitting, too_many = 0, len(route.stops) + 1
    count = len(route.stops)
    while fitting + 1 < too_many:
        if broken_rules(orders, route._replace(stops=route.stops[:count])):
            too_many = count
        else:
            fitting = count
        count = (fitting + too_many) // 2
    return route._replace(stops=route.stops[:fitting])


def _best_fit(orders: Orders, wish: Wish, places: list[int], used: Counter[int]) -> Route | None:
    """With the vehicle that it had, or else the first that can do most of it."""
    rows = [row for row, it in enumerate(orders.fleet) if it.available is None or used[row] < it.available]
    rows.sort(key=lambda row: str(row + 1) != wish.vehicle)
    stops = [place for place in places if place not in orders.depots]
    best = None
    for row in rows[:MOST_VEHICLES_TRIED] if stops else ():
        for depot in sorted(orders.depots_of(orders.fleet[row]), key=lambda depot: depot != places[0]):
            route = _kept(orders, Route(row, depot, stops))
            if len(route.stops) == len(stops):
                return route
            best = route if len(route.stops) > len(best.stops if best else ()) else best
    return best


def read_initial(source: Any, orders: Orders, encoding: str) -> list[Route]:
    if isinstance(source, str | PathLike) and Path(source).is_dir():
        source = Path(source, ROUTES)
    with naming(source):
        wishes = _wishes(source, orders, encoding)
        place_of = {str(id_): place for place, id_ in enumerate(orders.places.ids)}
        named = [str(id_) for wish in wishes for id_ in wish.ids]
        if not place_of.keys() & named:
            raise InputError("the initial plan has none of these stops")
        if gone := [repr(id_) for id_ in dict.fromkeys(named) if id_ not in place_of]:
            warn(f"stops of the initial plan that are not among today's are passed over: {listed(gone)}")
        routes = []
        used: Counter[int] = Counter()
        left = set(orders.stops.tolist())
        for wish in wishes:
            places = [place_of[id_] for id_ in dict.fromkeys(map(str, wish.ids)) if id_ in place_of]
            if route := _best_fit(
                orders, wish, [it for it in places if it in left or it in orders.depots], used
            ):
                routes.append(route)
                used[route.vehicle] += 1
                left.difference_update(route.stops)
        if dropped := left.intersection(map(place_of.get, named)):
            warn(f"the initial plan breaks today's rules, so {counted(len(dropped), 'stop')} must move")
    return routes

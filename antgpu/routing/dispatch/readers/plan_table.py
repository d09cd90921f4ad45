"""A plan as a table, with a row for each visit."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from antgpu.errors import InputError
from antgpu.io.tabular.headers import HEADER_ROWS, named_columns, plain_name
from antgpu.io.tabular.numbers import is_number, read_column
from antgpu.io.tabular.table import Row, Table
from antgpu.places import topics
from antgpu.places.headers import is_about
from antgpu.places.options import Columns
from antgpu.places.readers.places_table import id_column, names_coordinates
from antgpu.routing.dispatch.orders import Orders
from antgpu.routing.dispatch.readers.fleet_table import is_plainly_a_fleet

_NUMBER = "(id|number|no|nr|name)?"
_ROUTE_COLUMN = re.compile(f"(plan)*(route|tour|round|run){_NUMBER}")
_VEHICLE_COLUMNS = (
    re.compile("(plan)*vehiclename"),
    re.compile(f"(plan)*(vehicle|van|truck|lorry|driver|tech|technician){_NUMBER}"),
)
_ID_COLUMN = re.compile(
    f"(plan)*(stop|place|customer|location|order|delivery|job|package|parcel)?{_NUMBER}|address"
)
_SEQUENCE_COLUMN = re.compile(
    ".*(sequence|seq)(no|number|nr)?|(stop|drop|visit|call|delivery|route|run)order"
)
# These may as well hold ids or order numbers.
_COUNTING_COLUMN = re.compile("(plan)*((stop|drop|visit|call)(no|number|nr)?|position|order|no|number|nr)")
_TRIP_COLUMN = re.compile(f"(plan)*trip{_NUMBER}")
_TURN_OF_A_ROW = re.compile(r" #\d+$")


class GivenRoute(NamedTuple):
    """A route as it was given."""

    row: int | None  # in the fleet, if the plan says
    ids: Sequence[object]


class StopColumn(NamedTuple):
    """The column that says which stop a row visits."""

    column: int
    ids: Mapping[str, str]  # by what the cells call them

    def id_in(self, row: Row) -> str:
        cell = _unguarded(row.cell(self.column))
        return self.ids.get(cell, cell)


def row_in_fleet(orders: Orders, names: Sequence[str]) -> int | None:
    """By a vehicle's name, or else by its row from 1."""
    last_to_first = reversed(list(enumerate(orders.fleet)))  # so that the first of a name counts
    rows = {vehicle.name.casefold(): row for row, vehicle in last_to_first if vehicle.name}
    is_unique = len(rows) == len(orders.fleet)
    named = [rows.get(it.casefold(), rows.get(_TURN_OF_A_ROW.sub("", it).casefold())) for it in names]
    numbered = [int(it) - 1 for it in names if it.isdecimal() and 0 < int(it) <= len(orders.fleet)]
    found = [*named, *numbered] if is_unique else [*numbered, *named]
    return next((row for row in found if row is not None), None)


def _unguarded(cell: str) -> str:
    """Our own files guard text that looks like a formula with an apostrophe."""
    return re.sub("^'(?=[-=+@])", "", cell)


def _route_columns(header: Row) -> tuple[list[int], list[int]]:
    """Those of the vehicle, and those of the route."""
    own_names, others = (named_columns(header, pattern) for pattern in _VEHICLE_COLUMNS)
    vehicles = (
        [*own_names[:1], *others[:1]] if own_names else others
    )  # routes.csv repeats the stops' own columns
    return vehicles, named_columns(header, _ROUTE_COLUMN) or vehicles


def _header_index(table: Table) -> int | None:
    rows = enumerate(table.rows[:HEADER_ROWS])
    return next((at for at, row in rows if len(row.cells) > 1 and _route_columns(row)[1]), None)


def lists_routes(table: Table) -> bool:
    is_other = is_plainly_a_fleet(table) or names_coordinates(table, Columns())
    return _header_index(table) is not None and not is_other


def _names_of_stops(orders: Orders) -> Iterator[tuple[str, dict[str, str]]]:
    """A header, and the ids by its cells: first the ids themselves, then other names that no two share."""
    places = orders.places
    ids = list(map(str, places.ids))
    own = id_column(places)
    yield "" if own is None else places.columns[own], dict(zip(ids, ids, strict=True))
    for column, header in enumerate(places.columns):
        filled = [(row[column], id_) for row, id_ in zip(places.rows, ids, strict=True) if row[column]]
        if is_about(header, topics.NAMES, topics.NUMBERS, "address") and len(dict(filled)) == len(filled):
            yield header, dict(filled)


def _stop_column(header: Row, rows: Sequence[Row], orders: Orders) -> StopColumn:
    """A column that may only count the visits is the last choice."""
    taken = {column for columns in _route_columns(header) for column in columns}
    counting = named_columns(header, _COUNTING_COLUMN)
    called_ids = named_columns(header, _ID_COLUMN)
    choices = []
    for stops_header, ids in _names_of_stops(orders):
        are_ids = all(name == id_ for name, id_ in ids.items())
        for column in (it for it, name in enumerate(header.cells) if name and it not in taken):
            name = plain_name(header.cell(column))
            found = ids.keys() & {_unguarded(row.cell(column)) for row in rows}
            are_numbers = all(map(is_number, found))
            is_named = name == plain_name(stops_header) or (are_ids and column in called_ids)
            if is_named or (found and not are_numbers):
                is_telling = bool(found) and not (are_numbers and column in counting)
                rank = is_telling, is_telling and are_ids and name.endswith("id"), len(found), is_named
                choices.append((rank, StopColumn(column, ids)))
    if not choices:
        raise InputError("a plan needs a column of the stops' ids, called id or as among the stops")
    return max(choices, key=lambda choice: choice[0])[1]


def _sequence_column(header: Row, rows: Sequence[Row], stops: StopColumn) -> int | None:
    for column in named_columns(header, _SEQUENCE_COLUMN):
        return column
    for column in named_columns(header, _COUNTING_COLUMN):
        cells = {row.cell(column) for row in rows} - {""}
        only_counts = all(cell.isdecimal() and int(cell) <= len(rows) + 1 for cell in cells)
        is_a_name = column == stops.column or all(row.cell(column) == stops.id_in(row) for row in rows)
        if cells and not is_a_name and (only_counts or not is_about(header.cell(column), "order")):
            return column if all(map(is_number, cells)) else None
    return None


def _by_trips(
    table: Table,
    rows: Sequence[Row],
    column: int,
    ids: Sequence[str],
    orders: Orders,
    row_in_fleet: int | None,
) -> list[str]:
    """With a depot between one trip and the next."""
    if len({row.cell(column) for row in rows} - {""}) < 2:
        return list(ids)
    vehicle = orders.fleet[row_in_fleet or 0]
    depot = str(orders.places.ids[orders.reload_depot(vehicle, orders.depots_of(vehicle)[0])])
    trips = read_column(table, rows, column, "trip", None)
    calls = [[id_ for id_, own in zip(ids, trips, strict=True) if own == trip] for trip in sorted(set(trips))]
    return [id_ for own in calls for id_ in (depot, *own)][1:]


def routes_in_table(table: Table, orders: Orders, is_strict: bool) -> list[GivenRoute]:
    """The rows may be sorted by anything, if a column numbers each route's stops."""
    if (top := _header_index(table)) is None:
        raise InputError("a plan needs a column called route or vehicle, and one of the stops' ids")
    header, *below = table.rows[top:]
    vehicles, (route, *_) = _route_columns(header)
    stops = _stop_column(header, below, orders)
    visits = [row for row in below if row.cell(stops.column)]
    sequence = _sequence_column(header, visits, stops)
    depots = {str(orders.places.ids[depot]) for depot in orders.depots}
    trips = named_columns(header, _TRIP_COLUMN)
    by_route: dict[tuple[str, ...], list[Row]] = {}
    for row in visits:
        if row.cell(route):
            by_route.setdefault(tuple(_unguarded(row.cell(it)) for it in (*vehicles, route)), []).append(row)
        elif is_strict:  # a blank could mean the route above, or none
            raise InputError(
                f"the {header.cell(route)} of {row.cell(stops.column)!r} is blank", line=row.line
            )
    given_routes = []
    for key, rows in by_route.items():
        vehicle = row_in_fleet(orders, key[: len(vehicles)] or [it for it in key if not it.isdecimal()])
        if is_strict and vehicle is None and any(key[: len(vehicles)]) and len(orders.fleet) > 1:
            raise InputError(f"the fleet has no vehicle {key[0]!r}", line=rows[0].line)
        if sequence is not None:
            unnumbered = [row for row in rows if stops.id_in(row) in depots and not row.cell(sequence)]
            numbered = [row for row in rows if row not in unnumbered]
            turns = read_column(table, numbered, sequence, header.cell(sequence), None)
            keys = [turns]
            if trips and all(row.cell(trips[0]) for row in numbered):  # the numbers may restart with each
                keys.append(read_column(table, numbered, trips[0], "trip", None))
            in_turn = [numbered[at] for at in np.lexsort(keys)]
            rows = [*unnumbered[:1], *in_turn, *unnumbered[1:]]
        ids = list(map(stops.id_in, rows))
        if trips and depots.isdisjoint(ids[1:-1]):
            ids = _by_trips(table, rows, trips[0], ids, orders, vehicle)
        given_routes.append(GivenRoute(vehicle, ids))
    return given_routes

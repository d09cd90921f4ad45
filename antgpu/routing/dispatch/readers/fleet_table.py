"""The rows of a fleet's table, from a file of its own or from a sheet beside the stops."""

from os import PathLike
from pathlib import Path
from typing import Any

from antgpu.errors import InputError, Option
from antgpu.io.tabular.headers import HEADER_ROWS, padded_cells
from antgpu.io.tabular.loading import sheets_that_suit
from antgpu.io.tabular.table import Table
from antgpu.io.tabular.totals import starts_with_total, warn_of_total
from antgpu.places import topics
from antgpu.places.body import body_of
from antgpu.places.cells import is_amount
from antgpu.places.fields import CAPACITIES, FLEET_FIELDS, NAME, START_LATITUDE, START_LONGITUDE, STOP_FIELDS
from antgpu.places.headers import is_about, matches
from antgpu.places.readers.files import table_in
from antgpu.places.times import states_a_time
from antgpu.routing.dispatch.options import StopColumns
from antgpu.routing.dispatch.readers.columns import Directions, Sheet
from antgpu.text import listed

VEHICLE_WORDS = "fleet vehicle vehicles van vans truck trucks lorries cars bikes"
FLEET_WORDS = f"{VEHICLE_WORDS} drivers riders couriers technicians techs engineers crew crews"
GARAGE_WORDS = "start end home depot base garage"


def _header_index(table: Table) -> int:
    """The first row in which most cells name fields, since titles and labels may stand above it."""
    top = table.rows[:HEADER_ROWS]
    named = [sum(any(matches(cell, FLEET_FIELDS)) for cell in row.cells) for row in top]
    first_wide = next((at for at, row in enumerate(top) if len(row.cells) > 1), 0)
    return named.index(max(named)) if max(named) > max(1, named[first_wide]) else first_wide


def _has_figures(table: Table) -> bool:
    """Which may be rules, under headers that name no field."""
    header, *rows = table.rows[_header_index(table) :][:HEADER_ROWS]
    columns = [at for at, name in enumerate(header.cells) if at and not is_about(name, topics.PHONES)]
    return any(is_amount(row.cell(at)) or states_a_time(row.cell(at)) for row in rows for at in columns)


def is_plainly_a_fleet(table: Table) -> bool:
    """It has a column that only a fleet has, or is called one, and does not list places."""
    header = table.rows[_header_index(table)].cells
    fields = {cell: match.field for cell in header if (match := next(matches(cell, FLEET_FIELDS), None))}
    positions = START_LATITUDE, START_LONGITUDE
    rules = [cell for cell, field in fields.items() if field not in (NAME, *positions)]
    has_own_column = any(not any(matches(cell, STOP_FIELDS)) for cell in rules)
    is_called_one = is_about(header[0], FLEET_WORDS, "reg registration plate")
    has_limits = has_own_column or any(field in CAPACITIES for field in fields.values())
    places = [cell for cell in header if fields.get(cell) in positions or is_about(cell, "address")]
    lists_places = any(not is_about(cell, GARAGE_WORDS) for cell in places)
    if is_about(table.sheet, FLEET_WORDS):
        return has_limits or (
            is_about(table.sheet, VEHICLE_WORDS) and not lists_places and _has_figures(table)
        )
    is_other = lists_places or is_about(table.sheet, topics.NOTES)
    return has_limits and (is_called_one or has_own_column) and not is_other


def fleet_sheet(table: Table, directions: Directions) -> Sheet:
    header, rows = body_of(table, _header_index(table), "vehicles")
    if len(rows) > 1 and starts_with_total(rows[-1]):
        warn_of_total(rows.pop())
    cells = padded_cells(header, rows)
    names = [f"line {row.line}" for row in rows]
    return Sheet("the fleet", header.cells, cells, names, FLEET_FIELDS, directions, table.delimiter)


def _is_path(source: Any) -> bool:
    return isinstance(source, str | PathLike)


def fleet_source(fleet: Any, stops: Any, wanted: StopColumns) -> Any:
    """The stops' own workbook, if no fleet is given and it has one."""
    if fleet is not None or not _is_path(stops):
        return fleet
    return stops if wanted.fleet_sheet or sheets_that_suit(Path(stops), is_plainly_a_fleet) else None


def fleet_table(fleet: Any, stops: Any, wanted: StopColumns) -> Table:
    is_beside_stops = _is_path(fleet) and _is_path(stops) and Path(fleet).resolve() == Path(stops).resolve()
    must_find_it = is_beside_stops and not wanted.fleet_sheet
    if must_find_it and len(sheets := sheets_that_suit(Path(fleet), is_plainly_a_fleet)) != 1:
        doubt = f"the fleet could be on {listed(sheets)}" if sheets else "no sheet is plainly the fleet"
        raise InputError(f"{doubt}: name it with ", Option("fleet_sheet"))
    if not (table := table_in(fleet, wanted, is_plainly_a_fleet, wanted.fleet_sheet, "fleet_sheet")):
        raise InputError("a fleet is a table: CSV, a workbook, a DataFrame or a list of dicts")
    return table

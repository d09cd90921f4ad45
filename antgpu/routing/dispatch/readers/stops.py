"""What the columns of a table of stops ask for: loads, time windows and service times."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.io.tabular.numbers import is_number
from antgpu.places import fields
from antgpu.places.places import Places
from antgpu.places.readers.places_table import coordinate_columns, id_column, node_columns
from antgpu.routing.dispatch.options import StopColumns
from antgpu.routing.dispatch.orders import Floats, Orders
from antgpu.routing.dispatch.readers.clock import TimeColumn, TimeReader
from antgpu.routing.dispatch.readers.columns import Directions, Sheet
from antgpu.routing.dispatch.readers.depots import marked_depots
from antgpu.routing.dispatch.readers.loads import GENERAL
from antgpu.routing.dispatch.readers.pickups import Goods
from antgpu.routing.dispatch.readers.several_windows import WindowRows, window_rows
from antgpu.routing.dispatch.readers.windows import Windows, windows_in

POSITION = "position"  # what a column of coordinates or nodes is used as


def stop_sheet(places: Places, directions: Directions, wanted: StopColumns, delimiter: str) -> Sheet:
    """With the columns of its ids and positions accounted for."""
    rows = places.rows or [()] * len(places.ids)
    names = list(map(repr, places.ids))
    sheet = Sheet("the stops", places.columns, rows, names, fields.STOP_FIELDS, directions, delimiter)
    positions = coordinate_columns(places.columns, wanted)
    if not (positions or places.is_matrix):  # no header names them
        positions = [column for column, cell in enumerate(rows[0]) if is_number(cell)]
    for column in (*positions, *(node_columns(places.columns) if places.network else ())):
        sheet.matches.pop(column, None)
        sheet.use(column, POSITION)
    if (column := id_column(places)) is not None and column not in sheet.used:
        sheet.use(column, "id")
    return sheet


class StopWindows(NamedTuple):
    """As they are written, before the nights are told from the days."""

    rows: WindowRows
    columns: list[TimeColumn]
    windows: Windows


def windows_of_stops(sheet: Sheet, clock: TimeReader) -> StopWindows:
    rows = window_rows(sheet)
    columns = clock.time_columns(rows.sheet, fields.READY, fields.DUE, fields.WINDOW)
    return StopWindows(rows, columns, windows_in(columns, len(rows.owners), clock.is_used))


def _releases(sheet: Sheet, clock: TimeReader) -> Floats | None:
    releases, _ = windows_in(clock.time_columns(sheet, fields.RELEASE), len(sheet.rows), clock.is_used)
    return releases if releases.any() else None


def orders_in(places: Places, sheet: Sheet, goods: Goods, windows: Windows, clock: TimeReader) -> Orders:
    """With no fleet yet, only the depots that the table marks, and only each stop's first window."""
    count = len(places.ids)
    column = sheet.column_of(fields.SERVICE)
    service = np.zeros(count) if column is None else clock.durations(sheet, column)
    return Orders(
        places=places,
        depots=marked_depots(sheet),
        fleet=[],
        load_names=[load.name for load in goods.loads] or [GENERAL],
        demands=np.column_stack([load.amounts for load in goods.loads] or [np.zeros(count)]),
        ready=windows.starts[:count],
        due=windows.ends[:count],
        service=np.nan_to_num(service),
        times=places.times,
        counts_loading=True,
        pickups=goods.pickups,
        shipments=goods.shipments or (),
        releases=_releases(sheet, clock),
    )


def with_shipments_released(
    orders: Orders, windows: Windows, owners: NDArray[np.intp]
) -> tuple[Orders, Windows]:
    """A shipment's goods are never at the depot, so its release is when it can be picked up."""
    if orders.releases is None or not orders.shipments:
        return orders, windows
    releases = orders.releases.copy()
    earliest = np.zeros_like(releases)
    for ends in map(list, orders.shipments):
        earliest[ends[0]] = releases[ends].max()
        releases[ends] = 0
    starts = np.maximum(windows.starts, earliest[owners])
    return replace(orders, releases=releases if releases.any() else None), Windows(starts, windows.ends)

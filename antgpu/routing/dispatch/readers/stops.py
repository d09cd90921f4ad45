"""What the columns of a table of stops ask for: loads, time windows and service times."""

from collections.abc import Sequence

import numpy as np

from antgpu.io.tabular.numbers import is_number
from antgpu.places import fields
from antgpu.places.places import Places
from antgpu.places.readers.places_table import coordinate_columns, id_column, node_columns
from antgpu.routing.dispatch.options import StopColumns
from antgpu.routing.dispatch.orders import Orders
from antgpu.routing.dispatch.readers.clock import TimeColumn, TimeReader
from antgpu.routing.dispatch.readers.columns import Directions, Sheet
from antgpu.routing.dispatch.readers.depots import marked_depots
from antgpu.routing.dispatch.readers.loads import GENERAL, Load
from antgpu.routing.dispatch.readers.windows import windows_in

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


def orders_in(
    places: Places, sheet: Sheet, loads: Sequence[Load], clock: TimeReader
) -> tuple[Orders, list[TimeColumn]]:
    """With no fleet yet, and with only the depots that the table marks; and the columns of its windows."""
    count = len(places.ids)
    times = clock.time_columns(sheet, fields.READY, fields.DUE, fields.WINDOW)
    ready, due = windows_in(times, count, clock.is_used)
    column = sheet.column_of(fields.SERVICE)
    service = np.zeros(count) if column is None else clock.durations(sheet, column)
    orders = Orders(
        places=places,
        depots=marked_depots(sheet),
        fleet=[],
        load_names=[load.name for load in loads] or [GENERAL],
        demands=np.column_stack([load.amounts for load in loads] or [np.zeros(count)]),
        ready=ready,
        due=due,
        service=np.nan_to_num(service),
        times=places.times,
        counts_loading=True,
    )
    return orders, times

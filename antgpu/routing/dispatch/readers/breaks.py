"""The drivers' breaks, from a fleet's table."""

from collections.abc import Sequence

import numpy as np

from antgpu.errors import InputError, Option
from antgpu.places import fields
from antgpu.places.headers import is_about
from antgpu.routing.dispatch.orders import Floats, Orders
from antgpu.routing.dispatch.readers.clock import TimeReader
from antgpu.routing.dispatch.readers.columns import Sheet
from antgpu.routing.dispatch.readers.windows import Windows, windows_in
from antgpu.routing.dispatch.vehicles import Break, Vehicle

# In minutes. Any other is likelier in hours, or a time of day.
SHORTEST_BREAK = 5
LONGEST_BREAK = 300
WINDOW_FIELDS = fields.BREAK_START, fields.BREAK_END, fields.BREAK_WINDOW


def _lengths(sheet: Sheet, clock: TimeReader) -> Floats | None:
    if (column := sheet.column_of(fields.BREAK)) is None:
        return None
    lengths = clock.durations(sheet, column)
    is_unlikely = (lengths > 0) & ((lengths < SHORTEST_BREAK) | (lengths > LONGEST_BREAK))
    for row in np.flatnonzero(is_unlikely & clock.is_used & (not sheet.matches[column].unit)).tolist():
        if not any(map(str.isalpha, sheet.rows[row][column])):
            sheet.refuse(column, row, "write how long it takes, like '30 min', and when in a break window")
    return lengths


def _windows(sheet: Sheet, clock: TimeReader) -> Windows:
    columns = clock.time_columns(sheet, *WINDOW_FIELDS)
    return windows_in(columns, len(sheet.rows), clock.is_used)


def _with_break(
    vehicle: Vehicle, name: str, length: float, window: Sequence[float], most_work: float
) -> Vehicle:
    opens, closes = window
    has_window = opens > 0 or closes < np.inf
    if np.isnan(length) and (has_window or most_work < np.inf):
        raise InputError(f"the break of {name} has no length: write one, or 0 for no break")
    if not length > 0:
        return vehicle
    if has_window == (most_work < np.inf):
        raise InputError(f"the break of {name} needs a break window or a break after, and not both")
    if not has_window:
        return vehicle._replace(rest=length, most_work=most_work)
    if closes == np.inf:
        raise InputError(f"the break window of {name} needs an end")
    return vehicle._replace(breaks=(Break(length, opens, closes - length),))


def with_breaks(sheet: Sheet, fleet: Sequence[Vehicle], clock: TimeReader) -> list[Vehicle]:
    """A range with no length, such as a lunch of 12:00-12:30, is the break itself."""
    lengths = _lengths(sheet, clock)
    windows = _windows(sheet, clock)
    column = sheet.column_of(fields.BREAK_AFTER)
    most_work = (
        np.full(len(fleet), np.nan) if column is None else clock.durations(sheet, column, is_shift=True)
    )
    if lengths is None:
        for column in sheet.columns_of(*WINDOW_FIELDS, fields.BREAK_AFTER):
            if is_about(sheet.names[column], "window after earliest latest") and any(sheet.cells(column)):
                raise InputError(
                    f"{sheet.header[column]!r} needs a column called break, with its length; or give ",
                    Option("ignore", sheet.header[column]),
                )
        spans = windows.ends - windows.starts
        for row in np.flatnonzero(np.isinf(spans) == (windows.starts > 0)).tolist():
            raise InputError(f"the break of {sheet.row_names[row]} needs a start and an end, or a length")
        lengths = np.where(np.isfinite(spans), spans, 0)
    most_work = np.where(most_work > 0, most_work, np.inf)
    rows = zip(
        fleet,
        sheet.row_names,
        lengths.tolist(),
        np.transpose(windows).tolist(),
        most_work.tolist(),
        strict=True,
    )
    return [_with_break(*row) for row in rows]


def with_breaks_in_shifts(orders: Orders) -> list[Vehicle]:
    """A shift that begins too late for its break has none."""
    fleet = []
    for row, vehicle in enumerate(orders.fleet):
        for pause in vehicle.breaks:
            if pause.length < 0 or pause.latest < pause.earliest:
                name = repr(vehicle.name) if vehicle.name else f"vehicle {row + 1}"
                raise InputError(f"the break of {name} does not fit in its window")
        kept = tuple(it for it in vehicle.breaks if it.is_compulsory or it.latest >= vehicle.earliest_start)
        fleet.append(vehicle._replace(breaks=kept))
    return fleet

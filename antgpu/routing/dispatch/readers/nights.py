"""All of a day's times put in order: the small hours after the evening, and each stop's windows together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from antgpu.places.times import MINUTES_IN_A_DAY
from antgpu.routing.dispatch.orders import Orders
from antgpu.routing.dispatch.readers.several_windows import has_deadlines, with_windows
from antgpu.routing.dispatch.readers.stops import StopWindows, with_shipments_released
from antgpu.routing.dispatch.readers.windows import (
    START_OF_THE_DAY,
    Windows,
    night_of,
    refuse_afternoons_at_night,
    through_the_night,
)
from antgpu.routing.dispatch.vehicles import Break, Vehicle

Night = tuple[float, float]


def with_shifts(fleet: Sequence[Vehicle], shifts: Windows) -> list[Vehicle]:
    return [
        vehicle._replace(earliest_start=float(start), latest_end=float(end))
        for vehicle, start, end in zip(fleet, *shifts, strict=True)
    ]


def _break_at_night(pause: Break, night: Night) -> Break:
    window = Windows(np.array([pause.earliest]), np.array([pause.latest + pause.length]))
    (opens,), (closes,) = through_the_night(window, night)
    return pause._replace(earliest=float(opens), latest=float(closes) - pause.length)


def _at_night(orders: Orders, shifts: Windows, night: Night) -> Orders:
    fleet = with_shifts(orders.fleet, through_the_night(shifts, night))
    fleet = [it._replace(breaks=tuple(_break_at_night(pause, night) for pause in it.breaks)) for it in fleet]
    releases = orders.releases
    if releases is not None:  # goods that are ready at 18:00 do not wait for tomorrow, but those at 2:00 do
        _, last_end = night
        releases = np.where(
            (releases > 0) & (releases + MINUTES_IN_A_DAY <= last_end), releases + MINUTES_IN_A_DAY, releases
        )
    return replace(orders, fleet=fleet, releases=releases)


def with_days_and_nights(orders: Orders, written: StopWindows | None) -> Orders:
    """`written` is None for a file whose windows are plain already."""
    windows = written.windows if written else Windows(orders.ready, orders.due)
    owners = written.rows.owners if written else np.arange(len(orders.ready))
    shifts = Windows(*np.transpose([(it.earliest_start, it.latest_end) for it in orders.fleet]))
    if orders.is_clock and (night := night_of([windows.rows(orders.depots), shifts])):
        windows = through_the_night(windows, night)
        orders = _at_night(orders, shifts, night)
    elif orders.is_clock and written:
        first_start = min(
            orders.hours_of(it, depot)[0] for it in orders.fleet for depot in orders.depots_of(it)
        )
        last_ends = np.zeros(len(orders.ready))
        np.maximum.at(last_ends, owners, windows.ends)
        # A morning that is followed by an afternoon is plain, though the shift may begin after it.
        is_morning = (windows.starts >= START_OF_THE_DAY) & (windows.ends < last_ends[owners])
        plain_rows = [*orders.depots, *np.flatnonzero(is_morning).tolist()]
        refuse_afternoons_at_night(written.rows.sheet, written.columns, windows, plain_rows, first_start)
    orders, windows = with_shipments_released(orders, windows, owners)
    return with_windows(orders, owners, windows, bool(written and has_deadlines(written.rows.sheet)))

"""Rules that contradict each other or have no effect, and an account of how the input was read."""

import math
from collections.abc import Hashable, Iterator, Mapping

import numpy as np

from antgpu.errors import InputError, Option, warn
from antgpu.places.fields import PRIORITY
from antgpu.places.headers import header_words
from antgpu.places.places import UNKNOWN_UNIT
from antgpu.places.storage import for_json
from antgpu.routing.dispatch.orders import InputNotes, Orders
from antgpu.routing.dispatch.readers.columns import Sheet
from antgpu.routing.dispatch.readers.stops import POSITION
from antgpu.text import counted, listed

MOST_NAMED = 20  # columns, in a line


def check_order_of_times(orders: Orders) -> None:
    hint = "; for a night, give the depot's hours, like 21:00-6:00, or write 25:30 for 1:30" * orders.is_clock
    if (inverted := np.flatnonzero(orders.due < orders.ready)).size:
        stop = orders.places.ids[inverted[0]]
        raise InputError(f"the time window of {stop!r} closes before it opens{hint}")
    for row, vehicle in enumerate(orders.fleet):
        if vehicle.latest_end < vehicle.earliest_start:
            name = repr(vehicle.name) if vehicle.name else f"vehicle {row + 1}"
            raise InputError(f"the shift of {name} ends before it starts{hint}")


def warn_of_loads(orders: Orders) -> None:
    """Neither is a guess, but either may surprise."""
    if loaded := [repr(orders.places.ids[it]) for it in orders.depots if orders.demands[it].any()]:
        warn(f"{listed(loaded)} is a depot, so its load is not carried")
    for load, name in enumerate(orders.load_names):
        is_unlimited = all(vehicle.capacities[load] == math.inf for vehicle in orders.fleet)
        if is_unlimited and (orders.demands[orders.stops, load].any() or orders.collections[:, load].any()):
            warn(f"no vehicle has a limit on its {name}: give ", Option("capacity"), " or ", Option("fleet"))


def _used(sheet: Sheet) -> dict[str, str]:
    in_order = sorted(sheet.used.items())
    return {sheet.header[column]: meaning for column, meaning in in_order if sheet.header[column]}


def _explained(header: str, meaning: str) -> str:
    """A header that says all of its meaning stands alone."""
    is_plain = meaning == POSITION or set(header_words(meaning)) <= set(header_words(header))
    return header if is_plain else f"{header} = {meaning}"


def _lines_about(sheet: Sheet, others_are: str) -> Iterator[str]:
    used = [_explained(header, meaning) for header, meaning in _used(sheet).items()]
    others = [sheet.header[column] or f"column {column + 1}" for column in sheet.others()]
    if used:
        rest = f" {others_are}: {listed(others, MOST_NAMED)}." if others else ""
        yield f"Read from {sheet.title}: {listed(used, MOST_NAMED)}.{rest}"


def input_notes(
    orders: Orders, stops: Sheet, fleet: Sheet | None, left_out: Mapping[Hashable, str]
) -> InputNotes:
    lines = list(_lines_about(stops, "Copied to the drivers' sheets"))
    lines += _lines_about(fleet, "Taken to state no rule") if fleet else ()
    if lines:
        depots = [orders.places.ids[depot] for depot in orders.depots]
        lines.append(f"{'Depots' if len(depots) > 1 else 'Depot'}: {listed(depots)}.")
    if lines and orders.places.is_matrix and orders.places.unit != UNKNOWN_UNIT:
        lines.append(f"Distances are in {orders.places.unit}.")
    if orders.priorities is not None and any("highest number" in it for it in stops.used.values()):
        lines.append(
            "If the fleet is short, a higher priority comes first. If 1 should, call the column rank."
        )
    if left_out:
        named = [f"{id_} ({reason})" for id_, reason in left_out.items()]
        lines.append(f"Left out {counted(len(named), 'row')}: {listed(named)}.")
    rows = [stops.rows[stop] for stop in orders.stops.tolist()]
    priorities = [
        column
        for column in stops.columns_of(PRIORITY)
        if column not in stops.used and len({row[column] for row in rows}) > 1
    ]
    sheets = [stops, fleet] if fleet else [stops]
    return InputNotes(
        used=(_used(fleet) if fleet else {}) | _used(stops),
        copied=list(dict.fromkeys(sheet.header[column] for sheet in sheets for column in sheet.others())),
        lines=lines,
        left_out=[
            {"id": id_, "reason": why}
            for id_, why in zip(for_json(list(left_out)), left_out.values(), strict=True)
        ],
        priorities=[stops.header[column] for column in priorities],
    )

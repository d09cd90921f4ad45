"""What the columns of a table of stops ask for: loads, time windows and service times."""

import re

import numpy as np

from antgpu.errors import InputError, warn
from antgpu.io.tabular.headers import plain_name
from antgpu.problems.dispatch.orders import Floats, Orders
from antgpu.problems.dispatch.readers.columns import TIME_UNIT, Sheet, is_clock_time, load_named
from antgpu.problems.tours.places import Places
from antgpu.text import listed

_WINDOW = "(delivery|time|timewindow|window|tw|slot)"
_WHEN = f"(time|date|at|by|arrival|start|delivery)?{TIME_UNIT}"
READY = f"{_WINDOW}?(opens?|opening|ready|earliest|early|from|start|begin|after|notbefore){_WHEN}"
DUE = f"{_WINDOW}?(closes?|closing|due|latest|late|to|until|end|deadline|before|notafter){_WHEN}"
BOTH = "(delivery)?(time)?(window|slot)|(opening)?hours|tw"
SERVICE = (
    f"(service|stop|dwell|unload|unloading|visit|handling)(time|duration)?{TIME_UNIT}|duration{TIME_UNIT}"
)
_RANGE = re.compile(r"\s*(?:[\u2013\u2014]|(?<!^\d{4})(?<!^\d{4}-\d\d)-(?!\d\d[- T]\d)|\bto\b)\s*")
_DEPOT_WORDS = ("depot", "warehouse", "hub")
UNKEPT_RULES = re.compile(
    ".*(pickup|collect|return|backhaul|priorit|prize|optional|skill|requir|vehicle|driver|truck|break|release|preced"
    "|capacity|window|refrig|frozen|chilled|hazard|ready|due|deadline|earliest|latest|service|demand|weight|volume"
    "|limit).*|max.*|(opens?|closes?|from|to|start|end)\\d|(week|delivery)?(day|date)s?"
)


def _loads(sheet: Sheet) -> dict[str, Floats]:
    columns: dict[str, int] = {}
    for column, name in enumerate(sheet.header):
        if (load := load_named(plain_name(name))) and column in sheet.unused():
            columns[plain_name(name) if load in columns else load] = column
    return {load: sheet.amounts(column, 0) for load, column in columns.items()}


def _windows(sheet: Sheet) -> tuple[Floats, Floats]:
    ready, due = sheet.find(READY, "earliest time"), sheet.find(DUE, "latest time")
    both = sheet.find(BOTH, "time window") if ready is None and due is None else None
    sheet.clock.note_days([it for column in (ready, due) if column is not None for it in sheet.cells(column)])
    if both is None:
        return sheet.times(ready, 0), sheet.times(due, np.inf)
    name = plain_name(sheet.header[both]).replace("hours", "opening times")  # which are not a unit here
    pairs = [_RANGE.split(text) if text else ["", ""] for text in sheet.cells(both)]
    for row_name, pair, text in zip(sheet.row_names, pairs, sheet.cells(both), strict=True):
        if len(pair) != 2:
            raise InputError(f"the {name} of {row_name} must be one range, like 9:00-12:30, not {text!r}")
    firsts, lasts = zip(*pairs, strict=True)
    return sheet.times_in(firsts, name, 0, is_duration=False), sheet.times_in(
        lasts, name, np.inf, is_duration=False
    )


def _marked_depots(sheet: Sheet) -> list[int]:
    if (column := sheet.find("(is)?depot", "mark of a depot")) is not None and sheet.holds_switches(column):
        return [row for row, is_depot in enumerate(sheet.switches(column, blank=False)) if is_depot]
    if (column := sheet.find("(stop|location)?(type|kind|role)", "kind of place")) is None:
        return []
    kinds = [plain_name(cell) for cell in sheet.cells(column)]
    if any(kind in ("pickup", "collection", "return") for kind in kinds):
        warn(f"the column {sheet.header[column]!r} has pickups, but every load is taken to be a delivery")
    return [row for row, kind in enumerate(kinds) if kind in _DEPOT_WORDS]


def _warn_of_unkept_rules(sheet: Sheet) -> None:
    def states_a_rule(column: int) -> bool:
        name = plain_name(sheet.header[column])
        has_times = any(is_clock_time(row[column]) for row in sheet.rows)
        return has_times or name == "depot" or bool(UNKEPT_RULES.fullmatch(name))

    if names := [repr(sheet.header[column]) for column in sheet.unused() if states_a_rule(column)]:
        warn(f"the plan does not keep any rule in {listed(names)}")


def orders_in(places: Places, sheet: Sheet) -> Orders:
    """With no fleet yet, and with only the depots that the table marks."""
    loads = _loads(sheet) or {"load": np.zeros(len(places.ids))}
    ready, due = _windows(sheet)
    service = sheet.times(sheet.find(SERVICE, "service time"), 0, is_duration=True)
    depots = _marked_depots(sheet)
    _warn_of_unkept_rules(sheet)
    return Orders(places, depots, [], list(loads), np.column_stack(list(loads.values())), ready, due, service)

"""What the columns of a table of stops ask for: loads, time windows and service times."""

import re

import numpy as np

from antgpu.errors import warn
from antgpu.io.tabular.headers import plain_name
from antgpu.problems.dispatch.orders import Floats, Orders
from antgpu.problems.dispatch.readers.clock import TIME_UNIT, states_a_time
from antgpu.problems.dispatch.readers.columns import Sheet, load_named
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
_DEPOT_WORDS = ("depot", "warehouse", "hub")
UNKEPT_RULES = re.compile(
    ".*(pickup|collect|return|backhaul|priorit|prize|optional|skill|requir|vehicle|driver|truck|break|release|preced"
    "|capacity|window|refrig|frozen|chilled|hazard|ready|due|deadline|earliest|latest|service|demand|weight|volume"
    "|limit|appointment|temperature|lift|crane|access|must|only|sequence|urgent).*|max.*|(opens?|closes?|from|to|start|end)\\d|(week|delivery)?(day|date)s?"
)


def _load_columns(sheet: Sheet) -> dict[str, int]:
    columns: dict[str, int] = {}
    for column, name in enumerate(sheet.header):
        if (load := load_named(plain_name(name))) and column in sheet.unused():
            columns[plain_name(name) if load in columns else load] = column
    return columns


def _windows(sheet: Sheet) -> tuple[Floats, Floats]:
    ready, due = sheet.find(READY, "earliest time"), sheet.find(DUE, "latest time")
    both = sheet.find(BOTH, "time window") if ready is None and due is None else None
    sheet.clock.note_days([it for column in (ready, due) if column is not None for it in sheet.cells(column)])
    if both is None:
        return sheet.times(ready, 0), sheet.times(due, np.inf)
    return sheet.ranges(both, "window", (0, np.inf))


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
        has_times = any(states_a_time(row[column]) for row in sheet.rows)
        return has_times or name == "depot" or bool(UNKEPT_RULES.fullmatch(name))

    if names := [repr(sheet.header[column]) for column in sheet.unused() if states_a_rule(column)]:
        warn(f"the plan does not keep any rule in {listed(names)}")


def orders_in(places: Places, sheet: Sheet) -> Orders:
    """With no fleet yet, and with only the depots that the table marks."""
    columns = _load_columns(sheet)
    loads = {load: sheet.amounts(column, 0) for load, column in columns.items()} or {
        "load": np.zeros(len(places.ids))
    }
    ready, due = _windows(sheet)
    service = sheet.times(sheet.find(SERVICE, "service time"), 0, is_duration=True)
    depots = _marked_depots(sheet)
    _warn_of_unkept_rules(sheet)
    demands = np.column_stack(list(loads.values()))
    headers = [sheet.header[column] for column in columns.values()]
    return Orders(places, depots, [], list(loads), demands, ready, due, service, load_headers=headers)

"""A fleet: from a table with a row for each vehicle or each kind of them, and from the options."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from antgpu.errors import InputError, Option, warn
from antgpu.io.network import find_nodes
from antgpu.io.tabular.headers import HEADER_ROWS, check_width, plain_name, without_repeats
from antgpu.io.tabular.numbers import Decimal, readings
from antgpu.io.tabular.table import Row, Table
from antgpu.io.tabular.totals import says_total, warn_of_total
from antgpu.problems.dispatch.options import Rules
from antgpu.problems.dispatch.orders import Orders, Vehicle
from antgpu.problems.dispatch.readers.clock import TIME_UNIT, Clock
from antgpu.problems.dispatch.readers.columns import Sheet, load_named
from antgpu.problems.dispatch.readers.units import check_load_units, lengths_in_unit_of
from antgpu.text import listed

_MOST = "(max|maximum|longest)"
_LENGTH = "(distance|dist|length|km|miles?)"
NAMES = (
    "(vehicle|van|truck)?(name|id)|vehicle|van|truck|plate|registration|number",
    "driver",
    "(vehicle)?(type|kind)",
)
COUNT = "count|quantity|qty|vehicles|available|(num|number|no|n)(of)?(vehicles|available)"
DEPOT = "(start|home)?(depot|base)(id)?|home"
END_DEPOT = "(end|finish|return)(depot|base)(id)?"
AMOUNTS = {
    "fixed_cost": "fixed(costs?)?|(day|daily)(cost|rate)|costperday",
    "distance_cost": f"(cost|rate|price)?per(unit)?{_LENGTH}|(unit)?{_LENGTH}(cost|rate)"
    f"|cost{_LENGTH}|(variable|unit)cost",
    "most_distance": f"({_MOST}(route)?{_LENGTH}|range|{_LENGTH}limit)(km|miles?)?",
}
TIMES = {
    "most_duration": f"({_MOST}(route|shift)?(duration|shift|time|length)?"
    f"|shift(length|duration)?|durationlimit){TIME_UNIT}",
    "earliest_start": f"(shift|available|earliest|tw)?(start|from|early|earliest|opens?|departure)"
    f"(time)?{TIME_UNIT}",
    "latest_end": f"(shift|available|latest|tw)?(end|to|until|late|latest|closes?|finish)(time)?{TIME_UNIT}",
}
_LIMIT_WORDS = re.compile("capacity|^cap|cap$|^max(imum)?|limit|payload")


def _load_index(name: str, orders: Orders) -> int | None:
    """Which of the stops' loads a capacity's plain name is for. With one load, any capacity is."""
    bare = _LIMIT_WORDS.sub("", name)
    for spelling in bare, load_named(bare), "weight" if name == "payload" else None:
        if spelling in orders.load_names:
            return orders.load_names.index(spelling)
    if not bare and "load" in orders.load_names:
        return orders.load_names.index("load")
    is_only = len(orders.load_names) == 1 and (
        not bare or orders.load_names[0] == "load" or load_named(bare) == "load"
    )
    return 0 if is_only and (not bare or load_named(bare)) else None


def _amount(given: Any) -> float:
    values = list(readings(given.strip()).values()) if isinstance(given, str) else [given]
    if len(set(values)) > 1:
        values = values[:1] if "," not in given else []
    if not values or not isinstance(values[0], int | float | np.number) or not values[0] > 0:
        raise InputError(Option("capacity"), f" must be a plain number above 0, not {given!r}")
    return float(values[0])


def stated_capacities(given: Any, orders: Orders) -> dict[int, float]:
    """By the index of the load. They come by name, or in the order of the stops' columns."""
    names = ", ".join(orders.load_names)
    if isinstance(given, str):
        pairs = [part.rpartition("=") for part in given.split(",")]
        given = {name: it for name, _, it in pairs} if "=" in given else [it for *_, it in pairs]
    if not isinstance(given, Mapping):
        amounts = list(given) if isinstance(given, list | tuple | np.ndarray) else [given]
        if len(amounts) != len(orders.load_names):
            example = ",".join(f"{name}=N" for name in orders.load_names)
            raise InputError(
                f"the stops' loads are {names}, so give a limit for each: ", Option("capacity", example)
            )
        return dict(enumerate(map(_amount, amounts)))
    capacities = {}
    for name, amount in given.items():
        if (index := _load_index(plain_name(str(name)), orders)) is None:
            raise InputError(Option("capacity"), f" names {name!r}, but the stops' loads are {names}")
        capacities[index] = _amount(amount)
    return capacities


def under_rules(vehicle: Vehicle, rules: Rules, orders: Orders, clock: Clock) -> Vehicle:
    capacities = dict(enumerate(vehicle.capacities))
    if rules.capacity is not None:
        capacities |= stated_capacities(rules.capacity, orders)
    if rules.max_duration is not None:
        sheet = Sheet(["longest shift"], [[str(rules.max_duration)]], ["a vehicle"], clock, decimal="point")
        vehicle = vehicle._replace(most_duration=float(sheet.times(0, math.inf, is_duration=True)[0]))
    return vehicle._replace(
        capacities=list(capacities.values()),
        returns=vehicle.returns and not rules.open,
        most_distance=rules.max_distance or vehicle.most_distance,
    )


def _without_footnotes(rows: Sequence[Row]) -> Sequence[Row]:
    """Lone cells that a blank line parts from the table. Each would be a vehicle with no limits."""
    last_full = max((at for at, row in enumerate(rows) if len(row.cells) > 1), default=len(rows))
    for at in range(last_full + 1, len(rows)):
        if rows[at].line > rows[at - 1].line + 1:
            warn("what stands below the table is taken for a note, and left out", line=rows[at].line)
            return rows[:at]
    return rows


def _sheet_of(table: Table, clock: Clock, decimal: Decimal | None) -> Sheet:
    widths = [len(row.cells) for row in table.rows[:HEADER_ROWS]]
    top = next((at for at, width in enumerate(widths) if width > 1), 0)
    header = table.rows[top].cells
    rows = without_repeats(table.rows[: top + 1], _without_footnotes(table.rows[top + 1 :]))
    if len(rows) > 1 and says_total(rows[-1].cell(0)):
        warn_of_total(rows.pop())
    if not rows:
        raise InputError("there is a header, but no vehicles below it")
    for row in rows:
        check_width(row, len(header))
    cells = [[row.cell(column) for column in range(len(header))] for row in rows]
    return Sheet(header, cells, [f"line {row.line}" for row in rows], clock, table.delimiter, decimal)


def _depots(sheet: Sheet, pattern: str, orders: Orders) -> list[int | None]:
    if (column := sheet.find(pattern, "depot")) is None:
        return [None] * len(sheet.rows)
    named = iter(find_nodes(orders.places.ids, list(filter(None, sheet.cells(column))), "depot"))
    return [next(named) if cell else None for cell in sheet.cells(column)]


def _capacities(sheet: Sheet, orders: Orders, usual: Vehicle) -> list[list[float]]:
    capacities = np.tile(usual.capacities, (len(sheet.rows), 1))
    filled: dict[int, str] = {}
    for column in sheet.unused():
        name = sheet.header[column]
        index = _load_index(plain_name(re.sub(r"[()\[\]]", " ", name)), orders)
        index = _load_index(plain_name(name), orders) if index is None else index
        if index in filled:
            raise InputError(
                f"both {filled[index]!r} and {name!r} could limit the {orders.load_names[index]}"
            )
        if index is not None and plain_name(name):
            filled[index] = name
            if orders.load_headers:
                check_load_units(orders.load_headers[index], name)
            capacities[:, index] = sheet.amounts(column, usual.capacities[index])
    return list(capacities.tolist())


def _returns(sheet: Sheet, usual: Vehicle) -> Sequence[bool]:
    if (column := sheet.find("returns?(todepot|home)?|roundtrip|closed", "return")) is not None:
        return sheet.switches(column, usual.returns)
    if (column := sheet.find("(is)?open(route)?", "open end")) is not None and sheet.holds_switches(column):
        return [not is_open for is_open in sheet.switches(column, not usual.returns)]
    return [usual.returns] * len(sheet.rows)


def _counts(sheet: Sheet) -> list[int]:
    column = sheet.find(COUNT, "number of vehicles")
    if column is not None and sheet.holds_switches(column):
        return list(map(int, sheet.switches(column, blank=True)))
    counts = sheet.amounts(column, 1)
    if (broken := np.flatnonzero(counts % 1)).size:
        raise InputError(f"the number of vehicles in {sheet.row_names[broken[0]]} is not whole")
    return list(map(int, counts))


def _amounts(sheet: Sheet, orders: Orders, usual: Vehicle) -> Iterator[tuple[str, list[float]]]:
    for field, pattern in AMOUNTS.items():
        if (column := sheet.find(pattern, field.replace("_", " "))) is not None:
            unit = lengths_in_unit_of(sheet.header[column], orders.places)
            scale = {"most_distance": unit, "distance_cost": 1 / unit}.get(field, 1)
            values = scale * sheet.amounts(column, np.nan)
            yield field, np.where(np.isnan(values), getattr(usual, field), values).tolist()


def _times(sheet: Sheet, usual: Vehicle) -> Iterator[tuple[str, list[float]]]:
    fields = dict(TIMES)
    shift = sheet.find("shift|(work|working|shift)?hours|(time)?window", "working hours")
    if shift is not None and sheet.holds_ranges(shift):
        starts, ends = sheet.ranges(shift, "shift", (usual.earliest_start, usual.latest_end))
        yield "earliest_start", starts.tolist()
        yield "latest_end", ends.tolist()
        del fields["earliest_start"], fields["latest_end"]
    for field, pattern in fields.items():
        column = sheet.find(pattern, field.replace("_", " "))
        yield field, sheet.times(column, getattr(usual, field), field == "most_duration").tolist()


def read_fleet(
    table: Table, orders: Orders, usual: Vehicle, clock: Clock, decimal: Decimal | None
) -> list[Vehicle]:
    """A cell that is blank, or a column that is missing, is as in `usual`."""
    sheet = _sheet_of(table, clock, decimal)
    columns: dict[str, Sequence[Any]] = {
        "available": _counts(sheet),
        "returns": _returns(sheet, usual),
        "end_depot": _depots(sheet, END_DEPOT, orders),
        "depot": _depots(sheet, DEPOT, orders),
    }
    columns.update(_amounts(sheet, orders, usual))
    columns.update(_times(sheet, usual))
    columns["capacities"] = _capacities(sheet, orders, usual)
    for column, name in enumerate(sheet.header):
        if any(re.fullmatch(pattern, plain_name(name)) for pattern in NAMES):
            columns.setdefault("name", sheet.cells(column))
    if unused := [repr(sheet.header[column]) for column in sheet.unused()]:
        warn(f"the plan does not keep any rule in {listed(unused)}")
    return [
        usual._replace(**{field: it[row] for field, it in columns.items()}) for row in range(len(sheet.rows))
    ]

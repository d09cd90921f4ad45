"""Which stops come first when the fleet is short, and which may be left out at a price."""

import re
from dataclasses import replace

import numpy as np

from antgpu.errors import InputError
from antgpu.io.tabular.numbers import is_number
from antgpu.places import fields
from antgpu.places.cells import SWITCHES, is_switch, phrase
from antgpu.places.headers import is_about
from antgpu.places.statuses import PRIORITY_LEVELS
from antgpu.places.times import sets_no_limit
from antgpu.routing.dispatch.orders import Floats, Orders
from antgpu.routing.dispatch.readers.columns import Sheet

_GRADE = re.compile(r"p ?(?P<number>\d{1,2})|(?P<letter>[a-e])")  # P1 and A come first


def _grade(cell: str) -> float:
    found = _GRADE.fullmatch(phrase(cell))
    return np.nan if not found else -int(found["number"]) if found["number"] else -ord(found["letter"])


def _priorities_in(sheet: Sheet, column: int) -> tuple[Floats, str] | None:
    """The highest first, and how that was read. None if its cells are not understood."""
    cells = ["" if sets_no_limit(cell) else cell for cell in sheet.cells(column)]
    filled = set(cells) - {""}
    if all(map(is_number, filled)):
        numbers = sheet.numbers(column, cells)
        if sheet.matches[column].field is fields.RANK or is_about(sheet.names[column], "rank"):
            return np.nan_to_num(-numbers, nan=-np.inf), "rank (the lowest number first)"
        return np.nan_to_num(numbers), "priority (the highest number first)"
    if all(map(is_switch, filled)):
        return np.array(
            [SWITCHES.get(cell.casefold(), False) for cell in cells], float
        ), "priority (yes first)"
    if all(phrase(cell) in PRIORITY_LEVELS for cell in filled):
        return np.array([PRIORITY_LEVELS.get(phrase(cell), 0) for cell in cells], float), "priority"
    if all(_GRADE.fullmatch(phrase(cell)) for cell in filled):
        return np.nan_to_num(list(map(_grade, cells)), nan=-np.inf), "priority (P1 or A first)"
    return None


def _priorities(orders: Orders, sheet: Sheet) -> Floats | None:
    """Of several columns, the first counts most."""
    keys = []
    for column in sheet.columns_of(fields.PRIORITY, fields.RANK):
        if found := _priorities_in(sheet, column):
            keys.append(found[0])
            sheet.use(column, found[1])
    if not keys:
        return None
    table = np.column_stack(keys)
    priorities = (
        table[:, 0] if len(keys) == 1 else np.unique(table, axis=0, return_inverse=True)[1].astype(float)
    )
    for ends in map(list, orders.shipments):
        priorities[ends] = priorities[ends].max()
    return priorities


def _prizes(orders: Orders, sheet: Sheet) -> Floats | None:
    column = sheet.column_of(fields.PRIZE)
    prizes = np.zeros(len(sheet.rows)) if column is None else np.nan_to_num(sheet.amounts(column).values)
    for ends in map(list, orders.shipments):
        prizes[ends] = prizes[ends].max(), 0
    if (column := sheet.column_of(fields.OPTIONAL)) is not None:
        is_optional = np.array(sheet.switches(column, blank=False))
        prizes[~is_optional] = 0
        for row in np.flatnonzero(is_optional & (prizes == 0)).tolist():
            if row not in orders.pickup_of and not orders.is_depot(row):
                raise InputError(
                    f"{sheet.row_names[row]} is optional, so it needs a prize: what it costs to leave it out"
                )
    return prizes if prizes.any() else None


def without_depots_rules(orders: Orders) -> Orders:
    """A rule that no stop has is dropped, so that the search need not look at it."""
    stops = orders.stops.tolist()
    is_ranked = orders.priorities is not None and len(set(orders.priorities[stops].tolist())) > 1
    return replace(
        orders,
        priorities=orders.priorities if is_ranked else None,
        skills=orders.skills and [() if orders.is_depot(at) else own for at, own in enumerate(orders.skills)],
    )


def with_priorities(orders: Orders, sheet: Sheet) -> Orders:
    if not sheet.header:
        return orders
    return replace(orders, priorities=_priorities(orders, sheet), prizes=_prizes(orders, sheet))

"""Goods that are taken on at a stop: to be brought to the depot, or as a shipment to another stop."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError, Option
from antgpu.places import fields
from antgpu.places.cells import phrase
from antgpu.places.headers import is_about
from antgpu.places.places import Places
from antgpu.places.statuses import DELIVERIES, DEPOTS, EXCHANGES, PICKUPS
from antgpu.routing.dispatch.orders import Floats
from antgpu.routing.dispatch.readers.columns import Sheet
from antgpu.routing.dispatch.readers.loads import GENERAL, Load, in_unit_of, limited_load, load_in

JOB_WORDS = "job order shipment booking consignment parcel package request ride task tracking reference ref"
Mask = NDArray[np.bool_]


class Goods(NamedTuple):
    loads: list[Load]  # with what each stop gets from the depot
    pickups: Floats | None  # as `Orders` has them
    shipments: list[tuple[int, int]]


def _is_a_mark(sheet: Sheet, column: int) -> bool:
    """`is_pickup` may hold 0 and 1."""
    return sheet.matches[column].field is fields.PICKUP_MARK or is_about(sheet.names[column], "is")


def _collecting_rows(sheet: Sheet) -> Mask:
    """Those whose load is to be taken on, not delivered."""
    is_pickup = np.zeros(len(sheet.rows), bool)
    for column in sheet.columns_of(fields.PICKUP, fields.PICKUP_MARK):
        if _is_a_mark(sheet, column):
            is_pickup |= sheet.switches(sheet.use(column, fields.PICKUP_MARK.name), blank=False)
    for column in sheet.columns_of(fields.TYPE):
        kinds = list(map(phrase, sheet.cells(column)))
        if PICKUPS.intersection(kinds):
            sheet.use(column)
            is_pickup |= [kind in PICKUPS for kind in kinds]
            for kind in sorted(set(kinds) - (PICKUPS - EXCHANGES) - DELIVERIES - DEPOTS - {""}):
                sheet.doubts[column] = f"{kind!r} may be a pickup or a delivery: write which"
    return is_pickup


def _with_collected(sheet: Sheet, loads: Sequence[Load]) -> tuple[list[Load], Floats]:
    """The loads, with any that is only collected; and what the columns of pickups hold, as [row, load]."""
    loads = list(loads)
    collected: dict[int, Floats] = {}
    for column in sheet.columns_of(fields.PICKUP):
        if _is_a_mark(sheet, column):
            continue
        pickup = load_in(sheet, column)
        index = limited_load(pickup, loads)
        if isinstance(index, str) and any(it.kind == pickup.kind or pickup.kind == GENERAL for it in loads):
            sheet.doubts[column] = "it does not say which load is collected: name it, like 'pickup weight'"
            continue
        if isinstance(index, str):
            index = len(loads)
            loads.append(pickup._replace(amounts=np.zeros(len(sheet.rows))))
        if loads[index].unit and pickup.kind == GENERAL and not is_about(sheet.names[column], "pickup"):
            sheet.doubts[column] = f"it may be a count, or in {loads[index].unit_name}: name its unit"
        collected[index] = collected.get(index, 0) + np.nan_to_num(in_unit_of(loads[index], pickup))
    nothing = np.zeros(len(sheet.rows))
    return loads, np.column_stack([collected.get(at, nothing) for at in range(max(1, len(loads)))])


def _groups(sheet: Sheet, column: int) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for row, cell in enumerate(sheet.cells(column)):
        if cell:
            groups[cell].append(row)
    return groups


def _pair(rows: Sequence[int], is_pickup: Mask) -> tuple[int, int] | None:
    if len(rows) != 2 or is_pickup[rows[0]] == is_pickup[rows[1]]:
        return None
    return (rows[0], rows[1]) if is_pickup[rows[0]] else (rows[1], rows[0])


def _stated_shipments(
    sheet: Sheet, column: int, is_pickup: Mask, begun: Collection[int]
) -> list[tuple[int, int]]:
    shipments = []
    for name, rows in _groups(sheet, sheet.use(column)).items():
        if len(rows) == 1 and rows[0] in begun and is_pickup[rows[0]]:
            continue  # cancelled, once it was collected: the goods stay on board
        if not (pair := _pair(rows, is_pickup)):
            pickups = int(is_pickup[rows].sum())
            raise InputError(
                f"the {sheet.header[column]} {name!r} needs one pickup and one delivery, and has {pickups} "
                f"and {len(rows) - pickups} among today's stops: blank it for goods to or from the depot, "
                "or give ",
                Option("ignore", sheet.header[column]),
            )
        shipments.append(pair)
    return shipments


def _shipments(
    sheet: Sheet, places: Places, is_pickup: Mask, begun: Collection[int]
) -> list[tuple[int, int]]:
    """Any column that pairs pickups with deliveries elsewhere is taken for that, or doubted."""
    if not is_pickup.any():
        return []
    if (stated := sheet.column_of(fields.SHIPMENT)) is not None and any(sheet.cells(stated)):
        return _stated_shipments(sheet, stated, is_pickup, begun)
    ids = [column for column, meaning in sheet.used.items() if meaning == "id"]
    for column in (it for it in (*ids, *sheet.others()) if it not in sheet.ignored | sheet.matches.keys()):
        groups = _groups(sheet, column).values()
        pairs = [pair for rows in groups if (pair := _pair(rows, is_pickup))]
        if pairs and places.lengths(*np.transpose(pairs)).any():
            ends = {row for pair in pairs for row in pair}
            is_whole = all(rows[0] in ends or rows == [0] for rows in groups)  # the first may be a depot
            if is_whole and is_about(sheet.header[column], JOB_WORDS):
                sheet.use(column, fields.SHIPMENT.name)
                return pairs
            if 2 * len(pairs) >= is_pickup.sum():
                sheet.doubts[column] = "it may join pickups to deliveries, as a shipment does"
    return []


def goods_in(sheet: Sheet, places: Places, loads: Sequence[Load], begun: Collection[int]) -> Goods:
    """`begun` are the rows that an earlier plan has been to."""
    is_marked = _collecting_rows(sheet)
    loads, pickups = _with_collected(sheet, loads)
    demands = np.column_stack([it.amounts for it in loads] or [np.zeros(len(sheet.rows))])
    is_collected = is_marked & ~pickups.any(axis=1)
    pickups[is_collected] = demands[is_collected]
    demands[is_collected] = 0
    is_pickup = is_marked | (pickups.any(axis=1) & ~demands.any(axis=1))
    shipments = _shipments(sheet, places, is_pickup, begun)
    for pickup, dropoff in shipments:
        taken, dropped = pickups[pickup], demands[dropoff]
        is_repeated = not demands[pickup].any() or np.array_equal(demands[pickup], taken)
        if (
            (taken.any() and dropped.any() and not np.allclose(taken, dropped))
            or not is_repeated
            or pickups[dropoff].any()
        ):
            names = f"{sheet.row_names[pickup]} and {sheet.row_names[dropoff]}"
            raise InputError(
                f"{names} are one shipment, but their loads differ: give any other goods a row of their own"
            )
        pickups[pickup] = taken if taken.any() else dropped
        pickups[dropoff] = -pickups[pickup]
        demands[[pickup, dropoff]] = 0
    for row in np.flatnonzero(is_marked & demands.any(axis=1)).tolist():
        raise InputError(
            f"{sheet.row_names[row]} is a pickup with two loads: write all that is collected in one column, "
            "or, if the other is delivered, do not mark it as a pickup"
        )
    loads = [load._replace(amounts=amounts) for load, amounts in zip(loads, demands.T, strict=False)]
    return Goods(loads, pickups if pickups.any() else None, shipments)

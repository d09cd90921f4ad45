"""Which rows of a table of stops are depots."""

import re
from collections.abc import Callable, Collection, Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError, Option
from antgpu.io.network import find_nodes
from antgpu.places import topics
from antgpu.places.cells import phrase
from antgpu.places.fields import DEPOT_MARK, LOADS, PICKUP, SERVICE, TYPE, Field
from antgpu.places.headers import is_about
from antgpu.places.statuses import DEPOTS
from antgpu.routing.dispatch.orders import Orders
from antgpu.routing.dispatch.readers.columns import Sheet
from antgpu.text import listed

_ANY_DEPOT_WORD = "|".join(sorted(DEPOTS))
_JUST_DEPOT = re.compile(rf"(?i)((main|central|the|our)[ _-])?({_ANY_DEPOT_WORD})([ _-]?\d+|[ _-][a-z])?")
_WITH_DEPOT = re.compile(rf"(?i)(?<![a-z])({_ANY_DEPOT_WORD})(?![a-z])")
NAMING_WORDS = "id type kind role category location place site stop address"
OTHER_PLACES = "depot status from source origin"  # such a column says where the goods are
ASK_FOR_IT = ": say which with ", Option("depot")


def _has_any(sheet: Sheet, row: int, *fields: Field) -> bool:
    return any(sheet.rows[row][column].strip("0.,-: ") for column in sheet.columns_of(*fields))


def has_load(sheet: Sheet, row: int) -> bool:
    return _has_any(sheet, row, *LOADS, PICKUP)


def marked_depots(sheet: Sheet) -> list[int]:
    """By a yes in a column `depot`, or by `depot` in a column `type`."""
    marked = []
    for column in sheet.columns_of(DEPOT_MARK):
        marked += np.flatnonzero(sheet.switches(sheet.use(column), blank=False)).tolist()
    for column in sheet.columns_of(TYPE):
        kinds = list(map(phrase, sheet.cells(column)))
        # A warehouse that has an order is a customer's.
        rows = [row for row, kind in enumerate(kinds) if kind in DEPOTS]
        rows = [row for row in rows if kinds[row] == "depot" or not has_load(sheet, row)]
        if rows:
            marked += rows
            sheet.use(column)
    return sorted(set(marked))


def _rows_with_a_name(
    sheet: Sheet, ids: Sequence[Hashable], columns: Sequence[int], test: Callable[[str], object]
) -> list[int]:
    """Those whose id, or whose cell in one of these columns, passes the test."""
    names = zip(map(str, ids), *map(sheet.cells, columns), strict=True)
    return [row for row, cells in enumerate(names) if any(map(test, cells))]


def called_depot(sheet: Sheet, ids: Sequence[Hashable]) -> list[int]:
    """The rows with a cell that says no more than Depot, Hub 2 or the like."""
    columns = [
        at
        for at, name in enumerate(sheet.header)
        if is_about(name, topics.NAMES, NAMING_WORDS) and not is_about(name, OTHER_PLACES, topics.NOTES)
    ]
    return _rows_with_a_name(sheet, ids, columns, _JUST_DEPOT.fullmatch)


def idle_depots(sheet: Sheet, ids: Sequence[Hashable]) -> list[int]:
    """The rows that are called a depot and are plainly no stop, as a customer called Garage may be."""
    has_work = [_has_any(sheet, row, *LOADS, PICKUP, SERVICE) for row in range(len(ids))]
    return [
        row
        for row in called_depot(sheet, ids)
        if not has_load(sheet, row) and (_says_depot(sheet, row) or (any(has_work) and not has_work[row]))
    ]


def _says_depot(sheet: Sheet, row: int) -> bool:
    return any(_JUST_DEPOT.fullmatch(cell) and "depot" in cell.casefold() for cell in sheet.rows[row])


def _is_loaded(orders: Orders) -> NDArray[np.bool_]:
    """Whether each place has goods to get or to give."""
    is_loaded = np.asarray(orders.demands.any(axis=1) | orders.collections.any(axis=1))
    is_loaded[[end for ends in orders.shipments for end in ends]] = True
    return is_loaded


def refuse_loaded_depots(orders: Orders, sheet: Sheet, stated: Collection[int]) -> None:
    """Its order would not be delivered. `stated` are those that the user has plainly made depots."""
    for row in {end for ends in orders.shipments for end in ends}.intersection(orders.depots):
        raise InputError(
            f"{orders.places.ids[row]!r} is part of a shipment, so give the depot a row of its own"
        )
    for row in orders.depots:
        if _is_loaded(orders)[row] and row not in stated and not (sheet.header and _says_depot(sheet, row)):
            raise InputError(
                f"{orders.places.ids[row]!r} would be a depot, but has a load: give the depot a row of its "
                "own. If the load is no order, blank it or name that row with ",
                Option("depot"),
            )


def places_named(names: Sequence[Hashable], sheet: Sheet, ids: Sequence[Hashable]) -> list[int]:
    """By their ids, or else by another column of names in which each is found once."""
    if not set(map(str, names)) <= set(map(str, ids)):
        for column, header in enumerate(sheet.header):
            cells = sheet.cells(column)
            holds_names = is_about(header, topics.NAMES, "id address")
            if holds_names and all(cells.count(str(name)) == 1 for name in set(names)):
                return [cells.index(str(name)) for name in names]
    try:
        return find_nodes(ids, names, "depot")
    except InputError as error:
        raise InputError(*error.parts, ". A depot needs a row among the stops") from None


def likely_depot(orders: Orders, sheet: Sheet, has_first_row: bool) -> int:
    """Where nothing marks one: the row that is called so, or else the first."""
    ids = orders.places.ids
    is_loaded = _is_loaded(orders)
    called = called_depot(sheet, ids)
    unloaded = [row for row in called if not is_loaded[row]]
    called = unloaded or [row for row in called if _JUST_DEPOT.fullmatch(str(ids[row]))]
    columns = [at for at, name in enumerate(sheet.header) if is_about(name, topics.NAMES, "id")]
    is_busy = is_loaded if is_loaded.any() else orders.service > 0
    hinted = [row for row in _rows_with_a_name(sheet, ids, columns, _WITH_DEPOT.search) if not is_busy[row]]
    if len(called) == 1:
        return called[0]
    if not called and len(hinted) == 1 and is_busy[0]:
        return hinted[0]
    if rivals := called or (hinted and list(dict.fromkeys([0, *hinted]))):
        if rivals != [0]:
            raise InputError(f"the depot could be {listed([repr(ids[row]) for row in rivals])}", *ASK_FOR_IT)
    elif is_busy[0]:
        need = "a load" if is_loaded[0] else "a service time"
        raise InputError(
            f"no row is plainly the depot, since the first, {ids[0]!r}, has {need}. Add a row called Depot, "
            "or give the fleet a start lat and a start lon; if it is one of the rows",
            *ASK_FOR_IT,
        )
    if (orders.places.skipped or not has_first_row) and not hinted:
        raise InputError("some places were left out, so the first row may not be the depot", *ASK_FOR_IT)
    return 0

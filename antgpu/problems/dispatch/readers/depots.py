"""Which rows of a table of stops are depots."""

import re
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError, Option
from antgpu.io.network import find_nodes
from antgpu.places import topics
from antgpu.places.cells import phrase
from antgpu.places.fields import DEPOT_MARK, TYPE
from antgpu.places.headers import is_about
from antgpu.places.statuses import DEPOTS, PICKUPS
from antgpu.problems.dispatch.orders import Orders
from antgpu.problems.dispatch.readers.columns import Sheet
from antgpu.text import listed

_ANY_DEPOT_WORD = "|".join(sorted(DEPOTS))
_JUST_DEPOT = re.compile(rf"(?i)((main|central|the|our)[ _-])?({_ANY_DEPOT_WORD})([ _-]?\d+|[ _-][a-z])?")
_WITH_DEPOT = re.compile(rf"(?i)(?<![a-z])({_ANY_DEPOT_WORD})(?![a-z])")
ASK_FOR_IT = ": say which with ", Option("depot")


def marked_depots(sheet: Sheet) -> list[int]:
    """By a yes in a column `depot`, or by `depot` in a column `type`."""
    marked = []
    for column in sheet.columns_of(DEPOT_MARK):
        marked += [
            row for row, says_yes in enumerate(sheet.switches(sheet.use(column), blank=False)) if says_yes
        ]
    for column in sheet.columns_of(TYPE):
        kinds = list(map(phrase, sheet.cells(column)))
        if rows := [row for row, kind in enumerate(kinds) if kind in DEPOTS]:
            marked += rows
            sheet.use(column)
        if PICKUPS.intersection(kinds):
            sheet.doubts[column] = "pickups"
    return sorted(set(marked))


def _names(sheet: Sheet, ids: Sequence[Hashable]) -> list[list[str]]:
    columns = [at for at, name in enumerate(sheet.header) if is_about(name, topics.NAMES, "id")]
    return [
        [str(id_), *(row[column] for column in columns)] for id_, row in zip(ids, sheet.rows, strict=True)
    ]


def called_depot(sheet: Sheet, ids: Sequence[Hashable]) -> list[int]:
    """The rows with a cell that says no more than Depot, Hub 2 or the like."""
    columns = [
        at for at, name in enumerate(sheet.header) if not is_about(name, "depot status from source origin")
    ]
    return [
        row
        for row, (id_, cells) in enumerate(zip(ids, sheet.rows, strict=True))
        if any(map(_JUST_DEPOT.fullmatch, [str(id_), *(cells[column] for column in columns)]))
    ]


def places_named(names: Sequence[Hashable], sheet: Sheet, ids: Sequence[Hashable]) -> list[int]:
    """By their ids, or else by another column of names in which each is found once."""
    if not set(map(str, names)) <= set(map(str, ids)):
        for column, header in enumerate(sheet.header):
            cells = sheet.cells(column)
            if is_about(header, topics.NAMES, "id address") and all(
                cells.count(str(it)) == 1 for it in set(names)
            ):
                return [cells.index(str(name)) for name in names]
    return find_nodes(ids, names, "depot")


def _unloaded(rows: Sequence[int], is_loaded: NDArray[np.bool_]) -> list[int]:
    return [row for row in rows if not is_loaded[row]]


def likely_depot(orders: Orders, sheet: Sheet) -> int:
    """Where nothing marks one: the row that is called so, or else the first."""
    ids = orders.places.ids
    is_loaded = orders.demands.sum(axis=1) > 0
    called = called_depot(sheet, ids)
    called = _unloaded(called, is_loaded) or [row for row in called if _JUST_DEPOT.fullmatch(str(ids[row]))]
    hinted = [row for row, names in enumerate(_names(sheet, ids)) if any(map(_WITH_DEPOT.search, names))]
    is_busy = is_loaded if is_loaded.any() else orders.service > 0
    hinted = _unloaded(hinted, is_busy)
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
    if orders.places.skipped and not hinted:
        raise InputError("some places were left out, so the first row may not be the depot", *ASK_FOR_IT)
    return 0

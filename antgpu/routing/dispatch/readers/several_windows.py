"""Stops with several windows, in one cell or in numbered columns. Each window is read as a row of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError
from antgpu.places import fields
from antgpu.places.headers import header_words, is_about
from antgpu.places.times import ranges_of
from antgpu.routing.dispatch.orders import Orders
from antgpu.routing.dispatch.readers.columns import Sheet
from antgpu.routing.dispatch.readers.windows import Windows

TURNS = {"1": 1, "first": 1, "2": 2, "second": 2, "3": 3, "third": 3, "4": 4}
MOST_WINDOWS = 12  # of one stop


class WindowRows(NamedTuple):
    """First every stop's first window, and then the others."""

    sheet: Sheet
    owners: NDArray[np.intp]  # the stop of each row


def _first_window(sheet: Sheet, unnumbered: set[int]) -> set[int]:
    """Where its columns are not called like those of the second."""
    if ranges := unnumbered.intersection(sheet.columns_of(fields.WINDOW)):
        return ranges
    own = {column for column in unnumbered if not is_about(sheet.names[column], "deadline")}
    for column in sorted(own.intersection(sheet.columns_of(fields.DUE)))[1:]:
        sheet.doubts[column] = "it may close the first window, or all: call the latter a deadline"
    return own


def _alternatives(sheet: Sheet) -> list[set[int]]:
    """The columns of the first window, of the second and so on. Others, such as a deadline, hold for all."""
    words = {
        it: header_words(sheet.names[it]) for it in sheet.columns_of(fields.READY, fields.DUE, fields.WINDOW)
    }
    turns = {column: max(TURNS.get(word, 1) for word in own) for column, own in words.items()}
    stems = {column: frozenset(own).difference(TURNS) for column, own in words.items()}
    first = {column for column, turn in turns.items() if turn == 1}
    later_stems = {stems[column] for column in turns.keys() - first}
    if not later_stems:
        return []
    twins = {column for column in first if stems[column] in later_stems}
    later = ({it for it, own in turns.items() if own == turn} for turn in sorted(set(turns.values()) - {1}))
    return [twins if later_stems <= {stems[it] for it in twins} else _first_window(sheet, first), *later]


def _by_columns(row: Sequence[str], alternatives: Sequence[set[int]]) -> list[list[str]]:
    everyone = set().union(*alternatives)
    filled = [own for own in alternatives if any(row[column] for column in own)]
    return [["" if at in everyone - own else cell for at, cell in enumerate(row)] for own in filled] or [
        list(row)
    ]


def _by_cells(row: list[str], columns: Sequence[int]) -> Iterator[list[str]]:
    for column in columns:
        if len(parts := ranges_of(row[column])) > 1:
            for part in parts:
                yield from _by_cells([*row[:column], part, *row[column + 1 :]], columns)
            return
    yield row


def window_rows(sheet: Sheet) -> WindowRows:
    alternatives = _alternatives(sheet)
    ranges = sheet.columns_of(fields.WINDOW)
    stops = range(len(sheet.rows))
    if not alternatives and all(
        len(ranges_of(it)) < 2 for column in ranges for it in set(sheet.cells(column))
    ):
        return WindowRows(sheet, np.array(stops))
    variants = [
        [it for own in _by_columns(row, alternatives) for it in _by_cells(own, ranges)] for row in sheet.rows
    ]
    for stop in (stop for stop in stops if len(variants[stop]) > MOST_WINDOWS):
        raise InputError(f"{sheet.row_names[stop]} has more than {MOST_WINDOWS} windows, which is the limit")
    owners = [*stops, *(stop for stop in stops for _ in variants[stop][1:])]
    rows = [*(own[0] for own in variants), *(row for own in variants for row in own[1:])]
    return WindowRows(sheet.with_rows(rows, [sheet.row_names[stop] for stop in owners]), np.array(owners))


def merged(windows: Sequence[Sequence[float]]) -> list[list[float]]:
    """In order, with those that overlap as one."""
    kept: list[list[float]] = []
    for ready, due in sorted(map(tuple, windows)):
        if kept and ready <= kept[-1][1]:
            kept[-1][1] = max(kept[-1][1], due)
        else:
            kept.append([ready, due])
    return kept


def with_window_lists(orders: Orders, lists: Sequence[Sequence[Sequence[float]]]) -> Orders:
    """`lists` has each place's windows, in order."""
    table = np.full((len(lists), max(map(len, lists)), 2), np.nan)
    for place, own in enumerate(lists):
        table[place, : len(own)] = own
    ready = table[:, 0, 0].copy()
    return replace(
        orders,
        ready=ready,
        due=np.nanmax(table[..., 1], axis=1),
        windows=table if table.shape[1] > 1 else None,
    )


def with_windows(orders: Orders, owners: NDArray[np.intp], windows: Windows, has_deadlines: bool) -> Orders:
    """With `has_deadlines`, another column may have closed one of a stop's windows before it opens."""
    if len(owners) == len(orders.ready):
        return replace(orders, ready=windows.starts, due=windows.ends)
    lists: list[list[tuple[float, float]]] = [[] for _ in orders.ready]
    for owner, ready, due in zip(owners.tolist(), *windows, strict=True):
        lists[owner].append((ready, due))
    for depot in (depot for depot in orders.depots if lists[depot][1:]):
        raise InputError(f"{orders.places.ids[depot]!r} is a depot, and can have only one window")
    kept = []
    for own in lists:
        inverted = [(ready, due) for ready, due in own if due < ready]
        is_usable = len(inverted) < len(own) and (has_deadlines or not inverted)
        kept.append(merged([it for it in own if it not in inverted]) if is_usable else inverted[:1])
    return with_window_lists(orders, kept)


def has_deadlines(sheet: Sheet) -> bool:
    """Whether some column limits all of a stop's windows."""
    columns = set(sheet.columns_of(fields.READY, fields.DUE, fields.WINDOW))
    return bool(columns.difference(*(_alternatives(sheet) or [set(sheet.columns_of(fields.WINDOW))])))

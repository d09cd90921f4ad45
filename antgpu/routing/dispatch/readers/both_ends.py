"""A courier's table, whose rows have both ends of a shipment. Each becomes a row for either end."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from antgpu.errors import InputError
from antgpu.io.tabular.headers import HEADER_ROWS, columns_called
from antgpu.io.tabular.table import Row, Table, make_row
from antgpu.places import fields, topics
from antgpu.places.cells import phrase
from antgpu.places.headers import header_words, is_about, matches
from antgpu.places.statuses import DEPOTS

PICKUP, DROPOFF = ENDS = "pickup", "dropoff"
END_COLUMN = "stop type"
END_WORDS = {
    PICKUP: "pickup pick up collection collect origin from sender source",
    DROPOFF: "dropoff drop off destination to delivery deliver del recipient receiver",
}
AXES = {"latitude": "lat", "longitude": "lon", "x": "x", "y": "y"}
AROUND_AN_AXIS = {"location", "address", "position", "coord", "coordinate", "gps", "deg", "degrees"}
# Of a column that names no end.
ONLY_AT = {fields.READY: PICKUP, fields.RELEASE: PICKUP, fields.PRIZE: PICKUP, fields.DUE: DROPOFF}


class EndColumn(NamedTuple):
    name: str  # in the new table, where those of both ends are one
    end: str | None  # None: both
    is_axis: bool = False


def axis_of(header: str) -> EndColumn | None:
    """`Dest lat` is the dropoff's `lat`."""
    words = set(header_words(header)) - AROUND_AN_AXIS
    if len(axes := words & AXES.keys()) != 1:
        return None
    others = words - axes
    end = next((end for end in ENDS if others and others <= {*END_WORDS[end].split()}), None)
    return EndColumn(AXES[axes.pop()], end, is_axis=True) if end or not others else None


def _axes(header: Sequence[str]) -> dict[int, EndColumn] | None:
    """By their columns, if they give two positions. A plain `lat` is that of the end that has none."""
    found = {at: axis for at, name in enumerate(header) if (axis := axis_of(name))}
    unnamed = set(ENDS) - {axis.end for axis in found.values()}
    if len(unnamed) == 1:
        found = {at: axis._replace(end=axis.end or min(unnamed)) for at, axis in found.items()}
    wanted: list[set[tuple[str, str | None]]] = [
        {(name, end) for name in names for end in ENDS} for names in (("lat", "lon"), "xy")
    ]
    return found if len(found) == 4 and {axis[:2] for axis in found.values()} in wanted else None


def _column(header: str, meaning: str | None) -> EndColumn:
    """`meaning` is what the user has said of it, who must then find it under its own name."""
    words = header_words(meaning or header)
    for end in ENDS:
        rest = " ".join(word for word in words if word not in END_WORDS[end].split())
        field = next((it.field for it in matches(rest, fields.STOP_FIELDS)), None)
        is_of_an_end = field in (fields.READY, fields.DUE, fields.WINDOW, fields.SERVICE, *fields.LOADS)
        is_of_an_end |= is_about(rest, topics.ADDRESSES, topics.CONTACTS, topics.NOTES, topics.NAMES)
        if words and words[0] in END_WORDS[end].split() and is_of_an_end:
            return EndColumn(header if meaning else header[-len(_tail(header, end)) :], end)
    field = next((it.field for it in matches(meaning or header, fields.STOP_FIELDS)), None)
    return EndColumn(header, ONLY_AT.get(field) if field else None)


def _tail(header: str, end: str) -> str:
    """Without the words of the end that it begins with: `window` of `Pick-up window`."""
    tails = (header[at:].lstrip(" _-") for at in range(1, len(header)))
    rest = header_words(header)
    while rest[0] in END_WORDS[end].split() and (
        rest[0] not in ("from", "to") or rest == header_words(header)
    ):
        rest = rest[1:]
    return next((tail for tail in tails if header_words(tail) == rest), header)


def _refuse_shared_windows(columns: Sequence[EndColumn], header: Row) -> None:
    for column in columns:
        if not column.end and any(
            it.field is fields.WINDOW for it in matches(column.name, fields.STOP_FIELDS)
        ):
            raise InputError(
                f"{column.name!r} may be for either end of a shipment: call it 'pickup {column.name}' or "
                f"'dropoff {column.name}'",
                line=header.line,
            )


def _id_column(columns: Sequence[EndColumn], rows: Sequence[Row]) -> int | None:
    for at, column in enumerate(columns):
        cells = [row.cell(at) for row in rows if row.cell(at)]
        is_a_rule = any(it.field is not fields.SHIPMENT for it in matches(column.name, fields.STOP_FIELDS))
        is_a_name = at == 0 or is_about(column.name, topics.NUMBERS, "name job order shipment")
        if not (column.end or is_a_rule) and is_a_name and len(set(cells)) == len(cells) >= len(rows) - 1:
            return at
    return None


def _cells(row: Row, columns: Sequence[EndColumn], ends: Sequence[str]) -> dict[str, str]:
    """Of a stop that is these ends. Its own cell comes before one that is for both."""
    for_both = {it.name: row.cell(at) for at, it in enumerate(columns) if not it.end}
    own = {it.name: row.cell(at) for at, it in enumerate(columns) if it.end in ends and row.cell(at)}
    return for_both | own


def _stops(row: Row, columns: Sequence[EndColumn], name: str) -> list[dict[str, str]]:
    """A row with one position is a depot, or an ordinary stop."""
    ends = [
        end
        for end in ENDS
        if any(row.cell(at) for at, it in enumerate(columns) if it.is_axis and it.end == end)
    ]
    if len(ends) < len(ENDS):
        return [_cells(row, columns, ENDS) | {"stop id": name}]
    return [
        _cells(row, columns, [end]) | {"stop id": f"{name} {end}", END_COLUMN: end, "shipment": name}
        for end in ENDS
    ]


def with_a_row_for_each_end(table: Table, meanings: Mapping[str, str]) -> Table:
    """Any other table comes back as it is."""
    for top, header in enumerate(table.rows[:HEADER_ROWS]):
        said = {
            at: meaning for name, meaning in meanings.items() for at in columns_called(header.cells, name)
        }
        if axes := _axes([said.get(at, name) for at, name in enumerate(header.cells)]):
            columns = [axes.get(at) or _column(name, said.get(at)) for at, name in enumerate(header.cells)]
            _refuse_shared_windows(columns, header)
            return table._replace(
                rows=[*table.rows[:top], *_new_rows(header, columns, table.rows[top + 1 :])]
            )
    return table


def _new_rows(header: Row, columns: Sequence[EndColumn], rows: Sequence[Row]) -> list[Row]:
    ids = _id_column(columns, rows)
    own = [it.name for at, it in enumerate(columns) if at != ids]
    names = list(dict.fromkeys(["stop id", *own, END_COLUMN, "shipment"]))
    # Only a position that is called the pickup's makes a row with no other a collection.
    collecting = [
        at for at, it in enumerate(columns) if it.is_axis and (axis_of(header.cell(at)) or it).end == PICKUP
    ]
    new_rows = [Row(header.line, names)]
    for number, row in enumerate(rows, 1):
        for stop in _stops(row, columns, str(number) if ids is None else row.cell(ids)):
            is_collection = any(map(row.cell, collecting)) and phrase(stop["stop id"]) not in DEPOTS
            action = stop.get(END_COLUMN) or PICKUP * is_collection
            new_rows.append(
                make_row(row.line, [(stop | {END_COLUMN: action}).get(name, "") for name in names])
            )
    return new_rows

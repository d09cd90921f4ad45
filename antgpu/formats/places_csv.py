"""CSV files of places: a row for each, with coordinates."""

import re
import warnings
from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from antgpu.engine.validation import Options
from antgpu.errors import InputError, InputWarning
from antgpu.formats.delimited import (
    HEADER_ROWS,
    Decimal,
    Row,
    Table,
    check_width,
    chosen_column,
    is_number,
    named_columns,
    plain_name,
    read_column,
    warn_of_titles,
)
from antgpu.problems.tours.places import GLOBE, PLANE, Places, places_at

_AXES = {
    "latitude": re.compile("(stop|gps|decimal|geo)?(lat|latitude)(deg|degrees|dd)?"),
    "longitude": re.compile("(stop|gps|decimal|geo)?(lon|lng|long|longitude)(deg|degrees|dd)?"),
    "x": re.compile("(coord|pos|point)?x(coord|coordinate|pos|m|km)?|easting"),
    "y": re.compile("(coord|pos|point)?y(coord|coordinate|pos|m|km)?|northing"),
    "z": re.compile("(coord|pos|point)?z(coord|coordinate|pos|m|km)?"),
}
_ID_NAMES = (
    re.compile("(stop|place|city|node|site|location)?id"),
    re.compile("(place|city|stop)?(name|code|label)|city|place|node|iata"),
)


class Columns(Options):
    id: str | None = None
    lat: str | None = None
    lon: str | None = None
    weight: str | None = None
    encoding: str = "utf-8"
    decimal: Decimal | None = None


def _one_column(header: Row, axis: str, choice: str | None) -> int | None:
    if choice is not None:
        return chosen_column(header.cells, choice, f"--{axis[:3]}")
    if len(columns := named_columns(header, _AXES[axis])) > 1:
        advice = f"choose with --{axis[:3]}" if len(axis) > 1 else "rename one"
        raise InputError(f"line {header.line}: more than one column could be the {axis}: {advice}")
    return columns[0] if columns else None


def _axes(header: Row, wanted: Columns) -> dict[str, int] | None:
    for choices in {"latitude": wanted.lat, "longitude": wanted.lon}, dict.fromkeys("xyz"):
        found = {
            axis: c
            for axis, choice in choices.items()
            if (c := _one_column(header, axis, choice)) is not None
        }
        if found.keys() >= {*list(choices)[:2]}:
            return found
        if any(choices.values()):
            raise InputError("--lat and --lon go together")
    return None


def _find_header(table: Table, wanted: Columns) -> tuple[int, dict[str, int]] | None:
    chosen = {plain_name(choice) for choice in (wanted.lat, wanted.lon) if choice and not choice.isdigit()}
    by_number = any(choice and choice.isdigit() for choice in (wanted.lat, wanted.lon))
    for index, row in enumerate(table.rows[:HEADER_ROWS]):
        is_words = len(row.cells) > 1 and not (by_number and any(map(is_number, row.cells)))
        if is_words and chosen <= {*map(plain_name, row.cells)} and (axes := _axes(row, wanted)):
            return index, axes
    return None


def _guess_axes(rows: Sequence[Row], wanted: Columns) -> dict[str, int]:
    """With no header that names them: the two columns of numbers, not counting row numbers."""
    header = Row(rows[0].line, [str(column + 1) for column in range(max(len(row.cells) for row in rows))])
    if wanted.lat or wanted.lon:
        return _axes(header, wanted) or {}
    numeric = [column for column in range(len(header.cells)) if is_number(rows[0].cell(column))]
    if len(numeric) == 3 and [row.cell(numeric[0]) for row in rows] in (
        [*map(str, range(n, n + len(rows)))] for n in (0, 1)
    ):
        numeric = numeric[1:]
    if len(numeric) != 2:
        raise InputError(
            "found no coordinates, and no square matrix: call the columns x and y, or give --lat and --lon"
        )
    x, y = (column + 1 for column in numeric)
    message = f"columns {x} and {y} are read as x and y; for degrees, give --lat and --lon"
    warnings.warn(message, InputWarning, stacklevel=2)
    return dict(zip("xy", numeric, strict=True))


def _ids(header: Row, rows: Sequence[Row], others: list[int], choice: str | None) -> Sequence[Hashable]:
    """The chosen column; or one that is called like an id, or the first, if it tells the places apart."""
    usual = [column for pattern in _ID_NAMES for column in named_columns(header, pattern)]
    first = others[:1] if others and (others[0] == 0 or not is_number(rows[0].cell(others[0]))) else []
    for column in [chosen_column(header.cells, choice, "--id")] if choice else usual + first:
        ids = [row.cell(column) for row in rows]
        counts = Counter(ids)
        if not (
            repeat := next(
                (row for row in rows if counts[row.cell(column)] > 1 or not row.cell(column)), None
            )
        ):
            return ids
        fault = f"line {repeat.line}: the {header.cell(column)} {repeat.cell(column)!r} is empty or repeated"
        if choice:
            raise InputError(fault)
        if column in usual:
            warnings.warn(f"{fault}, so that column cannot identify the places", InputWarning, stacklevel=2)
    return range(1, len(rows) + 1)


def names_coordinates(table: Table, wanted: Columns) -> bool:
    return bool(wanted.lat or wanted.lon or _find_header(table, wanted))


def read_places_table(table: Table, wanted: Columns, name: str) -> Places:
    if found := _find_header(table, wanted):
        header, rows, axes = table.rows[found[0]], table.rows[found[0] + 1 :], found[1]
    else:
        start = next((i for i, row in enumerate(table.rows) if sum(map(is_number, row.cells)) > 1), 0)
        rows, above = table.rows[start:], table.rows[:start]
        if faulty := [row for row in above if any(map(is_number, row.cells))]:
            raise InputError(f"line {faulty[0].line}: a coordinate is missing, or is not a number")
        width = max(len(row.cells) for row in rows)
        header = (
            above[-1]
            if above and len(above[-1].cells) == width
            else Row(0, [f"column {c + 1}" for c in range(width)])
        )
        for choice in wanted.lat, wanted.lon:
            if choice and not choice.isdigit():
                chosen_column(header.cells, choice, "--lat and --lon")
        axes = _guess_axes(rows, wanted)
        warn_of_titles([] if header.line else above)
    if not rows:
        raise InputError("there is a header, but no places below it")
    for row in rows:
        check_width(row, len(header.cells))
    on_globe, decimal = "latitude" in axes, wanted.decimal
    if on_globe and not decimal:  # degrees have no thousands, so either mark is a decimal mark
        decimal = (
            "comma" if any("," in row.cell(column) for row in rows for column in axes.values()) else "point"
        )
    columns = [read_column(table, rows, column, axis, decimal) for axis, column in axes.items()]
    ids = _ids(
        header,
        rows,
        [c for c in range(len(header.cells)) if c not in axes.values() and rows[0].cell(c)],
        wanted.id,
    )
    cells = [[row.cell(column) for column in range(len(header.cells))] for row in rows]
    for column, numbers in zip(axes.values(), columns, strict=True):
        for own, number in zip(cells, numbers, strict=True):
            own[column] = str(number) if "," in own[column] else own[column]  # the output has decimal points
    return places_at(
        np.transpose(columns), GLOBE if on_globe else PLANE, ids, name=name, columns=header.cells, rows=cells
    )

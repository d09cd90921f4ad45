"""Tables with a place to a row."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError, Option, warn
from antgpu.io.lookalikes import warn_of_lookalikes
from antgpu.io.tabular.headers import (
    HEADER_ROWS,
    chosen_column,
    column_numbers,
    has_columns,
    named_columns,
    padded_cells,
    warn_of_titles,
    without_repeats,
)
from antgpu.io.tabular.numbers import Decimal, is_counting, is_number, read_column
from antgpu.io.tabular.table import Row, Table, error_cause, is_error
from antgpu.io.tabular.totals import says_total, starts_with_total, warn_of_total, without_totals
from antgpu.places.body import body_of
from antgpu.places.distances import GLOBE, MATRIX, PLANE
from antgpu.places.fields import AROUND_A_COORDINATE, LOADS
from antgpu.places.headers import header_words, matches
from antgpu.places.options import Columns
from antgpu.places.places import MOST_POINTS, Places, check_count, places_at
from antgpu.places.readers.place_doubts import unit_of_axes, warn_of_degrees, warn_of_unused_rules
from antgpu.places.streets import Stops
from antgpu.text import joined

_PLANE_SUFFIX = "(coord|coordinate|pos|m|km|mm|cm|mi|ft)?"
_AXES = {
    "latitude": re.compile("(stop|gps|decimal|geo)?(lat|latitude)(deg|degrees|dd)?"),
    "longitude": re.compile("(stop|gps|decimal|geo)?(lon|lng|long|longitude)(deg|degrees|dd)?"),
    "x": re.compile(f"(coord|pos|point)?x{_PLANE_SUFFIX}|easting"),
    "y": re.compile(f"(coord|pos|point)?y{_PLANE_SUFFIX}|northing"),
    "z": re.compile(f"(coord|pos|point)?z{_PLANE_SUFFIX}"),
}
_AXIS_OPTIONS = {"latitude": "lat", "longitude": "lon"}
_ID_NAMES = (
    re.compile("(stop|place|city|node|site|location)?id"),
    re.compile("(place|city|stop)?(name|code|label)|city|place|node|iata"),
)
_ORDER_ID = re.compile(
    "(order|delivery|job|task|package|parcel|shipment|consignment|customer|cust|client|store|tracking|visit)"
    "(id|no|nr|number|ref|reference|code)|reference|ref|docket"
    "|(customer|client|store|site|location)(name)?"
)
_NODE_NAME = re.compile("(osm|street)?node(id)?|osmid")
MOST_LOOSELY_NAMED = 200  # columns: a wider table is a matrix
UNNAMED_DEPOT = "Depot"
_BOTH_OPTIONS = (Option("lat"), " and ", Option("lon"))


class PlaceTable(NamedTuple):
    header: Row  # on line 0 if the table has none
    rows: list[Row]
    axes: dict[str, int]  # the column of each coordinate


def _is_loosely(name: str, axis: str) -> bool:
    """As `customer_lat` is the latitude, but Long Beach is no longitude."""
    words = header_words(name)
    return axis in words and {*words} <= {axis, *AROUND_A_COORDINATE.split()}


def _one_column(header: Row, axis: str, choice: str | None) -> int | None:
    if choice is not None:
        return chosen_column(header.cells, choice, _AXIS_OPTIONS[axis])
    columns = named_columns(header, _AXES[axis])
    if not columns and axis in _AXIS_OPTIONS and len(header.cells) <= MOST_LOOSELY_NAMED:
        columns = [column for column, name in enumerate(header.cells) if _is_loosely(name, axis)]
    if len(columns) > 1:
        names = joined([repr(header.cell(column)) for column in columns])
        advice = ("choose with ", Option(_AXIS_OPTIONS[axis])) if axis in _AXIS_OPTIONS else ("rename one",)
        raise InputError(f"more than one column could be the {axis}, {names}: ", *advice, line=header.line)
    return columns[0] if columns else None


def _axes(header: Row, wanted: Columns) -> dict[str, int] | None:
    for choices in {"latitude": wanted.lat, "longitude": wanted.lon}, dict.fromkeys("xyz"):
        columns = {axis: _one_column(header, axis, choice) for axis, choice in choices.items()}
        found = {axis: column for axis, column in columns.items() if column is not None}
        if found.keys() >= {*list(choices)[:2]}:
            return found
        if any(choices.values()):
            raise InputError(*_BOTH_OPTIONS, " go together")
    return None


def _find_header(table: Table, wanted: Columns) -> tuple[int, dict[str, int]] | None:
    by_number = any(choice and choice.isdigit() for choice in (wanted.lat, wanted.lon))
    for index, row in enumerate(table.rows[:HEADER_ROWS]):
        is_words = len(row.cells) > 1 and not (by_number and any(map(is_number, row.cells)))
        if is_words and has_columns(row, wanted.lat, wanted.lon) and (axes := _axes(row, wanted)):
            return index, axes
    return None


def names_coordinates(table: Table, wanted: Columns) -> bool:
    return bool(wanted.lat or wanted.lon or _find_header(table, wanted))


def coordinate_columns(header: Sequence[str], wanted: Columns | None = None) -> list[int]:
    """Of a table that has been read, in the order of its places' values."""
    with suppress(InputError):  # which options have settled
        return list((_axes(Row(0, header), wanted or Columns()) or {}).values())
    return []


def node_columns(header: Sequence[str]) -> list[int]:
    return named_columns(Row(0, header), _NODE_NAME)


def node_header_index(table: Table) -> int | None:
    """Of the row that names a column of nodes."""
    return next(
        (index for index, row in enumerate(table.rows[:HEADER_ROWS]) if node_columns(row.cells)), None
    )


def id_column(places: Places) -> int | None:
    """The one that its ids came from."""
    ids = list(map(str, places.ids))
    for column in range(len(places.columns)):
        cells = [row[column] or UNNAMED_DEPOT for row in places.rows]
        if ids in (cells, _numbered(cells)):
            return column
    return None


def _guess_axes(rows: Sequence[Row], wanted: Columns) -> dict[str, int]:
    """With no header that names them: the two columns of numbers, not counting row numbers."""
    header = Row(rows[0].line, column_numbers(rows))
    if wanted.lat or wanted.lon:
        return _axes(header, wanted) or {}
    numeric = [column for column in range(len(header.cells)) if is_number(rows[0].cell(column))]
    if len(numeric) == 3 and is_counting([row.cell(numeric[0]) for row in rows]):
        numeric = numeric[1:]
    if len(numeric) != 2:
        raise InputError(
            "found no coordinates, and no square matrix: call the columns x and y, or give ",
            *_BOTH_OPTIONS,
            *("; for a list of pairs, give ", Option("source"), " and ", Option("target")),
        )
    warn(
        f"columns {numeric[0] + 1} and {numeric[1] + 1} are read as x and y; for degrees, give ",
        *_BOTH_OPTIONS,
    )
    return dict(zip("xy", numeric, strict=True))


def _refuse_lone_names(above: Sequence[Row], rows: Sequence[Row]) -> None:
    """Above named places with no header, a title looks like a place that lacks its coordinates."""
    names = [row for row in above if not row.cells[0].startswith(("#", "%"))]
    if names and not is_number(rows[0].cell(rows[0].indent)):
        raise InputError(
            "this could be a title, or a place with no coordinates: complete it, or put a header such as "
            "name, x, y below it",
            line=names[-1].line,
        )


def _guess_layout(table: Table, wanted: Columns) -> PlaceTable:
    start = next((i for i, row in enumerate(table.rows) if sum(map(is_number, row.cells)) > 1), 0)
    above = table.rows[:start]
    rows = table.rows[start:]
    if faulty := [row for row in above if any(map(is_number, row.cells))]:
        raise InputError("a coordinate is missing, or is not a number", line=faulty[0].line)
    numbers = column_numbers(rows)
    if above and len(above[-1].cells) == len(numbers):
        header = above[-1]
        rows = without_repeats(above, rows)
    else:
        header = Row(0, [f"column {number}" for number in numbers])
    for option, choice in ("lat", wanted.lat), ("lon", wanted.lon):
        if choice and not choice.isdigit():
            chosen_column(header.cells, choice, option)
    axes = _guess_axes(rows, wanted)
    if not header.line:
        _refuse_lone_names(above, rows)
        warn_of_titles(above)
    return PlaceTable(header, rows, axes)


def _layout_below(table: Table, header_index: int, axes: dict[str, int]) -> PlaceTable:
    header, rows = body_of(table, header_index, "places")
    return PlaceTable(header, rows, axes)


def _numbered(names: Sequence[str]) -> list[str]:
    """The second Mill becomes `Mill (2)`."""
    seen: Counter[str] = Counter()
    ids = []
    for name in names:
        seen[name] += 1
        ids.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return ids


def _id_columns(layout: PlaceTable, wanted: Columns) -> tuple[list[int], list[int]]:
    """Those that are called like ids, and the first column if it could hold them."""
    header, rows, axes = layout
    if wanted.id:
        return [chosen_column(header.cells, wanted.id, "id")], []
    others = [c for c in range(len(header.cells)) if c not in axes.values() and rows[0].cell(c)]
    if wanted.keeps_rules and 0 not in axes.values() and all(row.cell(0) for row in rows[1:]):
        others.insert(0, 0)  # though the depot has no order number
    first = others[:1] if others and (others[0] == 0 or not is_number(rows[0].cell(others[0]))) else []
    usual = [column for pattern in _ID_NAMES for column in named_columns(header, pattern)]
    if wanted.keeps_rules:
        usual += named_columns(header, _ORDER_ID)
        first = [column for column in first if not any(matches(header.cell(column), LOADS))]
    if not axes:  # several stops may share a node
        usual = [column for column in usual if column not in named_columns(header, _NODE_NAME)]
    return list(dict.fromkeys(usual)), [column for column in first if column not in usual]


def _id_cells(layout: PlaceTable, column: int, wanted: Columns) -> list[str]:
    for row in layout.rows:
        if is_error(cell := row.cell(column)):
            raise InputError(f"the {layout.header.cell(column)} is {error_cause(cell)}", line=row.line)
    first, *others = (row.cell(column) for row in layout.rows)
    return [first or UNNAMED_DEPOT * wanted.keeps_rules, *others]  # a depot has no order number


def _ids(layout: PlaceTable, wanted: Columns) -> Sequence[Hashable]:
    """The chosen column; or one that is called like an id, or the first, if it tells the places apart."""
    header, rows, _ = layout
    usual, first = _id_columns(layout, wanted)
    ids: list[str] = []
    faults = []  # of the columns that are called like ids
    for column in *usual, *first:
        cells = _id_cells(layout, column, wanted)
        counts = Counter(cells)
        repeat = next((row for row, id_ in zip(rows, cells, strict=True) if counts[id_] > 1 or not id_), None)
        if not repeat:
            ids = cells
            break
        fault = f"the {header.cell(column)} {repeat.cell(column)!r}"
        if wanted.id:
            raise InputError(f"{fault} is empty or repeated", line=repeat.line)
        if column in usual:
            faults.append((fault, repeat.line, cells))
    if wanted.keeps_rules and len(faults) == len(usual):  # one customer may have several orders
        for fault, line, cells in faults:
            numbered = _numbered(cells)
            if all(cells) and len(set(numbered)) == len(rows):
                warn(f"{fault} is repeated, so repeats are numbered", line=line)
                return numbered
    if not (wanted.keeps_rules and ids):
        for fault, line, _ in faults:
            warn(f"{fault} is empty or repeated, so that column cannot identify the places", line=line)
    warn_of_lookalikes(ids)
    return ids or range(1, len(rows) + 1)


def _cells(layout: PlaceTable, wanted: Columns) -> list[list[str]]:
    check_count(len(layout.rows), MOST_POINTS)
    cells = padded_cells(layout.header, layout.rows)
    if not wanted.keeps_rules:
        warn_of_unused_rules(layout.header, layout.rows)
    return cells


def _coordinates(table: Table, layout: PlaceTable, decimal: Decimal | None) -> NDArray[np.float64]:
    _, rows, axes = layout
    if "latitude" in axes and not decimal:  # degrees have no thousands, so either mark is a decimal mark
        has_comma = any("," in row.cell(column) for row in rows for column in axes.values())
        decimal = "comma" if has_comma else "point"
    return np.transpose([read_column(table, rows, column, axis, decimal) for axis, column in axes.items()])


def places_in_layout(table: Table, layout: PlaceTable, wanted: Columns, name: str) -> Places:
    cells = _cells(layout, wanted)
    points = _coordinates(table, layout, wanted.decimal)
    for own, point in zip(cells, points.tolist(), strict=True):
        for column, number in zip(layout.axes.values(), point, strict=True):
            own[column] = str(number) if "," in own[column] else own[column]  # the output has decimal points
    metric = GLOBE if "latitude" in layout.axes else PLANE
    return places_at(points, metric, _ids(layout, wanted), name=name, columns=layout.header.cells, rows=cells)


def read_places_table(table: Table, wanted: Columns, name: str, on_streets: bool = False) -> Places:
    found = _find_header(table, wanted)
    layout = _layout_below(table, *found) if found else _guess_layout(table, wanted)
    layout = layout._replace(rows=without_totals(layout.rows, list(layout.axes.values())))
    axis_names = [layout.header.cell(column) for column in layout.axes.values()]
    unit = unit_of_axes(axis_names, layout.header.line)
    places = places_in_layout(table, layout, wanted, name)
    if unit and places.metric == PLANE:
        places = replace(places, length_unit=unit)
    if found and places.metric == PLANE and not on_streets:  # the streets say what the units are
        warn_of_degrees(places.values, axis_names)
    return places


def read_node_table(table: Table, wanted: Columns) -> Stops | None:
    """The stops, if a column gives each one's node in a street graph."""
    if (index := node_header_index(table)) is None:
        return None
    column = node_columns(table.rows[index].cells)[0]
    layout = _layout_below(table, index, {})
    header, rows, _ = layout
    if len(rows) > 1 and not rows[-1].cell(column) and starts_with_total(rows[-1]):
        warn_of_total(rows.pop())
    if blank := next((row for row in rows if not row.cell(column)), None):
        fault = f"the {header.cell(column)} is missing"
        if not names_coordinates(table, wanted):
            raise InputError(fault, line=blank.line)
        warn(f"{fault}, so all stops are matched by position", line=blank.line)
        return None
    nodes = [row.cell(column) for row in rows]
    return Stops(_ids(layout, wanted), nodes, header.cells, _cells(layout, wanted))


def read_stop_list(table: Table, wanted: Columns, name: str) -> Places:
    """Places that need no coordinates, since their distances come from elsewhere."""
    widths = [len(row.cells) for row in table.rows[:HEADER_ROWS]]
    layout = _layout_below(table, widths.index(max(widths)), {})
    numeric = [column for column, cell in enumerate(layout.rows[-1].cells) if column and is_number(cell)]
    if numeric and says_total(layout.rows[-1].cell(0)):
        layout = layout._replace(rows=without_totals(layout.rows, numeric))
    ids = _ids(layout, wanted)
    return Places(
        ids, MATRIX, np.empty(0), name=name, columns=layout.header.cells, rows=_cells(layout, wanted)
    )

"""Tables with an edge to a row."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError
from antgpu.io.access import TAGS, open_edges
from antgpu.io.attributes import checked_length, warn_of_unit_lengths
from antgpu.io.edge_layout import (
    EdgeColumns,
    end_columns,
    ends_are_nodes,
    length_column,
    split_header,
    without_other_headers,
)
from antgpu.io.lookalikes import warn_of_lookalikes
from antgpu.io.measures import is_a_measure
from antgpu.io.network import Ways
from antgpu.io.tabular.headers import check_width, chosen_column, column_numbers
from antgpu.io.tabular.numbers import Decimal, is_number, read_column
from antgpu.io.tabular.table import Row, Table, error_cause, is_error
from antgpu.io.tabular.totals import starts_with_total, warn_of_total
from antgpu.progress import tracked

_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Edges(NamedTuple):
    nodes: list[str]
    ends: list[int]  # each edge's tail, then its head
    lengths: list[float]
    weight: str | None  # the column that they came from
    header: Sequence[str]  # empty if there is none
    rows: Sequence[Row]


def _without_totals(rows: Sequence[Row], ends: tuple[int, int]) -> list[Row]:
    """A node can be called Total too, but then its edge has another end."""
    edges = []
    for row in rows:
        if not (row.cell(ends[0]) and row.cell(ends[1])) and starts_with_total(row):
            warn_of_total(row)
        else:
            edges.append(row)
    return edges


def _check_row(row: Row, ends: tuple[int, int], width: int) -> None:
    check_width(row, width)
    for column in ends:
        if not (node := row.cell(column)):
            raise InputError(f"column {column + 1} has no node: not an edge, or cut off", line=row.line)
        if is_error(node):
            raise InputError(f"the node in column {column + 1} is {error_cause(node)}", line=row.line)
        if _CONTROL.search(node):
            raise InputError(f"the node {node!r} has a control character in it", line=row.line)


def _lengths(table: Table, rows: Sequence[Row], column: int | None, decimal: Decimal | None) -> list[float]:
    if column is None:
        warn_of_unit_lengths()
        return [1.0] * len(rows)
    lengths = read_column(table, rows, column, "length", decimal)
    for row, length in zip(rows, lengths, strict=True):
        try:
            checked_length(length)
        except ValueError as fault:
            raise InputError(f"the length {fault}", line=row.line) from None
    return lengths


def read_edges(table: Table, wanted: EdgeColumns) -> Edges:
    # Lists of words may have comments anywhere; in a spreadsheet `#` could be a name.
    uncommented = [row for row in table.rows if table.delimiter != " " or row.cells[0] != "#"]
    header, rows = split_header(uncommented or table.rows, wanted)
    if not rows:
        raise InputError("there is a header, but no edges below it")
    names = header.cells if header else column_numbers(rows)
    ends = end_columns(header, names, rows, wanted)
    is_hollow = len(rows) == len(names) > 2 and all(row.cell(i) == "0" for i, row in enumerate(rows))
    if is_hollow and not (header or wanted.source):
        raise InputError(
            "this looks like a matrix, not an edge to a row; if it is edges, add a header: source, target"
        )
    rows = _without_totals(rows, ends) or rows
    if header:
        rows = without_other_headers(rows, ends) or rows
    index: dict[str, int] = {}
    indices = []
    for row in tracked(rows, "Building", len(rows)):
        _check_row(row, ends, len(names))
        indices += [index.setdefault(row.cells[end], len(index)) for end in ends]
    if wanted.weight is None:
        column = length_column(header, names, rows, ends)
    else:
        column = chosen_column(names, wanted.weight, "weight")
    lengths = _lengths(table, rows, column, wanted.decimal)
    first, *others = rows
    if others and not (header or any(map(is_number, first.cells)) or ends_are_nodes(first, others)):
        raise InputError(
            "this could be an edge or a header: start with the header source, target", line=first.line
        )
    warn_of_lookalikes(index)
    weight = names[column] if header and column is not None else None
    return Edges(list(index), indices, lengths, weight, names if header else (), rows)


def _measure(table: Table, rows: Sequence[Row], column: int, decimal: Decimal | None) -> NDArray[np.float64]:
    """With NaN where an edge has none."""
    filled = [at for at, row in enumerate(rows) if is_number(row.cell(column))]
    values = np.full(len(rows), np.nan)
    values[filled] = read_column(table, [rows[at] for at in filled], column, "length", decimal)
    return np.where(np.isfinite(values) & (values >= 0), values, np.nan)


def ways_in(table: Table, edges: Edges, decimal: Decimal | None) -> Ways | None:
    """The other lengths and times, and the OpenStreetMap tags, if the table has any."""
    columns = {name: column for column, name in enumerate(edges.header) if name != edges.weight}
    measures = {
        name: _measure(table, edges.rows, column, decimal)
        for name, column in columns.items()
        if is_a_measure(name)
    }
    tags = {name.lower(): column for name, column in columns.items() if name.lower() in TAGS}
    if not (measures or tags):
        return None
    tagged = [{tag: row.cell(column) for tag, column in tags.items()} for row in edges.rows]
    is_open = open_edges(tagged, list(tags)) if tags else {}
    ends = np.array(edges.ends, np.int32).reshape(-1, 2)
    return Ways(ends, np.array(edges.lengths), measures, is_open, {})

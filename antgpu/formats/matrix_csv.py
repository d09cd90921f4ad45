"""CSV distance matrices, with labels above, at the side, both or neither."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from antgpu.errors import InputError
from antgpu.formats.delimited import Decimal, Row, Table, is_number, read_numbers
from antgpu.problems.tours.places import MOST_MATRIX_PLACES, Places, check_count, places_in_matrix

_FORBIDDEN = re.compile(r"\+?(inf|infinity|∞)", re.IGNORECASE)


class Grid(NamedTuple):
    above: Row | None
    rows: Sequence[Row]
    margin: int  # columns before the distances


def _is_value(cell: str) -> bool:
    return is_number(cell) or bool(_FORBIDDEN.fullmatch(cell)) or cell.lower() in ("", "nan", "-")


def find_grid(table: Table) -> Grid | None:
    """The square of distances in the table, if it has one."""
    rows = table.rows
    while (
        len(rows) > 1
        and len(rows[0].cells) == 1
        and not _is_value(rows[0].cells[0])
        and len(rows[1].cells) > 1
    ):
        if rows[0].cells[0] == rows[1].cells[0] or len(rows) == max(len(row.cells) for row in rows):
            break  # not a title, but the first row of a lower triangle
        rows = rows[1:]
    blank = min(next(column for column, cell in enumerate(row.cells) if cell) for row in rows)
    width, first = max(len(row.cells) for row in rows) - blank, rows[0].cells[blank:]
    is_header = not all(map(_is_value, first[1:]))
    # Numbers are labels only beside an empty or worded corner, and where the side repeats them.
    is_header |= (
        not is_number(first[0]) and first[1:] == [row.cell(blank) for row in rows[1:]] and first[0] != "-"
    )
    is_header &= (
        bool(first[0])
        or not all(map(_is_value, first))
        or any(rows[i].cell(blank + i) for i in range(1, min(2, len(rows))))
    )
    is_header |= len(rows) == width + 1 and first in ([*map(str, range(n, n + width))] for n in (0, 1))
    body = rows[1:] if is_header else rows
    labelled = width == len(body) + 1
    if not body or not (width == len(body) or (labelled and (is_header or not _is_value(first[0])))):
        return None
    return Grid(rows[0] if is_header else None, body, blank + labelled)


def _labels(grid: Grid) -> tuple[Sequence[str] | None, list[int]]:
    """The places' labels, and which column holds the way to each."""
    size = len(grid.rows)
    above = grid.above.cells[-size:] if grid.above else None
    side = [row.cell(grid.margin - 1) for row in grid.rows] if grid.margin else []
    labels = side if any(side) else above
    if labels and (len(set(labels)) < size or "" in labels):
        raise InputError("each place in the matrix needs a label of its own")
    if not (labels and above):
        return labels, list(range(size))
    if strays := [label for label in labels if label not in above]:
        raise InputError(
            f"the row {strays[0]!r} has no column: a matrix needs the same labels above and at the side"
        )
    return labels, list(map(above.index, labels))


def read_matrix_table(grid: Grid, delimiter: str, decimal: Decimal | None, name: str) -> Places:
    size = len(grid.rows)
    check_count(size, MOST_MATRIX_PLACES)
    labels, columns = _labels(grid)
    ids = labels or range(1, size + 1)
    cells = np.array([[row.cell(grid.margin + column) for column in columns] for row in grid.rows], object)
    np.fill_diagonal(cells, "0")
    for triangle in np.triu_indices(size, 1), np.tril_indices(size, -1):
        if not cells[triangle].any():  # one half stands for both
            cells[triangle] = cells.T[triangle]
    forbidden = np.isin(cells, [cell for cell in set(cells.flat) if _FORBIDDEN.fullmatch(cell)])
    cells[forbidden] = "0"

    def locate(index: int) -> str:
        row, column = divmod(index, size)
        return f"line {grid.rows[row].line}: the distance in row {ids[row]!r}, column {ids[column]!r}"

    numbers = np.reshape(read_numbers(cells.ravel().tolist(), delimiter, decimal, locate), (size, size))
    return places_in_matrix(np.where(forbidden, np.inf, numbers), ids, name=name)

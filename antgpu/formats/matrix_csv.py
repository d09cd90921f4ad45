"""CSV distance matrices, with labels above, at the side, both or neither."""

import re
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from antgpu.errors import InputError, InputWarning
from antgpu.formats.delimited import Decimal, Row, Table, is_number, read_numbers
from antgpu.problems.tours.places import MOST_MATRIX_PLACES, Places, check_count, places_in_matrix

_FORBIDDEN = re.compile(r"\+?(inf|infinity|∞)", re.IGNORECASE)


class Grid(NamedTuple):
    above: Row | None
    rows: Sequence[Row]
    margin: int  # columns before the distances

    @property
    def diagonal(self) -> set[str]:
        return {row.cell(self.margin + index) for index, row in enumerate(self.rows)}

    @property
    def is_hollow(self) -> bool:
        """Whether the diagonal is a matrix's: zero, blank, or one filler."""
        return len(self.diagonal) == 1 < len(self.rows) or not "".join(self.diagonal).strip("0.,")

    @property
    def labels_match(self) -> bool:
        side = {row.cell(self.margin - 1) for row in self.rows}
        return bool(self.above and self.margin and side <= {*self.above.cells} - {""})


def _is_value(cell: str) -> bool:
    return is_number(cell) or bool(_FORBIDDEN.fullmatch(cell)) or cell.lower() in ("", "nan", "-")


def _are_labels(cells: list[str]) -> bool:
    """Words, or places numbered from 0 or 1."""
    return not any(map(_is_value, cells)) or any(
        cells == [*map(str, range(n, n + len(cells)))] for n in (0, 1)
    )


def find_grid(table: Table) -> Grid | None:
    """The square of distances in the table, if it has one."""
    rows = table.rows
    while len(rows) > 1 and len(rows[0].cells) == 1 and not _is_value(rows[0].cells[0]):
        rows = rows[1:]  # a title
    blank = min(next(column for column, cell in enumerate(row.cells) if cell) for row in rows)
    (first, *body), width = rows, max(len(row.cells) for row in rows) - blank
    corner, *heads = first.cells[blank:]
    both = Grid(first, body, blank + 1)
    if body and not is_number(corner):
        # A bare symmetric matrix also repeats its first row down its side, but its corner is of its diagonal.
        is_labelled = _are_labels(heads) or both.diagonal != {corner}
        if width == len(body) + 1 and (not all(map(_is_value, heads)) or (is_labelled and both.labels_match)):
            return both
        if both.labels_match and _are_labels(heads):
            raise InputError(
                f"the matrix is not square: {len(body)} rows of up to {width - 1}; is the file cut off?"
            )
    above, side = Grid(first, body, blank), Grid(None, rows, blank + 1)
    if width == len(body) and (_are_labels([corner, *heads]) or above.is_hollow):
        return above
    if width == len(rows) + 1 and (not any(_is_value(row.cell(blank)) for row in rows) or side.is_hollow):
        return side
    return Grid(None, rows, blank) if width == len(rows) and _is_value(corner) else None


def _doubt(grid: Grid) -> str | None:
    first, *others = (row.cells[grid.margin :] or [""] for row in grid.rows)
    if not (grid.is_hollow or grid.labels_match):
        return (
            "the table is read as a matrix, though its diagonal is not zero; for places, call columns x and y"
        )
    repeats = len(others) > 2 and first[1:] == [cells[0] for cells in others]
    if repeats and not (grid.above or grid.margin) and (not first[0] or _are_labels(first[1:])):
        return "the first row and column are read as distances; if they are labels, put a word in the corner"
    return None


def _labels(grid: Grid) -> tuple[Sequence[str] | None, list[int]]:
    """The places' labels, and which column holds the way to each."""
    size = len(grid.rows)
    above = grid.above.cells[-size:] if grid.above else None
    side = [row.cell(grid.margin - 1) for row in grid.rows] if grid.margin else []
    labels = side if any(side) else above
    if labels and (len(set(labels)) < size or "" in labels):
        raise InputError("each place in the matrix needs a label of its own")
    if not (labels and above and {*labels} & {*above}):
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
        if size > 1 and not cells[triangle].any():  # one half stands for both
            if not (grid.is_hollow or grid.labels_match):
                raise InputError(
                    "a triangle of distances needs its diagonal of zeros, or labels above and at the side"
                )
            cells[triangle] = cells.T[triangle]
    if doubt := _doubt(grid):
        warnings.warn(doubt, InputWarning, stacklevel=2)
    forbidden = np.isin(cells, [cell for cell in set(cells.flat) if _FORBIDDEN.fullmatch(cell)])
    cells[forbidden] = "0"

    def locate(index: int) -> str:
        row, column = divmod(index, size)
        return f"line {grid.rows[row].line}: the distance in row {ids[row]!r}, column {ids[column]!r}"

    numbers = np.reshape(read_numbers(cells.ravel().tolist(), delimiter, decimal, locate), (size, size))
    return places_in_matrix(np.where(forbidden, np.inf, numbers), ids, name=name)

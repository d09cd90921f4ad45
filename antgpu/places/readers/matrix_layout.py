"""Where in a table a distance matrix stands: with labels above, at the side, both or neither."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from antgpu.errors import InputError, Option, warn
from antgpu.io.lookalikes import likeness
from antgpu.io.tabular.headers import HEADER_ROWS
from antgpu.io.tabular.numbers import is_counting, is_number
from antgpu.io.tabular.table import Row, Table
from antgpu.io.tabular.totals import is_total, says_total, starts_with_total, warn_of_total

FORBIDDEN = re.compile(r"\+?(inf|infinity|∞)", re.IGNORECASE)
MOST_LABEL_COLUMNS = 6


@dataclass(frozen=True)
class Grid:
    """A square of distances."""

    rows: Sequence[Row]
    margin: int  # columns before the distances
    above: Sequence[str] | None = None  # the columns' labels
    side_column: int | None = None  # where the rows' labels are

    @cached_property
    def side(self) -> list[str] | None:
        return None if self.side_column is None else [row.cell(self.side_column) for row in self.rows]

    @cached_property
    def diagonal(self) -> set[str]:
        return {row.cell(self.margin + index) for index, row in enumerate(self.rows)}

    @property
    def has_zero_diagonal(self) -> bool:
        return not "".join(self.diagonal).strip("0.,")

    @property
    def is_hollow(self) -> bool:
        """Whether the diagonal is a matrix's: zero, blank, or one filler."""
        return len(self.diagonal) == 1 < len(self.rows) or self.has_zero_diagonal

    @cached_property
    def labels_match(self) -> bool:
        return {*map(likeness, self.side or [""])} <= {*map(likeness, self.above or ())} - {""}


def _is_value(cell: str) -> bool:
    return is_number(cell) or bool(FORBIDDEN.fullmatch(cell)) or cell.lower() in ("", "nan", "-")


def _are_labels(cells: Sequence[str]) -> bool:
    """Words, or places numbered from 0 or 1."""
    return not any(map(_is_value, cells)) or is_counting(cells)


def _labelled_twice(header: Row, rows: Sequence[Row], side_column: int) -> Grid | None:
    """The grid, if the labels in this column stand side by side in the header too."""
    heads = list(map(likeness, header.cells))
    if is_number(header.cell(side_column)) or likeness(rows[0].cell(side_column)) not in heads:
        return None
    side = {likeness(row.cell(side_column)) for row in rows}
    margin = next((column for column in range(side_column + 1, len(heads)) if heads[column] in side), 0)
    stop = margin + len(rows)
    if not margin or "" in side or len(side) < len(rows) or {*heads[margin:stop]} != side:
        return None
    grid = Grid(rows, margin, header.cells[margin:stop], side_column)
    # A bare symmetric matrix also repeats its first row down its side, but its corner is of its diagonal.
    if not _are_labels(header.cells[margin:stop]) and grid.diagonal == {header.cell(side_column)}:
        return None
    beyond = header.cells[stop:]
    if all(map(says_total, beyond)):
        if beyond:
            warn("the column of totals is left out", line=header.line)
        return grid
    has_more_numbers = any(is_number(row.cell(stop)) for row in rows)
    return None if has_more_numbers else grid


def _without_margins(grid: Grid) -> Grid:
    """A place can be called Total too. But a pivot's last corner is no distance from a place to itself."""
    *rows, last = grid.rows
    inner = Grid(rows, grid.margin, (grid.above or ())[:-1], grid.side_column)
    corner = last.cell(grid.margin + len(rows))
    if len(rows) < 2 or not inner.labels_match or corner in inner.diagonal or not corner.strip("0.,"):
        return grid
    if says_total((grid.side or [""])[-1]) or is_total(last, rows, range(grid.margin, grid.margin + 2)):
        warn_of_total(last)
        return inner
    return grid


def _find_below(header: Row, body: Sequence[Row]) -> Grid | None:
    for column in range(MOST_LABEL_COLUMNS) if 1 < len(body) < len(header.cells) else ():
        if grid := _labelled_twice(header, body, column):
            return grid
    return None


def _find_by_labels(rows: Sequence[Row]) -> Grid | None:
    """Whatever titles, further columns and totals stand around it."""
    last = rows[-1]
    for index, header in enumerate(rows[:HEADER_ROWS]):
        body = rows[index + 1 :]
        # pandas gives the rows' name a line of its own.
        has_axis_name = bool(body) and len(body[0].cells) == 1
        if grid := _find_below(header, body) or (has_axis_name and _find_below(header, body[1:])):
            return _without_margins(grid)
        if starts_with_total(last) and (grid := _find_below(header, body[:-1])):
            warn_of_total(last)
            return grid
    return None


def _find_by_shape(rows: Sequence[Row], labels: bool | None) -> Grid | None:
    indent = min(row.indent for row in rows)
    width = max(len(row.cells) for row in rows) - indent
    first, *body = rows
    corner, *heads = first.cells[indent:]
    bare = Grid(rows, indent) if width == len(rows) else None
    both = Grid(body, indent + 1, heads, indent)
    if labels is not None:
        return bare and (both if labels else bare)
    if body and not is_number(corner):
        is_labelled = _are_labels(heads) or both.diagonal != {corner}
        if bare and (not all(map(_is_value, heads)) or (is_labelled and both.labels_match)):
            return both
        if both.labels_match and _are_labels(heads) and not bare:
            raise InputError(
                f"the matrix is not square: {len(body)} rows of up to {width - 1}; is the file cut off?"
            )
    above = Grid(body, indent, [corner, *heads])
    if width == len(body) and (_are_labels([corner, *heads]) or above.is_hollow):
        return above
    side = Grid(rows, indent + 1, None, indent)
    if width == len(rows) + 1 and (not any(map(_is_value, side.side or ())) or side.is_hollow):
        return side
    return bare if bare and (_is_value(corner) or (bare.is_hollow and len(rows) > 1)) else None


def find_grid(table: Table, labels: bool | None) -> Grid | None:
    """The square of distances, if the table has one. `labels` says what its first row and column are."""
    rows = table.rows
    while len(rows) > 1 and len(rows[0].cells) == 1 and not _is_value(rows[0].cells[0]):
        rows = rows[1:]  # a title
    grid = None if labels is False else _find_by_labels(rows)
    grid = grid or _find_by_shape(rows, labels)
    if not (grid and grid.rows) and labels is not None:
        raise InputError(Option("labels", labels), " is for a square matrix, and this table is none")
    return grid

"""Cells that are merged, of which a workbook saves only the first."""

from collections.abc import Sequence

from antgpu.io.tabular.headers import HEADER_ROWS
from antgpu.io.tabular.numbers import is_number
from antgpu.io.tabular.sheet_xml import CellRange
from antgpu.io.tabular.table import MergedCell, clean


def _join_header(cells: list[list[str]], merged: Sequence[CellRange], row: int) -> None:
    """If this row and the next are one header, `Window` over `from` and `to` gives `Window from`."""
    upper, lower = cells[row : row + 2]
    ends = {left: end for (top, left), end in merged if top == row and any(upper[left : left + 1])}
    tall = [left for left, (bottom, _) in ends.items() if bottom == row + 1]
    groups = {left: right for left, (bottom, right) in ends.items() if bottom == row}
    is_above_names = bool(groups) and all(all(lower[left : right + 1]) for left, right in groups.items())
    if not (tall and is_above_names) or any(map(is_number, [*upper, *lower])):
        return
    for left, right in groups.items():
        upper[left : right + 1] = [upper[left]] * len(upper[left : right + 1])
    for column, name in enumerate(upper):
        lower[column] = name if column in tall else f"{name} {lower[column]}".strip()
        upper[column] = ""


def fill_merged(cells: list[list[str]], merged: Sequence[CellRange]) -> None:
    """Give a cell's value to each of its rows, but only in its first column.

    A row with nothing of its own stays blank, since it only makes the row above taller.
    """
    for row in sorted({top for (top, _), _ in merged if top < min(HEADER_ROWS, len(cells) - 1)}):
        _join_header(cells, merged, row)
    for (top, left), (bottom, _) in merged:
        if top < len(cells) and left < len(cells[top]) and (value := cells[top][left]):
            for below in filter(any, cells[top + 1 : bottom + 1]):
                below[left] = MergedCell(clean(value))

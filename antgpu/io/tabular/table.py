"""Rows of cells, each with the line that it came from."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time, timedelta
from typing import Any, NamedTuple, overload

import numpy as np

from antgpu.errors import InputError

_LIKE_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")  # as 1.234, which has decimals here
SEPARATOR = "\x1f"
WIDE = 100  # cells, from which a row is packed
UNSAVED_FORMULA = "#UNSAVED!"  # stands for a formula that was saved without its value
# As spreadsheets write them in many languages, and show a number that is too wide for its column.
_ERROR = re.compile(
    r"#[¡¿]?[A-ZÀ-Þ\u0410-\u042f][A-ZÀ-Þ\u0410-\u042f0/._ ]+[!?]"
    r"|#(N/[ABD]|NV|\u041d/\u0414|GETTING_DATA)|Err:5\d\d|#{4,}"
)


class MergedCell(str):
    """A copy of the cell above, with which it is merged. An amount in it may be a total for both rows."""


def clean(cell: str) -> str:
    if isinstance(cell, MergedCell):
        return cell
    return cell.replace("\u00a0", " ").strip()


def is_error(cell: str) -> bool:
    """Whether a spreadsheet had no value for it, as with `#N/A` or `#REF!`."""
    return bool(_ERROR.fullmatch(cell))


def error_cause(cell: str) -> str:
    """Of an error cell: what follows "the demand is" in a message."""
    if cell == UNSAVED_FORMULA:
        return "a formula with no saved value: open the workbook in a spreadsheet, recalculate it and save it"
    return f"{cell}, a spreadsheet's error: correct that cell"


class PackedCells(Sequence[str]):
    """A wide row as one string, since an object for each cell of a large matrix would take gigabytes."""

    def __init__(self, joined: str) -> None:
        self._packed = joined.encode()
        self._count = joined.count(SEPARATOR) + 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[str]:
        return map(clean, self._packed.decode().split(SEPARATOR))

    @overload
    def __getitem__(self, index: int) -> str: ...

    @overload
    def __getitem__(self, index: slice) -> list[str]: ...

    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return list(self)[index]
        column = range(self._count)[index]
        if column < WIDE:
            return clean(self._packed.split(SEPARATOR.encode(), column + 1)[column].decode())
        return clean(self.joined(column, column + 1))

    def joined(self, start: int, stop: int) -> str:
        separators = np.flatnonzero(np.frombuffer(self._packed, np.uint8) == ord(SEPARATOR))
        first = separators[start - 1] + 1 if start else 0
        last = separators[stop - 1] if stop < self._count else None
        return self._packed[first:last].decode()


class Row(NamedTuple):
    line: int
    cells: Sequence[str]  # without padding, and without empty ones at the end

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def joined(self, start: int, stop: int) -> str:
        """These columns, with `SEPARATOR` between them. They may still have their padding."""
        if start >= min(stop, len(self.cells)):
            return ""
        if isinstance(self.cells, PackedCells):
            return self.cells.joined(start, stop)
        return SEPARATOR.join(self.cells[start:stop])

    @property
    def indent(self) -> int:
        """The empty columns before its first cell."""
        return next(column for column in range(len(self.cells)) if self.cells[column])


class Table(NamedTuple):
    rows: list[Row]  # those that are not blank
    delimiter: str = ","  # which makes one decimal mark the likelier
    sheet: str = ""  # its name, in a workbook


def make_row(line: int, raw_cells: Iterable[str]) -> Row:
    cells = list(map(clean, raw_cells))
    while cells and not cells[-1]:
        cells.pop()
    if len(cells) >= WIDE and len(packed := PackedCells(SEPARATOR.join(cells))) == len(cells):
        return Row(line, packed)
    return Row(line, cells)


def make_table(rows: Iterable[Row], delimiter: str = ",") -> Table:
    filled = [row for row in rows if row.cells]
    if not filled:
        raise InputError("every row is empty")
    return Table(filled, delimiter)


def _hours_text(span: timedelta) -> str:
    seconds = round(span.total_seconds())
    minutes, second = divmod(abs(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{'-' if seconds < 0 else ''}{hours:02}:{minute:02}:{second:02}"


def as_text(value: Any) -> str:
    """A cell that has a type, as a spreadsheet would save it."""
    if isinstance(value, float):
        text = repr(float(value)).removesuffix(".0")
        return f"{text}0" if _LIKE_THOUSANDS.fullmatch(text) else text
    if isinstance(value, datetime) and value != value:  # pandas' NaT
        return ""
    if isinstance(value, timedelta):
        return _hours_text(value)
    if isinstance(value, datetime) and value.time() == time() and not value.tzinfo:
        return str(value.date())
    return "" if value is None else str(value)

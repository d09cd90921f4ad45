"""Workbooks of Excel and LibreOffice. A row's number stands in for its line."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from antgpu.errors import InputError
from antgpu.io.tabular.merged_cells import fill_merged
from antgpu.io.tabular.sheet_xml import SheetDetails, read_details
from antgpu.io.tabular.table import Row, Table, as_text, make_row, make_table
from antgpu.options import suggestion
from antgpu.text import listed

# A time of 24:00 or later comes as a date just after the day that its workbook counts from.
EPOCHS = (datetime(1899, 12, 30), datetime(1899, 12, 31), datetime(1904, 1, 1))
LONGEST_TIME = timedelta(days=31)
HALF_A_SECOND = timedelta(seconds=0.5)
_ODS_TIME = re.compile(r"PT(\d{1,6})H(\d\d?)M(\d\d?(?:\.\d+)?)S")  # which calamine parses only below 24:00


class Worksheet(NamedTuple):
    name: str
    rows: list[Row]  # those that are not blank, hidden or not
    hidden_lines: set[int]

    def table(self, with_hidden: bool = True) -> Table:
        rows = (row for row in self.rows if with_hidden or row.line not in self.hidden_lines)
        return make_table(rows)._replace(sheet=self.name)


def _cell_text(value: Any) -> str:
    """Times are saved as fractions of a day, and so are rounded to the second."""
    if isinstance(value, str) and (found := _ODS_TIME.fullmatch(value)):
        hours, minutes, seconds = map(float, found.groups())
        return as_text(timedelta(hours=hours, minutes=minutes, seconds=seconds))
    if isinstance(value, time):
        return as_text(datetime.combine(date.min, value) - datetime.min)
    if not isinstance(value, date):
        return as_text(value)
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    for epoch in reversed(EPOCHS):
        if epoch <= moment < epoch + LONGEST_TIME:
            return as_text(moment - epoch)
    return as_text((min(moment, datetime.max - HALF_A_SECOND) + HALF_A_SECOND).replace(microsecond=0))


def _cells(values: list[list[Any]], details: SheetDetails) -> list[list[str]]:
    """A rectangle. Calamine leaves out formulas with no value, even from the sheet's size."""
    height = max([len(values), *(row + 1 for row, _ in details.errors)])
    width = max([0, *map(len, values[:1]), *(column + 1 for _, column in details.errors)])
    values += [[] for _ in range(height - len(values))]
    cells = [[*map(_cell_text, row), *[""] * (width - len(row))] for row in values]
    for (row, column), text in details.errors.items():
        cells[row][column] = text
    return cells


@contextmanager
def _naming_damage() -> Iterator[None]:
    try:
        yield
    except (BadZipFile, CalamineError, KeyError, ParseError, ValueError, zlib.error) as error:
        raise InputError(f"the workbook is damaged, cut off or locked by a password ({error})") from None


class Workbook:
    def __init__(self, path: Path) -> None:
        self._path = path
        with _naming_damage(), path.open("rb") as file:
            self._book = CalamineWorkbook.from_filelike(file)

    def _read(self, name: str) -> Worksheet:
        with _naming_damage():
            details = read_details(self._path, name)
            # Calamine reads the merged cells of every format but .ods.
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=not details.is_ods)
            values = sheet.to_python(skip_empty_area=False)
        cells = _cells(values, details)
        fill_merged(cells, details.merged if details.is_ods else sheet.merged_cell_ranges)
        rows = [make_row(line, texts) for line, texts in enumerate(cells, 1) if any(texts)]
        filled = [row for row in rows if row.cells]
        return Worksheet(name, filled, {row.line for row in filled if row.line - 1 in details.hidden_rows})

    def named_sheet(self, choice: str) -> Worksheet:
        """By its name, or else by its number."""
        names = self._book.sheet_names
        by_name = [name for name in names if name.strip().casefold() == choice.strip().casefold()]
        by_number = [name for number, name in enumerate(names, 1) if str(number) == choice]
        if not (by_name or by_number):
            raise InputError(f"there is no sheet {choice!r} among {listed(names)}{suggestion(choice, names)}")
        return self._read((by_name or by_number)[0])

    def filled_sheets(self) -> list[Worksheet]:
        """Those that are visible."""
        sheets = (
            self._read(sheet.name)
            for sheet in self._book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        )
        return [sheet for sheet in sheets if sheet.rows]

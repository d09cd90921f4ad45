"""Workbooks of Excel and LibreOffice. A row's number stands in for its line."""

from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from antgpu.errors import InputError, Option, warn
from antgpu.io.tabular.table import Table, as_text, make_row, make_table
from antgpu.options import suggestion
from antgpu.text import listed


def _named_sheet(workbook: CalamineWorkbook, choice: str) -> CalamineSheet:
    names = workbook.sheet_names
    by_name = [name for name in names if name.strip().casefold() == choice.strip().casefold()]
    by_number = [name for number, name in enumerate(names, 1) if str(number) == choice]
    if not (by_name or by_number):
        raise InputError(f"there is no sheet {choice!r} among {listed(names)}{suggestion(choice, names)}")
    return workbook.get_sheet_by_name((by_name or by_number)[0])


def _first_sheet(workbook: CalamineWorkbook) -> CalamineSheet:
    visible = [
        workbook.get_sheet_by_name(sheet.name)
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    filled = [sheet for sheet in visible if sheet.height]
    if not filled:
        raise InputError("every sheet is empty or hidden")
    if others := [repr(sheet.name) for sheet in filled[1:]]:
        warn(f"the sheet {filled[0].name!r} is read, not {listed(others)}: choose with ", Option("sheet"))
    return filled[0]


def read_workbook(path: Path, sheet_name: str | None) -> Table:
    try:
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        sheet = _first_sheet(workbook) if sheet_name is None else _named_sheet(workbook, sheet_name)
        rows = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"the workbook is damaged, cut off or locked by a password ({error})") from None
    return make_table(make_row(number, map(as_text, values)) for number, values in enumerate(rows, 1))

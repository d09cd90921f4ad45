"""What calamine does not tell of a sheet, from the XML of an .xlsx or .ods file.

Rows and columns count from 0, as calamine's do.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import join, normpath
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile, is_zipfile

from antgpu.io.tabular.table import UNSAVED_FORMULA

Cell = tuple[int, int]
CellRange = tuple[Cell, Cell]  # its first and its last cell

_XLSX_WORKBOOK = "xl/workbook.xml"
_XLSX_RELATIONS = "xl/_rels/workbook.xml.rels"
_XLSX_SIGNS = re.compile(rb"""hidden=["'][1t]|t=["'](e|0[.0]*)["']|[<:]f[ >/]""")  # else no need to parse
_TRUE = ("1", "true")
_LETTERS = 26
_ODS_CONTENT = "content.xml"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"


@dataclass
class SheetDetails:
    errors: dict[Cell, str] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    merged: list[CellRange] = field(default_factory=list)  # of an .ods file only
    is_ods: bool = False


def _column_of(reference: str) -> int:
    number = 0
    for letter in filter(str.isalpha, reference.upper()):
        number = number * _LETTERS + ord(letter) - ord("A") + 1
    return number - 1


def _xlsx_part(archive: ZipFile, workbook: Element, name: str) -> str:
    [sheet] = (sheet for sheet in workbook.iterfind("{*}sheets/{*}sheet") if sheet.get("name") == name)
    [relation] = (value for key, value in sheet.items() if key.endswith("}id"))
    targets = {it.get("Id"): it.attrib["Target"] for it in fromstring(archive.read(_XLSX_RELATIONS))}
    return normpath(join("/xl", targets[relation])).lstrip("/")


def _xlsx_rows(archive: ZipFile, part: str) -> Iterator[tuple[int, Element]]:
    number = 0
    with archive.open(part) as file:
        for _, element in iterparse(file):
            if element.tag.endswith("}row"):
                number = int(element.get("r", number + 1))
                yield number - 1, element
                element.clear()


def _xlsx_details(archive: ZipFile, name: str) -> SheetDetails:
    workbook = fromstring(archive.read(_XLSX_WORKBOOK))
    part = _xlsx_part(archive, workbook, name)
    details = SheetDetails()
    if not _XLSX_SIGNS.search(archive.read(part)):
        return details
    results: dict[Cell, str] = {}  # of formulas
    for row, element in _xlsx_rows(archive, part):
        if element.get("hidden") in _TRUE or float(element.get("ht", 1)) == 0:
            details.hidden_rows.add(row)
        column = -1
        for cell in element.iterfind("{*}c"):
            column = _column_of(cell.attrib["r"]) if "r" in cell.attrib else column + 1
            value = cell.findtext("{*}v")
            if cell.get("t") == "e":
                details.errors[row, column] = value or UNSAVED_FORMULA
            elif cell.find("{*}f") is not None and cell.find("{*}is") is None:
                if value or (value == "" and cell.get("t") == "str"):
                    results[row, column] = value
                else:
                    details.errors[row, column] = UNSAVED_FORMULA
    # XlsxWriter saves 0 for every formula, and asks for them to be calculated on opening.
    is_stale = any(it.get("fullCalcOnLoad") in _TRUE for it in workbook.iterfind("{*}calcPr"))
    if is_stale and {*results.values()} == {"0"}:
        details.errors |= dict.fromkeys(results, UNSAVED_FORMULA)
    return details


def _ods_count(element: Element, name: str) -> int:
    return int(element.get(f"{_TABLE}number-{name}", 1))


def _ods_rows(archive: ZipFile, name: str) -> Iterator[tuple[range, Element]]:
    """Rows that are alike are saved once."""
    is_inside = False
    rows = range(0)
    with archive.open(_ODS_CONTENT) as file:
        for event, element in iterparse(file, ("start", "end")):
            if event == "start" and element.tag == f"{_TABLE}table":
                is_inside = element.get(f"{_TABLE}name") == name
            elif event == "end" and element.tag == f"{_TABLE}table-row":
                if is_inside:
                    rows = range(rows.stop, rows.stop + _ods_count(element, "rows-repeated"))
                    yield rows, element
                element.clear()


def _ods_error(cell: Element) -> str | None:
    if cell.get(_CALC_TYPE) == "error":
        return "".join(cell.itertext()).strip() or UNSAVED_FORMULA
    is_unsaved = cell.get(f"{_TABLE}formula") and not cell.get(_VALUE_TYPE) and not len(cell)
    return UNSAVED_FORMULA if is_unsaved else None


def _ods_details(archive: ZipFile, name: str) -> SheetDetails:
    details = SheetDetails(is_ods=True)
    for rows, element in _ods_rows(archive, name):
        if element.get(f"{_TABLE}visibility") in ("collapse", "filter"):
            details.hidden_rows.update(rows)
        columns = range(0)
        for cell in element:
            columns = range(columns.stop, columns.stop + _ods_count(cell, "columns-repeated"))
            if error := _ods_error(cell):
                details.errors |= {(row, column): error for row in rows for column in columns}
            height = _ods_count(cell, "rows-spanned")
            width = _ods_count(cell, "columns-spanned")
            if height * width > 1:
                details.merged += [
                    ((row, column), (row + height - 1, column + width - 1))
                    for row in rows
                    for column in columns
                ]
    return details


def read_details(path: Path, sheet_name: str) -> SheetDetails:
    """There are none for the binary formats."""
    with path.open("rb") as file:
        is_zipped = file.read(2) == b"PK" and is_zipfile(file)  # an .xls may have a zipped theme inside
    if is_zipped:
        with ZipFile(path) as archive:
            if _XLSX_WORKBOOK in archive.namelist():
                return _xlsx_details(archive, sheet_name)
            if _ODS_CONTENT in archive.namelist():
                return _ods_details(archive, sheet_name)
    return SheetDetails()

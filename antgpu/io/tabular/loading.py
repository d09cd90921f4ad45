"""One way in for every kind of file that holds a table."""

from pathlib import Path

from antgpu.errors import InputError, Option
from antgpu.io.files import is_workbook, read_lines
from antgpu.io.tabular.delimited import read_delimited
from antgpu.io.tabular.table import Table
from antgpu.io.tabular.workbook import read_workbook

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES)


def load_table(path: Path, encoding: str, sheet: str | None) -> Table:
    """Its first bytes tell a workbook, since people rename one to .csv, and programs export the reverse."""
    if is_workbook(path):
        return read_workbook(path, sheet)
    if sheet is not None:
        raise InputError(Option("sheet"), " is for a workbook, and this is text")
    return read_delimited(read_lines(path, encoding))

"""One way in for every kind of file that holds a table."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from antgpu.errors import InputError, Option, warn, warnings_muted
from antgpu.io.files import is_workbook, read_lines
from antgpu.io.tabular.delimited import read_delimited
from antgpu.io.tabular.table import Table
from antgpu.io.tabular.workbook import Workbook, Worksheet
from antgpu.text import listed

HiddenRows = Literal["read", "skip"]
Suits = Callable[[Table], bool]

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES)


def _has_columns(table: Table) -> bool:
    """Whether it is more than notes."""
    return sum(len(row.cells) - row.indent > 1 for row in table.rows) > 1


def _suitable(sheets: Sequence[Worksheet], suits: Suits) -> list[Worksheet]:
    with warnings_muted():
        return [sheet for sheet in sheets if suits(sheet.table())]


def _names(sheets: Sequence[Worksheet]) -> str:
    return listed([repr(sheet.name) for sheet in sheets])


def _only_sheet(sheets: Sequence[Worksheet], suits: Suits, option: str) -> Worksheet:
    if not sheets:
        raise InputError("every sheet is empty or hidden")
    first, *others = sheets
    if not others:
        return first
    suitable = _suitable(sheets, suits)
    if len(suitable) > 1:
        choice = Option(option, suitable[0].name)
        raise InputError(f"any of the sheets {_names(suitable)} could be meant: choose one, as with ", choice)
    if suitable:
        return suitable[0]
    warn(f"the sheet {first.name!r} is read, not {_names(others)}: choose with ", Option(option))
    return first


def _table_on(sheet: Worksheet, hidden_rows: HiddenRows | None, offers_hidden: bool) -> Table:
    if sheet.hidden_lines and hidden_rows is None:
        lines = listed(sorted(sheet.hidden_lines))
        rows = f"rows {lines} are" if len(sheet.hidden_lines) > 1 else f"row {lines} is"
        choices = ("give ", Option("hidden_rows", "read"), " or ", Option("hidden_rows", "skip"))
        raise InputError(
            f"on the sheet {sheet.name!r}, {rows} hidden or filtered out: show every row, or ",
            *(choices if offers_hidden else ["delete those"]),
        )
    return sheet.table(with_hidden=hidden_rows != "skip")


def load_table(
    path: Path,
    encoding: str,
    sheet: str | None,
    hidden_rows: HiddenRows | None = None,
    suits: Suits | None = None,
    sheet_option: str = "sheet",
    offers_hidden: bool = True,
) -> Table:
    """Its first bytes tell a workbook, since people rename one to .csv, and programs export the reverse.

    With no `sheet`, the one that `suits` is read. `sheet_option` is the option that errors offer, and
    `offers_hidden` says whether the caller has the option `hidden_rows`.
    """
    if not is_workbook(path):
        if sheet is not None:
            raise InputError(Option(sheet_option), " is for a workbook, and this is text")
        return read_delimited(read_lines(path, encoding))
    workbook = Workbook(path)
    if sheet is None:
        chosen = _only_sheet(workbook.filled_sheets(), suits or _has_columns, sheet_option)
    else:
        chosen = workbook.named_sheet(sheet)
    return _table_on(chosen, hidden_rows, offers_hidden)


def sheets_that_suit(path: Path, suits: Suits) -> list[str]:
    """The names of a workbook's visible sheets of some kind. A text file has none."""
    sheets = Workbook(path).filled_sheets() if is_workbook(path) else []
    return [sheet.name for sheet in _suitable(sheets, suits)]

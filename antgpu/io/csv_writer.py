"""Writing CSV that a spreadsheet will not execute."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from antgpu.io.files import replacing

FORMULA_STARTS = tuple("=+-@\t\r")


class Verbatim(str):
    """Text that is known to be harmless, such as a negative number copied from a user's file."""


def as_cell(value: Any) -> Any:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    is_users_text = isinstance(value, str) and not isinstance(value, Verbatim)
    return f"'{value}" if is_users_text and value.lstrip(" ").startswith(FORMULA_STARTS) else value


def write_rows(file: IO[str], rows: Iterable[Iterable[Any]], delimiter: str = ",") -> None:
    csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(map(as_cell, row) for row in rows)


def write_table(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """The columns are all the rows' keys, in order of first appearance."""
    columns = list(dict.fromkeys(key for row in rows for key in row))
    with replacing(path) as file:
        write_rows(file, [columns, *([row.get(column) for column in columns] for row in rows)])

"""Telling a note under a table from a row that lacks its other cells."""

import re
from collections.abc import Sequence

from antgpu.io.tabular.numbers import is_number
from antgpu.io.tabular.table import Row

_OPENING = re.compile(r"(?i)(n\.?b\.?|notes?|ps|p\.s\.)[ :]|[*#]")


def _is_lone(row: Row) -> bool:
    return row.indent == len(row.cells) - 1 and not is_number(row.cells[-1])


def is_note(row: Row, rows: Sequence[Row]) -> bool:
    """`row` is the last of `rows`. A lone cell is one if it opens like one, or a blank line sets it apart."""
    last_full = next((at for at in reversed(range(len(rows))) if not _is_lone(rows[at])), None)
    if last_full is None or not _is_lone(row):
        return False
    lone_rows = rows[last_full + 1 :]
    is_set_apart = row.line - rows[last_full].line > len(lone_rows)
    return is_set_apart or any(_OPENING.match(it.cells[-1]) for it in lone_rows) or row.cells[-1].endswith((".", "!"))

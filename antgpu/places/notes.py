"""Telling a note under a table from a row that lacks its other cells."""

import re
from collections.abc import Sequence

from antgpu.errors import warn
from antgpu.io.tabular.numbers import is_number
from antgpu.io.tabular.table import Row

_OPENING = re.compile(r"(?i)(n\.?b\.?|notes?|ps|p\.s\.)[ :]|[*#] ")
FEWEST_WORDS = 4  # of a sentence


def _is_lone(row: Row) -> bool:
    return row.indent == len(row.cells) - 1 and not is_number(row.cells[-1])


def without_notes(rows: Sequence[Row]) -> list[Row]:
    """Lone cells at the end are notes from where a blank line sets them apart, or one reads like a note."""
    last_full = next((at for at in reversed(range(len(rows))) if not _is_lone(rows[at])), len(rows))
    for at in range(last_full + 1, len(rows)):
        text = rows[at].cells[-1]
        is_sentence = text.endswith((".", "!")) and len(text.split()) >= FEWEST_WORDS
        if rows[at].line > rows[at - 1].line + 1 or _OPENING.match(text) or is_sentence:
            warn("what stands below the table is taken for a note, and left out", line=rows[at].line)
            return list(rows[:at])
    return list(rows)

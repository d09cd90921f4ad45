"""The rows under a header, without what people write among them: a row of units, and notes at the end."""

import re
from collections.abc import Sequence

from antgpu.errors import InputError, warn
from antgpu.io.tabular.headers import without_repeats
from antgpu.io.tabular.numbers import is_number
from antgpu.io.tabular.table import Row, Table
from antgpu.io.units import unit_named, words_of

_OPENING = re.compile(r"(?i)(n\.?b\.?|notes?|ps|p\.s\.)[ :]|[*#] ")
FORMATS = "hh mm ss hhmm deg degrees decimal pcs eur usd gbp"  # what a row of units may also say
FEWEST_WORDS = 4  # of a sentence


def _is_lone(row: Row) -> bool:
    return row.indent == len(row.cells) - 1 and not is_number(row.cells[-1])


def _without_notes(rows: Sequence[Row]) -> list[Row]:
    """Lone cells at the end are notes from where a blank line sets them apart, or one reads like a note."""
    last_full = next((at for at in reversed(range(len(rows))) if not _is_lone(rows[at])), len(rows))
    for at in range(last_full + 1, len(rows)):
        text = rows[at].cells[-1]
        is_sentence = text.endswith((".", "!")) and len(text.split()) >= FEWEST_WORDS
        if rows[at].line > rows[at - 1].line + 1 or _OPENING.match(text) or is_sentence:
            warn("what stands below the table is taken for a note, and left out", line=rows[at].line)
            return list(rows[:at])
    return list(rows)


def _names_a_unit(cell: str) -> bool:
    words = words_of(cell)
    return cell == "°" or (bool(words) and all(unit_named(it) or it in FORMATS.split() for it in words))


def _with_row_of_units(header: Row, rows: Sequence[Row]) -> tuple[Row, Sequence[Row]]:
    """If the first row gives only the columns' units, it joins the header."""
    if len(rows) < 2 or len(header.cells) < 2:
        return header, rows
    units = [rows[0].cell(column).strip("()[]-") for column in range(len(header.cells))]
    if not any(units) or not all(map(_names_a_unit, filter(None, units))):
        return header, rows
    cells = [f"{name} ({unit})" if unit else name for name, unit in zip(header.cells, units, strict=True)]
    return Row(header.line, cells), rows[1:]


def body_of(table: Table, header_index: int, contents: str) -> tuple[Row, list[Row]]:
    """The header, and the rows of data. `contents` is what they hold, for a message."""
    top = table.rows[: header_index + 1]
    header, rows = _with_row_of_units(top[-1], table.rows[header_index + 1 :])
    rows = without_repeats(top, _without_notes(rows) if len(header.cells) > 1 else rows)
    if not rows:
        raise InputError(f"there is a header, but no {contents} below it")
    return header, rows

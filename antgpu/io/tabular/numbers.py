"""Numbers in cells, with either decimal mark and with thousands separators."""

import re
from collections.abc import Callable, Sequence
from typing import Literal

from antgpu.errors import InputError, Option
from antgpu.io.csv_writer import Verbatim
from antgpu.io.tabular.table import Row, Table, as_text, error_cause, is_error

Decimal = Literal["point", "comma"]

MARKS: dict[Decimal, str] = {"point": ".", "comma": ","}
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?")
_GROUPING = "' \u00a0\u202f\u2019"


def _pattern(mark: str, grouping: str) -> re.Pattern[str]:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping}][0-9]{{3}})+"
    return re.compile(rf"[-+]?(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?")


_PATTERNS = {"point": _pattern(".", _GROUPING + ","), "comma": _pattern(",", _GROUPING + ".")}
_TO_PYTHON = {
    "point": str.maketrans("", "", _GROUPING + ","),
    "comma": str.maketrans(",", ".", _GROUPING + "."),
}


def readings(text: str) -> dict[Decimal, float]:
    """The text's value under each decimal mark that makes it a number."""
    text = text.replace("\u2212", "-")
    return {
        mark: float(text.translate(_TO_PYTHON[mark])) for mark in MARKS if _PATTERNS[mark].fullmatch(text)
    }


def is_number(text: str) -> bool:
    return bool(readings(text))


def number_cell(number: float, decimal: Decimal) -> Verbatim:
    """As text that `read_numbers` cannot take for thousands."""
    return Verbatim(as_text(number).replace(".", MARKS[decimal]))


def is_counting(cells: Sequence[str]) -> bool:
    """Whether the cells number their rows or columns, from 0 or from 1."""
    return any(list(cells) == [*map(str, range(first, first + len(cells)))] for first in (0, 1))


def marks_by_likelihood(delimiter: str) -> tuple[Decimal, Decimal]:
    return ("comma", "point") if delimiter == ";" else ("point", "comma")


def read_numbers(
    texts: Sequence[str],
    delimiter: str,
    decimal: Decimal | None,
    locate: Callable[[int], tuple[int, str]],
) -> list[float]:
    """Cells that belong together, all of which decide whether a comma or a point marks decimals.

    `locate` gives the line and the name of the cell of an index, for an error.
    """
    usual, unusual = marks_by_likelihood(delimiter)
    marks = (decimal,) if decimal else (usual, unusual)
    if marks[0] == "point" and all(map(_PLAIN_NUMBER.fullmatch, texts)):
        return list(map(float, texts))
    values = {text: readings(text) for text in set(texts)}
    faults = {mark: sum(mark not in values[text] for text in texts) for mark in marks}
    mark = min(marks, key=faults.__getitem__)
    is_undecided = not decimal and not any(faults.values())
    for index, text in enumerate(texts):
        if mark not in values[text]:
            line, name = locate(index)
            if is_error(text):
                raise InputError(f"{name} is {error_cause(text)}", line=line)
            fault = f"is {text!r}, not a number" if text else "is missing"
            hint = f" with a decimal {mark}" if values[text] else ""
            raise InputError(f"{name} {fault}{hint}", line=line)
        if is_undecided and MARKS[unusual] in text:
            line, name = locate(index)
            doubt = f"{name} {text!r} could have decimals or thousands: give "
            raise InputError(doubt, Option("decimal", "point"), " or ", Option("decimal", "comma"), line=line)
    return [values[text][mark] for text in texts]


def read_column(
    table: Table, rows: Sequence[Row], column: int, name: str, decimal: Decimal | None
) -> list[float]:
    texts = [row.cell(column) for row in rows]
    return read_numbers(texts, table.delimiter, decimal, lambda index: (rows[index].line, f"the {name}"))

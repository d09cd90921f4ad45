"""Delimited text, as people and spreadsheets save it."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Literal, NamedTuple

from antgpu.engine.validation import suggestion
from antgpu.errors import InputError, InputWarning

Decimal = Literal["point", "comma"]

DELIMITERS = ("\t", ";", ",", "|")
SAMPLE_ROWS = 200
HEADER_ROWS = 30  # how far down a header may be
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?")
_GROUPING = "' \u00a0\u202f\u2019"


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Table(NamedTuple):
    rows: list[Row]  # those that are not blank, without their trailing empty cells
    delimiter: str


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    if delimiter == " ":
        text = re.sub(r"[ \t]+", " ", text)
    if delimiter != "\t":  # the reader takes padding before a quote, but not after one
        text = re.sub(rf'" +(?={re.escape(delimiter)}|$)', '"', text, flags=re.MULTILINE)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for raw in reader:
            cells = [cell.replace("\u00a0", " ").strip() for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"line {line}: a quote is not closed properly, or the file is cut off ({error})"
        ) from None


def _fit(text: str, delimiter: str) -> tuple[int, float]:
    """Over the first rows: the delimiters in those of the commonest width, and the share that it splits."""
    widths: Counter[int] = Counter()
    with suppress(InputError):
        for row in islice(_rows(text[:4_000_000], delimiter), SAMPLE_ROWS):
            widths[len(row.cells)] += 1
    rows, width = max(((rows, width) for width, rows in widths.items() if width > 1), default=(0, 1))
    return rows * (width - 1), 1 - widths[1] / widths.total() if widths else 0


def read_table(text: str) -> Table:
    table = _split(text)
    if not table.rows:
        raise InputError("every row is empty")
    return table


def _split(text: str) -> Table:
    if declared := re.match(r'"?sep=([,;|\t ])"?\n', text):
        return Table(list(_rows(text, declared[1]))[1:], declared[1])
    # A decimal comma splits rows too, so the rarer delimiters come first and win a tie.
    fits = {delimiter: _fit(text, delimiter) for delimiter in DELIMITERS}
    common = [delimiter for delimiter in DELIMITERS if fits[delimiter][1] >= 0.5]
    if not common and _fit(text, " ")[1] > 0.9:
        return Table(list(_rows(text, " ")), " ")
    delimiter = max(common or DELIMITERS, key=lambda delimiter: fits[delimiter][0])
    return Table(list(_rows(text, delimiter)), delimiter)


def plain_name(header: str) -> str:
    """A column's name without case, padding, punctuation or a unit in brackets."""
    return re.sub(r"[(\[].*?[)\]]|[\W_]", "", header.casefold())


def _as_number(text: str, mark: str) -> str | None:
    """The text as Python writes numbers, if it is one with this decimal mark."""
    grouping = re.escape(_GROUPING + ("," if mark == "." else "."))
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping}][0-9]{{3}})+"
    point = re.escape(mark)
    text = text.replace("\u2212", "-")
    if not re.fullmatch(rf"[-+]?(?:(?:{whole})(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?", text):
        return None
    return re.sub(f"[{grouping}]", "", text).replace(mark, ".")


def is_number(text: str) -> bool:
    return any(_as_number(text, mark) for mark in ".,")


def read_numbers(
    texts: Sequence[str], delimiter: str, decimal: Decimal | None, locate: Callable[[int], str]
) -> list[float]:
    """Cells that belong together, all of which decide whether a comma or a point marks decimals.

    `locate` says where and what the cell of an index is, for an error.
    """
    usual = "," if delimiter == ";" else "."
    marks = {"point": ".", "comma": ","}[decimal] if decimal else ".,"
    if usual == marks[0] == "." and all(map(_PLAIN_NUMBER.fullmatch, texts)):
        return list(map(float, texts))
    readings = {mark: {text: _as_number(text, mark) for text in set(texts)} for mark in marks}
    faults = {mark: sum(reading[text] is None for text in texts) for mark, reading in readings.items()}
    mark = min(marks, key=lambda mark: (faults[mark], mark != usual))
    undecided = len(marks) == 2 and not any(faults.values())
    numbers = []
    for index, text in enumerate(texts):
        if (number := readings[mark][text]) is None:
            fault = f"is {text!r}, not a number" if text else "is missing"
            fault += f" with a decimal {'point' if mark == '.' else 'comma'}" * is_number(text)
            raise InputError(f"{locate(index)} {fault}")
        if undecided and ("." if usual == "," else ",") in text:
            raise InputError(
                f"{locate(index)} {text!r} could have decimals or thousands: give --decimal point or "
                "--decimal comma"
            )
        numbers.append(float(number))
    return numbers


def read_column(
    table: Table, rows: Sequence[Row], column: int, name: str, decimal: Decimal | None
) -> list[float]:
    texts = [row.cell(column) for row in rows]
    return read_numbers(texts, table.delimiter, decimal, lambda index: f"line {rows[index].line}: the {name}")


def named_columns(header: Row, pattern: re.Pattern[str]) -> list[int]:
    return [column for column, name in enumerate(header.cells) if pattern.fullmatch(plain_name(name))]


def chosen_column(names: Sequence[str], choice: str, option: str) -> int:
    """The column that an option names, exactly, loosely, or by its number."""
    for columns in (
        [column for column, name in enumerate(names) if name == choice],
        [column for column, name in enumerate(names) if plain_name(name) == plain_name(choice)],
        [column for column in range(len(names)) if choice == str(column + 1)],
    ):
        if len(columns) > 1:
            raise InputError(f"several columns are called {choice!r}: give {option} a column's number")
        if columns:
            return columns[0]
    raise InputError(f"there is no column {choice!r} among {', '.join(names)}{suggestion(choice, names)}")


def check_width(row: Row, width: int) -> None:
    if len(row.cells) > width:
        raise InputError(
            f"line {row.line}: {len(row.cells)} cells under a header of {width}; "
            "a decimal comma or a name with the separator in it needs quotes"
        )


def warn_of_titles(rows: Sequence[Row]) -> None:
    """With no header below them, rows that were passed over might have been data."""
    for row in rows:
        if not row.cells[0].startswith(("#", "%")):
            warnings.warn(f"line {row.line} is read as a title, not as data", InputWarning, stacklevel=2)

"""The names of columns, and what stands above them."""

import re
from collections.abc import Sequence

from antgpu.errors import InputError, Option, warn
from antgpu.io.tabular.table import Row
from antgpu.options import suggestion
from antgpu.text import listed

HEADER_ROWS = 30  # how far down a header may be
MOST_NAMED = 30  # columns, in a message


def plain_name(header: str) -> str:
    """A column's name without case, padding, punctuation or a unit in brackets."""
    return re.sub(r"[(\[].*?[)\]]|[\W_]", "", header.casefold())


def named_columns(header: Row, pattern: re.Pattern[str]) -> list[int]:
    return [column for column, name in enumerate(header.cells) if pattern.fullmatch(plain_name(name))]


def column_numbers(rows: Sequence[Row]) -> list[str]:
    """What the columns are called if there is no header."""
    return [str(column + 1) for column in range(max(len(row.cells) for row in rows))]


def columns_called(names: Sequence[str], name: str) -> list[int]:
    """Exactly, or else apart from case, punctuation and brackets."""
    exact = [column for column, own in enumerate(names) if own == name]
    return exact or [column for column, own in enumerate(names) if plain_name(own) == plain_name(name) != ""]


def has_columns(row: Row, *choices: str | None) -> bool:
    """Whether it has each column that an option gives by name."""
    return all(columns_called(row.cells, choice) for choice in choices if choice and not choice.isdigit())


def unknown_column(name: str, names: Sequence[str]) -> InputError:
    among = f" among {listed(names, MOST_NAMED)}{suggestion(name, names)}" if names else ""
    return InputError(f"there is no column {name!r}{among}")


def chosen_column(names: Sequence[str], choice: str, option: str) -> int:
    """The column that an option gives, by its name or its number."""
    columns = columns_called(names, choice) or [at for at in range(len(names)) if choice == str(at + 1)]
    if len(columns) > 1:
        raise InputError(f"several columns are called {choice!r}: give ", Option(option), " a number")
    if not columns:
        raise unknown_column(choice, names)
    return columns[0]


def check_width(row: Row, width: int) -> None:
    if len(row.cells) > width:
        raise InputError(
            f"{len(row.cells)} cells under a header of {width}; "
            "a decimal comma or a name with the separator in it needs quotes",
            line=row.line,
        )


def padded_cells(header: Row, rows: Sequence[Row]) -> list[list[str]]:
    """Each row with a cell for every column."""
    width = len(header.cells)
    for row in rows:
        check_width(row, width)
    return [[row.cell(column) for column in range(width)] for row in rows]


def warn_of_titles(rows: Sequence[Row]) -> None:
    """With no header below them, rows that were passed over might have been data."""
    for row in rows:
        if not row.cells[0].startswith(("#", "%")):
            warn(f"line {row.line} is read as a title, not as data")


def _folded(row: Row) -> list[str]:
    return [cell.casefold() for cell in row.cells]


def without_repeats(top: Sequence[Row], rows: Sequence[Row]) -> list[Row]:
    """The rows, less the copies of `top`, the titles and the header, that joined exports have."""
    names = _folded(top[-1])
    titles = [_folded(title) for title in top[:-1]]
    kept: list[Row] = []
    repeats = []
    for row in rows:
        if len(row.cells) != len(names) or row.cells[-1].casefold() not in names:
            kept.append(row)
        elif _folded(row) == names:
            repeats.append(row.line)
            while kept and _folded(kept[-1]) in titles:
                kept.pop()
        elif sorted(_folded(row)) == sorted(names) and min(map(len, filter(None, names))) + len(names) > 3:
            raise InputError("the header is repeated, with its columns in another order", line=row.line)
        else:
            kept.append(row)
    if repeats:
        warn(f"the header is repeated on line {listed(repeats)}, and is left out there")
    return kept

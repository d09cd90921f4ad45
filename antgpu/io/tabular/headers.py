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


def chosen_column(names: Sequence[str], choice: str, option: str) -> int:
    """The column that an option names, exactly, loosely, or by its number."""
    for columns in (
        [column for column, name in enumerate(names) if name == choice],
        [column for column, name in enumerate(names) if plain_name(name) == plain_name(choice)],
        [column for column in range(len(names)) if choice == str(column + 1)],
    ):
        if len(columns) > 1:
            raise InputError(f"several columns are called {choice!r}: give ", Option(option), " a number")
        if columns:
            return columns[0]
    raise InputError(
        f"there is no column {choice!r} among {listed(names, MOST_NAMED)}{suggestion(choice, names)}"
    )


def check_width(row: Row, width: int) -> None:
    if len(row.cells) > width:
        raise InputError(
            f"{len(row.cells)} cells under a header of {width}; "
            "a decimal comma or a name with the separator in it needs quotes",
            line=row.line,
        )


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

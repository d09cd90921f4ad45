"""Which row of an edge list is its header, and which columns are the ends and the length."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Annotated

from antgpu.errors import InputError, Option, warn
from antgpu.io.attributes import LENGTH_NAMES
from antgpu.io.tabular.headers import (
    HEADER_ROWS,
    chosen_column,
    has_columns,
    named_columns,
    plain_name,
    warn_of_titles,
    without_repeats,
)
from antgpu.io.tabular.numbers import Decimal, is_counting, is_number
from antgpu.io.tabular.table import Row, Table
from antgpu.options import Help, Options, Text

_NOUN = "(?:node|vertex|id|name|city|station|point|stop|place)*"
_TAIL_NAME = re.compile(f"{_NOUN}(?:source|src|from|start|origin|tail|u){_NOUN}|(?=[a-z]{{2}}){_NOUN}[1a]")
_HEAD_NAME = re.compile(
    f"{_NOUN}(?:target|tgt|dst|dest|destination|to|end|head|v){_NOUN}|(?=[a-z]{{2}}){_NOUN}[2b]"
)
_LENGTH_NAME = re.compile(f"(?:edge)?(?:{'|'.join(LENGTH_NAMES)})(?:m|km|mi|ft|meters|metres|miles)?")
_MEASURE = re.compile(  # a word in the name of a column that can only be what an edge costs
    f"{'|'.join(LENGTH_NAMES)}|km|m|mi|ft|feet|miles?|(kilo)?met(re|er)s?"
    "|time|duration|min(ute)?s?|sec(ond)?s?|hours?|value|w|d|[0-9]"
)
SAMPLE_ROWS = 1000
MOST_LEADING = 6  # columns, among which unnamed ends are sought


class EdgeColumns(Options):
    weight: Annotated[Text | None, Help("The column or attribute that holds lengths.", "NAME")] = None
    source: Annotated[
        Text | None, Help("The column where an edge, or a pair of places, starts.", "COLUMN")
    ] = None
    target: Annotated[Text | None, Help("The column where it ends.", "COLUMN")] = None
    sheet: Annotated[
        Text | None, Help("A workbook's sheet, by name or number.", "NAME", "the only one that suits")
    ] = None
    decimal: Annotated[Decimal | None, Help("The decimal mark, where a table leaves it open.")] = None


def ends_are_nodes(row: Row, others: Sequence[Row]) -> bool:
    ends = slice(row.indent, row.indent + 2)
    own = set(row.cells[ends]) - {""}
    return any(own.intersection(other.cells[ends]) for other in others if other.cells != row.cells)


def _is_header(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row of unfamiliar words heads the rows below, and is not an edge with a faulty length."""
    if not below or ends_are_nodes(row, below):
        return False
    if any(map(is_number, row.cells)):  # pandas numbers the columns that have no names
        return row.cells == [*map(str, range(len(row.cells)))] and not is_number(below[0].cell(0))
    has_numbers_below = any(is_number(below[0].cell(column)) for column in range(len(row.cells)))
    return has_numbers_below or _starts_with_edge_names(below, row.indent)


def _is_title(row: Row, below: Sequence[Row], width: int) -> bool:
    """A comment, or a row that is too short and names no node. A title may well have a comma in it."""
    if len(row.cells) < 2 or re.match("[#%]( |$)", row.cells[0]):
        return True
    return len(row.cells) < width and " " in "".join(row.cells) and not ends_are_nodes(row, below)


def _names_the_ends(row: Row, rows: Sequence[Row], wanted: EdgeColumns) -> bool:
    """Nodes can be called `u` and `v` too, and a column can be called `2024`."""
    if any(name and not name.isdigit() for name in (wanted.source, wanted.target)):
        return has_columns(row, wanted.source, wanted.target)
    if not (named_columns(row, _TAIL_NAME) and named_columns(row, _HEAD_NAME)):
        return False
    if not any(map(is_number, row.cells)) or named_columns(row, _LENGTH_NAME):
        return True
    is_short = min(map(len, row.cells[:2])) < 3
    return not (is_short or ends_are_nodes(row, rows))


def split_header(rows: list[Row], wanted: EdgeColumns) -> tuple[Row | None, list[Row]]:
    """The header if there is one, and the edges. Only titles and comments are left out."""
    for index, row in enumerate(rows[:HEADER_ROWS]):
        if _names_the_ends(row, rows, wanted):
            above = rows[index - 1]
            if index and len(above.cells) > 1 and ends_are_nodes(above, rows[index + 1 :]):
                raise InputError("this looks like the header, but there are edges above it", line=row.line)
            return row, without_repeats(rows[: index + 1], rows[index + 1 :])
    width = Counter(len(row.cells) for row in reversed(rows[:HEADER_ROWS])).most_common(1)[0][0]
    start = 0
    while start < min(len(rows), HEADER_ROWS) and _is_title(rows[start], rows[start + 1 :], width):
        start += 1
    if start == len(rows):
        raise InputError("no row has the two columns that an edge needs")
    first, *below = rows[start:]
    if _is_header(first, below):
        return first, without_repeats(rows[: start + 1], below)
    warn_of_titles(rows[:start])
    return None, rows[start:]


def _sampled_values(rows: Sequence[Row], column: int) -> set[str]:
    return {row.cell(column) for row in rows[:SAMPLE_ROWS]} - {""}


def _likeliest_ends(names: Sequence[str], rows: Sequence[Row]) -> tuple[str, ...]:
    """The names of the two columns that have the most values in common, if any have."""
    columns = range(min(len(names), HEADER_ROWS))
    values = [_sampled_values(rows, column) for column in columns]
    shared = {(a, b): len(values[a] & values[b]) for a in columns for b in columns if a < b}
    best = max(shared, key=shared.__getitem__)
    return tuple(names[column] or str(column + 1) for column in best) if shared[best] else ()


def _unknown_ends(header: Row, rows: Sequence[Row]) -> InputError:
    source, target = _likeliest_ends(header.cells, rows) or (None, None)
    return InputError(
        f"cannot tell which of the columns {', '.join(header.cells)} are an edge's two ends: give ",
        *(Option("source", source), " ", Option("target", target)),
        ", or call them source and target",
        line=header.line,
    )


def _starts_with_edge_names(rows: Sequence[Row], margin: int) -> bool:
    """Whether the first column is all different and has nothing in common with the next two, which have."""
    first, second, third = (_sampled_values(rows, margin + column) for column in range(3))
    are_all_different = len(first) == len(rows[:SAMPLE_ROWS]) > 2
    return are_all_different and not first & second and 2 * len(second & third) > len(second)


def end_columns(
    header: Row | None, names: Sequence[str], rows: Sequence[Row], wanted: EdgeColumns
) -> tuple[int, int]:
    tails = named_columns(header, _TAIL_NAME) if header else []
    heads = named_columns(header, _HEAD_NAME) if header else []
    if wanted.source:
        tails = [chosen_column(names, wanted.source, "source")]
    if wanted.target:
        heads = [chosen_column(names, wanted.target, "target")]
    if len(tails) == len(heads) == 1 and tails != heads:
        return tails[0], heads[0]
    if wanted.source or wanted.target:
        raise InputError("give ", Option("source"), " and ", Option("target"), " two different columns")
    margin = min(row.indent for row in rows)
    kinds = [is_number(rows[0].cell(margin + column)) for column in range(3)]
    if header and (
        len(names) - margin > 3
        or (len(names) - margin == 3 and kinds[0] != kinds[1] == kinds[2])
        or _starts_with_edge_names(rows, margin)
        or {margin, margin + 1} & {*named_columns(header, _LENGTH_NAME)}
    ):
        raise _unknown_ends(header, rows)
    return margin, margin + 1


def _names_a_measure(name: str) -> bool:
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+|^[0-9]$", name)  # pandas numbers the columns that have no names
    return any(_MEASURE.fullmatch(word.lower()) for word in words)


def length_column(
    header: Row | None, names: Sequence[str], rows: Sequence[Row], ends: tuple[int, int]
) -> int | None:
    usual = named_columns(header, _LENGTH_NAME) if header else []
    others = [c for c in range(len(names)) if c not in ends and (names[c] or c > max(ends))]
    numeric = [c for c in others if any(is_number(row.cell(c)) for row in rows[:HEADER_ROWS])]
    candidates = usual or numeric
    if len(candidates) > 1:
        choices = " or ".join(repr(names[column]) for column in candidates)
        first, second = (Option("weight", names[column]) for column in candidates[:2])
        raise InputError(f"the length could be in column {choices}: choose with ", first, " or ", second)
    if header and candidates and not (usual or _names_a_measure(name := names[candidates[0]])):
        raise InputError(
            f"the column {name!r} may not be the length: give ",
            Option("weight", name or str(candidates[0] + 1)),
            " if it is, or remove it to count each edge as 1",
            line=header.line,
        )
    return candidates[0] if candidates else None


def without_other_headers(rows: list[Row], ends: tuple[int, int]) -> list[Row]:
    """A joined export may call the ends something else. Such a row names nodes that no other row has."""
    tail, head = ends
    tails = {row.cell(tail) for row in rows}
    names = {cell for cell in tails if len(cell) > 2 and _TAIL_NAME.fullmatch(plain_name(cell))}
    headers = [
        row
        for row in rows
        if row.cell(tail) in names
        and _HEAD_NAME.fullmatch(plain_name(row.cell(head)))
        and not any(map(is_number, row.cells))
        and not ends_are_nodes(row, rows)
    ]
    for row in headers:
        warn("this row is read as another header, and is left out", line=row.line)
    return [row for row in rows if row not in headers] if headers else rows


def _repeat_each_other(rows: Sequence[Row], column: int) -> bool:
    """Whether this column and the next hold the same few names."""
    named = [row for row in rows if not (is_number(row.cell(column)) or is_number(row.cell(column + 1)))]
    tails, heads = (_sampled_values(named, end) for end in (column, column + 1))
    return len(tails) < len(named) and 2 * len(tails & heads) >= len(tails) - 1 and bool(tails & heads)


def _could_be_coordinates(header: Row, rows: Sequence[Row]) -> bool:
    """Two columns of numbers with no length beside them may be a position, whatever they are called."""
    columns = ([row.cell(column) for row in rows] for column in range(len(header.cells)))
    numeric = [cells for cells in columns if all(map(is_number, cells[:HEADER_ROWS]))]
    has_row_numbers = len(numeric) == 3 and is_counting(numeric[0])
    return len(numeric) == 2 or (has_row_numbers and not named_columns(header, _LENGTH_NAME))


def lists_edges(table: Table) -> bool:
    """Whether a header names two ends, or two columns side by side repeat each other's names."""
    sample = table.rows[:SAMPLE_ROWS]
    width = min(len(sample[-1].cells), MOST_LEADING)
    if any(_repeat_each_other(sample, column) for column in range(width - 1)):
        return True
    for index, row in enumerate(sample[:HEADER_ROWS]):
        if _names_the_ends(row, sample, EdgeColumns()) and (below := sample[index + 1 :]):
            has_named_ends = not is_number(below[0].cell(named_columns(row, _TAIL_NAME)[0]))
            return has_named_ends or not _could_be_coordinates(row, below)
    return False

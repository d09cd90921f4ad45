"""CSV edge lists."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence

from antgpu.errors import InputError, InputWarning
from antgpu.formats.delimited import (
    HEADER_ROWS,
    Decimal,
    Row,
    check_width,
    chosen_column,
    is_number,
    named_columns,
    read_column,
    read_table,
    warn_of_titles,
)
from antgpu.problems.attributes import LENGTH_NAMES, checked_length, warn_of_unit_lengths
from antgpu.problems.network import Network, build_network

_NOUN = "(?:node|vertex|id|name|city|station|point|stop|place)*"
_TAIL_NAME = re.compile(f"{_NOUN}(?:source|src|from|start|origin|tail|u){_NOUN}|(?=[a-z]{{2}}){_NOUN}[1a]")
_HEAD_NAME = re.compile(
    f"{_NOUN}(?:target|tgt|dst|dest|destination|to|end|head|v){_NOUN}|(?=[a-z]{{2}}){_NOUN}[2b]"
)
_LENGTH_NAME = re.compile(f"(?:edge)?(?:{'|'.join(LENGTH_NAMES)})(?:m|km|mi|ft|meters|metres|miles)?")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _ends_are_nodes(row: Row, others: Sequence[Row]) -> bool:
    margin = next(column for column, cell in enumerate(row.cells) if cell)
    ends = slice(margin, margin + 2)
    return any(cell in row.cells[ends] for other in others for cell in other.cells[ends] if cell)


def _is_header(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row of unfamiliar words heads the rows below, and is not an edge with a faulty length."""
    if not below or _ends_are_nodes(row, below):
        return False
    if any(map(is_number, row.cells)):  # pandas numbers the columns that have no names
        return row.cells == [*map(str, range(len(row.cells)))] and not is_number(below[0].cell(0))
    return any(is_number(below[0].cell(column)) for column in range(len(row.cells)))


def _is_title(row: Row, below: Sequence[Row], width: int) -> bool:
    """A comment, or a row that is too short and names no node. A title may well have a comma in it."""
    if len(row.cells) < 2 or re.match("[#%]( |$)", row.cells[0]):
        return True
    return len(row.cells) < width and " " in "".join(row.cells) and not _ends_are_nodes(row, below)


def _names_the_ends(row: Row, rows: Sequence[Row]) -> bool:
    """Nodes can be called `u` and `v` too, and a column can be called `2024`."""
    if not (named_columns(row, _TAIL_NAME) and named_columns(row, _HEAD_NAME)):
        return False
    if not any(map(is_number, row.cells)) or named_columns(row, _LENGTH_NAME):
        return True
    is_short = min(map(len, row.cells[:2])) < 3
    return not (is_short or _ends_are_nodes(row, [other for other in rows if other is not row]))


def _split_header(rows: list[Row]) -> tuple[Row | None, list[Row]]:
    """The header if there is one, and the edges. Only titles and comments are left out."""
    for index, row in enumerate(rows[:HEADER_ROWS]):
        if _names_the_ends(row, rows):
            above = rows[index - 1]
            if index and len(above.cells) > 1 and _ends_are_nodes(above, rows[index + 1 :]):
                raise InputError(f"line {row.line}: this looks like the header, but there are edges above it")
            return row, rows[index + 1 :]
    width = Counter(len(row.cells) for row in reversed(rows[:HEADER_ROWS])).most_common(1)[0][0]
    start = 0
    while start < min(len(rows), HEADER_ROWS) and _is_title(rows[start], rows[start + 1 :], width):
        start += 1
    if start == len(rows):
        raise InputError("no row has the two columns that an edge needs")
    first, *below = rows[start:]
    if _is_header(first, below):
        return first, below
    warn_of_titles(rows[:start])
    return None, rows[start:]


def _end_columns(header: Row | None, rows: Sequence[Row]) -> tuple[int, int]:
    tails, heads = (
        (named_columns(header, _TAIL_NAME), named_columns(header, _HEAD_NAME)) if header else ([], [])
    )
    if len(tails) == len(heads) == 1:
        return tails[0], heads[0]
    margin = min(next(column for column, cell in enumerate(row.cells) if cell) for row in rows)
    kinds = [is_number(rows[0].cell(margin + column)) for column in range(3)]
    is_doubtful = header is not None and (
        len(header.cells) - margin > 3
        or (len(header.cells) - margin == 3 and kinds[0] != kinds[1] == kinds[2])
        or bool({margin, margin + 1} & {*named_columns(header, _LENGTH_NAME)})
    )
    if header and is_doubtful:
        raise InputError(
            f"line {header.line}: cannot tell which of the columns {', '.join(header.cells)} are an edge's "
            "two ends: call them source and target"
        )
    return margin, margin + 1


def _length_column(
    header: Row | None, names: list[str], rows: Sequence[Row], ends: tuple[int, int]
) -> int | None:
    usual = named_columns(header, _LENGTH_NAME) if header else []
    others = [c for c in range(len(names)) if c not in ends and (names[c] or c > max(ends))]
    numeric = [c for c in others if any(is_number(row.cell(c)) for row in rows[:HEADER_ROWS])]
    candidates = usual or numeric
    if len(candidates) > 1:
        choices = " or ".join(repr(names[column]) for column in candidates)
        raise InputError(f"the length could be in column {choices}: choose with --weight")
    if header and candidates and not usual:
        message = f"the column {names[candidates[0]]!r} is taken as the length; --weight chooses another"
        warnings.warn(message, InputWarning, stacklevel=2)
    return candidates[0] if candidates else None


def _check_row(row: Row, ends: tuple[int, int], width: int) -> None:
    check_width(row, width)
    for column in ends:
        if not row.cell(column):
            raise InputError(f"line {row.line}: column {column + 1} has no node: not an edge, or cut off")
        if _CONTROL.search(row.cell(column)):
            raise InputError(f"line {row.line}: the node {row.cell(column)!r} has a control character in it")


def read_edge_list(text: str, weight: str | None, directed: bool, decimal: Decimal | None) -> Network:
    if re.match(r"(.*\n){0,5}.* \{'\w+': .*\}\n", text):
        raise InputError(
            "the edges' data are Python dicts: save the graph with networkx.write_weighted_edgelist"
        )
    table = read_table(text)
    # Lists of words may have comments anywhere; in a spreadsheet `#` could be a name.
    header, rows = _split_header(
        [row for row in table.rows if table.delimiter != " " or row.cells[0] != "#"] or table.rows
    )
    if not rows:
        raise InputError("there is a header, but no edges below it")
    names = header.cells if header else [str(c + 1) for c in range(max(len(row.cells) for row in rows))]
    ends = _end_columns(header, rows)
    if not header and len(rows) == len(names) > 2 and all(row.cell(i) == "0" for i, row in enumerate(rows)):
        raise InputError(
            "this looks like a matrix, not an edge to a row; if it is edges, add a header: source, target"
        )
    for row in rows:
        _check_row(row, ends, len(names))
    column = (
        _length_column(header, names, rows, ends)
        if weight is None
        else chosen_column(names, weight, "--weight")
    )
    if column is None:
        warn_of_unit_lengths()
    lengths = [1.0] * len(rows) if column is None else read_column(table, rows, column, "length", decimal)
    for row, length in zip(rows, lengths, strict=True):
        try:
            checked_length(length)
        except ValueError as fault:
            raise InputError(f"line {row.line}: the length {fault}") from None
    if header is None and not any(map(is_number, rows[0].cells)) and not _ends_are_nodes(rows[0], rows[1:]):
        message = (
            f"line {rows[0].line} is read as an edge; if it is a header, call its columns source and target"
        )
        warnings.warn(message, InputWarning, stacklevel=2)
    index: dict[str, int] = {}
    pairs = [index.setdefault(row.cells[end], len(index)) for row in rows for end in ends]
    source = names[column] if header and column is not None else None
    return build_network(list(index), pairs, lengths, directed, weight=source)

"""Rows that a spreadsheet adds to sum up the others."""

import math
import re
from collections.abc import Sequence

from antgpu.errors import InputError, warn
from antgpu.io.tabular.numbers import MARKS, Decimal, readings
from antgpu.io.tabular.table import Row, is_error

_SUM_WORDS = (
    r"(grand|sub|eind)?total(s|e|en)?|(eind)?totaal|totaux|sum|(zwischen|gesamt)?summe|gesamt(ergebnis)?"
    r"|summa|suma|somme|somma|soma|razem|итого?|всего|合计|合計|总计|総計"
)
# pandas and LibreOffice call a pivot's totals All and Result.
_TOTAL = re.compile(rf"(.*\W)?({_SUM_WORDS}|average|mean)(\W.*)?|all|result", re.IGNORECASE)
_MEAN = re.compile("average|mean", re.IGNORECASE)
LARGEST_ROUNDING = 0.005  # of a sum, whose terms may be shown with fewer digits than they have
FEWEST_TERMS = 4  # fewer rows sum up to another by chance, as the corners of a rectangle do
_SETTLE = "remove the row if it is a total, or else move it up among the others"


def says_total(cell: str) -> bool:
    return bool(_TOTAL.fullmatch(cell))


def starts_with_total(row: Row) -> bool:
    return says_total(row.cells[row.indent])


def _half_of_last_digit(cell: str, mark: Decimal) -> float:
    return 0.51 * 10.0 ** -len(cell.partition(MARKS[mark])[2])


def _sums_up(cell: str, terms: Sequence[str], mark: Decimal, as_mean: bool) -> bool:
    value, *values = (readings(text or "0").get(mark, math.nan) for text in (cell, *terms))
    total = sum(values)
    if as_mean:
        return math.isclose(value, total / len(terms), abs_tol=_half_of_last_digit(cell, mark))
    rounding = min(LARGEST_ROUNDING * abs(total), len(terms) * _half_of_last_digit(cell, mark))
    return math.isclose(value, total, abs_tol=rounding if len(terms) > 1 else 0)


def is_total(row: Row, others: Sequence[Row], columns: Sequence[int], as_mean: bool = False) -> bool:
    """Whether each of these cells has no value, or sums up the others in its column."""
    return bool(others) and all(
        not (cell := row.cell(column))
        or is_error(cell)
        or any(_sums_up(cell, [other.cell(column) for other in others], mark, as_mean) for mark in MARKS)
        for column in columns
    )


def warn_of_total(row: Row) -> None:
    warn("the row of totals is left out", line=row.line)


def _stands_out(row: Row, others: Sequence[Row], columns: Sequence[int], spans: float) -> bool:
    """Whether one of its numbers is outside the others' range, by more than so many times that range."""
    for column in columns:
        cells = [readings(each.cell(column)) for each in (row, *others)]
        mark = max(MARKS, key=lambda mark: sum(mark in cell for cell in cells))
        values = [cell[mark] for cell in cells[1:] if mark in cell]
        if values and mark in cells[0]:
            margin = spans * (max(values) - min(values))
            if not min(values) - margin <= cells[0][mark] <= max(values) + margin:
                return True
    return False


def _review_last_row(rows: list[Row], columns: Sequence[int], label: str | None) -> None:
    """Remove it if it has sums and no name. If it has only sums or only the name, its numbers must fit in."""
    *others, last = rows
    has_values = all(cell and not is_error(cell) for cell in map(last.cell, columns))
    has_sums = len(others) >= FEWEST_TERMS and has_values and is_total(last, others, columns)
    is_mean = bool(_MEAN.fullmatch(label or ""))
    if has_sums and last.indent > others[-1].indent:
        warn_of_total(rows.pop())
    elif has_sums and _stands_out(last, others, columns, spans=0):
        raise InputError(f"this row is the sum of those above: {_SETTLE}", line=last.line)
    elif label and len(others) > 1 and (is_mean or _stands_out(last, others, columns, spans=1)):
        raise InputError(f"{label!r} does not sum up the rows above: {_SETTLE}", line=last.line)
    elif label:
        warn(f"{label!r} is not the sum of the rows above, so it is read like them", line=last.line)


def without_totals(rows: Sequence[Row], columns: Sequence[int]) -> list[Row]:
    """The rows, less those that sum up these columns. A place can be called Total too, so both must hold."""
    text_columns = [column for column in range(len(rows[0].cells)) if column not in columns]
    labels = {row.line: cell for row in rows for cell in map(row.cell, text_columns) if says_total(cell)}
    unlabelled = [row for row in rows if row.line not in labels]
    kept: list[Row] = []
    section_start = 0
    for row in rows:
        groups = []
        if row.line in labels:
            groups = [kept[section_start:], *([kept, unlabelled] if row in (rows[0], rows[-1]) else [])]
        if any(is_total(row, group, columns, bool(_MEAN.search(labels[row.line]))) for group in groups):
            warn_of_total(row)
            section_start = len(kept)
        else:
            kept.append(row)
    _review_last_row(kept, columns, labels.get(kept[-1].line))
    return kept

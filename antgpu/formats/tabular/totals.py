"""Rows that a spreadsheet adds to sum up the others."""

import math
import re
from collections.abc import Sequence

from antgpu.errors import warn
from antgpu.formats.tabular.numbers import MARKS, Decimal, readings
from antgpu.formats.tabular.table import Row

_TOTAL = re.compile(
    r"(.* )?((grand|sub)?total(s|e|en)?|totaal|sum|average|mean|(zwischen|gesamt)?summe|gesamt(ergebnis)?"
    r"|summa|suma|somme|somma|soma|razem|итого|всего|合计|合計|总计|総計)( .*|\W*)",
    re.IGNORECASE,
)
_MARGIN = re.compile(
    "all|result", re.IGNORECASE
)  # the names that pandas and LibreOffice give a pivot's totals
ROUNDING = 0.005  # a total is often shown with fewer digits than its terms
FEWEST_TERMS = 4  # fewer rows sum up to another by chance, as the corners of a rectangle do


def says_total(cell: str) -> bool:
    return bool(_TOTAL.fullmatch(cell) or _MARGIN.fullmatch(cell))


def _sums_up(cell: str, terms: Sequence[str], mark: Decimal) -> bool:
    values = [readings(term).get(mark, math.nan) for term in (cell, *terms)]
    total = sum(values[1:])
    return any(math.isclose(values[0], it, rel_tol=ROUNDING) for it in (total, total / len(terms)))


def _is_total(row: Row, others: Sequence[Row], columns: Sequence[int]) -> bool:
    """Whether each of these cells is blank, or the sum or the mean of the others in its column."""
    return bool(others) and all(
        not row.cell(column)
        or any(_sums_up(row.cell(column), [other.cell(column) for other in others], mark) for mark in MARKS)
        for column in columns
    )


def _is_bare_total(rows: Sequence[Row], columns: Sequence[int]) -> bool:
    """Whether the last row has sums and no name, below rows that have one."""
    *others, last = rows
    has_no_name = last.indent > others[-1].indent if others else False
    is_filled = all(last.cell(column) for column in columns)
    return has_no_name and is_filled and len(others) >= FEWEST_TERMS and _is_total(last, others, columns)


def warn_of_total(row: Row) -> None:
    warn("the row of totals is left out", line=row.line)


def without_totals(rows: Sequence[Row], columns: Sequence[int]) -> list[Row]:
    """The rows, less those that sum up these columns. A place can be called Total too, so both must hold."""
    labelled = {row.line for row in rows if says_total(row.cells[row.indent])}
    terms = [row for row in rows if row.line not in labelled]
    kept: list[Row] = []
    section_start = 0
    for row in rows:
        if row.line not in labelled:
            kept.append(row)
        elif _is_total(row, kept[section_start:], columns) or (
            row in (rows[0], rows[-1]) and any(_is_total(row, it, columns) for it in (kept, terms))
        ):
            warn_of_total(row)
            section_start = len(kept)
        else:
            kept.append(row)
    if kept and _is_bare_total(kept, columns):
        warn_of_total(kept.pop())
    elif kept and kept[-1].line in labelled:
        name = kept[-1].cells[kept[-1].indent]
        warn(f"{name!r} is not the sum of the rows above, so it is read like them", line=kept[-1].line)
    return kept

"""The distances in a matrix that a table holds."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError, Option
from antgpu.io.lookalikes import likeness, warn_of_lookalikes
from antgpu.io.tabular.numbers import MARKS, Decimal, is_number, marks_by_likelihood, read_numbers, readings
from antgpu.io.tabular.table import SEPARATOR, Row, error_cause, is_error
from antgpu.places.places import MOST_MATRIX_PLACES, Places, check_count, places_in_matrix
from antgpu.places.readers.matrix_layout import FORBIDDEN, Grid
from antgpu.progress import tracked

_PLAIN_CHARACTERS = f"0123456789eE+- {SEPARATOR}".encode()
FEWEST_LABELS = 3  # fewer numbers look like labels by chance


def _labels(grid: Grid) -> tuple[Sequence[str] | None, list[int]]:
    """The places' labels, and which place each column leads to."""
    size = len(grid.rows)
    above = grid.above[-size:] if grid.above else None
    labels = grid.side if any(grid.side or ()) else above
    for label in filter(is_error, [*(grid.side or ()), *(above or ())]):
        raise InputError(f"a label of the matrix is {error_cause(label)}")
    if labels and (len(set(labels)) < size or "" in labels):
        raise InputError("each place in the matrix needs a label of its own")
    if not (labels and above and {*map(likeness, labels)} & {*map(likeness, above)}):
        return labels, list(range(size))
    key = str if {*labels} == {*above} else likeness
    columns = {key(label): column for column, label in enumerate(above)}
    order = [columns.pop(key(label), -1) for label in labels]
    if -1 in order:
        raise InputError(
            f"the row {labels[order.index(-1)]!r} has no column: "
            "a matrix needs the same labels above and at the side"
        )
    return labels, np.argsort(order).tolist()


def _quick_numbers(text: str, decimal: Decimal) -> NDArray[np.float64] | None:
    """Joined cells in one call to NumPy, if every one is a plain number."""
    if not text.replace("inf", "").encode().translate(None, _PLAIN_CHARACTERS + MARKS[decimal].encode()):
        with suppress(ValueError):
            return np.loadtxt([text.replace(",", ".")], delimiter=SEPARATOR, ndmin=1)
    return None


@dataclass(frozen=True)
class _Reader:
    grid: Grid
    delimiter: str
    ids: Sequence[Hashable]
    place_in_column: list[int]

    def spans(self) -> Iterator[tuple[int, Row, range]]:
        """Each row's columns before its diagonal, and those after. The diagonal may hold anything."""
        diagonal = np.argsort(self.place_in_column).tolist()
        for place, row in enumerate(self.grid.rows):
            for columns in range(diagonal[place]), range(diagonal[place] + 1, len(self.ids)):
                if columns:
                    yield place, row, columns

    def _text(self, row: Row, columns: range) -> str:
        return row.joined(self.grid.margin + columns.start, self.grid.margin + columns.stop)

    def find_decimal(self) -> Decimal | None:
        """The mark of the first distance that can have only one. None if that leaves a doubt."""
        usual, unusual = marks_by_likelihood(self.delimiter)
        if not any(MARKS[unusual] in self._text(row, columns) for _, row, columns in self.spans()):
            return usual
        for _, row, columns in self.spans():
            for cell in self._text(row, columns).split(SEPARATOR):
                if len(marks := readings(cell.strip())) == 1:
                    return next(iter(marks))
        return None

    def name(self, place: int, other: int) -> str:
        return f"the distance in row {self.ids[place]!r}, column {self.ids[other]!r}"

    def numbers(self, place: int, row: Row, columns: range, decimal: Decimal | None) -> NDArray[np.float64]:
        """With NaN for a blank cell."""
        values = np.full(len(columns), np.nan)
        text = self._text(row, columns)
        if not text.strip():
            return values
        quick = _quick_numbers(text, decimal) if decimal else None
        if quick is not None and len(quick) == len(columns):
            return quick
        cells = row.cells[self.grid.margin + columns.start : self.grid.margin + columns.stop]
        filled = [index for index, cell in enumerate(cells) if cell and not FORBIDDEN.fullmatch(cell)]

        def locate(index: int) -> tuple[int, str]:
            return row.line, self.name(place, self.place_in_column[columns[filled[index]]])

        values[np.flatnonzero(list(map(bool, cells)))] = np.inf
        values[filled] = read_numbers([cells[index] for index in filled], self.delimiter, decimal, locate)
        return values


def _fill_blanks(matrix: NDArray[np.float64], reader: _Reader) -> None:
    """One triangle may stand for both."""
    is_blank = np.isnan(matrix)
    if not is_blank.any():
        return
    lower = np.tri(len(matrix), k=-1, dtype=bool)
    for triangle in lower.T, lower:
        if is_blank[triangle].all():
            if not (reader.grid.is_hollow or reader.grid.labels_match):
                raise InputError(
                    "a triangle of distances needs its diagonal of zeros, or labels above and at the side"
                )
            matrix[triangle] = matrix.T[triangle]
            break
    if (is_blank := np.isnan(matrix)).any():
        place, other = divmod(int(is_blank.argmax()), len(matrix))
        raise InputError(f"{reader.name(place, other)} is missing", line=reader.grid.rows[place].line)


def _check_for_labels(matrix: NDArray[np.float64], grid: Grid) -> None:
    """Numbers that label the places look like one more place, whose distances are whole and all different."""
    edge = matrix[0, 1:]
    is_mirrored = np.array_equal(edge, matrix[1:, 0])
    are_whole = np.isfinite(edge).all() and (edge == edge.round()).all()
    if len(edge) < FEWEST_LABELS or not (is_mirrored and are_whole):
        return
    is_counting = bool((np.diff(edge) == 1).all())
    is_remote = len(set(edge)) == len(edge) and edge.min() > matrix[1:, 1:].max()
    if is_counting or is_remote or (not grid.rows[0].cell(grid.margin) and grid.diagonal != {""}):
        raise InputError(
            "the first row and column could be labels or distances: give ",
            *(Option("labels", True), " if they name the places, or ", Option("labels", False), " if not"),
        )


def read_matrix_table(
    grid: Grid, delimiter: str, decimal: Decimal | None, labels_given: bool, name: str
) -> Places:
    size = len(grid.rows)
    check_count(size, MOST_MATRIX_PLACES)
    labels, place_in_column = _labels(grid)
    reader = _Reader(grid, delimiter, labels or range(1, size + 1), place_in_column)
    decimal = decimal or reader.find_decimal()
    matrix = np.zeros((size, size))
    others = np.array(place_in_column)
    for place, row, columns in tracked(reader.spans(), "Parsing", 2 * size):
        matrix[place, others[columns.start : columns.stop]] = reader.numbers(place, row, columns, decimal)
    _fill_blanks(matrix, reader)
    if not (labels_given or grid.labels_match or grid.is_hollow):
        remedy = ("make it zero",) if labels else ("give ", Option("labels", False))
        raise InputError(
            "the table is square, but its diagonal is not zero: for distances, ",
            *remedy,
            "; for places, call columns x and y",
        )
    is_in_order = grid.has_zero_diagonal or not any(map(is_number, grid.diagonal))
    if grid.above and any(grid.side or ()) and not (grid.labels_match or is_in_order):
        raise InputError("no column is labelled like a row, and the diagonal is not zero: label them alike")
    if not (labels_given or labels):
        _check_for_labels(matrix, grid)
    warn_of_lookalikes(reader.ids)
    return places_in_matrix(matrix, reader.ids, copy=False, name=name)

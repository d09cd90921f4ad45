"""Reading results that a search did not make: from a table, a file or a run folder."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from antgpu.engine.gene_values import numbers_of
from antgpu.engine.genes import Choice, Permutation
from antgpu.engine.measurements import Floats, Measurement
from antgpu.engine.space import SearchSpace
from antgpu.errors import InputError, Option, blaming, warn
from antgpu.functions.columns import TrialColumns, labels_of, listed_numbers
from antgpu.functions.halving import LearningCurve
from antgpu.functions.log import EARLIER_RESULTS, EVALUATIONS
from antgpu.functions.options import SearchSettings, TableReading
from antgpu.functions.storage import label_of
from antgpu.functions.values import Failure
from antgpu.io.archive import naming_damage, read_archive
from antgpu.io.tabular.frames import is_frame, is_records, table_of
from antgpu.io.tabular.headers import (
    HEADER_ROWS,
    check_width,
    columns_called,
    unknown_column,
    without_repeats,
)
from antgpu.io.tabular.loading import load_table
from antgpu.io.tabular.numbers import Decimal, marks_by_likelihood, read_column, readings
from antgpu.io.tabular.table import Row, Table
from antgpu.options import TextEncoding
from antgpu.runs.folder import CHECKPOINT
from antgpu.runs.stored import stored_options
from antgpu.text import listed

MOST_RESULTS = 1_000_000
FAILURE_WORDS = ("fail", "failed", "failure", "error", "nan")
INFINITIES = {"inf": math.inf, "-inf": -math.inf}
_BETWEEN_ITEMS = re.compile(r"[\s,;\[\]()'\"]+")


class Experiments(NamedTuple):
    coordinates: Floats  # [result, coordinate]
    measurements: list[Measurement]
    pending: Floats  # the coordinates of the rows that have no value yet
    pending_lines: list[int]


def _choice_index(gene: Choice, cell: str) -> int:
    """Exactly; or else as a spreadsheet may have changed it."""
    labels = labels_of(gene)
    text = label_of(cell)
    numbers = readings(text).values()
    tests: list[Callable[[str, Any], bool]] = [
        lambda label, choice: text in (label, str(choice)),
        lambda label, _: label.strip().casefold() == text.removeprefix("'").casefold(),
        lambda label, _: any(number in numbers for number in readings(label).values()),
        lambda _, choice: choice is None and not text,
    ]
    for test in tests:
        matches = [index for index, pair in enumerate(zip(labels, gene.choices, strict=True)) if test(*pair)]
        if len(matches) == 1:
            return matches[0]
    raise InputError(f"{cell!r} is not one of {listed(labels)}" if cell else "it is missing")


def _order(gene: Permutation, cell: str) -> Sequence[float]:
    """As antgpu writes it, by index with spaces between; or by its items, with commas."""
    words = list(filter(None, _BETWEEN_ITEMS.split(cell)))
    indexes = list(map(str, range(len(gene.items))))
    is_by_index = "," not in cell and sorted(words) == sorted(indexes)
    return numbers_of(Permutation(indexes if is_by_index else list(map(label_of, gene.items))), words)


class ResultsTable:
    """It has a column for each gene and each objective, and may have any others.

    Attributes:
        header: The names of all its columns.
        gene_columns: Where each gene is among those, by name.
    """

    def __init__(
        self, table: Table, space: SearchSpace, settings: SearchSettings, decimal: Decimal | None = None
    ) -> None:
        self._table = table
        self._space = space
        self._decimal = decimal
        names = TrialColumns(space, settings.names)
        top = table.rows[:HEADER_ROWS]
        found = [sum(bool(columns_called(row.cells, it)) for it in names.genes.values()) for row in top]
        at = found.index(max(found))
        self.header = list(top[at].cells)
        self.rows = without_repeats(top[: at + 1], table.rows[at + 1 :])
        if len(self.rows) > MOST_RESULTS:
            raise InputError(f"there can be at most {MOST_RESULTS:,} results, not {len(self.rows):,}")
        self.gene_columns = {name: self._gene_column(name, it) for name, it in names.genes.items()}
        self._value_columns = list(map(self._value_column, names.values))
        used = [it for it in (*self.gene_columns.values(), *self._value_columns) if it is not None]
        if shared := [column for column in used if used.count(column) > 1]:
            raise InputError(
                f"the column {self.header[shared[0]]!r} could be meant for two things: rename it"
            )
        self._numbers = cache(self._read_numbers)

    def _column(self, name: str) -> int | None:
        columns = columns_called(self.header, name)
        if len(columns) > 1:
            raise InputError(f"several columns are called {name!r}")
        return columns[0] if columns else None

    def _gene_column(self, name: str, header: str) -> int | None:
        """A conditional gene needs none, unless a row has it active."""
        column = self._column(f"gene_{name}" if f"gene_{name}" in self.header else header)
        if column is None and name in self._space.tree.top:
            raise unknown_column(header, self.header)
        return column

    def _value_column(self, name: str) -> int:
        if (column := self._column(name)) is None:
            advice = '. To name another, give objectives = { yield = "max" }' * (name == "value")
            raise InputError(*unknown_column(name, self.header).parts, advice)
        return column

    def _own_cell(self, row: Row, name: str) -> str:
        """Of a column that antgpu itself writes."""
        is_own = name in self.header and self.header.index(name) not in self.gene_columns.values()
        return row.cell(self.header.index(name)) if is_own else ""

    def _read_numbers(self, column: int) -> dict[int, float]:
        """By line. The cells of a column decide together what its decimal mark is."""
        words = ("", *FAILURE_WORDS, *INFINITIES)
        rows = [row for row in self.rows if row.cell(column).casefold() not in words]
        numbers = read_column(self._table, rows, column, self.header[column], self._decimal)
        return {row.line: number for row, number in zip(rows, numbers, strict=True)}

    def _gene_numbers(self, key: str, row: Row) -> Sequence[float]:
        gene = self._space.genes[key]
        name = self._space.tree.names[key]
        column = self.gene_columns[name]
        cell = "" if column is None else row.cell(column)
        is_object = isinstance(gene, Choice | Permutation)
        number = None if is_object or column is None else self._numbers(column).get(row.line)
        try:
            if isinstance(gene, Choice):
                return [_choice_index(gene, cell)]
            if not cell:
                raise InputError("it is missing")
            return (
                _order(gene, cell)
                if isinstance(gene, Permutation)
                else numbers_of(gene, cell if number is None else number)
            )
        except InputError as error:
            raise InputError(f"{name}: ", *error.parts) from None

    def _all_coordinates(self, skips_outside: bool) -> Floats:
        """Every row that is outside the space is named."""
        found = []
        faults: dict[int, InputError] = {}
        for row in self.rows:
            check_width(row, len(self.header))
            try:
                found.append(self._space.coordinates_by(lambda key: self._gene_numbers(key, row)))  # noqa: B023
            except InputError as error:
                if error.line:
                    raise
                faults[row.line] = error
        if faults:
            line, fault = next(iter(faults.items()))
            others = f". Lines {listed(list(faults))} are all outside the space" * (len(faults) > 1)
            if not (skips_outside and found):
                remedy = "Correct or remove the row, or widen the space"
                raise InputError(*fault.parts, f"{others}. {remedy}", line=line)
            warn(*fault.parts, f"{others}. Such rows are left out", line=line)
            self.rows = [row for row in self.rows if row.line not in faults]
        return np.reshape(found, (-1, len(self._space.scale.least)))

    def _constraints(self, row: Row) -> list[float]:
        cell = self._own_cell(row, "constraints") or f"[{self._own_cell(row, 'violation')}]"
        try:
            return listed_numbers(cell) if cell.startswith("[") else []
        except ValueError:
            raise InputError(f"the constraints are {cell!r}, not a list of numbers", line=row.line) from None

    def _measurement(self, row: Row) -> Measurement | None:
        cells = [row.cell(column).casefold() for column in self._value_columns]
        has_failed = self._own_cell(row, "failure") and not all(cells)
        if has_failed or any(cell in FAILURE_WORDS for cell in cells):
            return Failure.because("it failed earlier")
        if not all(cells):
            return None
        try:
            values = [
                INFINITIES[cell] if cell in INFINITIES else self._numbers(column)[row.line]
                for cell, column in zip(cells, self._value_columns, strict=True)
            ]
        except InputError as error:
            hint = '. Write "failed" for a failure, and nothing while it is pending'
            raise InputError(*error.parts, hint * ("not a number" in str(error)), line=error.line) from None
        measurement = *values, *self._constraints(row)
        was_stopped = self._own_cell(row, "stopped_early").casefold() == "true"
        return LearningCurve.of(measurement, 0, [], is_stopped=True) if was_stopped else measurement

    def decimal_mark(self) -> Decimal:
        """The one that its numbers have, or else the one that goes with its delimiter."""
        columns = [it for it in (*self.gene_columns.values(), *self._value_columns) if it is not None]
        telling = (found for row in self.rows for it in columns if len(found := readings(row.cell(it))) == 1)
        return self._decimal or next(iter(next(telling, None) or marks_by_likelihood(self._table.delimiter)))

    def experiments(self, skips_outside: bool = False) -> Experiments:
        coordinates = self._all_coordinates(skips_outside)
        measurements = list(map(self._measurement, self.rows))
        is_pending = np.array([it is None for it in measurements], bool)
        return Experiments(
            coordinates[~is_pending],
            [it for it in measurements if it is not None],
            coordinates[is_pending],
            [row.line for row, it in zip(self.rows, measurements, strict=True) if it is None],
        )


def table_in(path: Path, space: SearchSpace, options: Mapping[str, Any]) -> Table:
    reading = TableReading.picked_from(options)
    first_gene = next(iter(space.tree.top))

    def suits(table: Table) -> bool:
        return any(columns_called(row.cells, first_gene) for row in table.rows[:HEADER_ROWS])

    return load_table(
        path, TextEncoding.picked_from(options).encoding, reading.sheet, reading.hidden_rows, suits
    )


def _as_table(given: Any) -> Table | None:
    """It is None if there are no rows."""
    given = getattr(given, "trials", given)
    if getattr(getattr(given, "dtype", None), "names", None):
        given = {name: given[name].tolist() for name in given.dtype.names}
    if isinstance(given, Mapping):
        try:
            given = [dict(zip(given, row, strict=True)) for row in zip(*given.values(), strict=True)]
        except (TypeError, ValueError):
            raise InputError("a dict must have a list for each column, all of one length") from None
    if isinstance(given, list | tuple) and not given:
        return None
    if not (is_frame(given) or is_records(given)):
        raise InputError(f"give a DataFrame, a list of dicts, a file or a run folder, not {given!r:.60}")
    return table_of(given)


def _with_values(
    table: Table, space: SearchSpace, settings: SearchSettings, decimal: Decimal | None
) -> Experiments:
    experiments = ResultsTable(table, space, settings, decimal).experiments()
    if lines := experiments.pending_lines:
        warn(f'a row with no value is left out: line {listed(lines)}. For one that failed, write "failed"')
    return experiments


def _folders_results(folder: Path, space: SearchSpace, settings: SearchSettings) -> Iterator[Experiments]:
    """Without those that a forced resume has forgotten. A search of a narrower space is usual, so those
    outside it are named in a warning, and not refused.
    """
    if not (folder / EVALUATIONS).is_file():
        raise InputError(f"{folder} has no {EVALUATIONS}, so it is no folder to give as ", Option("earlier"))
    stored = stored_options(folder)
    if stored["objectives"] == 1 and stored["maximize"] != settings.maximize:
        aim = "highest" if stored["maximize"] else "lowest"
        warn(f"{folder} looked for the {aim} value, and this search does not: see ", Option("maximize"))
    with naming_damage(folder / CHECKPOINT, "restore it from a backup"):
        has_checkpoint = (folder / CHECKPOINT).is_file()
        forgotten = read_archive(folder / CHECKPOINT).values.get("forgotten", 0) if has_checkpoint else 0
    for path in folder / EARLIER_RESULTS, folder / EVALUATIONS:
        if path.is_file() and not (forgotten and path.name == EARLIER_RESULTS):
            with blaming(path):
                table = table_in(path, space, {})
                header, *rows = table.rows
                kept = [row for row in rows if not (forgotten and int(row.cells[0]) <= forgotten)]
                results = ResultsTable(table._replace(rows=[header, *kept]), space, settings, "point")
                found = results.experiments(skips_outside=True)
            yield found


def earlier_results(
    given: Any, space: SearchSpace, settings: SearchSettings, options: Mapping[str, Any]
) -> Experiments:
    parts = [Experiments(np.empty((0, len(space.scale.least))), [], np.empty(0), [])]
    if not isinstance(given, str | PathLike):
        with blaming("earlier"):
            if own := _as_table(given):
                parts.append(_with_values(own, space, settings, None))
    elif Path(given).is_dir():
        parts += _folders_results(Path(given), space, settings)
    else:
        with blaming(given):
            decimal = TableReading.picked_from(options).decimal
            parts.append(_with_values(table_in(Path(given), space, options), space, settings, decimal))
    coordinates = np.vstack([part.coordinates for part in parts])
    measurements = [measurement for part in parts for measurement in part.measurements]
    return parts[0]._replace(coordinates=coordinates, measurements=measurements)

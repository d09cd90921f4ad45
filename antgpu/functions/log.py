"""`evaluations.csv`: every evaluation, written as it ends, and read again by a run that was killed."""

import csv
import io
import math
import os
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from antgpu.engine.genes import AnyGene, Choice, Integer, Permutation
from antgpu.engine.measurements import Floats, Measurement
from antgpu.engine.space import SearchSpace
from antgpu.errors import InputError, blaming
from antgpu.functions.incumbent import numbered
from antgpu.functions.pending import keys_of
from antgpu.functions.search import Search
from antgpu.functions.storage import label_of
from antgpu.functions.values import Candidate, Key, reason_for_failure
from antgpu.io.csv_writer import as_cell, write_rows
from antgpu.runs.job import Recorder
from antgpu.text import printable

EVALUATIONS = "evaluations.csv"
SYNC_SECONDS = 0.5  # a write survives the process at once, and the machine after a sync
LONGEST_REASON = 300

LoggedEvaluation = tuple[Floats, Measurement]


def _labels(gene: Choice) -> list[str]:
    """On one line each, and all different."""
    labels = [printable(label_of(choice)) for choice in gene.choices]
    are_distinct = len(set(map(as_cell, labels))) == len(labels)
    return labels if are_distinct else [f"{label} #{index}" for index, label in enumerate(labels)]


class LogColumns:
    """How a point and its measurement are written as cells. A permutation is its items' indexes."""

    def __init__(self, space: SearchSpace, objectives: int) -> None:
        self._space = space
        self._objectives = objectives
        self._labels = {name: _labels(gene) for name, gene in space.genes.items() if isinstance(gene, Choice)}
        self.values = numbered("value", objectives)
        taken = {"evaluation", *self.values, "constraints", "violation", "failure"}
        self.genes = [printable(f"gene_{name}" if name in taken else name) for name in space.genes]

    def _cell(self, name: str, gene: AnyGene, numbers: list[float]) -> Any:
        if isinstance(gene, Choice):
            label = self._labels[name][int(numbers[0])]
            choice = gene.choices[int(numbers[0])]
            return choice if isinstance(choice, int | float) and str(choice) == label else label
        if isinstance(gene, Permutation):
            return " ".join(str(int(number)) for number in numbers)
        return int(numbers[0]) if isinstance(gene, Integer) else numbers[0]

    def gene_cells(self, coordinates: Floats) -> list[Any]:
        numbers = coordinates.tolist()
        return [
            self._cell(name, gene, numbers[self._space.spans[name]])
            for name, gene in self._space.genes.items()
        ]

    def header(self) -> list[str]:
        return ["evaluation", *self.genes, *self.values, "constraints", "failure"]

    def row(self, number: int, coordinates: Floats, measurement: Measurement) -> list[Any]:
        if reason := reason_for_failure(measurement):
            results: list[Any] = [*[None] * self._objectives, None, printable(reason)[:LONGEST_REASON]]
        else:
            constraints = list(measurement[self._objectives :])
            results = [*measurement[: self._objectives], str(constraints) if constraints else None, None]
        return [number, *self.gene_cells(coordinates), *results]

    def _numbers(self, name: str, cell: str) -> list[float]:
        if name not in self._labels:
            return list(map(float, cell.split()))
        labels = self._labels[name]
        return [labels.index(cell if cell in labels else cell.removeprefix("'"))]

    def read(self, row: Sequence[str]) -> LoggedEvaluation:
        if len(row) != len(self.header()):
            raise ValueError
        cells = iter(row[1:])
        coordinates = np.array(
            [it for name in self._space.genes for it in self._numbers(name, next(cells))], float
        )
        scale = self._space.scale
        if not ((scale.least <= coordinates) & (coordinates <= scale.most)).all():
            raise ValueError
        *values, constraints, failure = cells
        if failure:
            return coordinates, (math.nan,)
        return coordinates, tuple(map(float, [*values, *filter(None, constraints.strip("[]").split(","))]))


class EvaluationLog(Recorder):
    """`unheard` is what the file held at first beyond the `heard` rows that a checkpoint knows."""

    def __init__(self, path: Path, columns: LogColumns, heard: int, keeps_unheard: bool = True) -> None:
        self._columns = columns
        self._count = heard
        self._sync_due = 0.0
        self._file = path.open("a+b")
        try:
            with blaming(path):
                self.unheard = list(self._rows_after(heard, keeps_unheard))
        except BaseException:
            self._file.close()
            raise
        self._count += len(self.unheard)

    def _rows_after(self, heard: int, keeps_unheard: bool) -> Iterator[LoggedEvaluation]:
        """Each row is one line, and a last one that is cut off is removed."""
        self._file.seek(0)
        whole_bytes = 0
        lines = 0
        for line in self._file:
            if line.endswith(b"\n") and (keeps_unheard or lines <= heard):
                whole_bytes += len(line)
                lines += 1
                if lines > 1 + heard and line.strip():
                    yield self._parsed(line, lines)
        if heard and lines < 1 + heard:
            raise InputError(
                f"it should hold {heard:,} evaluations, and has been cut short: restore it from a backup"
            )
        self._file.truncate(whole_bytes)
        if not lines:
            self._write([self._columns.header()])

    def _parsed(self, line: bytes, number: int) -> LoggedEvaluation:
        csv.field_size_limit(max(csv.field_size_limit(), len(line)))  # all constraints are in one cell
        try:
            return self._columns.read(next(csv.reader([line.decode()])))
        except (ValueError, csv.Error):
            raise InputError(
                "this row is damaged: mend it, or delete it to evaluate its point again", line=number
            ) from None

    def _write(self, rows: Sequence[Sequence[Any]]) -> None:
        write_rows(text := io.StringIO(), rows)
        self._file.write(text.getvalue().encode())
        self._file.flush()

    def append(
        self, coordinates: Sequence[Floats], measurements: Sequence[Measurement], number: int = 0
    ) -> None:
        """`number` is that of the first, if it does not follow on the last row."""
        numbers = count(number or self._count + 1)
        self._write(list(map(self._columns.row, numbers, coordinates, measurements)))
        self._count += len(measurements)
        if perf_counter() >= self._sync_due:
            self.before_checkpoint()

    def before_checkpoint(self) -> None:
        os.fsync(self._file.fileno())
        self._sync_due = perf_counter() + SYNC_SECONDS

    def close(self) -> None:
        self._file.close()


def replay(search: Search, evaluations: Sequence[LoggedEvaluation], at_once: int | None) -> None:
    """Answer the search from the log for as long as it asks for the same points, which it does unless the
    run had overtaken slow workers. It adopts the rest.
    """
    logged: dict[Key, deque[LoggedEvaluation]] = defaultdict(deque)
    for evaluation in evaluations:
        logged[keys_of(evaluation[0][None])[0]].append(evaluation)

    def answer(candidates: Sequence[Candidate]) -> int:
        keys = keys_of(np.array([candidate.coordinates for candidate in candidates]))
        measurements = {
            it.key: logged[key].popleft()[1] for it, key in zip(candidates, keys, strict=True) if logged[key]
        }
        search.tell(measurements)
        return len(measurements)

    left = len(evaluations)
    while left and not search.handed_out and (candidates := search.ask(at_once)):
        left -= answer(candidates)
    search.take_back()
    if left and (candidates := search.ask()):  # the log may hold others of the same generation
        answer(candidates)
        search.take_back()
    if rest := [evaluation for same_point in logged.values() for evaluation in same_point]:
        search.adopt(
            np.array([coordinates for coordinates, _ in rest]), [measurement for _, measurement in rest]
        )

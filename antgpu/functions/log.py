"""`evaluations.csv`: every evaluation, written as it ends, and read again by a run that was killed."""

import csv
import io
import os
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count, islice
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from antgpu.engine.measurements import Floats, Measurement
from antgpu.errors import InputError, blaming
from antgpu.functions.columns import CURVE_COLUMNS, LoggedEvaluation, TrialColumns
from antgpu.functions.pending import keys_of
from antgpu.functions.search import Search
from antgpu.functions.trials import Trials
from antgpu.functions.values import Candidate, Key
from antgpu.io.csv_writer import write_rows
from antgpu.runs.job import Recorder

EVALUATIONS = "evaluations.csv"
EARLIER_RESULTS = "earlier.csv"  # in the same form
SYNC_SECONDS = 0.5  # a write survives the process at once, and the machine after a sync


def _parsed(columns: TrialColumns, line: bytes, number: int) -> LoggedEvaluation:
    csv.field_size_limit(max(csv.field_size_limit(), len(line)))  # all constraints are in one cell
    try:
        return columns.read(next(csv.reader([line.decode()])))
    except (ValueError, csv.Error):
        raise InputError(
            "this row is damaged: mend it, or delete it to evaluate its point again", line=number
        ) from None


def has_curves(path: Path, if_unknown: bool = False) -> bool:
    """Whether the file was begun for a function that yields."""
    with suppress(OSError), path.open("rb") as file:
        if (header := file.readline()).endswith(b"\n"):
            return header.rstrip().endswith(",".join(CURVE_COLUMNS).encode())
    return if_unknown


def read_log(path: Path, columns: TrialColumns) -> list[LoggedEvaluation]:
    """All of a file that antgpu wrote, if it is there."""
    with blaming(path):
        lines = path.read_bytes().splitlines() if path.is_file() else []
        return [_parsed(columns, line, number) for number, line in enumerate(lines[1:], 2)]


def read_trials(path: Path, columns: TrialColumns, trials: Trials, rows: range) -> None:
    """Add some rows of a file that antgpu wrote, which count from 1. One that is damaged is passed over."""
    with path.open("rb") if path.is_file() else io.BytesIO() as file:
        for line in islice(file, rows.start, rows.stop, rows.step):
            with suppress(ValueError):
                coordinates, measurement = _parsed(columns, line, 0)
                trials.add([int(line.partition(b",")[0])], [coordinates], [measurement])


class EvaluationLog(Recorder):
    """`unheard` is what the file held at first beyond the `heard` rows that a checkpoint knows."""

    def __init__(self, path: Path, columns: TrialColumns, heard: int, keeps_unheard: bool = True) -> None:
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
                    yield _parsed(self._columns, line, lines)
        if heard and lines < 1 + heard:
            raise InputError(
                f"it should hold {heard:,} evaluations, and has been cut short: restore it from a backup"
            )
        self._file.truncate(whole_bytes)
        if not lines:
            self._write([self._columns.header()])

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

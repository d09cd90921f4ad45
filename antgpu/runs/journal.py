"""What is written to a run folder as the run goes."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import Any

from numpy.typing import NDArray

from antgpu import progress
from antgpu.collector import collector_paused
from antgpu.errors import InputError, UnsavedResult, cause_of, noted_warnings, warn
from antgpu.io.archive import State, write_archive
from antgpu.io.csv_writer import write_rows
from antgpu.io.files import replacing
from antgpu.runs.command import Command
from antgpu.runs.folder import (
    CHECKPOINT,
    HISTORY,
    SCENARIO,
    SUMMARY,
    FreshFolder,
    claimed,
    run_files,
    summary_of,
    write_summary,
)
from antgpu.runs.job import Job, Recorder
from antgpu.runs.report.files import set_aside, withdraw_report
from antgpu.runs.result import RunResult
from antgpu.runs.scenario import scenario_text
from antgpu.runs.warning_log import write_warnings
from antgpu.text import command_line

CHECKPOINT_SECONDS = 3.0
CHECKPOINT_SHARE = 0.01  # of the run's time: a slow disk or a huge population stretches the interval


def _cells(rows: NDArray[Any]) -> Iterator[list[Any]]:
    return ([None if math.isnan(value) else value for value in row] for row in rows)


class Journal:
    """Keeps a folder in step with a job. Until it is given one, it writes nothing.

    `home` is where a relative path begins, since the user's code may change the working directory.
    """

    def __init__(self, command: Command, job: Job, stack: ExitStack, home: Path) -> None:
        self.folder: Path | None = None
        self._home = home
        self._command = command
        self._job = job
        self._stack = stack
        self._recorders: list[Recorder] = []
        self._identity = ""
        self._others_files: set[Path] | None = None  # what a new run found in its folder
        self._failure: OSError | None = None
        self._owes_report = False
        self._saved_warnings: list[str] = []
        self._due = perf_counter() + CHECKPOINT_SECONDS

    @property
    def shown_folder(self) -> Path | None:
        """As the user gave it, if that still leads there."""
        with suppress(OSError):
            if self.folder and Path.cwd() == self._home:
                return self.folder.relative_to(self._home)
        return self.folder

    def withdraw(self) -> None:
        """Remove a new run's files, so that the same command can be given again."""
        if self.folder and self._others_files is not None:
            with suppress(OSError):
                for path in set(run_files(self.folder, self._command.own_files)) - self._others_files:
                    path.unlink()
            self.folder = None

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if not self._command.outlives_its_folder:
                raise
            warn(f"nothing more can be saved ({cause_of(error)}), so the result will be in no file")
            self._failure = error
            if self._command.is_quick_to_repeat or not (self.folder and (self.folder / CHECKPOINT).exists()):
                self.withdraw()
            self.offer_resume()
            self.folder = None

    def begin(self, out: Path | FreshFolder) -> None:
        with self._writing():
            folder = self._stack.enter_context(claimed(out, self._command.own_files, self._home))
            self._others_files = set(folder.iterdir())
            self.attach(folder)

    def attach(self, folder: Path) -> None:
        """Bring the files to where the job stands. The scenario marks a run, so it follows the inputs."""
        job = self._job
        self.folder = folder
        self._identity = job.identity()
        with self._writing():
            with replacing(folder / SCENARIO) as scenario:
                scenario.write(scenario_text({"kind": self._command.name, **job.options()}))
                scenario.flush()
                if self._others_files is not None:
                    job.write_inputs(folder)
                self._save_warnings(folder)
            self._recorders = [self._stack.enter_context(closing(each)) for each in job.recorders(folder)]
            with replacing(folder / HISTORY) as history:
                write_rows(history, [job.history.columns, *_cells(job.history.rows)])

    def _save_warnings(self, folder: Path) -> None:
        """Those about the result come after the last checkpoint, so a resumed run does not inherit them."""
        if (warnings := noted_warnings()) != self._saved_warnings:
            write_warnings(folder, warnings)
            self._saved_warnings = warnings

    def mark_unfinished(self) -> None:
        if self.folder:
            (self.folder / SUMMARY).unlink(missing_ok=True)
            self._withdraw_report(self.folder)
            if self._others_files is None:
                for path in self._command.files_outdated_by_resume(self.folder):
                    set_aside(path)

    def _withdraw_report(self, folder: Path) -> None:
        """A report would describe the run as it was before it was resumed."""
        if self._others_files is None and withdraw_report(folder):
            self._owes_report = True

    def _renew_report(self, folder: Path) -> None:
        from antgpu.runs.report.page import renew_report

        try:
            renew_report(folder, self._command.report_layout())
        except (InputError, OSError) as error:  # the run itself is whole
            warn(f"the report could not be made again ({error}): run `{command_line('report', folder)}`")

    def record(self, rows: NDArray[Any]) -> None:
        if self.folder and len(rows):
            with self._writing(), (self.folder / HISTORY).open("a", encoding="utf-8", newline="") as history:
                for recorder in self._recorders:
                    recorder.after_step()
                write_rows(history, _cells(rows))

    def save(self) -> None:
        if not self.folder:
            return
        started = perf_counter()
        with self._writing():
            for recorder in self._recorders:
                recorder.before_checkpoint()
            self._save_warnings(self.folder)
            if state := self._job.state():
                header = State({"settings": self._job.options(), "identity": self._identity})
                write_archive(self.folder / CHECKPOINT, header | state)
        self._due = perf_counter() + max(CHECKPOINT_SECONDS, (perf_counter() - started) / CHECKPOINT_SHARE)

    def save_if_due(self) -> None:
        if perf_counter() >= self._due:
            self.save()

    def write_results(self, result: RunResult) -> None:
        if self.folder:
            with self._writing():
                progress.advance("Drawing", 0)
                self._withdraw_report(self.folder)
                with collector_paused():
                    self._job.write_results(self.folder, result)
                write_summary(self.folder, summary_of(result, noted_warnings()))
                if self._owes_report:
                    self._renew_report(self.folder)
                progress.advance("Drawing", 1)
        if self._failure:
            raise UnsavedResult(self._failure, replace(result, folder=None)) from self._failure

    def offer_resume(self) -> None:
        if self.folder:
            progress.note(f"Stopped. Continue with: {command_line('resume', self.shown_folder)}")

"""The one loop behind every long command: stop rules, callbacks, interrupts, progress and checkpoints."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from antgpu import progress
from antgpu.errors import InputError, Option, WarningLog, noting_warnings
from antgpu.float_errors import callers_float_errors, own_float_errors
from antgpu.interrupts import interrupts_held, is_inside_evaluation, raise_if_received
from antgpu.io.archive import naming_damage
from antgpu.options import declarations, refuse_unknown
from antgpu.runs import limits
from antgpu.runs.checkpoint import REMEDY, check_match
from antgpu.runs.command import Command
from antgpu.runs.folder import CHECKPOINT, SCENARIO, FreshFolder, check_unused, locked
from antgpu.runs.job import INTERRUPT, Job
from antgpu.runs.journal import Journal
from antgpu.runs.migrations import check_resumable
from antgpu.runs.result import RunResult
from antgpu.runs.scenario import checked_scenario
from antgpu.runs.stored import stored_options
from antgpu.runs.warning_log import paths_in, read_warnings

Callback = Callable[[dict[str, Any]], object]

# Where a run happens, which may change when it is resumed.
PLACEMENT = ("backend", "threads", "scheduler", "workers")


class _OutOfTime(Exception):
    pass


class Driver:
    def __init__(self, command: Command, job: Job, journal: Journal, callback: Callback | None) -> None:
        self._command = command
        self._job = job
        self._options = job.options()
        self._journal = journal
        self._callback = callback
        self._rows_seen = len(job.history)
        self._is_whole = True  # whether the job's state can be trusted

    def _stop_reason(self) -> str | None:
        return limits.stop_reason(self._command, self._options, self._job)

    def _show(self, part_of_step: float = 0) -> dict[str, float]:
        counters = self._job.counters()
        counters[self._command.count] += part_of_step
        used = limits.shares_used(self._command, self._options, counters)
        fraction = max(used.get(self._command.count, 0), used.get(limits.TIME, 0))
        progress.advance(self._job.stage, min(1, fraction), self._job.status())
        return used

    def _tick(self, part_of_step: float) -> None:
        was_whole = self._is_whole
        self._is_whole = True
        raise_if_received()
        used = self._show(part_of_step)
        if self._job.stops_mid_step and used.get(limits.TIME, 0) >= 1:
            raise _OutOfTime
        self._is_whole = was_whole

    def _take(self, step: Callable[[progress.Tick], None]) -> bool:
        """Take a step, and return whether the callback asks to stop."""
        self._is_whole = self._job.steps_are_atomic
        with suppress(_OutOfTime):
            step(self._tick)
        rows = self._job.history.rows[self._rows_seen :]
        self._rows_seen += len(rows)
        self._is_whole = False  # a checkpoint must not be ahead of the files
        self._journal.record(rows)
        self._is_whole = True
        raise_if_received()
        if progress.is_watched():
            self._show()
        return bool(self._callback) and any(self._call_back(row) for row in rows)

    def _call_back(self, row: Any) -> bool:
        named = dict(zip(self._job.history.columns, row.item(), strict=True))
        try:
            with np.errstate(**callers_float_errors()):
                return bool(self._callback and self._callback(named))
        except StopIteration:  # which is how a callback stops scipy
            return True

    def _loop(self) -> str:
        """Take steps until a rule stops them, and return its name."""
        called_off = False
        try:
            if not self._stop_reason():
                self._journal.mark_unfinished()
                if self._job.saves_at_start:
                    self._journal.save()
            while not (called_off or self._stop_reason()):
                called_off = self._take(self._job.step)
                self._journal.save_if_due()
            self._take(self._job.settle)
        finally:
            if self._is_whole and self._journal.folder:
                self._job.before_last_checkpoint()
                self._journal.save()
        return "callback" if called_off else str(self._stop_reason())

    def _finish(self, stopped_by: str) -> RunResult:
        try:
            return self._job.finish(stopped_by, self._journal.shown_folder)
        except InputError:
            if self._command.is_quick_to_repeat:
                self._journal.withdraw()
            raise

    def _result(self) -> RunResult:
        try:
            with interrupts_held():
                stopped_by = self._loop()
            return self._finish(stopped_by)
        except KeyboardInterrupt:
            if is_inside_evaluation():  # of another run, which would take the best so far for the answer
                raise
            if self._is_whole and (result := self._job.best_so_far(self._journal.shown_folder)):
                return result
            raise

    def run(self) -> RunResult:
        try:
            result = self._result()
            self._journal.write_results(result)
        except (KeyboardInterrupt, OSError):
            self._journal.offer_resume()
            raise
        if result.stopped_by == INTERRUPT:
            self._journal.offer_resume()
        return result


def _home_of(out: Path | FreshFolder | None) -> Path:
    is_relative = isinstance(out, FreshFolder) or (out is not None and not out.is_absolute())
    return Path.cwd() if is_relative else Path()


@own_float_errors()
def start(
    command: Command,
    options: Mapping[str, Any],
    given: Any = None,
    out: Path | FreshFolder | None = None,
    callback: Callback | None = None,
    log: WarningLog | None = None,
) -> Any:
    """Run a new job, and return its result. Nothing is written until the job is known to be possible."""
    log = log or WarningLog()
    refuse_unknown(options, command.option_groups())
    options = {name: value for name, value in options.items() if value is not None}
    command.check(options)
    if isinstance(out, Path):
        check_unused(out, command.own_files)
    home = _home_of(out)
    log.paths += paths_in(command, options)
    with noting_warnings(log), ExitStack() as stack:
        job = command.new_job(options, given, stack)
        journal = Journal(command, job, stack, home)
        if out:
            journal.begin(out)
        return Driver(command, job, journal, callback).run()


def _check_changes(command: Command, folder: Path, changes: Mapping[str, Any]) -> None:
    placement = declarations(command.option_groups()).keys() & PLACEMENT
    changeable = {*command.stop_options, *command.adjustable, *placement}
    for name in changes:
        if name not in changeable:
            extension = Option(command.count), " and ", Option(limits.TIME), " extend; "
            raise InputError(
                f"{folder} is a run of `{command.name}`, which ", *extension, Option(name), " does not apply"
            )


@own_float_errors()
def resume(
    command: Command,
    folder: Path,
    changes: Mapping[str, Any],
    given: Any = None,
    callback: Callback | None = None,
    log: WarningLog | None = None,
) -> Any:
    """Continue the run in a folder. With no checkpoint yet, it starts again and comes to the same result."""
    changes = {name: value for name, value in changes.items() if value is not None}
    is_forced = limits.Force.parse({"force": changes.pop("force", None)}).force
    _check_changes(command, folder, changes)
    check_resumable(folder, command.name)
    log = log or WarningLog()
    with noting_warnings(log), ExitStack() as stack:
        stack.enter_context(locked(folder))
        log.extend(read_warnings(folder))
        options = checked_scenario(folder / SCENARIO, stored_options(folder), command)
        log.paths += [folder, *paths_in(command, options)]
        with naming_damage(folder / CHECKPOINT, REMEDY):
            state = command.stored_state(folder, options)
            counters = command.counters_in(state) if state else dict.fromkeys(command.limits, 0.0)
        new_limits = {name: value for name, value in changes.items() if name in command.stop_options}
        options = limits.extended(command, options, counters, new_limits) | changes
        options = {name: value for name, value in options.items() if value is not None}
        command.check(options)
        limits.check_totals(command, folder, options, counters, new_limits)
        home = _home_of(folder)
        job = command.stored_job(folder, options, given, stack)
        if state:
            with naming_damage(folder / CHECKPOINT, REMEDY):
                check_match(folder, state, command, job)
                job.restore(state)
        job.prepare_to_resume(home / folder, is_forced)
        journal = Journal(command, job, stack, home)
        journal.attach(home / folder)
        return Driver(command, job, journal, callback).run()

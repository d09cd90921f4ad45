"""Takes a run from its settings to its result, for the Python interface and the commands alike."""

import math
import warnings
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from antgpu.backends import open_backend
from antgpu.engine.cluster import ClusterScorer, connect
from antgpu.engine.population import population_rows
from antgpu.engine.problem import Problem
from antgpu.engine.race import genome_of, judge
from antgpu.engine.run import Run, limits_used
from antgpu.engine.scorer import Scorer, least_bytes
from antgpu.engine.settings import Hardware, Settings
from antgpu.errors import InputError, InputWarning
from antgpu.formats.checkpoint import Checkpoint
from antgpu.formats.journal import Journal
from antgpu.formats.run_folder import SUMMARY, check_unused, claimed, holds_training, locked, write_scenario
from antgpu.formats.saved_run import load_run
from antgpu.reporting.outputs import write_outputs
from antgpu.reporting.result import Result, gather_result
from antgpu.reporting.rounding import rounded
from antgpu.reporting.watcher import Watcher

Callback = Callable[[dict[str, Any]], object]

WARNING_SAMPLE = 128


@dataclass
class Conductor:
    hardware: Hardware
    scheduler: Any = None
    callback: Callback | None = None
    watcher: Watcher = field(default_factory=Watcher)

    def start(self, problem: Problem, settings: Settings, folder: Path | None) -> Result:
        if folder:
            check_unused(folder)
        elif settings.record == "all":
            raise InputError("record='all' writes to the run folder, so it needs `out`")
        with ExitStack() as stack:
            run = self._prepare(stack, problem, settings, None)
            if folder:
                stack.enter_context(claimed(folder))
                write_scenario(folder, problem, settings)
            return self._finish(stack, run, folder)

    def resume(self, folder: Path, problem: Problem | None, limits: Mapping[str, Any]) -> Result:
        if holds_training(folder):
            raise InputError(f"{folder} trains an agent: continue it with antgpu.agents.resume")
        with ExitStack() as stack:
            stack.enter_context(locked(folder))
            problem, settings, checkpoint = load_run(folder, problem, limits)
            run = self._prepare(stack, problem, settings, checkpoint)
            write_scenario(folder, problem, settings)
            return self._finish(stack, run, folder)

    def _prepare(
        self, stack: ExitStack, problem: Problem, settings: Settings, saved: Checkpoint | None
    ) -> Run:
        rows, on_cluster = population_rows(problem, settings), self.scheduler is not None
        name, jobs = "serial" if on_cluster else self.hardware.backend, rows if problem.long_jobs else None
        backend = open_backend(name, self.hardware.threads, jobs, least_bytes(problem, rows))
        stack.enter_context(closing(backend))
        if on_cluster:
            client = stack.enter_context(connect(self.scheduler))
            scorer: Scorer = ClusterScorer(problem, backend, rows, client, self.hardware)
        else:
            scorer = Scorer(problem, backend, rows)
        self.watcher.starting(problem)
        problem.check(settings.colonies)
        self.watcher.using(*scorer.describe(), backend.reason)
        return Run(scorer, settings, (saved.chronicle, saved.snapshot) if saved else None)

    def _finish(self, stack: ExitStack, run: Run, folder: Path | None) -> Result:
        journal = Journal(folder, run, stack) if folder else None
        if folder and max(limits_used(run.chronicle, run.settings).values()) < 1:
            (folder / SUMMARY).unlink(missing_ok=True)  # it marks a run as finished
        try:
            stopped_by = self._evolve(run, journal)
        finally:
            if journal:
                journal.save()
        racing, measuring = (partial(self.watcher.advance, stage) for stage in ("Racing", "Measuring"))
        result = gather_result(run, judge(run, racing, measuring), stopped_by, folder)
        run.problem.review(genome_of(run.problem, result.champion.genes))
        if folder:
            self.watcher.advance("Drawing", 0)
            write_outputs(folder, result, run.settings)
            self.watcher.advance("Drawing", 1)
        return result

    def _evolve(self, run: Run, journal: Journal | None) -> str:
        """Run the generations, and return the name of the rule that stopped them."""
        while True:
            self._show(run, 0)
            for name, used in limits_used(run.chronicle, run.settings).items():
                if used >= 1:
                    return name
            run.advance(partial(self._show, run))
            if journal:
                journal.note_generation()
            if run.chronicle.generation == 1:
                sample = run.population.scores(1, WARNING_SAMPLE)
                if advice := run.problem.warning(sample):
                    warnings.warn(advice, InputWarning, stacklevel=5)
            row = run.chronicle.history[-1]
            if self.callback and self.callback(dict(zip(row.dtype.names, row.item(), strict=True))):
                return "callback"

    def _show(self, run: Run, part_of_generation: float) -> None:
        generation, used = run.chronicle.generation, limits_used(run.chronicle, run.settings)
        by_generations = (generation + part_of_generation) / (run.settings.most_generations or math.inf)
        medians = run.chronicle.history["median"]
        detail = f"generation {generation}, median {rounded(medians[-1])}" if generation else ""
        self.watcher.advance("Evolving", min(1, max(by_generations, used.get("time", 0))), detail)

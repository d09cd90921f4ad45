"""A minimization whose population never leaves its backend. Only the best point comes back."""

import math
from collections.abc import Mapping
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from antgpu.backends import Backend, Workload, open_backend
from antgpu.engine.measurements import Floats, Measurement
from antgpu.errors import InputError, Option
from antgpu.functions.compiled import CompiledFunction, not_compilable
from antgpu.functions.definition import Definition
from antgpu.functions.incumbent import Incumbent
from antgpu.functions.job import MinimizeJob
from antgpu.functions.log import EvaluationLog
from antgpu.functions.objective import Objective
from antgpu.functions.storage import label_of
from antgpu.functions.values import Candidate
from antgpu.io.archive import State
from antgpu.kernels.search.scoring import BEST_COST, BEST_VALUE, FIRST_COORDINATE
from antgpu.kernels.search.tables import COST_PER_VIOLATION, HIGHEST_FEASIBLE_COST, PERMUTATION
from antgpu.optimizers.differential import DifferentialEvolution
from antgpu.optimizers.mixed_genetic import MixedGeneticAlgorithm
from antgpu.optimizers.resident import Resident
from antgpu.optimizers.strategy import Stage, Task
from antgpu.options import MOST_COUNT, Hardware
from antgpu.progress import Tick
from antgpu.runs.placement import announced_backend

PACING_NUMBERS = 2**16  # in the points on which the function is timed, under a time limit


def _check(job: MinimizeJob, options: Mapping[str, Any]) -> None:
    if job.settings.objectives > 1 or job.settings.noisy:
        raise not_compilable("a compiled search takes one objective, without noise")
    if job.settings.algorithm not in ("auto", "de", "ga"):
        raise not_compilable(f"de and ga run as kernels, but {job.settings.algorithm} does not")
    if job.definition.objective.takes_rng:
        raise not_compilable("a compiled function gets no `rng`")
    if job.definition.timeout:
        raise not_compilable("a kernel cannot be ended by ", Option("timeout"))
    for name in "vectorized", "workers", "scheduler":
        if options.get(name) and (name, options[name]) != ("workers", 1):
            raise InputError("a compiled function runs on its backend's threads, so leave out ", Option(name))


class CompiledSearch(NamedTuple):
    strategy: Resident
    function: CompiledFunction


def _compiled_search(objective: Objective, sign: float, strategy: Resident) -> CompiledSearch:
    function = CompiledFunction(objective, sign, strategy.backend, strategy.size)
    function.compile(strategy.trials, strategy.pool, strategy.order)
    return CompiledSearch(strategy, function)


def _time_generation(search: CompiledSearch) -> float:
    return search.function.time_generation(search.strategy)


def _first_pace(job: MinimizeJob, hardware: Hardware) -> float:
    """Seconds for each point: on the CPU, unless `cuda` is asked for."""
    size = PACING_NUMBERS // len(job.space.cube.kinds)
    with closing(
        open_backend("cpu" if hardware.backend == "auto" else hardware.backend, hardware.threads)
    ) as backend:
        strategy = DifferentialEvolution(Task(job.space.cube, backend), Stage("de", size, size))
        return (
            _time_generation(_compiled_search(job.definition.objective, job.settings.sign, strategy)) / size
        )


class CompiledJob(MinimizeJob):
    def __init__(self, definition: Definition, options: Mapping[str, Any], stack: ExitStack) -> None:
        super().__init__(definition, options, stack)
        _check(self, options)
        settings = self.settings
        hardware = Hardware.picked_from(options)
        has_orders = (self.space.cube.kinds == PERMUTATION).any()
        name = ("ga" if has_orders else "de") if settings.algorithm == "auto" else settings.algorithm
        planned: float = self.budget.evaluations or MOST_COUNT
        if self.budget.time:
            self._seconds_per_point = _first_pace(self, hardware)
            planned = min(planned, self.budget.time / self._seconds_per_point)
        # The size of the population follows from the budget, so a larger one must not change it on resuming.
        self._options["first_budget"] = options.get("first_budget", math.ceil(planned))
        start = None if definition.x0 is None else self.space.encode(definition.x0[None])[0].tolist()
        stage = Stage(name, self._options["first_budget"], settings.population, start)
        algorithm = MixedGeneticAlgorithm if name == "ga" else DifferentialEvolution

        @cache
        def search_on(backend: Backend) -> CompiledSearch:
            strategy = algorithm(
                Task(self.space.cube, backend, settings.seed, is_vast=self.space.is_vast), stage
            )
            return _compiled_search(definition.objective, settings.sign, strategy)

        size = settings.population or algorithm.usual_size(len(self.space.cube.kinds), stage)
        label = label_of(definition.objective.function)
        workload = Workload(
            key=f"{name} {label} {size.bit_length()} {len(self.space.cube.kinds)}",
            jobs=size,
            time_generation=lambda backend, _: _time_generation(search_on(backend)),
            generations=self.budget.evaluations and math.ceil(self.budget.evaluations / size),
            seconds=self.budget.time,
        )
        backend = announced_backend(hardware, stack, workload)
        self.backend_name = backend.name
        self._strategy, self._function = search_on(backend)
        self._best = np.array([np.inf, np.nan])  # as `describe_best` gives it
        self._improvements = 0

    def open_log(self, path: Path) -> EvaluationLog:
        """Millions of rows a second would be no use, so the log has only each new best point."""
        return EvaluationLog(path, self.columns, self._improvements, keeps_unheard=False)

    def evaluate_aside(self, coordinates: Floats, repeat: int) -> Measurement:
        return self.definition.objective([Candidate(b"", coordinates)])[0]

    def forget_values(self) -> None:
        self._strategy.forget_costs()
        self._best[[BEST_COST, BEST_VALUE]] = np.inf, np.nan

    def _violation(self) -> float:
        cost = float(self._best[BEST_COST])
        return cost / COST_PER_VIOLATION if cost > HIGHEST_FEASIBLE_COST else 0.0

    def _affordable_rows(self) -> int:
        rows = (self.budget.evaluations or MOST_COUNT) - self.progress.evaluations
        if not self.budget.time:
            return rows
        return min(rows, max(1, int(self.seconds_left() / self._seconds_per_point)))

    def step(self, tick: Tick) -> None:
        strategy = self._strategy
        self.start_clock()
        started = perf_counter()
        strategy.evaluations = self.horizon() if self.progress.evaluations else strategy.stage.evaluations
        before = strategy.host_state()
        rows = min(strategy.propose(), self._affordable_rows())
        try:
            self.progress.failed += self._function.score(strategy.trials, rows)
        except BaseException:
            strategy.restore_host_state(before)  # so that a resumed run proposes this generation again
            raise
        self.progress.evaluations += rows
        strategy.absorb(rows)
        best = self._function.describe_best(strategy.pool, strategy.order)
        if best[BEST_COST] < self._best[BEST_COST]:
            self._note_improvement(best)
        self.progress.add_row([self.settings.sign * float(self._best[BEST_VALUE])], self._violation())
        self._seconds_per_point = (perf_counter() - started) / rows

    def _note_improvement(self, best: Any) -> None:
        self._best = best
        self._improvements += 1
        if self._log:
            value = self.settings.sign * float(best[BEST_VALUE])
            measurement = (value, self._violation()) if self._violation() else (value,)
            self._log.append([best[FIRST_COORDINATE:]], [measurement], self.progress.evaluations)

    def settle(self, tick: Tick) -> None:
        self.history.clock.stop()

    def incumbent(self) -> Incumbent:
        found = int(self._best[BEST_COST] < np.inf)
        return Incumbent(
            coordinates=self._best[None, FIRST_COORDINATE:][:found],
            values=self._best[None, BEST_VALUE:FIRST_COORDINATE][:found],
            violations=np.array([self._violation()])[:found],
            stages={self._strategy.title: self.progress.evaluations},
        )

    def state(self) -> State:
        own = State({"improvements": self._improvements}, {"best": self._best})
        return (
            super().state()
            | own
            | self.progress.state().named("progress")
            | self._strategy.state().named("strategy")
        )

    def restore(self, state: State) -> None:
        super().restore(state)
        self._improvements = state.values["improvements"]
        self._best = state.arrays["best"]
        self.progress.restore(state.part("progress"))
        self._strategy.restore(state.part("strategy"))

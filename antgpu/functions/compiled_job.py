"""A minimization whose population never leaves its backend. Only the best point comes back."""

import math
from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from time import perf_counter
from typing import Any, cast

import numpy as np

from antgpu.backends import Kernel, open_backend
from antgpu.backends.base import map_arrays
from antgpu.backends.host import HostBackend
from antgpu.engine.generation import Space, Stage
from antgpu.engine.measurements import Floats, Measurement
from antgpu.engine.population import ResidentGeneration
from antgpu.engine.streams import Purpose, stream
from antgpu.engine.timed_scoring import scoring_workload
from antgpu.functions.compiled_objective import CompiledObjective, compiled_scorer
from antgpu.functions.definition import Definition
from antgpu.functions.incumbent import Incumbent
from antgpu.functions.job import MinimizeJob
from antgpu.functions.log import EvaluationLog
from antgpu.functions.objective import Objective
from antgpu.io.archive import State
from antgpu.kernels.batch import Batch
from antgpu.kernels.search import decoding
from antgpu.kernels.search.decoding import BEST_COST, BEST_VALUE, FIRST_COORDINATE
from antgpu.kernels.search.tables import COST_PER_VIOLATION, HIGHEST_FEASIBLE_COST, PERMUTATION
from antgpu.optimizers import OPTIMIZERS, full_name, started
from antgpu.optimizers.resident import Resident
from antgpu.options import MOST_COUNT, Hardware
from antgpu.progress import Tick
from antgpu.runs.placement import announced_backend

BEST_IN_STRIPE = Kernel(decoding.best_in_stripe)
DESCRIBE_BEST = Kernel(decoding.describe_best)
PACING_NUMBERS = 2**16  # in the points on which the function is timed, under a time limit


def resident_optimizer(objective: Objective) -> str | None:
    """The name of the optimizer, if a compiled search can stay on its backend. Else it needs the host."""
    name = full_name(objective.settings.algorithm, for_functions=True)
    if name == "auto":
        name = "mixed-ga" if (objective.space.cube.kinds == PERMUTATION).any() else "de"
    needs_host = objective.settings.noisy or objective.constraints.have_region
    return name if issubclass(OPTIMIZERS[name], Resident) and not needs_host else None


class CompiledJob(MinimizeJob):
    saved = (*MinimizeJob.saved, "_improvements", "_best")

    def __init__(
        self, definition: Definition, name: str, options: Mapping[str, Any], stack: ExitStack
    ) -> None:
        super().__init__(definition, options, stack)
        hardware = Hardware.picked_from(options)
        self._function = CompiledObjective(definition.objective, in_cube=True)
        host = HostBackend("serial", 1)
        if hardware.backend != "cuda":  # so that a fault in the function is not taken for one of a backend
            compiled_scorer(self._function, host, probe_rows=1)
        stage = self._stage(name, hardware, options)
        space = Space.unit(
            self.space.cube, host, seed=self.settings.seed, stage=stage, is_vast=self.space.is_vast
        )
        size = stage.population or OPTIMIZERS[name].usual_size(space)
        generations = self.budget.evaluations and math.ceil(self.budget.evaluations / size)
        workload = scoring_workload(self._function, size, generations, self.budget.time)
        backend = announced_backend(hardware, stack, workload)
        self.backend_name = backend.name
        self._settle_on(space._replace(backend=backend))
        self._best = np.array([np.inf, np.nan])  # as `describe_best` gives it
        self._improvements = 0

    def _stage(self, name: str, hardware: Hardware, options: Mapping[str, Any]) -> Stage:
        planned: float = self.budget.evaluations or MOST_COUNT
        if self.budget.time:
            self._seconds_per_point = self._first_pace(hardware)
            planned = min(planned, self.budget.time / self._seconds_per_point)
        # The size of the population follows from the budget, so a larger one must not change it on resuming.
        self._options["first_budget"] = options.get("first_budget", math.ceil(planned))
        x0 = self.definition.x0
        start = None if x0 is None else self.space.encode(x0[None])[0].tolist()
        return Stage(name, self._options["first_budget"], self.settings.population, start)

    def _first_pace(self, hardware: Hardware) -> float:
        """Seconds for each point: on the CPU, unless `cuda` is asked for."""
        size = PACING_NUMBERS // len(self._function.genes)
        name = "cpu" if hardware.backend == "auto" else hardware.backend
        with closing(open_backend(name, hardware.threads)) as backend:
            return scoring_workload(self._function, size, 1, None).time_generation(backend, math.inf) / size

    def _settle_on(self, space: Space) -> None:
        backend = self._backend = space.backend
        self._optimizer = cast(Resident, started(space, self.settings.model_dump()))
        size = self._optimizer.size
        self._scorer = compiled_scorer(self._function, backend, size, probe_rows=1)
        self._generation = ResidentGeneration(space, self._scorer, size, size)
        backend.write(self._generation.batch.ids, np.arange(size))
        self._decoding = map_arrays(backend.upload, self._function.constants().decoding)
        self._stripes = backend.zeros((math.isqrt(size), 2), np.int64)
        self._description = backend.zeros((FIRST_COORDINATE + len(self.space.scale.least) + 1,), np.float64)
        self._optimizer.compile(self._generation)
        for kernel, _, *arguments in self._searches_for_best(self._generation.batch):
            backend.compile(kernel, *arguments)

    def _searches_for_best(self, batch: Batch) -> list[tuple[Any, ...]]:
        """Two launches: each a kernel, its threads and its arguments."""
        stripes = self._stripes
        values = self._generation.buffers.outputs.values
        return [
            (BEST_IN_STRIPE, stripes.shape[0], batch.fitness, batch.jobs, stripes),
            (DESCRIBE_BEST, 1, self._decoding, batch, values, stripes, self._description),
        ]

    def _score(self, generation: ResidentGeneration, tick: Tick) -> tuple[Floats, int]:
        """Return its best point, and how many evaluations failed."""
        key = stream(self.settings.seed, Purpose.SCORING, self.progress.evaluations)
        batch = generation.batch._replace(jobs=np.int64(generation.size), stream=key)
        self._scorer.score(generation.buffers._replace(batch=batch), tick=lambda _: tick(0))
        for launch in self._searches_for_best(batch):
            self._backend.launch(*launch)
        description = self._backend.read(self._description)
        return description[:-1], int(description[-1])

    def open_log(self, path: Path) -> EvaluationLog:
        """Millions of rows a second would be no use, so the log has only each new best point."""
        return EvaluationLog(path, self.columns, self._improvements, keeps_unheard=False)

    def evaluate_aside(self, coordinates: Floats, repeat: int) -> Measurement:
        return self._function.measure_in_python(
            coordinates, stream(self.settings.seed, Purpose.FINAL, repeat)
        )

    def forget_values(self) -> None:
        self._optimizer.forget_costs()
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
        optimizer = self._optimizer
        generation = self._generation
        self.start_clock()
        began = perf_counter()
        if self.progress.evaluations:
            optimizer.evaluations = self.horizon()
        before = optimizer.host_state()
        optimizer.ask(generation)
        rows = generation.size = min(generation.size, self._affordable_rows())
        try:
            best, failures = self._score(generation, tick)
        except BaseException:
            optimizer.restore_host_state(before)  # so that a resumed run proposes this generation again
            raise
        self.progress.failed += failures
        self.progress.evaluations += rows
        optimizer.tell(generation)
        if best[BEST_COST] < self._best[BEST_COST]:
            self._note_improvement(best)
        self.progress.add_row([self.settings.sign * float(self._best[BEST_VALUE])], self._violation())
        self._seconds_per_point = (perf_counter() - began) / rows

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
            stages={self._optimizer.title: self.progress.evaluations},
        )

    def state(self) -> State:
        parts = {"progress": self.progress.state(), "optimizer": self._optimizer.state()}
        return super().state() | State.of({}, parts)

    def restore(self, state: State) -> None:
        super().restore(state)
        self.progress.restore(state.part("progress"))
        self._optimizer.restore(state.part("optimizer"), None)

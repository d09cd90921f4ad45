"""Scoring: the one call behind generations, races, baselines and cluster shards."""

import math
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from antgpu.backends import Backend
from antgpu.backends.base import WARP, LaunchShape, leaves, map_arrays
from antgpu.engine.problem import ArraySpec, Problem, Scores
from antgpu.kernels.batch import ABANDONED, COUNTERS, FINISHED, Batch, trial_key
from antgpu.progress import Tick, part_of

LAUNCH_SECONDS = 0.1  # short enough for Ctrl-C, and for a display GPU's watchdog
FASTEST_GROWTH = 4.0  # of the budget, from one launch to the next
MOST_BUDGET = 2**40
PROBE_ROWS = 4096  # the probe is the room for genomes that come from the host, as in a race
PROBE_BYTES = 64 * 2**20
BATCH_BYTES = 28  # per row, beside its genes: id, parents, fitness and work
SORTING_BYTES = 40  # per row: the order, and what sorting needs on the way
SCRATCH_SHARE = 0.8  # of the free memory


class Buffers(NamedTuple):
    """Room on the backend for some individuals and their results."""

    batch: Batch
    outputs: Any
    state: Any


def bytes_of(specs: tuple) -> int:
    return sum(np.dtype(spec.dtype).itemsize * math.prod(spec.shape) for spec in leaves(specs))


def row_bytes(problem: Problem) -> int:
    batch = np.dtype(problem.dtype).itemsize * len(problem.genes) + BATCH_BYTES
    return batch + SORTING_BYTES + bytes_of(problem.outputs()) + bytes_of(problem.state())


def least_bytes(problem: Problem, rows: int) -> int:
    """The memory that a population of `rows` needs on a device, with a single warp to score it."""
    constants = sum(array.nbytes for array in leaves(problem.constants()))
    probe = min(PROBE_ROWS * row_bytes(problem), PROBE_BYTES)
    return 2 * rows * row_bytes(problem) + probe + constants + WARP * bytes_of(problem.scratch())


def adapted_budget(budget: int, seconds: float, wanted_seconds: float) -> int:
    """For the next launch, after one with this budget took so many seconds."""
    growth = min(FASTEST_GROWTH, wanted_seconds / max(seconds, 1e-9))
    return max(1, min(MOST_BUDGET, math.floor(budget * growth)))


def blank_batch(backend: Backend, rows: int, genes: int, dtype: DTypeLike = np.float32) -> Batch:
    return Batch(
        genes=backend.empty((rows, genes), dtype),
        ids=backend.empty((rows,), np.int64),
        parents=backend.zeros((rows, 2), np.int32),
        fitness=backend.empty((rows,), dtype),
        work=backend.empty((rows,), np.int64),
        progress=backend.zeros((COUNTERS,), np.int64),
        jobs=np.int64(rows),
        trials=np.int64(1),
        stream=np.uint64(0),
    )


def join_scores(parts: list[Scores]) -> Scores:
    fitness, work, outputs = zip(*parts, strict=True)
    columns = iter(np.concatenate(column) for column in zip(*outputs, strict=True))
    return Scores(
        np.concatenate(fitness), np.concatenate(work), map_arrays(lambda _: next(columns), outputs[0])
    )


class Scorer:
    """A problem's constants and scratch on a backend. All its memory is allocated at the start."""

    def __init__(
        self, problem: Problem, backend: Backend, rows: int = 0, probe_rows: int = PROBE_ROWS
    ) -> None:
        """`rows` is the size of each of the two buffers that the caller will ask for."""
        self.problem = problem
        self.backend = backend
        self._kernel = problem.kernel()
        probe_rows = max(1, min(probe_rows, PROBE_BYTES // row_bytes(problem)))
        constants = problem.constants()
        fixed_bytes = (2 * rows + probe_rows) * row_bytes(problem) + sum(
            array.nbytes for array in leaves(constants)
        )
        self.gang = backend.gang if self._kernel.gangs else 1
        self._most_workers = self._count_workers(max(rows, probe_rows), fixed_bytes)
        self._constants = map_arrays(backend.upload, constants)
        self.start_afresh(backend.launch_shapes(rows or probe_rows)[0])
        self._budget = problem.first_budget
        self.launch_seconds = LAUNCH_SECONDS
        self._probe = self.new_buffers(probe_rows)
        self._probe_rows = probe_rows

    def _count_workers(self, jobs: int, fixed_bytes: int) -> int:
        """As many as are useful and fit; the jobs then pass through them in waves."""
        slot_bytes = max(1, bytes_of(self.problem.scratch()))
        least_slots = math.prod(self.backend.table_shape(self.gang, 1))
        free = self.backend.require_memory(fixed_bytes + least_slots * slot_bytes)
        tiles = max(1, int((free - fixed_bytes) * SCRATCH_SHARE) // (least_slots * slot_bytes))
        return min(self.backend.most_workers(), math.ceil(jobs / self.gang), tiles * least_slots // self.gang)

    def start_afresh(self, shape: LaunchShape) -> None:
        """Launch in this shape from now on, with blank scratch that is laid out to match."""
        self.shape = shape
        self._workers = min(self._most_workers, self.backend.most_workers(shape))
        self._scratch = None  # freed first, so that the device never holds two
        self._scratch = map_arrays(self._allocate_scratch, self.problem.scratch())

    def _allocate_scratch(self, spec: ArraySpec) -> Any:
        slots = self._workers * self.gang
        extents = self.backend.table_shape(slots, spec.shape[0], self.shape) if spec.shape else (slots,)
        return self.backend.zeros(extents, spec.dtype)

    def new_buffers(self, rows: int) -> Buffers:
        batch = blank_batch(self.backend, rows, len(self.problem.genes), self.problem.dtype)

        def per_row(spec: ArraySpec) -> Any:
            return self.backend.zeros((rows, *spec.shape), spec.dtype)

        return Buffers(
            batch, map_arrays(per_row, self.problem.outputs()), map_arrays(per_row, self.problem.state())
        )

    def _arguments(self, buffers: Buffers, before: Any) -> tuple:
        state = (before, buffers.state) if buffers.state else ()
        return buffers.batch, np.int64(self._budget), self._constants, self._scratch, buffers.outputs, state

    def describe(self) -> tuple[str, str]:
        """The name of what does the scoring, and its hardware."""
        return self.backend.name, self.backend.describe()

    def compile(self) -> None:
        self.backend.compile(self._kernel, *self._arguments(self._probe, self._probe.state))

    def score(
        self, buffers: Buffers, before: Any = (), tick: Tick | None = None, is_rewound: bool = False
    ) -> None:
        """Score the jobs in place.

        `before` is the state of the generation that bred them. `is_rewound` says that the batch's counters
        are at zero already, which spares a GPU one wait.
        """
        jobs = int(buffers.batch.jobs)
        workers = min(self._workers, math.ceil(jobs / self.gang))
        if not is_rewound:
            self.backend.write(buffers.batch.progress, np.zeros(COUNTERS, np.int64))
        while True:
            started = perf_counter()
            self.backend.launch(
                self._kernel, workers, *self._arguments(buffers, before), heavy=True, shape=self.shape
            )
            counters = self.backend.read(buffers.batch.progress)
            finished = int(counters[FINISHED])
            if finished == jobs and counters[ABANDONED]:
                raise self._first_fault(buffers.batch)
            if tick:
                tick(finished / jobs)
            if finished == jobs:
                return
            self._budget = adapted_budget(self._budget, perf_counter() - started, self.launch_seconds)

    def _first_fault(self, batch: Batch) -> Exception:
        """Of the first job that was abandoned, so that every backend names the same one."""
        on_host = map_arrays(self.backend.read, batch)
        job = np.isnan(on_host.fitness[: batch.jobs]).argmax()
        with np.errstate(over="ignore"):
            key = trial_key(on_host, job, on_host.work[job])
        return self.problem.fault(on_host.genes[job], key)

    def read(self, buffers: Buffers, rows: int) -> Scores:
        batch = buffers.batch
        on_backend = Scores(fitness=batch.fitness, work=batch.work, outputs=buffers.outputs)
        return map_arrays(lambda array: self.backend.read(array, rows), on_backend)

    def evaluate(
        self,
        genes: NDArray[Any],
        ids: NDArray[Any],
        stream: np.uint64,
        trials: int = 1,
        tick: Tick | None = None,
    ) -> Scores:
        """Score genomes from the host. Equal ids in one stream mean equal random numbers."""
        parts = []
        for start in range(0, len(ids), self._probe_rows):
            rows = min(self._probe_rows, len(ids) - start)
            batch = self._probe.batch._replace(jobs=np.int64(rows), trials=np.int64(trials), stream=stream)
            self.backend.write(batch.genes, genes[start : start + rows])
            self.backend.write(batch.ids, ids[start : start + rows])
            self.score(
                self._probe._replace(batch=batch), tick=part_of(tick, start / len(ids), rows / len(ids))
            )
            parts.append(self.read(self._probe, rows))
        return join_scores(parts)

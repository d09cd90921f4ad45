"""The paper's timing experiment: one generation at several sizes, on each backend."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from statistics import median
from time import perf_counter
from typing import Annotated, NamedTuple

from pydantic import Field

from antgpu import progress
from antgpu.backends import Backend, DeviceUnusable, open_backend
from antgpu.backends.base import LaunchShape
from antgpu.engine.population import population_rows
from antgpu.engine.problem import Problem
from antgpu.engine.scorer import Scorer
from antgpu.engine.timed_scoring import ShapeTuner, Timed, random_generation, time_scoring
from antgpu.options import BackendName, Count, FigureFormat, Hardware, Help, Seed
from antgpu.runs.evolution import Evolution
from antgpu.runs.evolution_history import EvolutionHistory

PAPER_SIZES = (500, 1000, 1500, 2000, 2500, 3000)
GPU_SIZES = (30_000, 300_000)
MOST_LARGE_REPEATS = 2  # since `serial` takes seconds for each
HOPELESS_SLOWDOWN = 4  # a shape is given up after so many times the quickest one's time,
LEAST_SHAPE_SECONDS = 1.0  # but not before this
TIMES = ("total_ms", "generation_ms", "colonies_ms")


class BenchOptions(Hardware):
    backend: Annotated[BackendName, Help("Time only this, and serial.", "cuda|cpu|serial", "all")] = "auto"
    colonies: Annotated[
        list[Count], Help("A size of population.", "N", "500 to 3000 by 500; a GPU goes on to 300,000")
    ] = Field(default_factory=lambda: list(PAPER_SIZES))
    repeats: Annotated[int, Field(ge=1, le=10_000), Help("Timed runs of each.")] = 9
    seed: Seed = 0
    figure_format: FigureFormat = "png"


class TimedRun(NamedTuple):
    total_ms: float
    generation_ms: float
    colonies_ms: float
    steps: int
    digest: str


@dataclass(frozen=True)
class Timing:
    """Medians over the repeats. `spread` holds each time's lowest and highest."""

    backend: str
    colonies: int
    total_ms: float
    generation_ms: float
    colonies_ms: float
    spread: dict[str, tuple[float, float]]
    steps: int
    steps_per_second: float
    speedup: float  # serial's `generation_ms` over its own
    digest: str


@dataclass(frozen=True)
class ShapeTiming:
    """Scoring a first generation in one shape of launch."""

    colonies: int
    lanes: int
    block: int
    colonies_ms: float | None  # None if it was given up


@dataclass
class Timings:
    repeats: int
    rows: list[Timing] = field(default_factory=list)
    shapes: list[ShapeTiming] = field(default_factory=list)
    hardware: dict[str, str] = field(default_factory=dict)
    compile_seconds: dict[str, float] = field(default_factory=dict)  # or loading from the cache
    unavailable: dict[str, str] = field(default_factory=dict)

    @property
    def digests_agree(self) -> bool:
        return len({(row.colonies, row.digest) for row in self.rows}) == len(
            {row.colonies for row in self.rows}
        )


def _one_generation(evolution: Evolution) -> None:
    evolution.advance()
    evolution.propose()
    evolution.scorer.backend.synchronize()


def time_generation(problem: Problem, backend: Backend, colonies: int, seed: int = 0) -> TimedRun:
    """Time a whole one-generation run, then the same generation again in the memory that it left.

    Evolved colonies take fewer steps, so a later generation would not compare with the first.
    """
    backend.synchronize()
    started = perf_counter()
    evolution = Evolution.on(backend, problem, colonies=colonies, seed=seed)
    _one_generation(evolution)
    snapshot = evolution.snapshot()
    total = perf_counter() - started

    evolution.history = EvolutionHistory.empty(problem.genes)
    started = perf_counter()
    _one_generation(evolution)
    generation = perf_counter() - started
    return TimedRun(
        total_ms=1e3 * total,
        generation_ms=1e3 * generation,
        colonies_ms=1e3 * evolution.history.scoring_seconds,
        steps=int(evolution.history.rows["steps"][0]),
        digest=snapshot.digest,
    )


def _shape_seconds(time_once: Callable[[], Timed], repeats: int) -> float:
    """Infinite if it was given up. The first run warms up."""
    runs = []
    for _ in range(repeats + 1):
        run = time_once()
        if run.share_done < 1:
            return math.inf
        runs.append(run.seconds)
    return median(runs[1:])


def sweep_shapes(problem: Problem, backend: Backend, colonies: int, repeats: int) -> list[ShapeTiming]:
    """Time every shape, and remember the quickest for later runs of this size."""
    rows = population_rows(problem, colonies)
    scorer = Scorer(problem, backend, rows, probe_rows=1)
    scorer.compile()
    buffers, before = random_generation(scorer, rows)
    seconds: dict[LaunchShape, float] = {}
    for shape in backend.launch_shapes(rows):
        scorer.start_afresh(shape)
        limit = max(LEAST_SHAPE_SECONDS, HOPELESS_SLOWDOWN * min(seconds.values(), default=math.inf))
        seconds[shape] = _shape_seconds(partial(time_scoring, scorer, buffers, before, limit), repeats)
    ShapeTuner(scorer, rows).settle_on(min(seconds, key=seconds.__getitem__))
    return [
        ShapeTiming(colonies, *shape, 1e3 * own if own < math.inf else None)
        for shape, own in sorted(seconds.items())
    ]


def _timing(backend: str, colonies: int, runs: Sequence[TimedRun], serial_runs: Sequence[TimedRun]) -> Timing:
    times = {name: [getattr(run, name) for run in runs] for name in TIMES}
    medians = {name: median(values) for name, values in times.items()}
    return Timing(
        backend=backend,
        colonies=colonies,
        **medians,
        spread={name: (min(values), max(values)) for name, values in times.items()},
        steps=runs[0].steps,
        steps_per_second=1e3 * runs[0].steps / medians["colonies_ms"],
        speedup=median(run.generation_ms for run in serial_runs) / medians["generation_ms"],
        digest="/".join(sorted({run.digest for run in runs})),
    )


def _open_backends(hardware: Hardware, timings: Timings) -> list[Backend]:
    backends = []
    for name in dict.fromkeys(
        ("serial", "cpu", "cuda") if hardware.backend == "auto" else ("serial", hardware.backend)
    ):
        try:
            backend = open_backend(name, hardware.threads)
            backend.test_itself()
            backends.append(backend)
        except DeviceUnusable as error:
            if hardware.backend != "auto":
                raise
            timings.unavailable[name] = error.cause
    return backends


def time_backends(problem: Problem, options: BenchOptions) -> Timings:
    timings = Timings(options.repeats)
    with ExitStack() as stack:
        backends = [stack.enter_context(closing(backend)) for backend in _open_backends(options, timings)]
        gpu = next((backend for backend in backends if backend.name == "cuda"), None)
        goes_on = gpu and "colonies" not in options.model_fields_set
        large_sizes = GPU_SIZES if goes_on else ()
        sizes = sorted({*options.colonies, *large_sizes})
        repeats = dict.fromkeys(sizes, options.repeats)
        repeats |= dict.fromkeys(large_sizes, min(options.repeats, MOST_LARGE_REPEATS))
        for backend in backends:
            started = perf_counter()
            Evolution.on(backend, problem, colonies=sizes[-1])  # the largest, which may be refused at once
            timings.compile_seconds[backend.name] = perf_counter() - started
            timings.hardware[backend.name] = backend.describe()
        done = 0
        work = sum(size * (repeats[size] + 1) for size in sizes)
        for size in sizes:
            if gpu:
                timings.shapes += sweep_shapes(problem, gpu, size, repeats[size])
            runs: dict[str, list[TimedRun]] = {backend.name: [] for backend in backends}
            # The backends take turns, so that a noisy moment slows them alike. The first run warms up.
            for _ in range(repeats[size] + 1):
                for backend in backends:
                    runs[backend.name].append(time_generation(problem, backend, size, options.seed))
                done += size
                progress.advance("Timing", done / work)
            timings.rows += [_timing(name, size, own[1:], runs["serial"][1:]) for name, own in runs.items()]
    return timings

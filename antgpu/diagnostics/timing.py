"""The paper's timing experiment: one generation at several sizes, on each backend."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from statistics import median
from time import perf_counter
from typing import Annotated, NamedTuple

from pydantic import Field

from antgpu.backends import Backend, DeviceUnusable, open_backend
from antgpu.engine.problem import Problem
from antgpu.engine.run import Run
from antgpu.engine.settings import Hardware, Settings
from antgpu.engine.validation import Options
from antgpu.problems.foraging import Foraging

PAPER_SIZES = (500, 1000, 1500, 2000, 2500, 3000)
TIMES = ("total_ms", "generation_ms", "colonies_ms")


class Repeats(Options):
    repeats: Annotated[int, Field(ge=1, le=10_000)] = 9


class Lap(NamedTuple):
    total_ms: float
    generation_ms: float
    colonies_ms: float
    steps: int
    digest: str


@dataclass(frozen=True)
class Row:
    """Medians over the repeats. `spread` holds each time's lowest and highest."""

    backend: str
    colonies: int
    total_ms: float
    generation_ms: float
    colonies_ms: float
    spread: dict[str, tuple[float, float]]
    steps: int
    steps_per_second: float
    speedup: float  # of `generation_ms` over serial: the median ratio of laps that ran back to back
    digest: str


@dataclass
class Timings:
    repeats: int
    rows: list[Row] = field(default_factory=list)
    hardware: dict[str, str] = field(default_factory=dict)
    compile_seconds: dict[str, float] = field(default_factory=dict)  # or loading from the cache
    unavailable: dict[str, str] = field(default_factory=dict)

    @property
    def digests_agree(self) -> bool:
        return len({(row.colonies, row.digest) for row in self.rows}) == len(
            {row.colonies for row in self.rows}
        )


def _one_generation(run: Run) -> None:
    run.advance()
    run.population.make(2)
    run.scorer.backend.synchronize()


def time_lap(problem: Problem, settings: Settings, backend: Backend) -> Lap:
    """Time a whole one-generation run, then the same generation again in the memory that it left.

    Evolved colonies take fewer steps, so a later generation would not compare with the first.
    """
    backend.synchronize()
    started = perf_counter()
    run = Run.on(backend, problem, settings)
    blank = run.chronicle
    _one_generation(run)
    snapshot = run.snapshot()
    total = perf_counter() - started

    run.chronicle = blank
    started = perf_counter()
    _one_generation(run)
    generation = perf_counter() - started
    steps = int(run.chronicle.history["steps"][0])
    return Lap(1e3 * total, 1e3 * generation, 1e3 * run.chronicle.scoring_seconds, steps, snapshot.digest)


def _row(backend: str, colonies: int, laps: Sequence[Lap], serial_laps: Sequence[Lap]) -> Row:
    times = {name: [getattr(lap, name) for lap in laps] for name in TIMES}
    total, generation, simulation = map(median, times.values())
    spread = {name: (min(values), max(values)) for name, values in times.items()}
    speedup = median(
        serial.generation_ms / own.generation_ms for serial, own in zip(serial_laps, laps, strict=True)
    )
    steps, digest = laps[0].steps, "/".join(sorted({lap.digest for lap in laps}))
    return Row(
        backend,
        colonies,
        total,
        generation,
        simulation,
        spread,
        steps,
        1e3 * steps / simulation,
        speedup,
        digest,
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


def time_backends(
    sizes: Sequence[int],
    repeats: int,
    seed: int,
    hardware: Hardware,
    tick: Callable[[float], None],
) -> Timings:
    problem, timings = Foraging.random(), Timings(Repeats.parse({"repeats": repeats}).repeats)
    plans = [Settings.parse({"colonies": colonies, "seed": seed}) for colonies in sorted(set(sizes))]
    with ExitStack() as stack:
        backends = [stack.enter_context(closing(backend)) for backend in _open_backends(hardware, timings)]
        for backend in backends:
            started = perf_counter()
            Run.on(backend, problem, plans[-1])  # the largest, so that one too large is refused at once
            timings.compile_seconds[backend.name] = perf_counter() - started
            timings.hardware[backend.name] = backend.describe()
        done, work = 0, sum(plan.colonies for plan in plans) * (repeats + 1)
        for plan in plans:
            laps: dict[str, list[Lap]] = {backend.name: [] for backend in backends}
            # The backends take turns, so that a noisy moment slows them alike. The first lap warms up.
            for _ in range(repeats + 1):
                for backend in backends:
                    laps[backend.name].append(time_lap(problem, plan, backend))
                done += plan.colonies
                tick(done / work)
            timings.rows += [
                _row(name, plan.colonies, own[1:], laps["serial"][1:]) for name, own in laps.items()
            ]
    return timings

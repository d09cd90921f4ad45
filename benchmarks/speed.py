"""The timing tables, the kernel beside plain C, and what the GPU's compiler makes of it."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median
from time import perf_counter
from typing import Any
from unittest.mock import Mock

import numpy as np
from numpy.typing import NDArray

from antgpu import Foraging
from antgpu.backends import open_backend
from antgpu.backends.base import GANG
from antgpu.commands import all_samples
from antgpu.diagnostics.kernel_checks import compile_every_kernel
from antgpu.diagnostics.timing import PAPER_SIZES, BenchOptions, Timings, time_backends, time_generation
from antgpu.diagnostics.timing_report import write_timings
from antgpu.engine.scorer import MOST_BUDGET, Scorer
from antgpu.runs.evolution import Evolution
from benchmarks.common import REPORTS, Target, table, targets, write_report
from benchmarks.plain_c import FLAGS, PlainC

ROUNDS = 61
RATIOS = ("serial", "C"), ("cpu", "C"), ("cpu", "serial"), ("two serial", "serial")
CAPABILITIES = (7, 5), (9, 0), (12, 0)
Score = Callable[[NDArray[Any]], tuple[NDArray[Any], int]]


def population(problem: Foraging, generation: int) -> NDArray[Any]:
    run = Evolution.on(open_backend("cpu"), problem)
    for _ in range(generation):
        run.advance()
    return run.snapshot().genes


def kernel_score(scorer: Scorer, genes: NDArray[Any]) -> tuple[NDArray[Any], int]:
    scores = scorer.evaluate(genes, np.arange(len(genes)), np.uint64(1))
    return scores.fitness, int(scores.work.sum())


def side_by_side(scorers: list[Scorer], genes: NDArray[Any]) -> tuple[NDArray[Any], int]:
    """Independent runs that share nothing: the most that this machine's cores can give."""
    with ThreadPoolExecutor(len(scorers)) as pool:
        fitness, steps = zip(*pool.map(lambda scorer: kernel_score(scorer, genes), scorers), strict=True)
    return fitness[0], sum(steps)


def rates(problem: Foraging, genes: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """Ant steps per second in each round. The contenders take turns, and must agree on the model."""
    contenders: dict[str, Score] = {"C": PlainC(problem).score}
    contenders |= {
        name: partial(kernel_score, Scorer(problem, open_backend(name))) for name in ("serial", "cpu")
    }
    contenders["two serial"] = partial(
        side_by_side, [Scorer(problem, open_backend("serial")) for _ in range(2)]
    )
    difference = contenders["C"](genes)[0] - contenders["serial"](genes)[0]
    if abs(difference.mean()) > 4 * difference.std() / np.sqrt(len(genes)):
        raise RuntimeError("the C baseline and the kernel disagree on the mean fitness")
    measured: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, score in contenders.items():
            started = perf_counter()
            measured[name].append(score(genes)[1] / (perf_counter() - started))
    return {name: np.array(values) for name, values in measured.items()}


def beside_c() -> tuple[str, list[Target]]:
    paper = Foraging.random()
    backtracking = Foraging.random(nodes=3000, food_count=30, dead_end="backtrack")
    cases = {
        "Table 1, generation 1": (paper, 1),
        "Table 1, generation 50": (paper, 50),
        "3000 nodes, backtracking, generation 10": (backtracking, 10),
    }
    rows = []
    ratios = []
    for name, (problem, generation) in cases.items():
        rate = rates(problem, population(problem, generation))
        ratios.append([np.median(rate[a] / rate[b]) for a, b in RATIOS])
        step_times = (f"{1e9 / np.median(rate[contender]):.1f}" for contender in ("C", "serial", "cpu"))
        rows.append((name, *step_times, *map("{:.2f}".format, ratios[-1])))
    serial, cpu, parallel, _ = ratios[0]
    headers = "Population", "C ns/step", "serial", "cpu", *(f"{a} / {b}" for a, b in RATIOS)
    return table(headers, rows), [
        Target("`serial` over plain C", "1.2", f"{serial:.2f}", serial >= 1.2),
        Target("`serial` over plain C, the further goal", "3", f"{serial:.2f}", serial >= 3),
        Target("`cpu` over plain C", "2.2", f"{cpu:.2f}", cpu >= 2.2),
        Target("`cpu` over `serial`", "1.8", f"{parallel:.2f}", parallel >= 1.8),
    ]


def overheads(name: str) -> list[Target]:
    problem = Foraging.random()
    backend = open_backend(name)
    laps = [time_generation(problem, backend, PAPER_SIZES[-1]) for _ in range(ROUNDS + 1)][1:]
    limits = {"generation_ms": 1.2} if name == "cuda" else {"generation_ms": 1.05, "total_ms": 1.15}
    ratios = {time: median(getattr(lap, time) / lap.colonies_ms for lap in laps) for time in limits}
    return [
        Target(
            f"`{name}`: `{time}` over `colonies_ms`",
            f"at most {limit}",
            f"{ratios[time]:.3f}",
            ratios[time] <= limit,
        )
        for time, limit in limits.items()
    ]


def gpu_targets(timings: Timings) -> list[Target]:
    speedups = {(row.backend, row.colonies): row.speedup for row in timings.rows}
    over_cores = speedups["cuda", 3000] / speedups["cpu", 3000]
    large = speedups["cuda", 300_000]
    return [
        *overheads("cuda"),
        Target("`cuda` over `cpu` at 3000", "above 1", f"{over_cores:.1f}", over_cores > 1),
        *(
            Target("`cuda` over `serial` at 300,000", f"{goal}", f"{large:.0f}", large >= goal)
            for goal in (100, 500)
        ),
    ]


def calls_in_a_generation() -> str:
    """The engine makes the same calls on every backend."""
    backend = Mock(wraps=open_backend("serial"), gang=GANG)
    problem = Foraging.random()
    problem.first_budget = MOST_BUDGET
    run = Evolution.on(backend, problem)
    run.advance()
    backend.reset_mock()
    run.advance()
    calls = {
        "Kernels launched": backend.launch,
        "Sorts": backend.argsort,
        "Copies to the host, each a wait": backend.read,
        "Copies to the device": backend.write,
        "Other waits": backend.synchronize,
    }
    return table(list(calls), [[call.call_count for call in calls.values()]])


def headlines() -> list[Target]:
    return beside_c()[1] + overheads("cpu")


def registers() -> str:
    compiled = [compile_every_kernel(all_samples(), capability) for capability in CAPABILITIES]
    rows = [
        (
            f"`{name}`",
            *(cubins[name].registers for cubins in compiled),
            max(cubins[name].spilled_bytes for cubins in compiled),
            len(re.findall(r"^\s+[@a-z].*;$", cubin.ptx, re.MULTILINE)),
        )
        for name, cubin in compiled[1].items()
    ]
    architectures = ("sm_{}{} registers".format(*capability) for capability in CAPABILITIES)
    return table(("Kernel", *architectures, "Most bytes spilled", "PTX instructions (sm_90)"), rows)


def main() -> None:
    timings = time_backends(Foraging.random(), BenchOptions(repeats=15))
    write_timings(REPORTS, timings)
    comparison, goals = beside_c()
    goals += overheads("serial") + overheads("cpu")
    has_gpu = "cuda" in timings.hardware
    write_report(
        "speed",
        "Speed",
        targets(goals + gpu_targets(timings) if has_gpu else goals),
        f"Ratios are at 3000 colonies in the paper's setting, and are medians over {ROUNDS} rounds in which "
        "the contenders take turns. [bench.md](bench.md) has the output of `antgpu bench`.",
        "## Beside plain C",
        f"The baseline is [colony.c](../benchmarks/colony.c) under `gcc {' '.join(FLAGS)}`, on one core, "
        "with the same graph and genomes. Evolved colonies favour it, because their choices are easier to "
        "predict. *Two serial* is two independent runs at once: the most that two cores of this machine "
        "gave.",
        comparison,
        "## The GPU",
        f"Measured on {timings.hardware['cuda']}."
        if has_gpu
        else "**The GPU is unmeasured**: these reports were made without one. On an H100 the goals are "
        "`generation_ms` at most 1.2 times `colonies_ms`, a lead over all of its machine's cores at 3000 "
        "colonies, and 100 times `serial` at 300,000.",
        "A generation makes these calls, if it is scored within one launch of 0.1 s.",
        calls_in_a_generation(),
        "The compiler reports these figures.",
        registers(),
    )

"""Growth of time and memory with the colonies, the nodes and the ants."""

import json
import sys
from statistics import median
from time import perf_counter
from typing import Any

from antgpu import Foraging
from antgpu.backends import open_backend
from antgpu.runs.evolution import Evolution
from benchmarks.common import REPORTS, Target, measure, table, targets, write_report

BASE = {"colonies": 3000, "nodes": 200, "ants": 50, "dead_end": "stop"}
LARGE = {"nodes": 100_000, "dead_end": "backtrack"}
ROUNDS = 7


def first_generation(colonies: int, **problem: Any) -> tuple[float, int]:
    """Its seconds and ant steps."""
    run = Evolution.on(open_backend("cpu"), Foraging.random(**problem), colonies=colonies)
    started = perf_counter()
    run.advance()
    return perf_counter() - started, int(run.history.rows["steps"][0])


def in_a_fresh_process(changes: dict[str, Any]) -> tuple[float, int, float]:
    measured = measure(
        sys.executable, "-m", "benchmarks.scaling", json.dumps(BASE | changes), PYTHONPATH=str(REPORTS.parent)
    )
    return *json.loads(measured.stdout), measured.peak_mb


def step_time_ratio() -> float:
    def step_time(colonies: int, repeats: int) -> float:
        seconds, steps = zip(*(first_generation(colonies) for _ in range(repeats)), strict=True)
        return sum(seconds) / sum(steps)

    return median(step_time(300_000, 1) / step_time(3000, 30) for _ in range(ROUNDS))


def main() -> None:
    ratio = step_time_ratio()
    cases = [
        {},
        *({name: BASE[name] * factor} for name in ("colonies", "nodes", "ants") for factor in (10, 100)),
        LARGE,
    ]
    rows = []
    for changes in cases:
        seconds, steps, peak = in_a_fresh_process(changes)
        *sizes, dead_end = (BASE | changes).values()
        figures = f"{seconds:.3f}", f"{steps / 1e6:,.1f}", f"{1e9 * seconds / steps:.1f}", f"{peak:.0f}"
        rows.append((*map("{:,}".format, sizes), dead_end, *figures))
    goals = [
        Target(
            "Time per step at 300,000 colonies over that at 3000",
            "0.9 to 1.1",
            f"{ratio:.3f}",
            abs(ratio - 1) <= 0.1,
        ),
        Target(
            "Memory of 3000 backtracking colonies on 100,000 nodes", "1000 MB", f"{peak:.0f} MB", peak <= 1000
        ),
    ]
    write_report(
        "scaling",
        "Scaling",
        targets(goals),
        f"The ratio is the median of {ROUNDS} alternating rounds. Each row below is one first generation on "
        "the `cpu` backend in a fresh process, whose peak memory includes Python, numba and building the "
        "graph.",
        table(("Colonies", "Nodes", "Ants", "Dead end", "Seconds", "M steps", "ns/step", "Peak MB"), rows),
    )


if __name__ == "__main__":
    print(json.dumps(first_generation(**json.loads(sys.argv[1]))))

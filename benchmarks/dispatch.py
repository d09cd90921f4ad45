"""`dispatch` beside PyVRP on public instances, and with each of its parts turned off."""

import csv
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from importlib import metadata
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from antgpu.backends.host import available_cores
from antgpu.routing.dispatch.annealing import Techniques
from antgpu.routing.dispatch.command import Dispatch
from antgpu.runs import driver
from benchmarks.common import ANTGPU, Target, data_folder, measure, table, targets, write_report

SECONDS = 10
LONG_SECONDS = 60
SEEDS = 3
MANY_STOPS = 20_000


class Instance(NamedTuple):
    file: str
    rounding: str
    peers_rounding: str
    peers_scale: float = 1  # PyVRP works in integers, so its costs are this many times the file's
    files_scale: float = 1  # and the file's are this many times the best known

    @property
    def name(self) -> str:
        return Path(self.file).stem.partition("-k")[0]

    def gap(self, cost: float) -> float:
        with (data_folder() / "optima.csv").open() as file:
            best = next(float(row["best_known"]) for row in csv.DictReader(file) if row["file"] == self.file)
        return 100 * (cost / self.files_scale / best - 1)


CAPACITATED = [
    Instance(f"cvrp/{name}.vrp", "nearest", "round")
    for name in ("X-n101-k25", "X-n200-k36", "X-n502-k39", "X-n1001-k43", "Leuven1")
]
RICHER = [
    Instance("vrptw/R1_10_1.vrp", "tenths", "dimacs", 10),
    Instance("vrptw/RC2_10_1.vrp", "tenths", "dimacs", 10),
    Instance("fleets/PR11A.vrp", "none", "exact", 1000),
    Instance("fleets/X115-HVRP.vrp", "none", "exact", 1000, 100),
]
INSTANCES = [*CAPACITATED, *RICHER]
ABLATED = [INSTANCES[3], INSTANCES[5], INSTANCES[7]]
ABLATION_SECONDS = 3
ABLATIONS = {
    "Everything": Techniques(),
    "No cooling (only better plans are kept)": Techniques(cooling=False),
    "No cutting into parts": Techniques(decomposition=False),
    "No split strings": Techniques(split_strings=False),
}


class Outcome(NamedTuple):
    gap: float
    overrun: float = 0  # the share by which it missed its time


def ours(instance: Instance, seconds: float, seed: int, techniques: Techniques | None = None) -> Outcome:
    options = {"stops": data_folder() / instance.file, "rounding": instance.rounding, "seed": seed}
    plan = driver.start(Dispatch(), options | {"time": seconds, "backend": "serial"}, techniques)
    return Outcome(
        instance.gap(plan.cost) if plan.feasible else np.inf, abs(plan.seconds["total"] / seconds - 1)
    )


def by_pyvrp(instance: Instance, seconds: float, seed: int) -> Outcome:
    import pyvrp

    data = pyvrp.read(data_folder() / instance.file, instance.peers_rounding)
    result = pyvrp.solve(data, pyvrp.stop.MaxRuntime(seconds), seed, collect_stats=False)
    return Outcome(instance.gap(result.cost() / instance.peers_scale))


def outcomes(
    solvers: Iterable[tuple[Callable[..., Outcome], Any]],
    instances: list[Instance],
    seconds: float,
    seeds: int,
) -> Any:
    """As [solver, instance, seed, field]. Each run has a core, and the solvers take turns."""
    ours(INSTANCES[0], 0.01, 0)  # compiles
    with ProcessPoolExecutor(available_cores()) as pool:
        futures = [
            [
                [pool.submit(solver, instance, seconds, seed, *extra) for solver, extra in solvers]
                for seed in range(seeds)
            ]
            for instance in instances
        ]
        return np.transpose([[[it.result() for it in turn] for turn in own] for own in futures], (2, 0, 1, 3))


def beside_pyvrp(seconds: float, seeds: int) -> tuple[str, list[Target]]:
    found = outcomes([(ours, ()), (by_pyvrp, ())], INSTANCES, seconds, seeds)
    gaps = found[..., 0].mean(axis=2)
    rows = [(name, *map("{:.2f}".format, row)) for name, row in zip(("antgpu", "PyVRP"), gaps, strict=True)]
    losses = [it.name for it, (own, theirs) in zip(INSTANCES, gaps.T, strict=True) if own > theirs + 0.005]
    text = table((f"{seconds} s", *(it.name for it in INSTANCES)), rows)
    groups = (
        ("the first five", slice(5), 0.5),
        ("the other four", slice(5, None), 1),
        ("all nine, the goal", slice(None), 1 / 3),
    )
    checks = []
    for what, columns, most in groups:
        own, theirs = gaps[:, columns].mean(axis=1)
        measured = f"{own / theirs:.2f} ({own:.2f} against {theirs:.2f}%)"
        checks.append(
            Target(
                f"Mean gap in {seconds} s over PyVRP's, on {what}",
                f"{most:.2g}",
                measured,
                own <= most * theirs,
            )
        )
    overrun = found[0, ..., 1].max()
    checks.append(Target("The worst miss of `--time`", "10%", f"{overrun:.1%}", overrun <= 0.1))
    return f"{text}\n\nantgpu loses on {', '.join(losses) or 'none of these'}.", checks


def many_stops() -> Target:
    rng = np.random.default_rng(0)
    stops = pd.DataFrame({"x": rng.random(MANY_STOPS + 1), "y": rng.random(MANY_STOPS + 1)})
    stops["demand"] = [0, *rng.integers(1, 10, MANY_STOPS)]
    with tempfile.TemporaryDirectory() as folder:
        stops.to_csv(f"{folder}/stops.csv")
        run = measure(*ANTGPU, "dispatch", f"{folder}/stops.csv", "--capacity", 100, "--json")
    is_met = run.summary["feasible"] and run.peak_mb <= 1000
    return Target(f"Peak memory with {MANY_STOPS:,} stops", "1000 MB", f"{run.peak_mb:.0f} MB", is_met)


def headlines() -> list[Target]:
    return beside_pyvrp(SECONDS, 1)[1]


def main() -> None:
    short, checks = beside_pyvrp(SECONDS, SEEDS)
    long, _ = beside_pyvrp(LONG_SECONDS, 1)
    ablation = outcomes([(ours, (it,)) for it in ABLATIONS.values()], ABLATED, ABLATION_SECONDS, SEEDS)
    rows = [
        (name, *(f"{mean(own):.2f}" for own in gaps))
        for name, gaps in zip(ABLATIONS, ablation[..., 0], strict=True)
    ]
    write_report(
        "dispatch",
        "Routes for a fleet",
        targets([*checks, many_stops()]),
        "Figures are percent above the best known cost, on one thread, compiled already. PyVRP is "
        f"{metadata.version('pyvrp')} with its defaults, and its reading of the file is not timed. antgpu's "
        "time includes its preparation. "
        f"The first table has means of {SEEDS} seeds, and the second is one seed.",
        short,
        long,
        "## What each part adds",
        f"Means of {SEEDS} runs of {ABLATION_SECONDS} s. They differ by chance by a few tenths.",
        table(("", *(it.name for it in ABLATED)), rows),
    )

"""`dispatch` beside PyVRP on public instances, and with each of its parts turned off."""

import csv
from collections.abc import Callable, Iterable
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from antgpu.routing.dispatch.annealing import Techniques
from antgpu.routing.dispatch.command import Dispatch
from antgpu.runs import driver
from benchmarks.common import Target, data_folder, table, targets, write_report

SECONDS = 10
LONG_SECONDS = 60
SEEDS = 2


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
ABLATION_SECONDS = 3
# Each part is turned off where it is meant to help, with so many seeds.
ABLATIONS = {
    "Exchanging tails": (Techniques(crossing=False), INSTANCES[6], 20),
    "Cooling": (Techniques(cooling=False), INSTANCES[7], 5),
    "Cutting into parts": (Techniques(decomposition=False), INSTANCES[5], 5),
    "Split strings": (Techniques(split_strings=False), INSTANCES[3], 5),
    "A population": (Techniques(population=False), INSTANCES[8], 20),
}
MOST_LOST_BY = 0.2  # points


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
    """As [solver, instance, seed, field]. The solvers take turns."""
    ours(INSTANCES[0], 0.01, 0)  # compiles
    found = [
        [[solver(instance, seconds, seed, *extra) for solver, extra in solvers] for seed in range(seeds)]
        for instance in instances
    ]
    return np.transpose(found, (2, 0, 1, 3))


def beside_pyvrp(seconds: float, seeds: int) -> tuple[str, list[Target]]:
    found = outcomes([(ours, ()), (by_pyvrp, ())], INSTANCES, seconds, seeds)
    gaps = found[..., 0].mean(axis=2)
    rows = [(name, *map("{:.2f}".format, row)) for name, row in zip(("antgpu", "PyVRP"), gaps, strict=True)]
    text = table((f"{seconds} s", *(it.name for it in INSTANCES)), rows)
    own, theirs = gaps.mean(axis=1)
    worst = int(np.argmax(gaps[0] - gaps[1]))
    lost_by = gaps[0, worst] - gaps[1, worst]
    overrun = found[0, ..., 1].max()
    return text, [
        Target(
            f"Mean gap in {seconds} s over PyVRP's",
            "0.33 (goal 0.2)",
            f"{own / theirs:.2f} ({own:.2f} against {theirs:.2f}%)",
            own <= theirs / 3,
        ),
        Target(
            f"The most that an instance is lost by in {seconds} s",
            f"{MOST_LOST_BY} points (goal 0)",
            f"{lost_by:.2f}, on {INSTANCES[worst].name}" if lost_by > 0.005 else "none is lost",
            lost_by <= MOST_LOST_BY,
        ),
        Target(f"The worst miss of `--time {seconds}`", "10%", f"{overrun:.1%}", overrun <= 0.1),
    ]


def ablation(name: str) -> tuple[str, ...]:
    techniques, instance, seeds = ABLATIONS[name]
    solvers = [(ours, (Techniques(),)), (ours, (techniques,))]
    (with_it,), (without,) = outcomes(solvers, [instance], ABLATION_SECONDS, seeds)[..., 0]
    error = np.sqrt((with_it.var(ddof=1) + without.var(ddof=1)) / seeds)
    return name, instance.name, str(seeds), f"{with_it.mean():.2f}", f"{without.mean():.2f}", f"{error:.2f}"


def headlines() -> list[Target]:
    return beside_pyvrp(SECONDS, 1)[1]


def main() -> None:
    short, checks = beside_pyvrp(SECONDS, SEEDS)
    long, long_checks = beside_pyvrp(LONG_SECONDS, 1)
    write_report(
        "dispatch",
        "Routes for a fleet",
        targets([*checks, *long_checks]),
        "Figures are percent above the best known cost, on one thread, compiled already. PyVRP is "
        f"{metadata.version('pyvrp')} with its defaults, and its reading of the file is not timed. antgpu's "
        "time includes its preparation. "
        f"The first table has means of {SEEDS} seeds, and the second is one seed. "
        "[Another report](fleets.md) has the further rules.",
        short,
        long,
        "## What each part adds",
        f"Means of runs of {ABLATION_SECONDS} s. "
        "[Recombining routes](routing-parameters.md#recombining-routes) was tried in the same way.",
        table(
            ("Part", "On", "Seeds", "With", "Without", "Standard error of the difference"),
            map(ablation, ABLATIONS),
        ),
    )

"""`solve` on TSPLIB: beside other solvers, and with each of its parts turned off."""

import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import metadata
from pathlib import Path
from statistics import mean

import fast_tsp
import numpy as np

import antgpu
from antgpu.routing.tours.colonies import Operators
from antgpu.routing.tours.command import Solve
from antgpu.runs import driver
from antgpu.runs.scenario import BUNDLED
from benchmarks.common import ANTGPU, REPORTS, Target, measure, table, targets, write_report
from benchmarks.instances import Instance, instances

REQUIRED = {"pcb442": 0.10, "rat783": 0.10, "pr1002": 0.15, "pr2392": 0.35}
SECONDS = 5
SEEDS = 3
SHORT_SECONDS = 0.25
SHORT_SEEDS = 20
SHORT_NAMES = "rat783", "pr1002", "pr2392"
CLUSTERS = 50
ABLATIONS = {
    "Everything": Operators(),
    "No ants": Operators(ants=False),
    "No local search": Operators(local_search=False),
    "No crossover": Operators(crossover=False),
}
ABLATED = {"pr1002": 0.5, "pr2392": 1.5, "usa13509": 4}
overruns: list[float] = []


def ours(instance: Instance, seconds: float, seed: int = 0, operators: Operators | None = None) -> float:
    options = {"points": instance.places, "time": seconds, "seed": seed, "backend": "serial"}
    tour = driver.start(Solve(), options, operators)
    overruns.append(abs(tour.seconds["total"] / seconds - 1))
    return tour.length


def matrix_of(instance: Instance) -> list[list[int]]:
    size = len(instance.places.ids)
    return (
        instance.places.lengths(*np.indices((size, size)).reshape(2, -1))
        .reshape(size, size)
        .astype(int)
        .tolist()
    )


def length_of(instance: Instance, order: list[int]) -> float:
    if sorted(order) != list(range(len(instance.places.ids))):
        raise RuntimeError("a peer returned something that is not a tour")
    return float(instance.places.lengths(order, np.roll(order, -1)).sum())


def by_fast_tsp(instance: Instance, seconds: float, seed: int) -> float:
    return length_of(instance, fast_tsp.find_tour(matrix_of(instance), seconds, max_threads=1))


def by_or_tools(instance: Instance, seconds: float, seed: int) -> float:
    from ortools.constraint_solver import pywrapcp, routing_enums_pb2

    manager = pywrapcp.RoutingIndexManager(len(instance.places.ids), 1, 0)
    model = pywrapcp.RoutingModel(manager)
    search = pywrapcp.DefaultRoutingSearchParameters()
    model.SetArcCostEvaluatorOfAllVehicles(model.RegisterTransitMatrix(matrix_of(instance)))
    search.first_solution_strategy = routing_enums_pb2.FirstSolutionStrategy.PATH_CHEAPEST_ARC
    search.local_search_metaheuristic = routing_enums_pb2.LocalSearchMetaheuristic.GUIDED_LOCAL_SEARCH
    search.time_limit.FromMilliseconds(int(1000 * seconds))
    solution = model.SolveWithParameters(search)
    order = [model.Start(0)]
    while solution and not model.IsEnd(following := solution.Value(model.NextVar(order[-1]))):
        order.append(following)
    return length_of(instance, list(map(manager.IndexToNode, order))) if solution else np.inf


def mean_gap(solver: Callable[..., float], instance: Instance, seconds: float, seeds: int = SEEDS) -> float:
    return mean(instance.gap(solver(instance, seconds, seed)) for seed in range(seeds))


def beside_peers(known: dict[str, Instance], seconds: float) -> tuple[str, dict[str, float]]:
    solvers = {"antgpu": (ours, SEEDS), "fast-tsp": (by_fast_tsp, SEEDS), "OR-Tools": (by_or_tools, 1)}
    gaps = {
        title: {name: mean_gap(solver, known[name], seconds, seeds) for name in REQUIRED}
        for title, (solver, seeds) in solvers.items()
    }
    rows = [
        (title, *(f"{gap:.3f}" if gap < np.inf else "no tour" for gap in row.values()))
        for title, row in gaps.items()
    ]
    losses = [name for name in REQUIRED if min(row[name] for row in gaps.values()) < gaps["antgpu"][name]]
    verdict = f"antgpu loses on {', '.join(losses)}." if losses else "antgpu loses on none of these."
    return f"{table((f'{seconds} s', *REQUIRED), rows)}\n\n{verdict}", gaps["antgpu"]


def whole_sets(known: dict[str, Instance]) -> list[Target]:
    small = [it for it in known.values() if it.path.suffix == ".tsp" and len(it.places.ids) <= 200]
    optimal = sum(ours(it, 2) == it.optimum for it in small)
    worst, name = max(
        (it.gap(ours(it, SECONDS)), name) for name, it in known.items() if it.path.suffix == ".atsp"
    )
    run = measure(*ANTGPU, "solve", known["usa13509"].path, "--time", 60, "--backend", "serial", "--json")
    gap = known["usa13509"].gap(run.summary["length"])
    return [
        Target(
            "Symmetric instances up to 200 cities at their optimum in 2 s",
            f"{len(small)}",
            f"{optimal}",
            optimal == len(small),
        ),
        Target(
            "The worst asymmetric instance in 5 s",
            "1%",
            f"{worst:.2f}%" + f" ({name})" * (worst > 0),
            worst <= 1,
        ),
        Target("usa13509 in 60 s", "1%", f"{gap:.3f}%", gap <= 1),
        Target("Its peak memory", "1000 MB", f"{run.peak_mb:.0f} MB", run.peak_mb <= 1000),
    ]


def short_runs(known: dict[str, Instance]) -> list[Target]:
    gaps = [
        [mean_gap(solver, known[name], SHORT_SECONDS, SHORT_SEEDS) for solver in (ours, by_fast_tsp)]
        for name in SHORT_NAMES
    ]
    our_gap, their_gap = np.mean(gaps, axis=0)
    what = f"Mean gap on {', '.join(SHORT_NAMES)} in {SHORT_SECONDS} s, {SHORT_SEEDS} seeds"
    return [
        Target(f"{what}: {name}", f"{most:.3f}%", f"{our_gap:.3f}%", our_gap <= most)
        for name, most in (("fast-tsp's", their_gap), ("half of that, the goal", their_gap / 2))
    ]


def clustered(places: int, seconds: float, most: float) -> Target:
    rng = np.random.default_rng(0)
    centres = rng.uniform(0, 1e6, (CLUSTERS, 2))
    points = centres[rng.integers(CLUSTERS, size=places)] + rng.normal(0, 20, (places, 2))
    ratio = antgpu.solve(points, time=seconds).length / antgpu.solve(centres, time=1).length
    what = f"{places:,} places in {CLUSTERS} tight clusters in {seconds} s, over the tour of their centres"
    return Target(what, f"{most}", f"{ratio:.3f}", ratio <= most)


def headlines() -> list[Target]:
    return [*short_runs(instances()), clustered(20_000, 5, 1.05), clustered(100_000, 30, 1.08)]


def main() -> None:
    known = instances()
    with tempfile.TemporaryDirectory() as folder:
        antgpu.solve(BUNDLED / "islands.csv", generations=30, out=folder)
        shutil.copy(Path(folder) / "tour.png", REPORTS)
    comparison, gaps = beside_peers(known, SECONDS)
    goals = [
        Target(f"{name} in 5 s", f"{most}%", f"{gaps[name]:.3f}%", gaps[name] <= most)
        for name, most in REQUIRED.items()
    ]
    goals += whole_sets(known) + headlines()
    short, _ = beside_peers(known, SHORT_SECONDS)
    ablation = [
        (
            title,
            *(
                f"{mean_gap(partial(ours, operators=operators), known[name], seconds):.3f}"
                for name, seconds in ABLATED.items()
            ),
        )
        for title, operators in ABLATIONS.items()
    ]
    goals.append(
        Target(
            "The worst miss of `--time`, over all runs here",
            "10%",
            f"{max(overruns):.1%}",
            max(overruns) <= 0.1,
        )
    )
    versions = (metadata.version(package) for package in ("fast-tsp", "ortools"))
    write_report(
        "tours",
        "Tours",
        targets(goals),
        "Figures are percent above the optimum, on one thread, compiled already. Tables are means of "
        f"{SEEDS} runs.",
        "## Beside other solvers",
        "fast-tsp {} is Lin-Kernighan in Rust. OR-Tools {} runs guided local search, once. Both get "
        "their distance matrix for free, while antgpu's time includes all its preparation.".format(*versions),
        comparison,
        short,
        "## What each part adds",
        "The times are short, so that differences show. Means of so few runs differ by chance in the "
        "second decimal.",
        table(("", *(f"{name}, {seconds} s" for name, seconds in ABLATED.items())), ablation),
        "![The bundled sample](tour.png)",
    )

"""The own time and the memory of a search of arrays, beside evosax and EvoX."""

import json
import sys
from itertools import product

from benchmarks.array_runs import LONGEST_SECONDS, Run
from benchmarks.array_tasks import POPULATION
from benchmarks.common import REPORTS, Measured, Section, Target, measure, table, write_sections

GENES = 100_000
MOST_GENES = 1_000_000
GENERATIONS = 8
SPARE_MB = 300
FRONTS = {"ZDT1": 2, "DTLZ2": 3}
FRONT_SIZES = (10_000, 1000)
FRONT_GENERATIONS = 50
PEERS = (
    *(("evosax", name) for name in ("CR_FM_NES", "Sep_CMA_ES", "PGPE", "Open_ES")),
    *(("EvoX", name) for name in ("OpenES", "SNES")),
)


def _devices() -> list[str]:
    import torch

    return ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]


def _measured(run: Run) -> Measured:
    return measure(
        sys.executable, "-m", "benchmarks.array_runs", json.dumps(run), PYTHONPATH=str(REPORTS.parent)
    )


def _name(run: Run) -> str:
    return f"{run.solver} `{run.algorithm}`" + " on the GPU" * (run.device == "cuda")


def _shares(what: str, share: float, required: float, goal: float) -> list[Target]:
    limits = {"required": required, "goal": goal}
    return [
        Target(f"{what} ({kind})", f"{most}", f"{share:.2g}", share <= most) for kind, most in limits.items()
    ]


def many_genes() -> Section:
    solvers = [("antgpu", "nes"), ("antgpu", "cmaes"), *PEERS]
    runs = [
        Run(*solver, POPULATION, GENERATIONS, GENES, device=device)
        for device in _devices()
        for solver in solvers
        if device == "cpu" or solver[0] != "evosax"
    ]
    runs += [Run("antgpu", "nes", POPULATION, GENERATIONS, MOST_GENES, device=it) for it in _devices()]
    _measured(runs[0]._replace(genes=10))  # since compiling takes memory
    results = {run: _measured(run) for run in runs}
    seconds = {run: result.summary["seconds"] for run, result in results.items()}
    rows = [
        (_name(run), f"{run.genes:,}", f"{1000 * seconds[run]:,.1f}", f"{result.peak_mb:,.0f}")
        for run, result in results.items()
    ]
    on_cpu = [run for run in runs if run.device == "cpu"]
    fastest = min(seconds[run] for run in on_cpu if run.solver != "antgpu")
    checks = _shares("Share of the fastest peer's time", seconds[runs[0]] / fastest, 0.2, 0.1)
    for run in on_cpu:
        if run.algorithm == "nes":
            spare = results[run].peak_mb - 4 * run.population * run.genes / 1e6
            what = f"MB beside the population, at {run.genes:,} genes"
            checks.append(Target(what, str(SPARE_MB), f"{spare:.0f}", spare <= SPARE_MB))
    text = (
        f"The time of one generation of {POPULATION} individuals in float32, with a function that costs next "
        "to nothing. Each solver has a process of its own on one core, and the memory is that whole "
        "process's peak on the host. evosax is compiled by JAX; EvoX runs without `torch.compile`. Medians, "
        "after three generations." + " No GPU has been measured." * ("cuda" not in _devices())
    )
    return Section(["## Many genes", text, table(("Solver", "Genes", "ms", "MB"), rows)], checks)


def large_fronts() -> Section:
    rows = []
    checks = []
    for (problem, objectives), size in product(FRONTS.items(), FRONT_SIZES):
        runs = [
            Run(*solver, size, FRONT_GENERATIONS, objectives=objectives, device=device)
            for device in _devices()
            for solver in (("antgpu", "nsga2"), ("EvoX", "NSGA2"))
        ]
        _measured(runs[0]._replace(generations=2))  # to compile
        results = [_measured(run).summary for run in runs]
        for run, result in zip(runs, results, strict=True):
            milliseconds = "over " * ("is_cut_short" in result) + f"{1000 * result['seconds']:,.1f}"
            volume = f"{result['hypervolume']:.4f}" if "hypervolume" in result else "-"
            rows.append((problem, f"{size:,}", _name(run), milliseconds, volume))
        ours, theirs = results[:2]
        what = f"{problem}, {size:,} individuals"
        share = "share of EvoX's time" + ", at most" * ("is_cut_short" in theirs)
        checks += _shares(f"{what}: {share}", ours["seconds"] / theirs["seconds"], 0.2, 0.05)
        if least := theirs.get("hypervolume"):
            own = ours["hypervolume"]
            checks.append(Target(f"{what}: hypervolume", f"{least:.4f}", f"{own:.4f}", own >= least))
    text = (
        f"The time of one generation on one core, and the hypervolume after {FRONT_GENERATIONS} generations. "
        "Its reference is 1.1 in each objective, but 5 in ZDT1's second. EvoX is given up when a generation "
        f"takes over {LONGEST_SECONDS} s. So the fronts are also compared at 1,000 individuals, which antgpu "
        "ranks in the same way."
    )
    headers = "Problem", "Individuals", "Solver", "ms", "Hypervolume"
    return Section(["## Large fronts", text, table(headers, rows)], checks)


def main() -> None:
    write_sections("arrays", "Arrays, beside evosax and EvoX", [many_genes(), large_fronts()])

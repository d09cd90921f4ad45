"""What `minimize` finds with many genes and no settings, beside evosax's strategies with a good step size."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import mean, median

import torch

import antgpu
from antgpu.backends.host import available_cores
from benchmarks.array_peers import LEARNING_RATE, STRATEGIES, evosax_result
from benchmarks.array_tasks import EVALUATIONS, POPULATION, TASKS, task_named
from benchmarks.common import Target, table, targets, write_report

OURS = "antgpu"
SEEDS = (11, 12, 13)  # none of which the strategy was tuned on
MOST_GENES_FOR_ALL_SEEDS = 10_000
LEVEL = 1.05  # times the best peer's loss


def _loss(solver: str, name: str) -> float:
    """A peer's step size is the one that does best on the first seed."""
    torch.set_num_threads(1)
    task = task_named(name, SEEDS[0])
    seeds = SEEDS if len(task.x0) <= MOST_GENES_FOR_ALL_SEEDS else SEEDS[:1]
    if solver == OURS:
        tasks = {seed: task_named(name, seed) for seed in seeds}
        settings = {"vectorized": True, "population": POPULATION, "evaluations": EVALUATIONS}
        return mean(
            antgpu.minimize(it.loss, x0=it.x0, seed=seed, **settings).fun for seed, it in tasks.items()
        )
    first, step = min((evosax_result(solver, task, step, seeds[0]), step) for step in task.steps)
    return mean([first, *(evosax_result(solver, task_named(name, seed), step, seed) for seed in seeds[1:])])


def main() -> None:
    solvers = OURS, *STRATEGIES
    with ProcessPoolExecutor(available_cores(), get_context("spawn")) as pool:
        runs = {name: [pool.submit(_loss, solver, name) for solver in solvers] for name in TASKS}
        losses = {name: [run.result() for run in row] for name, row in runs.items()}
    rows = []
    checks = []
    for name, (ours, *theirs) in losses.items():
        rows.append((name, f"{len(task_named(name, 0).x0):,}", *(f"{loss:.3g}" for loss in (ours, *theirs))))
        middle, best = median(theirs), min(theirs)
        checks += [
            Target(
                f"{name}: below the peers' median (required)", f"{middle:.3g}", f"{ours:.3g}", ours < middle
            ),
            Target(
                f"{name}: within 5% of their best (goal)", f"{best:.3g}", f"{ours:.3g}", ours <= LEVEL * best
            ),
        ]
    method = (
        f"The loss after {EVALUATIONS:,} evaluations in batches of {POPULATION}; lower is better. The tasks "
        "are PyTorch code of our own, in `benchmarks/array_tasks.py`, and antgpu's strategy was tuned on "
        "them, with other seeds. antgpu gets `x0` alone. Each of evosax's strategies gets the best of two or "
        f"three step sizes, and Adam a learning rate of {LEARNING_RATE} times that. Its loss is the better "
        "of its best sample and its last mean. Each figure is the mean of three seeds, but the ellipsoid "
        "has one. The policy ends near 2 or near 4, so its mean says how often a strategy finds the better "
        "swing."
    )
    results = table(("Task", "Genes", *solvers), rows)
    write_report("strategies", "Many genes, beside evosax", method, results, "## Targets", targets(checks))

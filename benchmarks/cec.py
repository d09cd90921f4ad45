"""`auto` on CEC 2017's rugged functions, beside three of minionpy's algorithms."""

from concurrent.futures import ProcessPoolExecutor
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

import antgpu
from antgpu.backends.host import available_cores
from benchmarks.common import Target, table, targets, write_report

FUNCTIONS = (1, *range(3, 31))  # the second was withdrawn
GROUPS = {"Unimodal": (1, 3), "Multimodal": (4, 10), "Hybrid": (11, 20), "Composition": (21, 30)}
DIMENSIONS = (10, 30)
SEEDS = (101, 102, 103)  # none of which `auto` was tuned on
PEERS_SEEDS = (1, 2, 3)
EVALUATIONS_PER_DIMENSION = 2500
SOLVED = 1e-8  # a smaller error counts as none
TIE = 0.01  # as a share of the least error
AUTO = "antgpu `auto`"
PEERS = {"ARRDE": "ARRDE", "L-SHADE": "LSHADE", "BIPOP-CMA-ES": "BIPOP_aCMAES"}


def error_of(solver: str, dimensions: int, function: int, seed: int) -> float:
    import minionpy

    problem = minionpy.CEC2017Functions(function, dimensions)
    budget = EVALUATIONS_PER_DIMENSION * dimensions
    values: list[float] = []

    def watched(points: Any) -> list[float]:
        new = problem(np.asarray(points).tolist())
        values.extend(new)
        return new

    if solver == AUTO:
        options = {"evaluations": budget, "target": problem.f_opt + SOLVED, "seed": seed}
        antgpu.minimize(watched, problem.bounds, vectorized=True, **options)
    else:
        minionpy.Minimizer(watched, problem.bounds, algo=PEERS[solver], maxevals=budget, seed=seed).optimize()
    return max(SOLVED, min(values[:budget]) - problem.f_opt)


def errors_of(solver: str, dimensions: int) -> NDArray[np.float64]:
    """As [function, seed]."""
    runs = list(product([solver], [dimensions], FUNCTIONS, SEEDS if solver == AUTO else PEERS_SEEDS))
    with ProcessPoolExecutor(available_cores()) as pool:
        return np.reshape(list(pool.map(error_of, *zip(*runs, strict=True))), (len(FUNCTIONS), -1))


def main() -> None:
    solvers = AUTO, *PEERS
    rows = []
    checks = []
    for dimensions in DIMENSIONS:
        errors = np.array([errors_of(solver, dimensions).mean(axis=1) for solver in solvers])
        least = errors.min(axis=0)
        is_best = errors <= (1 + TIE) * least
        ranks = rankdata(np.where(is_best, least, errors), axis=0)
        by_group = [ranks[:, np.isin(FUNCTIONS, range(it[0], it[1] + 1))] for it in GROUPS.values()]
        for row, solver in enumerate(solvers):
            means = (f"{some[row].mean():.2f}" for some in (ranks, *by_group))
            rows.append((solver, str(dimensions), *means, str(is_best[row].sum())))
        ours, *theirs = ranks.mean(axis=1)
        wins = int(is_best[0].sum())
        wanted = -(-2 * len(FUNCTIONS) // 3)
        checks += [
            Target(
                f"d = {dimensions}: mean rank (required)",
                f"below {min(theirs):.2f}",
                f"{ours:.2f}",
                ours < min(theirs),
            ),
            Target(f"d = {dimensions}: best or tied (goal)", str(wanted), str(wins), wins >= wanted),
        ]
    method = (
        "The 29 functions of the CEC 2017 competition (Awad and others, 2016; here from `minionpy`, as are "
        "the peers, with their defaults), with 2,500 d evaluations in d dimensions. On each function the "
        "solvers are ranked by their mean error over three seeds; 1 is best, and within 1% of the best is a "
        "tie. `auto` was tuned on these functions and on BBOB, with other seeds."
    )
    headers = "Solver", "d", "Mean rank", *GROUPS, "Best or tied"
    write_report("cec", "CEC 2017", method, table(headers, rows), targets(checks))

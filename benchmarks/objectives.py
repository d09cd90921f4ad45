"""Fronts of three to eight objectives, beside pymoo's NSGA-III."""

from statistics import median
from typing import Any

import numpy as np

import antgpu
from benchmarks.common import Target, table, targets, write_report
from benchmarks.minimize import timed

SEEDS = (1, 2, 3)
PROBLEMS = ("dtlz1", "dtlz2", "c1dtlz1", "c2dtlz2")
# By the count of objectives, as in Deb and Jain (2014): the divisions of each layer of directions.
DIVISIONS = {3: (12,), 5: (6,), 8: (3, 2)}
GENERATIONS = {"dtlz1": 400, "dtlz2": 200}
REFERENCE = 1.1  # times the true front's worst, in each objective
MOST_EXACT_OBJECTIVES = 5


def _directions(objectives: int) -> Any:
    from pymoo.util.ref_dirs import get_reference_directions

    layers = (
        get_reference_directions("das-dennis", objectives, n_partitions=count, scaling=0.5**layer)
        for layer, count in enumerate(DIVISIONS[objectives])
    )
    return np.vstack(list(layers))


def _our_front(problem: Any, size: int, evaluations: int, seed: int) -> Any:
    last: dict[str, Any] = {}

    def values(x: Any) -> Any:
        last.update(problem.evaluate(x, return_as_dictionary=True))
        return last["F"]

    result = antgpu.minimize(
        values,
        list(zip(problem.xl, problem.xu, strict=True)),
        constraints=(lambda _: last["G"]) if problem.n_ieq_constr else None,
        **{"objectives": problem.n_obj, "population": size, "evaluations": evaluations, "seed": seed},
        vectorized=True,
    )
    return result.front.fun if result.feasible else None


def _pymoo_front(problem: Any, size: int, evaluations: int, seed: int) -> Any:
    from pymoo.algorithms.moo.nsga3 import NSGA3
    from pymoo.optimize import minimize

    return minimize(problem, NSGA3(_directions(problem.n_obj), size), ("n_eval", evaluations), seed=seed).F


def hypervolume(front: Any, name: str) -> float:
    import moocore

    if front is None:
        return 0
    shares = front / (0.5 if name.endswith("dtlz1") else 1)
    measure = moocore.hypervolume if front.shape[1] <= MOST_EXACT_OBJECTIVES else moocore.hv_approx
    return float(measure(shares, ref=np.full(front.shape[1], REFERENCE)))


def compared(name: str, objectives: int, solver: Any) -> tuple[float, float]:
    """The median hypervolume and seconds."""
    from pymoo.problems import get_problem

    kind = name[-5:]
    problem = get_problem(name, n_obj=objectives, n_var=objectives + (4 if kind == "dtlz1" else 9))
    size = len(_directions(objectives))
    runs = [timed(solver, problem, size, size * GENERATIONS[kind], seed) for seed in SEEDS]
    return median(hypervolume(front, name) for front, _ in runs), median(seconds for _, seconds in runs)


def main() -> None:
    rows = []
    volumes = []
    times = []
    for name in PROBLEMS:
        for objectives in DIVISIONS:
            (ours, our_time), (theirs, their_time) = (
                compared(name, objectives, solver) for solver in (_our_front, _pymoo_front)
            )
            volumes.append(ours / theirs if theirs else np.inf)
            times.append(our_time / their_time)
            figures = f"{ours:.4f}", f"{theirs:.4f}", f"{our_time:.2f}", f"{their_time:.2f}"
            rows.append((name.upper(), str(objectives), *figures))
    checks = [
        Target(
            "Least share of NSGA-III's hypervolume (required)", "1", f"{min(volumes):.4f}", min(volumes) >= 1
        ),
        Target("The same (goal)", "1.02", f"{min(volumes):.4f}", min(volumes) >= 1.02),
        Target("Largest share of pymoo's time (required)", "0.33", f"{max(times):.2f}", max(times) <= 1 / 3),
    ]
    method = (
        "pymoo's own problems, of which the last two have a constraint. Both solvers get Deb and Jain's "
        "populations (91, 210 and 156), for 400 generations on DTLZ1 and 200 on DTLZ2. The hypervolume is "
        "up to 1.1 times the true front's worst in each objective, and with eight objectives it is "
        "moocore's estimate. Medians of three seeds."
    )
    headers = "Problem", "Objectives", "Hypervolume", "NSGA-III's", "Seconds", "pymoo's"
    write_report(
        "objectives", "Many objectives, beside NSGA-III", method, table(headers, rows), targets(checks)
    )

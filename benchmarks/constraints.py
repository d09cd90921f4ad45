"""`minimize` under constraints: pymoo's g problems, and each algorithm on equalities."""

import math
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import scipy.optimize
from scipy.optimize import LinearConstraint, NonlinearConstraint

import antgpu
from antgpu.backends.host import available_cores
from benchmarks.common import table, write_report

G_PROBLEMS = [number for number in range(1, 25) if number != 20]  # g20 has no known feasible point
G_EVALUATIONS = 10_000
SEEDS = range(5)
SOLVED = 1e-3  # pymoo's best values allow each equality to be off by 1e-4
ALGORITHMS = ("auto", "cmaes", "de", "ga")


class Outcome(NamedTuple):
    error: float  # as a share of the best known value. It is infinite if the answer is infeasible
    equality_calls: float  # for each evaluation
    seconds: float


def _g_problem(number: int, seed: int) -> Outcome:
    from pymoo.problems import get_problem

    problem = get_problem(f"g{number}")
    calls = dict.fromkeys("FGH", 0)

    def part(name: str) -> Callable[[Any], Any]:
        def values(points: Any) -> Any:
            calls[name] += len(points)
            with np.errstate(all="ignore"):
                return problem.evaluate(points, return_values_of=[name])

        return values

    constraints = [part("G")] * bool(problem.n_ieq_constr)
    constraints += [NonlinearConstraint(part("H"), 0, 0)] * bool(problem.n_eq_constr)
    bounds = np.column_stack([problem.xl, problem.xu])
    result = antgpu.minimize(
        part("F"), bounds, constraints=constraints, vectorized=True, evaluations=G_EVALUATIONS, seed=seed
    )
    best = float(problem.pareto_front().ravel()[0])
    error = (result.fun - best) / abs(best) if result.feasible else math.inf
    return Outcome(error, calls["H"] / max(1, result.nfev), result.seconds["total"])


class Known(NamedTuple):
    function: Callable[[Any], float]
    bounds: list[tuple[float, float]]
    constraints: list[Any]
    best: float


def _portfolio(assets: int) -> Known:
    rng = np.random.default_rng(1)
    factors = rng.normal(0.1, 0.1, (assets, 3))
    risk = factors @ factors.T + np.diag(rng.uniform(0.01, 0.06, assets))
    rules = [LinearConstraint(np.ones(assets), 1, 1), LinearConstraint(rng.uniform(0, 0.2, assets), 0.15)]
    bounds = [(0.0, 0.4)] * assets
    start = np.full(assets, 1 / assets)
    best = scipy.optimize.minimize(lambda w: w @ risk @ w, start, bounds=bounds, constraints=rules, tol=1e-15)
    return Known(lambda w: w @ risk @ w, bounds, rules, best.fun)


def _parts_of(total: float) -> Known:
    weights = np.arange(1.0, 6)
    whole = LinearConstraint(np.ones(5), total, total)
    return Known(lambda x: -weights @ np.sqrt(x), [(0, total)] * 5, [whole], -math.sqrt(55 * total))


def _sphere(dimensions: int) -> Known:
    slope = np.arange(1.0, dimensions + 1)
    on_it = NonlinearConstraint(lambda x: x @ x, 1, 1)
    return Known(lambda x: slope @ x, [(-2, 2)] * dimensions, [on_it], -float(np.linalg.norm(slope)))


EQUALITIES = {
    "A portfolio of 30 assets, with a least return": lambda: _portfolio(30),
    "Five parts that sum to 1e-6": lambda: _parts_of(1e-6),
    "Five parts that sum to 1e6": lambda: _parts_of(1e6),
    "A slope on a sphere, in 8 dimensions": lambda: _sphere(8),
}


def _error_on(name: str, algorithm: str, seed: int) -> float:
    function, bounds, constraints, best = EQUALITIES[name]()
    result = antgpu.minimize(function, bounds, constraints=constraints, algorithm=algorithm, seed=seed)
    return abs(result.fun / best - 1) if result.feasible else math.inf


def _g_row(number: int, outcomes: Any) -> tuple[str, ...]:
    errors, calls, seconds = outcomes.T
    solved = f"{np.count_nonzero(errors < SOLVED)} of {len(errors)}"
    figures = f"{max(0, np.median(errors)):.0e}", f"{np.median(calls):.0f}", f"{np.median(seconds):.1f}"
    return f"g{number}", solved, *figures


def main() -> None:
    with ProcessPoolExecutor(available_cores()) as pool:
        outcomes = list(pool.map(_g_problem, *zip(*product(G_PROBLEMS, SEEDS), strict=True)))
        errors = list(pool.map(_error_on, *zip(*product(EQUALITIES, ALGORITHMS, SEEDS), strict=True)))
    by_problem = np.reshape(outcomes, (len(G_PROBLEMS), len(SEEDS), -1))
    worst = np.reshape(errors, (len(EQUALITIES), len(ALGORITHMS), -1)).max(axis=2)
    write_report(
        "constraints",
        "Constraints",
        "## Equalities with each algorithm",
        "The worst error of five seeds, as a share of the optimum, with the default budget. The portfolio's "
        "optimum is from scipy's SLSQP, and the others are exact.",
        table(
            ("Problem", *(f"`{name}`" for name in ALGORITHMS)),
            [(name, *(f"{error:.0e}" for error in row)) for name, row in zip(EQUALITIES, worst, strict=True)],
        ),
        "## The g problems",
        "These are the constrained problems of CEC 2006, as pymoo has them, but for g20, which has no known "
        "feasible point. `auto` has 10,000 evaluations, and equalities are given as scipy's "
        "`NonlinearConstraint`. A run has solved a problem if it is feasible and within 0.1% of the best "
        "known value. The other figures are medians. Repair calls an equality more often than the function, "
        "and takes most of the time where there is one.",
        table(
            ("Problem", "Solved", "Error", "Calls of the equalities for each evaluation", "Seconds"),
            list(map(_g_row, G_PROBLEMS, by_problem)),
        ),
    )

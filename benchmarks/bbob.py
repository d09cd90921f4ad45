"""`minimize` on the 24 BBOB functions, beside pycma, modcma and scipy."""

from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from itertools import product
from typing import Any

import cocoex
import numpy as np
from numpy.typing import NDArray

import antgpu
from antgpu.backends.host import available_cores
from benchmarks.common import Target, table, targets, write_report

FUNCTIONS = range(1, 25)
INSTANCES = (1, 2, 3)
UNSEEN_INSTANCES = (71, 72, 73)
BOUND = 5
BUDGETS = (100, 1000, 10_000)  # evaluations for each dimension
PRECISIONS = np.logspace(2, -8, 51)
REQUIRED = (0.44, 0.69, 0.86)
GOAL = (0.50, 0.75, 0.92)


class Finished(Exception):
    pass


class Watched:
    """A BBOB function that notes its best error at each budget, and ends the run when nothing can change."""

    def __init__(self, function: int, dimensions: int, instance: int) -> None:
        self._problem = cocoex.BareProblem("bbob", function, dimensions, instance)
        self._optimum = self._problem.best_value()
        self.dimensions = dimensions
        self.budget = BUDGETS[-1] * dimensions
        self.errors: list[float] = []

    def __call__(self, x: Any) -> float:
        value = float(self._problem(np.asarray(x, float)))
        self.errors.append(value - self._optimum)
        if len(self.errors) >= self.budget or self.errors[-1] <= PRECISIONS[-1]:
            raise Finished
        return value

    def shares(self) -> list[float]:
        return [float((min(self.errors[: each * self.dimensions]) <= PRECISIONS).mean()) for each in BUDGETS]


def with_antgpu(algorithm: str) -> Callable[[Watched, int], object]:
    def run(f: Watched, seed: int) -> object:
        space = [(-BOUND, BOUND)] * f.dimensions
        return antgpu.minimize(f, space, evaluations=f.budget, algorithm=algorithm, seed=seed)

    return run


def with_pycma(f: Watched, seed: int) -> None:
    import cma

    rng = np.random.default_rng(seed)
    options = {"bounds": [-BOUND, BOUND], "seed": seed, "verbose": -9, "verb_log": 0}
    cma.fmin2(f, lambda: rng.uniform(-4, 4, f.dimensions), 2, options, restarts=9, bipop=True)


def with_modcma(f: Watched, seed: int) -> None:
    from modcma import c_maes

    c_maes.utils.set_seed(seed)
    modules = c_maes.parameters.Modules()
    modules.active = True
    modules.restart_strategy = c_maes.options.RestartStrategy.BIPOP
    modules.bound_correction = c_maes.options.CorrectionMethod.MIRROR
    c_maes.ModularCMAES(c_maes.parameters.Settings(f.dimensions, modules, sigma0=2, budget=f.budget)).run(f)


def with_scipy(f: Watched, seed: int) -> None:
    from scipy.optimize import differential_evolution

    differential_evolution(f, [(-BOUND, BOUND)] * f.dimensions, maxiter=10**6, tol=0, rng=seed)


SOLVERS = {
    "antgpu `auto`": with_antgpu("auto"),
    "antgpu `cmaes`": with_antgpu("cmaes"),
    "antgpu `de`": with_antgpu("de"),
    "pycma, BIPOP": with_pycma,
    "modcma, BIPOP": with_modcma,
    "scipy, differential evolution": with_scipy,
}
AUTO = "antgpu `auto`"
PYCMA = "pycma, BIPOP"


def one_run(solver: str, dimensions: int, function: int, instance: int) -> list[float]:
    f = Watched(function, dimensions, instance)
    with suppress(Finished):
        SOLVERS[solver](f, 100 * instance + function)
    return f.shares()


def shares_of(solver: str, dimensions: int, instances: Iterable[int] = INSTANCES) -> NDArray[np.float64]:
    """As [function, budget], averaged over the instances."""
    runs = [(solver, dimensions, *run) for run in product(FUNCTIONS, instances)]
    with ProcessPoolExecutor(available_cores()) as pool:
        shares = list(pool.map(one_run, *zip(*runs, strict=True)))
    return np.reshape(shares, (len(FUNCTIONS), -1, len(BUDGETS))).mean(axis=1)


def _cells(shares: NDArray[np.float64]) -> list[str]:
    return [f"{share:.3f}" for share in shares.mean(axis=0)]


def _checks(results: dict[tuple[str, int], NDArray[np.float64]]) -> Iterable[Target]:
    for column, each in enumerate(BUDGETS):
        share = results[AUTO, 10][:, column].mean()
        for name, wanted in ("required", REQUIRED[column]), ("goal", GOAL[column]):
            yield Target(f"d = 10, {each:,} d ({name})", f"{wanted:.2f}", f"{share:.3f}", share >= wanted)
    for dimensions in 5, 20:
        ours, theirs = (results[solver, dimensions] for solver in (AUTO, PYCMA))
        is_met = bool((ours.mean(axis=0) >= theirs.mean(axis=0)).all())
        yield Target(
            f"d = {dimensions}, beside pycma", ", ".join(_cells(theirs)), ", ".join(_cells(ours)), is_met
        )


def main() -> None:
    runs = [*product(SOLVERS, [10]), *product([AUTO, PYCMA], [5, 20])]
    results = {run: shares_of(*run) for run in runs}
    rows = [(solver, str(dimensions), *_cells(shares)) for (solver, dimensions), shares in results.items()]
    rows.append((f"{AUTO}, instances 71 to 73", "10", *_cells(shares_of(AUTO, 10, UNSEEN_INSTANCES))))
    lead = results[AUTO, 10] - results[PYCMA, 10]
    losses = [
        f"at {each:,} d: "
        + (", ".join(f"f{it + 1}" for it in np.flatnonzero(lead[:, column] < -0.05)) or "none")
        for column, each in enumerate(BUDGETS)
    ]
    write_report(
        "bbob",
        "BBOB",
        "BBOB is the field's standard set of 24 test functions (Hansen and others, 2009; here from "
        "`coco-experiment`). Each is run once on each of its instances 1 to 3, in [-5, 5], with 10,000 d "
        "evaluations in d dimensions. A figure is the share of 51 errors, from 100 down to 1e-8, that were "
        "reached after so many evaluations. `auto` was tuned on other instances, and the last row is on "
        "three more that played no part in it.",
        table(("Solver", "d", *(f"{each:,} d" for each in BUDGETS)), rows),
        "pycma and modcma start with a step of 2; scipy has its defaults, but does not stop early. The "
        f"functions on which pycma leads `auto` by more than 0.05 at d = 10 are, {'; '.join(losses)}.",
        targets(_checks(results)),
    )

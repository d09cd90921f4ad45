"""`minimize` beside its peers: constraints, fronts, its own overhead, compiled speed, and small budgets."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np

import antgpu
from antgpu.backends import DeviceUnusable, open_backend
from benchmarks import functions
from benchmarks.common import Section, Target, table, write_sections

SEEDS = range(10)
TIMED_SEEDS = range(1, 6)
REFERENCE = 1.1  # for the hypervolume, in every objective
STATED_VOLUMES = {"zdt1": 0.870, "zdt3": 1.328, "zdt4": 0.868, "dtlz2": 0.707}
OVERHEAD_TARGETS = (
    ("pycma", 0.25, "required"),
    ("unbounded pycma", 0.25, "required"),
    ("unbounded modcma", 1.5, "required"),
    ("unbounded modcma", 1, "goal"),
)
INDIVIDUALS = 10_000
DIMENSIONS = 30
GENERATIONS = 100
RASTRIGIN_BOUNDS = [(-5.12, 5.12)] * DIMENSIONS


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    started = perf_counter()
    return work(*arguments), perf_counter() - started


def vessel() -> Section:
    results = [
        antgpu.minimize(
            functions.vessel_cost,
            functions.VESSEL_SPACE,
            constraints=[functions.vessel_limits],
            evaluations=20_000,
            seed=seed,
        )
        for seed in SEEDS
    ]
    worst = max(result.fun for result in results)
    hits = sum(result.feasible and result.fun < 6060 for result in results)
    text = (
        "The pressure vessel has two integer genes, two real ones and three constraints, and its best known "
        f"cost is 6059.714. With 20,000 evaluations the worst of ten seeds was {worst:.3f}."
    )
    return Section(
        ["## A constrained design", text],
        [Target("Pressure vessel below 6060", "9 of 10", f"{hits} of 10", hits >= 9)],
    )


def _our_front(problem: Any, seed: int) -> Any:
    space = list(zip(problem.xl, problem.xu, strict=True))
    settings = {"objectives": problem.n_obj, "population": 100, "evaluations": 25_000, "seed": seed}
    return antgpu.minimize(problem.evaluate, space, vectorized=True, **settings).front.fun


def _pymoo_front(problem: Any, seed: int) -> Any:
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.optimize import minimize

    return minimize(problem, NSGA2(pop_size=100), ("n_eval", 25_000), seed=seed).F


def fronts() -> Section:
    from pymoo.indicators.hv import HV
    from pymoo.problems import get_problem

    rows = []
    checks = []
    for name, stated in STATED_VOLUMES.items():
        problem = get_problem(name)
        volume_of = HV(ref_point=np.full(problem.n_obj, REFERENCE))
        runs = [
            [timed(solver, problem, seed) for solver in (_our_front, _pymoo_front)] for seed in TIMED_SEEDS
        ]
        ours, theirs = (median(volume_of(run[side][0]) for run in runs) for side in range(2))
        our_time, their_time = (median(run[side][1] for run in runs) for side in range(2))
        share = our_time / their_time
        rows.append((name.upper(), f"{ours:.4f}", f"{theirs:.4f}", f"{our_time:.2f}", f"{their_time:.2f}"))
        least = max(stated, theirs)
        checks.append(Target(f"{name.upper()}: hypervolume", f"{least:.4f}", f"{ours:.4f}", ours >= least))
        checks.append(Target(f"{name.upper()}: share of pymoo's time", "0.2", f"{share:.2f}", share <= 0.2))
    text = (
        "NSGA-II with a population of 100 and 25,000 evaluations, on pymoo's own vectorized problems. The "
        "hypervolume is the volume that a front dominates, up to 1.1 in each objective; more is "
        "better. Medians of five seeds."
    )
    headers = "Problem", "Hypervolume", "pymoo's", "Seconds", "pymoo's"
    return Section(["## Several objectives", text, table(headers, rows)], checks)


def _our_cmaes(f: Any, dimensions: int, seed: int) -> int:
    result = antgpu.minimize(
        f, [(-5, 5)] * dimensions, algorithm="cmaes", target=1e-8, evaluations=10**6, seed=seed
    )
    return result.nfev


def _pycma(f: Any, dimensions: int, seed: int, **bounds: Any) -> int:
    import cma

    options = {"ftarget": 1e-8, "seed": seed, "verbose": -9, "verb_log": 0, **bounds}
    return cma.CMAEvolutionStrategy(np.zeros(dimensions), 2, options).optimize(f).countevals


def _modcma(f: Any, dimensions: int, seed: int) -> int:
    from modcma import c_maes

    c_maes.utils.set_seed(seed)
    modules = c_maes.parameters.Modules()
    modules.active = True
    settings = c_maes.parameters.Settings(dimensions, modules, sigma0=2, target=1e-8, budget=10**6)
    search = c_maes.ModularCMAES(settings)
    search.run(f)
    return search.p.stats.evaluations


def overhead() -> Section:
    solvers = {
        "antgpu": _our_cmaes,
        "pycma": partial(_pycma, bounds=[-5, 5]),
        "unbounded pycma": _pycma,
        "unbounded modcma": _modcma,
    }
    rows = []
    checks = []
    for dimensions in 10, 40:
        runs = [
            {
                name: timed(solver, functions.rotated_ellipsoid(dimensions, seed), dimensions, seed)
                for name, solver in solvers.items()
            }
            for seed in TIMED_SEEDS
        ]
        seconds = {name: median(run[name][1] for run in runs) for name in solvers}
        for name in solvers:
            rows.append(
                (
                    name,
                    str(dimensions),
                    f"{median(run[name][0] for run in runs):,}",
                    f"{1000 * seconds[name]:,.0f}",
                )
            )
        for peer, most, kind in OVERHEAD_TARGETS:
            share = seconds["antgpu"] / seconds[peer]
            checks.append(
                Target(
                    f"`cmaes`, d = {dimensions}: share of {peer}'s time ({kind})",
                    f"{most}",
                    f"{share:.2f}",
                    share <= most,
                )
            )
    text = (
        "CMA-ES on a rotated ellipsoid written in Python, until the value is 1e-8. The function is so cheap "
        "that the time is the optimizer's own. The first two search [-5, 5]; bounds cost pycma time. "
        "modcma is compiled C++. Medians of five seeds."
    )
    return Section(
        ["## The optimizer's own time", text, table(("Solver", "d", "Evaluations", "ms"), rows)], checks
    )


def _our_generations(backend: str = "cpu") -> None:
    settings = {"algorithm": "de", "population": INDIVIDUALS, "evaluations": GENERATIONS * INDIVIDUALS}
    antgpu.minimize(functions.rastrigin, RASTRIGIN_BOUNDS, compiled=True, backend=backend, **settings)


def _scipy_generations() -> None:
    from scipy.optimize import differential_evolution

    def rastrigin(x: Any) -> Any:
        return (x * x + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=0)

    first = np.random.default_rng(0).uniform(-5.12, 5.12, (INDIVIDUALS, DIMENSIONS))
    settings = {"vectorized": True, "updating": "deferred", "polish": False, "tol": 0}
    differential_evolution(rastrigin, RASTRIGIN_BOUNDS, init=first, maxiter=GENERATIONS // 10 - 1, **settings)


def _evosax_generations() -> Callable[[], None]:
    import jax
    from evosax.algorithms import DifferentialEvolution

    def rastrigin(x: Any) -> Any:
        return (x * x + 10 - 10 * jax.numpy.cos(2 * np.pi * x)).sum(axis=1)

    key = jax.random.key(0)
    first = jax.random.uniform(key, (INDIVIDUALS, DIMENSIONS), minval=-5.12, maxval=5.12)
    algorithm = DifferentialEvolution(population_size=INDIVIDUALS, solution=first[0])
    parameters = algorithm.default_params

    @jax.jit
    def generation(state: Any, key: Any) -> Any:
        points, state = algorithm.ask(key, state, parameters)
        return algorithm.tell(key, points, rastrigin(points), state, parameters)[0]

    def run() -> None:
        state = algorithm.init(key, first, rastrigin(first), parameters)
        for own_key in jax.random.split(key, 2):
            state = generation(state, own_key)
        jax.block_until_ready(state)

    return run


def compiled() -> Section:
    solvers = {
        "antgpu, `cpu`": (_our_generations, GENERATIONS),
        "antgpu, `serial`": (lambda: _our_generations("serial"), GENERATIONS),
        "scipy, vectorized": (_scipy_generations, GENERATIONS // 10),
        "evosax, compiled by JAX": (_evosax_generations(), 2),
    }
    with suppress(DeviceUnusable):
        open_backend("cuda").close()
        solvers["antgpu, `cuda`"] = lambda: _our_generations("cuda"), GENERATIONS
    rates = {}
    rows = []
    for name, (work, generations) in solvers.items():
        first, *later = (timed(work)[1] for _ in range(4))
        rates[name] = generations * INDIVIDUALS / median(later)
        rows.append((name, str(generations), f"{rates[name]:,.0f}", f"{max(0, first - median(later)):.1f}"))
    ours = rates["antgpu, `cpu`"]
    peers = [rate for name, rate in rates.items() if "antgpu" not in name]
    text = (
        "Differential evolution with 10,000 individuals on Rastrigin's function in 30 dimensions, on the "
        "CPU's cores. evosax works in float32, and the others in float64. Medians of three runs, after a "
        "first one that also compiles." + ("" if "antgpu, `cuda`" in rates else " No GPU has been measured.")
    )
    headers = "Solver", "Generations timed", "Evaluations a second", "Extra seconds of the first run"
    check = Target(
        "Compiled: rate over the faster peer's", "above 1", f"{ours / max(peers):.1f}", ours > max(peers)
    )
    return Section(["## Compiled", text, table(headers, rows)], [check])


def _with_optuna(problem: functions.MixedProblem, sampler: Any) -> float:
    import optuna

    from benchmarks.studies import drawn

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=sampler)
    study.optimize(lambda trial: problem.function(**drawn(trial, problem.space)), 100)
    return study.best_value


def small_budgets() -> Section:
    from optuna.samplers import RandomSampler, TPESampler

    solvers = (
        lambda problem, seed: antgpu.minimize(*problem, evaluations=100, seed=seed).fun,
        lambda problem, seed: _with_optuna(problem, TPESampler(seed=seed)),
        lambda problem, seed: _with_optuna(problem, RandomSampler(seed=seed)),
    )
    runs = np.array(
        [
            [[timed(solver, problem, seed) for seed in SEEDS] for solver in solvers]
            for problem in functions.MIXED_PROBLEMS.values()
        ]
    )
    values = np.median(runs[..., 0], axis=2)
    seconds = np.median(runs[..., 1], axis=(0, 2))
    rows = [
        (name, *(f"{value:.3g}" for value in row))
        for name, row in zip(functions.MIXED_PROBLEMS, values, strict=True)
    ]
    rows.append(("Seconds of the optimizer's own", *(f"{each:.2f}" for each in seconds)))
    checks = []
    for column, peer in (2, "random search (required)"), (1, "Optuna (goal)"):
        wins = int((values[:, 0] < values[:, column]).sum())
        checks.append(
            Target(
                f"100 evaluations: ahead of {peer}", f"{len(values)} problems", str(wins), wins == len(values)
            )
        )
    text = (
        "The best value after 100 evaluations, as the median of ten seeds; lower is better. The problems mix "
        "reals, integers and choices. They are formulas of our own, in `benchmarks/functions.py`."
    )
    return Section(
        ["## Small budgets", text, table(("Problem", "antgpu", "Optuna's default", "Random search"), rows)],
        checks,
    )


def headlines() -> list[Target]:
    return [*fronts().checks, *overhead().checks]


def main() -> None:
    sections = [section() for section in (fronts, overhead, compiled, vessel, small_budgets)]
    write_sections("minimize", "`minimize` beside its peers", sections)

"""How good the champion truly is: beside a long search, Optuna and random search."""

import math
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import optuna
from numpy.typing import NDArray

import antgpu
from antgpu.backends import open_backend
from antgpu.engine.race import genome_of, race, repeat_runs
from antgpu.engine.scorer import Buffers, Scorer
from antgpu.progress import Tick
from antgpu.runs.evolution import Evolution
from antgpu.runs.limits import GenerationLimits
from benchmarks.common import REPORTS, Target, table, targets, write_report

GRAPHS = 10
TRUE_RUNS = 100_000
TRUE_STREAM = np.uint64(2**63 + 1)
LONG_SEARCH = {"colonies": 1000, "generations": 60, "trials": 16, "mutation": 0.05, "final_trials": 2}
CANDIDATES = 400
Genome = NDArray[np.float32]


class CountingScorer(Scorer):
    runs = 0

    def score(
        self, buffers: Buffers, before: Any = (), tick: Tick | None = None, is_rewound: bool = False
    ) -> None:
        self.runs += int(buffers.batch.jobs * buffers.batch.trials)
        super().score(buffers, before, tick, is_rewound)


def default_run(problem: antgpu.Foraging, seed: int) -> tuple[antgpu.Estimate, int]:
    """The champion, and the colony runs that it took to choose it."""
    scorer = CountingScorer(problem, open_backend("cpu"))
    run = Evolution(scorer, {"seed": seed})
    for _ in range(GenerationLimits.usual_generations):
        run.advance()
    verdict = run.choose_champion()
    return verdict.champion, scorer.runs - run.settings.final_trials * (1 + len(verdict.baselines))


def mean_fitness(scorer: Scorer, genome: Genome, runs: int, stream: int | np.uint64) -> float:
    return float(repeat_runs(scorer, genome[None], runs, np.uint64(stream)).fitness.mean(dtype=float))


def random_genomes(scorer: Scorer, count: int) -> Genome:
    low, high = np.array([gene[1:] for gene in scorer.problem.genes]).T
    return np.random.default_rng(0).uniform(low, high, (count, len(low))).astype(np.float32)


def random_search(scorer: Scorer, budget: int) -> Genome:
    return min(
        random_genomes(scorer, CANDIDATES),
        key=lambda genome: mean_fitness(scorer, genome, budget // CANDIDATES, 1),
    )


def raced_random_search(scorer: Scorer, budget: int) -> Genome:
    field = max(
        size
        for size in range(2, budget // 40)
        if scorer.problem.first_race_runs * size * math.ceil(math.log2(size)) <= budget
    )
    return race(scorer, random_genomes(scorer, field), seed=0)


def optuna_search(scorer: Scorer, budget: int) -> Genome:
    def objective(trial: optuna.Trial) -> float:
        genome = np.array([trial.suggest_float(*gene) for gene in scorer.problem.genes], np.float32)
        return mean_fitness(scorer, genome, budget // CANDIDATES, 1)

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, n_trials=CANDIDATES)
    return genome_of(scorer.problem, study.best_params)


PEERS: dict[str, Callable[[Scorer, int], Genome]] = {
    "Optuna": optuna_search,
    "Random search": random_search,
    "Random search with our race": raced_random_search,
}


def one_graph(graph_seed: int) -> tuple[dict[str, float], dict[str, float], int]:
    """Each method's true fitness and seconds, and how many of two intervals cover the truth."""
    problem = antgpu.Foraging.random(graph_seed=graph_seed)
    scorer = Scorer(problem, open_backend("cpu"))
    covered = 0
    truth = {}
    seconds = {}

    def true_fitness(genome: Genome) -> float:
        return mean_fitness(scorer, genome, TRUE_RUNS, TRUE_STREAM)

    for seed in 1, 0:
        started = perf_counter()
        champion, budget = default_run(problem, seed)
        seconds["antgpu"] = perf_counter() - started
        truth["antgpu"] = true_fitness(genome_of(problem, champion.genes))
        covered += champion.interval[0] <= truth["antgpu"] <= champion.interval[1]
    for name, search in PEERS.items():
        started = perf_counter()
        genome = search(scorer, budget)
        seconds[name] = perf_counter() - started
        truth[name] = true_fitness(genome)
    long_search = antgpu.evolve(problem, seed=2, backend="cpu", **LONG_SEARCH)
    truth["Long search"] = true_fitness(genome_of(problem, long_search.champion.genes))
    return truth, seconds, covered


def draw_default_run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        antgpu.evolve(antgpu.Foraging.random(), out=folder)
        for picture in "convergence.png", "routes.png":
            shutil.copy(Path(folder) / picture, REPORTS)


def headlines() -> list[Target]:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    truth = one_graph(0)[0]
    gap = truth["antgpu"] / min(truth.values()) - 1
    return [Target("Champion above the best genome, on one graph", "12%", f"{gap:.1%}", gap <= 0.12)]


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    draw_default_run()
    truths, seconds, covered = zip(*map(one_graph, range(GRAPHS)), strict=True)
    gaps = {name: np.array([truth[name] / min(truth.values()) - 1 for truth in truths]) for name in truths[0]}
    middle = np.median(gaps["antgpu"])
    worst = gaps["antgpu"].max()
    goals = [
        Target("Champion above the best genome, median", "3%", f"{middle:.1%}", middle <= 0.03),
        Target("Champion above the best genome, worst", "12%", f"{worst:.1%}", worst <= 0.12),
        Target("95% intervals that cover the truth", "16 of 20", f"{sum(covered)} of 20", sum(covered) >= 16),
    ]
    methods = [
        (
            name,
            f"{np.median(gaps[name]):.1%}",
            f"{gaps[name].max():.1%}",
            f"{np.median([s[name] for s in seconds]):.1f}",
        )
        for name in seconds[0]
    ]
    write_report(
        "convergence",
        "Convergence",
        targets(goals),
        f"The default run on {GRAPHS} random graphs. *True* fitness is the mean of {TRUE_RUNS:,} fresh "
        "runs. The best genome is the truly best that any method here found, the long search among them "
        "(1000 colonies, 60 generations, 16 trials, 5% mutation). Intervals come from two seeds on each "
        "graph.",
        "## Beside other tuners",
        "Each gets as many colony runs as the default run took for its generations and its race, on the "
        f"same kernel. Optuna {optuna.__version__} (TPE) and random search share them among {CANDIDATES} "
        "candidates, all scored on the same seeds.",
        table(("Method", "Above the best, median", "Worst", "Seconds, median"), methods),
        "## True fitness by graph",
        table(
            ("Graph seed", *gaps),
            [(seed, *map("{:.5f}".format, truth.values())) for seed, truth in enumerate(truths)],
        ),
        "## The default run",
        "![Convergence](convergence.png)\n![Routes](routes.png)",
    )

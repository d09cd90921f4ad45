"""Choosing the champion under noise, and measuring it honestly."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from antgpu.engine.problem import Problem, Scores
from antgpu.engine.scorer import Scorer
from antgpu.engine.streams import Purpose, stream
from antgpu.errors import InputError
from antgpu.progress import Tick, advance, part_of


@dataclass(frozen=True)
class Estimate:
    """A genome, and its fitness on seeds that played no part in choosing it.

    Attributes:
        genes: Each gene's value, by name.
        fitness: The mean over `runs` runs. Lower is better.
        interval: An approximate 95% interval for that mean.
        runs: How many runs were averaged.
        measures: The problem's own figures, such as steps per delivery.
    """

    genes: dict[str, float]
    fitness: float
    interval: tuple[float, float]
    runs: int
    measures: dict[str, float] = field(default_factory=dict)


def interval_columns(interval: tuple[float, float]) -> dict[str, float]:
    return {"interval_low": interval[0], "interval_high": interval[1]}


def estimate_columns(estimate: Estimate) -> dict[str, Any]:
    """As a row of a table. A gene that is called like another column gets a prefix."""
    columns = {"fitness": estimate.fitness, **interval_columns(estimate.interval), "runs": estimate.runs}
    columns |= estimate.measures
    taken = {*columns, "name"}
    return columns | {
        f"gene_{name}" if name in taken else name: value for name, value in estimate.genes.items()
    }


def genome_of(problem: Problem, genes: Mapping[str, float]) -> NDArray[np.float32]:
    return np.array([genes[gene.name] for gene in problem.genes], np.float32)


def named_genes(problem: Problem, genome: NDArray[np.float32]) -> dict[str, float]:
    """Each gene as the shortest decimal that reads back as the same float32."""
    return {gene.name: float(str(value)) for gene, value in zip(problem.genes, genome, strict=True)}


def repeat_runs(
    scorer: Scorer, genomes: NDArray[Any], runs: int, key: np.uint64, tick: Tick | None = None
) -> Scores:
    """`runs` runs of each genome in turn, all genomes on the same seeds."""
    ids = np.tile(np.arange(runs), len(genomes))
    return scorer.evaluate(np.repeat(genomes, runs, axis=0), ids, key, tick=tick)


def better_half(totals: NDArray[Any]) -> NDArray[Any]:
    """The rows that stay in a race, best first."""
    return np.argsort(totals, kind="stable")[: math.ceil(len(totals) / 2)]


def race(scorer: Scorer, genomes: NDArray[Any], seed: int, tick: Tick | None = None) -> NDArray[np.float32]:
    """Successive halving: each round drops the worse half, and doubles the fresh runs of the rest."""
    runs = scorer.problem.first_race_runs if scorer.problem.noisy else 1
    rounds = max(1, math.ceil(math.log2(len(genomes)))) if scorer.problem.noisy else 1
    totals = np.zeros(len(genomes))
    for lap in range(rounds):
        key = stream(seed, Purpose.RACE, lap)
        scores = repeat_runs(scorer, genomes, runs << lap, key, part_of(tick, lap / rounds, 1 / rounds))
        with np.errstate(invalid="ignore"):
            totals += scores.fitness.reshape(len(genomes), -1).sum(axis=1, dtype=np.float64)
        survivors = better_half(totals)
        genomes = genomes[survivors]
        totals = totals[survivors]
    if not totals[0] < np.inf:
        raise InputError("there is no champion: every leader's fitness was NaN or infinite")
    return genomes[0]


def mean_and_interval(values: NDArray[Any], count: float | None = None) -> tuple[float, tuple[float, float]]:
    """`count` is how many independent values they amount to, if not all are."""
    count = count or len(values)
    with np.errstate(invalid="ignore"):
        # A power of two changes no digit, and keeps the squares of huge and of tiny values in range.
        unit = math.ldexp(1, math.frexp(np.abs(values).max())[1] - 1)
        scaled = values.astype(np.float64) / unit
        mean = unit * float(scaled.mean())
        spread = unit * float(scaled.std(ddof=1)) if len(values) > 1 else 0.0
    margin = float(stdtrit(count - 1, 0.975)) * spread / math.sqrt(count) if spread > 0 else 0.0
    return mean, (mean - margin, mean + margin)


def _estimate(problem: Problem, genome: NDArray[np.float32], scores: Scores) -> Estimate:
    mean, interval = mean_and_interval(scores.fitness)
    return Estimate(
        named_genes(problem, genome), mean, interval, len(scores.fitness), problem.measures(scores)
    )


def measure(
    scorer: Scorer, genes: Mapping[str, float], runs: int, key: np.uint64, tick: Tick | None = None
) -> Estimate:
    genome = genome_of(scorer.problem, genes)
    return _estimate(scorer.problem, genome, repeat_runs(scorer, genome[None], runs, key, tick))


@dataclass(frozen=True)
class Verdict:
    champion: Estimate
    baselines: dict[str, Estimate]
    typical_run: int = 0  # the id, in the final stream, of the champion's run of median fitness


def judge(scorer: Scorer, leaders: NDArray[np.float32], seed: int, final_trials: int) -> Verdict:
    """Race the leaders, then measure the winner and the baselines on the same fresh seeds."""
    problem = scorer.problem
    winner = race(scorer, leaders, seed, partial(advance, "Racing"))
    genomes = [winner, *(genome_of(problem, genes) for genes in problem.baselines().values())]
    runs = final_trials if problem.noisy else 1
    key = stream(seed, Purpose.FINAL)
    share = 1 / len(genomes)
    scores = [
        repeat_runs(
            scorer, genome[None], runs, key, part_of(partial(advance, "Measuring"), index * share, share)
        )
        for index, genome in enumerate(genomes)
    ]
    champion, *baselines = (_estimate(problem, *pair) for pair in zip(genomes, scores, strict=True))
    typical_run = int(np.argsort(scores[0].fitness, kind="stable")[runs // 2])
    return Verdict(champion, dict(zip(problem.baselines(), baselines, strict=True)), typical_run)

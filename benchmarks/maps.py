"""Maps of behaviours: `illuminate` beside pyribs, and maps of colonies beside the champion of `evolve`."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing
from importlib import metadata
from statistics import fmean
from time import process_time
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

import antgpu
from antgpu.backends import open_backend
from antgpu.engine.race import genome_of, repeat_runs
from antgpu.engine.scorer import Scorer
from antgpu.optimizers.map_elites import MapElites
from benchmarks.common import ANTGPU, REPORTS, Section, Target, data_folder, measure, table, write_sections
from benchmarks.harvest_speed import harvest_speed
from benchmarks.map_tasks import GENES, PEERS, TASKS, Illuminated, MapTask, qd_score, with_pyribs

SIDE = 64
EVALUATIONS = 300_000
SEEDS = range(2)
STARTS = {"From 0": False, "In bounds": True}
EMITTERS = "Strategies", "Line mutation", "Genetic"
COLONY_SEEDS = range(3)
FRESH_RUNS = 100
FRESH_KEY = np.uint64(12345)


def with_antgpu(task: MapTask, seed: int, is_bounded: bool) -> Illuminated:
    start = (
        {"space": [(-task.bound, task.bound)] * GENES}
        if is_bounded
        else {"x0": np.zeros(GENES), "sigma": task.sigma}
    )
    began = process_time()
    archive = antgpu.illuminate(
        task.function,
        **start,
        measures=[(-task.reach, task.reach)] * 2,
        cells=SIDE,
        evaluations=EVALUATIONS,
        maximize=True,
        vectorized=True,
        seed=seed,
        threads=1,
    )
    return Illuminated(qd_score(archive.fun, SIDE), process_time() - began)


def functions_seconds(task: MapTask) -> float:
    x = np.random.default_rng(0).uniform(-task.sigma, task.sigma, (500, GENES))
    began = process_time()
    for _ in range(EVALUATIONS // len(x)):
        task.function(x)
    return process_time() - began


def mean_of(runs: Iterator[Illuminated]) -> Illuminated:
    return Illuminated(*np.mean(list(runs), axis=0).tolist())


def alone(emitter: int, task: MapTask, is_bounded: bool) -> float:
    shares = np.eye(len(EMITTERS))[emitter] + 1e-9
    with patch.object(MapElites, "_shares", lambda _: shares):
        return with_antgpu(task, 0, is_bounded).qd_score


def beside_pyribs() -> Section:
    scores, times, ablation, checks = [], [], [], []
    for name, task in TASKS.items():
        for start, is_bounded in STARTS.items():
            with_antgpu(task, 0, is_bounded)  # which compiles
            ours = mean_of(with_antgpu(task, seed, is_bounded) for seed in SEEDS)
            peers = {
                peer: mean_of(with_pyribs(peer, task, SIDE, EVALUATIONS, seed, is_bounded) for seed in SEEDS)
                for peer in PEERS
            }
            label = f"{name}, {start.lower()}"
            share = ours.qd_score / max(it.qd_score for it in peers.values())
            scores.append((label, *(f"{it.qd_score:.1f}" for it in (ours, *peers.values()))))
            ablation.append((label, *(f"{alone(it, task, is_bounded):.1f}" for it in range(len(EMITTERS)))))
            checks.append(
                Target(
                    f"{label}: QD score over the best peer's", "0.99 (goal 1)", f"{share:.3f}", share >= 0.99
                )
            )
            theirs = peers["CMA-MAE"].seconds
            times.append((label, *(f"{it:.2f}" for it in (ours.seconds, theirs, functions_seconds(task)))))
            ratio = ours.seconds / theirs
            checks.append(
                Target(f"{label}: time over CMA-MAE's", "0.2 (goal 0.05)", f"{ratio:.3f}", ratio <= 0.2)
            )
    paragraphs = [
        "## Functions",
        f"The tasks are Fontaine and Nikolaidis's (2023), with {GENES} genes, {SIDE} by {SIDE} cells and "
        f"{EVALUATIONS:,} evaluations. The *QD score* is the sum of the elites' scores, which run from 0 to "
        f"100, over the number of cells. Each is the mean of {len(SEEDS)} seeds. An arm can reach 81% of "
        "the cells.",
        f"pyribs is {metadata.version('ribs')}, with the settings of its own example, and once more with a "
        "learning rate that suits this budget better. *From 0*, every search starts at the origin with the "
        "paper's step size, and no bounds. *In bounds*, antgpu gets only the bounds, MAP-Elites starts at "
        "random points within them, and the strategies' points are clipped. antgpu's defaults were chosen on "
        "these tasks.",
        table(("Task", "antgpu", *PEERS), scores),
        "Seconds of one core, for the whole search. Both call the same NumPy function, whose time is "
        "included.",
        table(("Task", "antgpu", "CMA-MAE", "The function alone"), times),
        "The QD score with one emitter alone, for one seed:",
        table(("Task", *EMITTERS), ablation),
    ]
    return Section(paragraphs, checks)


class Mapped(NamedTuple):
    filled: float
    steadiness: float
    fitness: float  # of the champion's cell
    champion: float  # of the genetic algorithm


def steadiness(problem: antgpu.Foraging, archive: Any) -> float:
    """On runs that the map has never seen."""
    genomes = np.array([genome_of(problem, genes) for genes in archive.x])
    columns = [[it.name for it in problem.behaviours()].index(name) for name in archive.names]
    with closing(open_backend("cpu")) as backend:
        behaviour = repeat_runs(
            Scorer(problem.watched(), backend), genomes, FRESH_RUNS, FRESH_KEY
        ).outputs.behaviour
    means = behaviour.reshape(len(genomes), FRESH_RUNS, -1).mean(axis=1)[:, columns]
    cells = np.floor(means / np.array(archive.ranges)[:, 1] * archive.shape)
    return float((np.abs(cells - archive.cells) <= 1).all(axis=1).mean())


def mapped(problem: antgpu.Foraging, measures: list[str], seed: int) -> Mapped:
    """A map's ants walk further, so it stops at the last generation within the genetic algorithm's steps."""
    plain = antgpu.evolve(problem, seed=seed)
    steps: list[int] = []

    def is_spent(row: dict[str, Any]) -> bool:
        steps.append(row["steps"])
        return sum(steps) + steps[-1] > plain.steps

    result = antgpu.evolve(problem, measure=measures, seed=seed, generations=10**4, callback=is_spent)
    archive = result.archive
    return Mapped(len(archive), steadiness(problem, archive), result.champion.fitness, plain.champion.fitness)


def of_colonies() -> Section:
    streets = antgpu.read_graph(data_folder() / "graphs/piedmont.graphml")
    usual = ["ground_covered", "trail_following"]
    cases = {
        "Random graph": lambda seed: (antgpu.Foraging.random(graph_seed=seed), ["foods_found", usual[1]]),
        "Random graph, `coverage`": lambda seed: (
            antgpu.Foraging.random(graph_seed=seed, objective="coverage"),
            usual,
        ),
        "piedmont, `harvest`": lambda seed: (
            antgpu.Foraging(streets, objective="harvest", graph_seed=seed),
            usual,
        ),
    }
    rows, checks = [], []
    for name, case in cases.items():
        runs = [mapped(*case(seed), seed) for seed in COLONY_SEEDS]
        stayed = fmean(it.steadiness for it in runs)
        gaps = [it.fitness / it.champion - 1 for it in runs]
        rows.append((name, f"{fmean(it.filled for it in runs):.0f}", ", ".join(map("{:+.1%}".format, gaps))))
        checks += [
            Target(f"{name}: elites that stay", "80% (goal 95%)", f"{stayed:.1%}", stayed >= 0.8),
            Target(
                f"{name}: the best cell over the champion",
                "+5% (goal 0)",
                f"{fmean(gaps):+.1%}",
                fmean(gaps) <= 0.05,
            ),
        ]
    paragraphs = [
        "## Colonies",
        f"Each case is run with the defaults on {len(COLONY_SEEDS)} placements. A map's search gets no "
        "more ant "
        "steps than the genetic algorithm's 50 generations took. Neither count includes the final race, or "
        "the placing of the elites. The best cell is the champion's, and both fitnesses are from fresh runs. "
        f"An elite *stays* if the mean of {FRESH_RUNS} further runs is in its cell or next to it.",
        table(("Case", "Filled cells", "The best cell's fitness, over the champion's"), rows),
    ]
    return Section(paragraphs, checks)


def draw_the_sample() -> None:
    with tempfile.TemporaryDirectory() as folder:
        measure(*ANTGPU, "evolve", "harvest", "--algorithm", "map-elites", "--out", folder)
        shutil.copy(f"{folder}/archive.png", REPORTS)


def main() -> None:
    draw_the_sample()
    write_sections("maps", "Maps of behaviours", [beside_pyribs(), of_colonies(), harvest_speed()])

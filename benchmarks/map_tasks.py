"""The field's tasks for quality diversity (Fontaine and Nikolaidis, 2023), and pyribs on them."""

from collections.abc import Callable
from time import process_time
from typing import Any, NamedTuple

import numpy as np
from ribs.archives import GridArchive
from ribs.emitters import EvolutionStrategyEmitter, GaussianEmitter, IsoLineEmitter
from ribs.schedulers import Scheduler

from antgpu.engine.measurements import Floats

GENES = 100
BOUND = 5.12
OPTIMUM = 0.4 * BOUND
EMITTERS = 15
EMITTER_BATCH = 36
BATCH = EMITTERS * EMITTER_BATCH
LINE_STEP = 0.01  # of a range, as in the paper on line mutation


class MapTask(NamedTuple):
    """Its function gives a row for each point: a score from 0 to 100, and two measures."""

    function: Callable[[Floats], Floats]
    bound: float  # of each gene, for a search that is given bounds
    reach: float  # of each measure
    sigma: float  # the paper's first step size


class Illuminated(NamedTuple):
    qd_score: float  # the sum of the elites' scores, over the number of cells
    seconds: float


def _with_projection(scores: Floats, x: Floats) -> Floats:
    folded = np.where(np.abs(x) <= BOUND, x, BOUND / np.where(x == 0, 1, x))
    return np.column_stack([scores, folded.reshape(len(x), 2, -1).sum(axis=2)])


def sphere(x: Floats) -> Floats:
    return _with_projection(100 * (1 - ((x - OPTIMUM) ** 2).mean(axis=1) / (BOUND + OPTIMUM) ** 2), x)


def _ripples(offsets: Any) -> Any:
    return offsets**2 + 10 - 10 * np.cos(2 * np.pi * offsets)


def rastrigin(x: Floats) -> Floats:
    return _with_projection(100 * (1 - _ripples(x - OPTIMUM).mean(axis=1) / _ripples(BOUND + OPTIMUM)), x)


def arm(x: Floats) -> Floats:
    angles = x.cumsum(axis=1)
    scores = 100 * np.maximum(0, 1 - x.var(axis=1))
    return np.column_stack([scores, np.cos(angles).sum(axis=1), np.sin(angles).sum(axis=1)])


TASKS = {
    "Arm": MapTask(arm, np.pi, GENES, 0.2),
    "Sphere": MapTask(sphere, BOUND, BOUND * GENES / 2, 0.5),
    "Rastrigin": MapTask(rastrigin, BOUND, BOUND * GENES / 2, 0.5),
}
PEERS = "MAP-Elites", "MAP-Elites, line", "CMA-ME", "CMA-MAE", "CMA-MAE, rate 0.1"


def qd_score(scores: Floats, side: int) -> float:
    return float(np.maximum(scores, 0).sum()) / side**2


def _scheduler(peer: str, task: MapTask, side: int, seed: int, is_bounded: bool) -> Scheduler:
    """With the settings of pyribs' own example. Within bounds, MAP-Elites begins at random points."""
    grid = {
        "solution_dim": GENES,
        "dims": (side, side),
        "ranges": [(-task.reach, task.reach)] * 2,
        "seed": seed,
    }
    elites = GridArchive(**grid)
    origin = {"x0": np.zeros(GENES)}
    start: dict[str, Any] = {**origin, "batch_size": BATCH, "seed": seed}
    step = task.sigma / 2 if task.function is arm else task.sigma
    if is_bounded:
        first = np.random.default_rng(seed).uniform(-task.bound, task.bound, (BATCH, GENES))
        start |= {"x0": None, "initial_solutions": first, "bounds": [(-task.bound, task.bound)] * GENES}
        step = LINE_STEP * 2 * task.bound
    if peer == "MAP-Elites":
        return Scheduler(elites, [GaussianEmitter(elites, **start, sigma=step)])
    if peer == "MAP-Elites, line":
        return Scheduler(elites, [IsoLineEmitter(elites, **start, iso_sigma=step)])
    archive = elites
    rules = {"ranker": "2imp"}
    if peer != "CMA-ME":
        archive = GridArchive(**grid, learning_rate=0.01 if peer == "CMA-MAE" else 0.1, threshold_min=0)
        rules = {"ranker": "imp", "selection_rule": "mu", "restart_rule": "basic"}
    emitters = [
        EvolutionStrategyEmitter(
            archive,
            **origin,
            **rules,
            sigma0=task.sigma,
            batch_size=EMITTER_BATCH,
            seed=EMITTERS * seed + index,
        )
        for index in range(EMITTERS)
    ]
    return Scheduler(archive, emitters, result_archive=None if archive is elites else elites)


def with_pyribs(
    peer: str, task: MapTask, side: int, evaluations: int, seed: int, is_bounded: bool
) -> Illuminated:
    """Its strategies would draw until all 100 genes are within bounds, so their points are clipped."""
    began = process_time()
    scheduler = _scheduler(peer, task, side, seed, is_bounded)
    for _ in range(evaluations // BATCH):
        x = scheduler.ask()
        table = task.function(x.clip(-task.bound, task.bound) if is_bounded else x)
        scheduler.tell(table[:, 0], table[:, 1:])
    return Illuminated(qd_score(scheduler.result_archive.data("objective"), side), process_time() - began)

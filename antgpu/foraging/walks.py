"""One run of a colony, step by step."""

import copy
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.engine.problem import Scores
from antgpu.engine.race import genome_of
from antgpu.engine.scorer import Scorer
from antgpu.errors import InputError
from antgpu.foraging.sites import Level
from antgpu.kernels.foraging.walk_log import BACK, END, KIND_SHIFT, TRAIL
from antgpu.runs.evolvable import ChampionRun

FIRST_LOG_SIZE = 2**20
LARGEST_LOG = 50_000_000


class AntWalk(NamedTuple):
    """An ant's, in the network's arc numbers."""

    arcs: NDArray[np.int32]
    is_back: NDArray[np.bool_]
    trail: NDArray[np.int32]  # the arcs that it left pheromone on, from the nest; none if it found no food


@dataclass(frozen=True)
class Walks:
    level: Level
    ants: list[AntWalk]
    score: float  # as the kernel gave it

    def nodes_of(self, walk: AntWalk) -> NDArray[np.int32]:
        """Every node that the ant stood on, the nest first."""
        network, sites = self.level
        reached = np.where(walk.is_back, network.tail[walk.arcs], network.head[walk.arcs])
        return np.insert(reached, 0, sites.nest)

    def distances(self) -> NDArray[np.float64]:
        """That each ant walked."""
        return np.array([self.level.network.length[walk.arcs].sum() for walk in self.ants])


def logged_run(
    colony: Any, run: ChampionRun, size_name: str, room: int, most: float = math.inf
) -> tuple[Scores, int]:
    """The run, and the size of its whole log. One that does not fit gets more room, up to `most`.

    `size_name` is what both the colony and its outputs call that size.
    """
    traced = copy.copy(colony)
    while True:
        setattr(traced, size_name, room)
        scorer = Scorer(traced, run.backend, probe_rows=1)
        scorer.compile()
        scores = scorer.evaluate(genome_of(colony, run.genes)[None], np.array([run.id]), run.stream)
        needed = int(getattr(scores.outputs, size_name)[0, 0])
        if needed <= room or needed > most:
            return scores, needed
        room = needed


def walks_of(colony: Any, level: Level, run: ChampionRun, may_cut: bool = False) -> Walks:
    """`colony` is either kind, with this one level. `may_cut` gives only the first ants of a huge run."""
    scores, size = logged_run(colony, run, "walk_log_size", FIRST_LOG_SIZE, LARGEST_LOG)
    if size > LARGEST_LOG and not may_cut:
        raise InputError(f"the ants take about {size:,} steps, and at most {LARGEST_LOG:,} can be traced")
    log = scores.outputs.walk_log[0, :size]
    ants = []
    for entries in np.split(log, np.flatnonzero(log == END) + 1)[:-1]:
        kinds = entries >> KIND_SHIFT << KIND_SHIFT
        arcs = (entries - kinds).astype(np.int32) - 1
        is_step = kinds < TRAIL
        trail = arcs[kinds == TRAIL]
        is_homeward = len(trail) > 0 and level.network.tail[trail[0]] != level.sites.nest
        ants.append(AntWalk(arcs[is_step], kinds[is_step] == BACK, trail[::-1] if is_homeward else trail))
    return Walks(level, ants, float(scores.fitness[0]))

"""What a colony of either kind records for a map of behaviours. Each is a mean over its runs."""

from typing import Any

from numpy import float32 as f32
from numpy import uint32 as u32

from ..primitives import Array, Record, keep_scalar

# The columns of `outputs.behaviour`. A harvest has the first three.
GROUND_COVERED = 0
TRAIL_FOLLOWING = 1
STEPS_PER_ANT = 2
FOODS_FOUND = 3
DELIVERIES = 4

PERCENT = f32(100)


def is_watched(outputs: Any) -> bool:
    return outputs.behaviour.shape[1] > 0


def clear_behaviour(outputs: Any, job: Any) -> None:
    for measure in range(outputs.behaviour.shape[1]):
        outputs.behaviour[job, measure] = f32(0)


def count_trodden_arcs(colony: Record, path: Array, depth: u32, pheromone: Array) -> None:
    """Of an ant that has reached food, before it lays its own trail."""
    trodden = u32(0)
    for step in range(depth):
        keep_scalar()
        trodden = u32(trodden + u32(pheromone[path[u32(step + 1)]] > f32(0)))
    colony.trodden_arcs += trodden
    colony.way_arcs += depth


def note_run(behaviour: Array, colony: Record, stamps: Array, nodes: u32, weight: f32) -> None:
    """The ground that a run has covered, and how its ants kept to trails. It is one of `1 / weight` runs."""
    entered = u32(0)
    for node in range(stamps.size):
        entered = u32(entered + u32(stamps[node] >= colony.first_stamp))
    behaviour[GROUND_COVERED] += weight * PERCENT * f32(entered) / f32(nodes)
    behaviour[TRAIL_FOLLOWING] += weight * PERCENT * f32(colony.trodden_arcs) / f32(max(1, colony.way_arcs))
    colony.trodden_arcs = 0
    colony.way_arcs = 0

"""A harvesting ant's way home, and the pheromone on it."""

from typing import Any

from numpy import float32 as f32
from numpy import uint32 as u32

from ..foraging.tables import HOME
from ..foraging.trail import SATURATION
from ..foraging.walk_log import TRAIL, log_entry
from ..primitives import keep_branch, keep_scalar
from .tables import HarvestOutputs, Land, Marks

FAINTEST = f32(1e-6)  # less pheromone than this is gone


def remember_way(land: Land, marks: Marks, arc: u32, cuts_corners: Any) -> None:
    """The ant has come along `arc`. It may see a shorter way here, from another node that it has entered."""
    node = land.head[arc]
    way_in = arc
    shortest = marks.way_length[land.tail[arc]] + land.length[arc]
    if cuts_corners:
        for index in range(land.first_arc[node], land.first_arc[node + u32(1)]):
            keep_scalar()
            neighbour = land.head[u32(index)]
            if marks.visitor[neighbour] != marks.colony.stamp or neighbour == land.tail[arc]:
                continue
            inward = land.twin[u32(index)]
            length = marks.way_length[neighbour] + land.length[inward]
            if inward != HOME and length < shortest:
                keep_branch()
                way_in = inward
                shortest = length
    marks.way_in[node] = way_in
    marks.way_length[node] = shortest


def evaporate(marks: Marks, share: f32) -> None:
    kept = u32(0)
    for index in range(marks.colony.marked_arcs):
        keep_scalar()
        arc = marks.marked[index]
        left = marks.pheromone[arc] * (f32(1) - share)
        marks.pheromone[arc] = left if left >= FAINTEST else f32(0)
        marks.marked[kept] = arc
        kept = u32(kept + u32(left >= FAINTEST))
    marks.colony.marked_arcs = kept


def lay_trail(land: Land, marks: Marks, deposit: f32, outputs: HarvestOutputs) -> None:
    """From the food back to the nest. Each arc gets the whole deposit."""
    colony = marks.colony
    arc = marks.way_in[colony.node]
    while arc != HOME:
        if marks.pheromone[arc] == f32(0) and deposit > f32(0):
            marks.marked[colony.marked_arcs] = arc
            colony.marked_arcs += 1
        marks.pheromone[arc] = min(marks.pheromone[arc] + deposit, SATURATION)
        log_entry(outputs, colony.job, TRAIL, arc)
        arc = marks.way_in[land.tail[arc]]

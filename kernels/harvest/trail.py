"""A harvesting ant's way home, and the pheromone on it."""

from typing import Any

from numpy import float32 as f32
from numpy import uint32 as u32

from ..foraging.choice import pheromone_strength
from ..foraging.tables import HOME
from ..foraging.trail import SATURATION
from ..foraging.walk_log import TRAIL, log_entry
from ..primitives import keep_scalar, select
from .tables import HarvestOutputs, Land, Marks

FAINTEST = f32(1e-6)  # less pheromone than this is gone
NO_MARK = u32(0)  # it never has pheromone
FIRST_MARK = 1


def remember_way(land: Land, marks: Marks, tail: u32, arc: u32, stamp: u32, cuts_corners: Any) -> None:
    """The ant has come along `arc`. It may see a shorter way here, from another node that it has entered."""
    node = land.head[arc]
    way_in = arc
    shortest = marks.way_length[tail] + land.length[arc]
    if cuts_corners:
        for index in range(land.first_arc[node], land.first_arc[node + u32(1)]):
            keep_scalar()
            neighbour = land.head[u32(index)]
            if marks.visitor[neighbour] != stamp or neighbour == tail:
                continue
            inward = land.twin[u32(index)]
            length = marks.way_length[neighbour] + land.length[inward]
            is_shorter = (inward != HOME) & (length < shortest)
            way_in = select(is_shorter, inward, way_in)
            shortest = select(is_shorter, length, shortest)
    marks.way_in[node] = way_in
    marks.way_length[node] = shortest


def drop_faded_marks(marks: Marks) -> None:
    kept = NO_MARK
    for mark in range(FIRST_MARK, FIRST_MARK + marks.colony.marked_arcs):
        keep_scalar()
        arc = marks.marked[u32(mark)]
        marks.mark_of[arc] = NO_MARK
        if marks.pheromone[u32(mark)] > f32(0):
            kept = u32(kept + u32(1))
            marks.mark_of[arc] = kept
            marks.marked[kept] = arc
            marks.pheromone[kept] = marks.pheromone[u32(mark)]
    marks.colony.marked_arcs = kept


def evaporate(marks: Marks, share: f32) -> None:
    """The marks lie together, so this is vector code. Those that have faded go once they are half of all."""
    pheromone = marks.pheromone[: FIRST_MARK + marks.colony.marked_arcs]
    faded = u32(0)
    for mark in range(pheromone.size):
        left = pheromone[mark] * (f32(1) - share)
        pheromone[mark] = select(left < FAINTEST, f32(0), left)
        faded = u32(faded + u32(left < FAINTEST))
    if 2 * faded > pheromone.size:
        drop_faded_marks(marks)


def lay_trail(land: Land, marks: Marks, deposit: f32, outputs: HarvestOutputs) -> None:
    """From the food back to the nest. Each arc gets the whole deposit."""
    colony = marks.colony
    arc = marks.way_in[colony.node]
    while arc != HOME:
        if marks.mark_of[arc] == NO_MARK:
            colony.marked_arcs += 1
            marks.mark_of[arc] = colony.marked_arcs
            marks.marked[colony.marked_arcs] = arc
            marks.pheromone[colony.marked_arcs] = f32(0)
        mark = marks.mark_of[arc]
        marks.pheromone[mark] = min(marks.pheromone[mark] + deposit, SATURATION)
        log_entry(outputs, colony.job, TRAIL, arc)
        arc = marks.way_in[land.tail[arc]]


def weigh_marks(marks: Marks, alpha: f32) -> None:
    """Once for each ant, in vector code, and not at each of its steps."""
    for mark in range(FIRST_MARK + marks.colony.marked_arcs):
        marks.attraction[mark] = alpha * pheromone_strength(marks.pheromone[mark])


def count_trodden_arcs(marks: Marks) -> None:
    """Of an ant that has reached food, before it lays its own trail."""
    colony = marks.colony
    for step in range(colony.depth):
        keep_scalar()
        colony.trodden_arcs += marks.pheromone[marks.mark_of[marks.path[u32(step + 1)]]] > f32(0)
    colony.way_arcs += colony.depth

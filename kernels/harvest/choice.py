"""How a harvesting ant picks its next arc."""

import math
from typing import NamedTuple

from numpy import float32 as f32
from numpy import uint32 as u32

from ..foraging.tables import HOME
from ..powers import rough_exp2
from ..primitives import keep_branch, keep_scalar, select
from ..rng import roll, unit
from .tables import Genes, Land, Marks, WalkingAnt

FAR = f32(1e30)
LARGEST_SCORE = f32(90)  # keeps a sum of weights within float32


class Vector(NamedTuple):
    x: f32
    y: f32


def toward_food(land: Land, marks: Marks, node: u32) -> Vector:
    """The unit vector to the nearest food that is not empty, or zero."""
    level = land.levels[marks.colony.level]
    nearest = Vector(f32(0), f32(0))
    least_square = FAR
    for index in range(level.first_food, level.end_food):
        keep_scalar()
        food = land.foods[u32(index)]
        x = land.position[food, 0] - land.position[node, 0]
        y = land.position[food, 1] - land.position[node, 1]
        square = x * x + y * y
        is_nearer = (square < least_square) & (marks.units[food] > 0)
        nearest = Vector(select(is_nearer, x, nearest.x), select(is_nearer, y, nearest.y))
        least_square = select(is_nearer, square, least_square)
    scale = f32(1) / f32(math.sqrt(least_square)) if least_square > f32(0) else f32(0)
    return Vector(nearest.x * scale, nearest.y * scale)


def next_fresh_arc(land: Land, marks: Marks, arc: u32, end: u32, stamp: u32) -> u32:
    """From `arc` on, the first to a node that this ant has not entered; or `end`."""
    while arc < end and marks.visitor[land.head[arc]] == stamp:
        keep_scalar()
        arc = u32(arc + u32(1))
    return arc


def pull_on(land: Land, marks: Marks, genes: Genes, node: u32, last_arc: u32, scent_stamp: u32) -> Vector:
    """Scent and inertia together. An arc scores by how well it points this way.

    A node's scent changes only when a food runs out, so it is worked out once in between.
    """
    if marks.scented[node] != scent_stamp:
        marks.scent_x[node], marks.scent_y[node] = toward_food(land, marks, node)
        marks.scented[node] = scent_stamp
    return Vector(
        genes.scent * marks.scent_x[node] + genes.inertia * land.heading[last_arc, 0],
        genes.scent * marks.scent_y[node] + genes.inertia * land.heading[last_arc, 1],
    )


def score_of(land: Land, marks: Marks, genes: Genes, pull: Vector, arc: u32) -> f32:
    """The base-2 logarithm of the arc's weight."""
    score = pull.x * land.heading[arc, 0] + pull.y * land.heading[arc, 1] - genes.beta * land.log_length[arc]
    return score + marks.attraction[marks.mark_of[arc]]


def weight_of(score: f32) -> f32:
    return rough_exp2(min(max(score, -LARGEST_SCORE), LARGEST_SCORE))


def choose_arc(land: Land, marks: Marks, genes: Genes, ant: WalkingAnt, dice: u32) -> u32:
    """An arc to a node that this ant has not entered, or HOME. A lone one needs no weighing.

    Replacing the choice with chance `weight / sum so far` leaves each arc chosen in proportion to its weight.
    Most ants repeat the last one's walk, so a CPU guesses these branches well.
    """
    end = land.first_arc[ant.node + u32(1)]
    chosen = next_fresh_arc(land, marks, land.first_arc[ant.node], end, ant.stamp)
    if chosen == end:
        return HOME
    arc = next_fresh_arc(land, marks, u32(chosen + u32(1)), end, ant.stamp)
    if arc == end:
        return chosen
    pull = pull_on(land, marks, genes, ant.node, ant.last_arc, ant.scent_stamp)
    best_score = score_of(land, marks, genes, pull, chosen)
    if unit(dice) < genes.greed:
        while arc < end:
            score = score_of(land, marks, genes, pull, arc)
            if score > best_score:
                keep_branch()
                chosen = arc
                best_score = score
            arc = next_fresh_arc(land, marks, u32(arc + u32(1)), end, ant.stamp)
        return chosen
    total = weight_of(best_score)
    while arc < end:
        weight = weight_of(score_of(land, marks, genes, pull, arc))
        total += weight
        if weight > unit(roll(dice, arc)) * total:
            keep_branch()
            chosen = arc
        arc = next_fresh_arc(land, marks, u32(arc + u32(1)), end, ant.stamp)
    return chosen

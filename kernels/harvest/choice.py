"""How a harvesting ant picks its next arc."""

import math
from typing import NamedTuple

from numpy import float32 as f32
from numpy import uint32 as u32

from ..foraging.choice import pheromone_strength
from ..foraging.tables import HOME
from ..powers import rough_exp2
from ..primitives import keep_branch, keep_scalar
from ..rng import roll, unit
from .tables import Genes, Land, Marks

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
        if square < least_square and marks.units[food] > 0:
            nearest = Vector(x, y)
            least_square = square
    scale = f32(1) / f32(math.sqrt(least_square)) if least_square > f32(0) else f32(0)
    return Vector(nearest.x * scale, nearest.y * scale)


def enter(land: Land, marks: Marks, node: u32) -> None:
    """A node's scent changes only when a food runs out, so it is worked out once in between."""
    if marks.visitor[node] < marks.colony.scent_stamp:
        scent = toward_food(land, marks, node)
        marks.scent_x[node] = scent.x
        marks.scent_y[node] = scent.y
    marks.visitor[node] = marks.colony.stamp
    marks.colony.node = node


def pull_on(land: Land, marks: Marks, genes: Genes) -> Vector:
    """Scent and inertia together. An arc scores by how well it points this way."""
    food = Vector(marks.scent_x[marks.colony.node], marks.scent_y[marks.colony.node])
    last_arc = marks.path[marks.colony.depth]
    return Vector(
        genes.scent * food.x + genes.inertia * land.heading[last_arc, 0],
        genes.scent * food.y + genes.inertia * land.heading[last_arc, 1],
    )


def score_of(land: Land, marks: Marks, genes: Genes, pull: Vector, arc: u32) -> f32:
    """The base-2 logarithm of the arc's weight."""
    score = pull.x * land.heading[arc, 0] + pull.y * land.heading[arc, 1] - genes.beta * land.log_length[arc]
    if marks.pheromone[arc] > f32(0):
        score += genes.alpha * pheromone_strength(marks.pheromone[arc])
    return score


def choose_arc(land: Land, marks: Marks, genes: Genes, dice: u32) -> u32:
    """An arc to a node that this ant has not entered, or HOME.

    Replacing the choice with chance `weight / sum so far` leaves each arc chosen in proportion to its weight.
    Most ants repeat the last one's walk, so a CPU guesses these branches well.
    """
    colony = marks.colony
    pull = pull_on(land, marks, genes)
    is_greedy = unit(dice) < genes.greed
    chosen = HOME
    best_score = -FAR
    total = f32(0)
    for index in range(land.first_arc[colony.node], land.first_arc[colony.node + u32(1)]):
        arc = u32(index)
        if marks.visitor[land.head[arc]] == colony.stamp:
            continue
        score = score_of(land, marks, genes, pull, arc)
        if is_greedy:
            if score > best_score:
                keep_branch()
                chosen = arc
                best_score = score
        else:
            weight = rough_exp2(min(max(score, -LARGEST_SCORE), LARGEST_SCORE))
            total += weight
            if weight > unit(roll(dice, arc)) * total:
                keep_branch()
                chosen = arc
    return chosen

"""The arrays that a colony reads and writes."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import uint32 as u32

from ..primitives import Array

# Arc 0 is imaginary and leads to the nest. Every path starts with it; and as the nest is always
# visited, it also stands for "no arc to take".
HOME = u32(0)
WAIT = u32(0xFFFFFFFF)  # chosen in place of an arc by an ant that sits a turn out

UNKNOWN = f32(np.nan)  # and so is any sum with it

# A colony's genes.
ALPHA = 0  # the power of pheromone in an arc's weight
BETA = 1  # the preference for short arcs, or for long ones if negative
GREED = 2  # the chance that an ant which is not exploring takes the heaviest arc
EXPLORE = 3  # the chance that an ant ignores the weights
DEPOSIT = 4  # the pheromone that a delivery spreads over its path


class World(NamedTuple):
    """The graph, in compressed rows sorted by head, and the rules.

    MOST_LANE_ROWS arcs of padding end the arrays, so that a kernel may read past any row.
    """

    first_arc: Array  # uint32 [node + 1]
    is_food: Array  # uint8 [node]
    head: Array  # uint32 [arc]
    length: Array  # float32 [arc]: the model's clamped `len`
    log_length: Array  # float32 [arc]: base 2
    distance: Array  # float32 [arc]: unclamped, to choose the routes that are reported
    foods: u32
    ants: u32
    missed_food_penalty: f32
    backtrack: u32


# Where a slot's colony has got to, so that a launch can stop anywhere.
COLONY = np.dtype(
    [
        ("key", np.uint64),
        ("job", np.int64),
        ("trial", np.int64),
        ("work", np.int64),
        ("steps", np.int64),
        ("deliveries", np.int64),
        ("way_arcs", np.int64),  # of the ants that reached food, if it is watched
        ("trodden_arcs", np.int64),  # those of them that had pheromone
        ("fitness_sum", np.float32),
        ("busy", np.uint32),
        ("ant", np.uint32),
        ("first_stamp", np.uint32),  # ant `a` marks its nodes with `first_stamp + a`
        ("foods_found", np.uint32),
        ("marked_arcs", np.uint32),
        ("ant_depth", np.uint32),
        ("ant_steps", np.uint32),
    ],
    align=True,
)


class ColonyScratch(NamedTuple):
    """A slot's working memory, zero at first. A colony pays only for the part that it touches."""

    colonies: Array  # COLONY [slot]
    pheromone: Array  # float32 table [arc]: zero again after every trial
    marked: Array  # uint32 table [arc]: the arcs that have pheromone
    stamps: Array  # uint32 table [node]: the last ant to visit
    path: Array  # uint32 table [node + 1]: the walking ant's arcs


class ColonyOutputs(NamedTuple):
    """Per job. `behaviour` is empty unless it is watched, and the rest unless a run is being traced."""

    deliveries: Array  # int64 [job]
    foods_found: Array  # int64 [job]
    behaviour: Array  # float32 [job, measure]
    pheromone: Array  # float32 [job, arc]
    best_distance: Array  # float32 [job, node]
    route_log: Array  # uint32 [job, entry]: each route that beat its food's best, HOME first
    route_log_size: Array  # int64 [job, 1]: may exceed the room in `route_log`
    walk_log: Array  # uint32 [job, entry]
    walk_log_size: Array  # int64 [job, 1]


class Ants(NamedTuple):
    """The walking ant of each colony in a gang: one lane each, in registers or on the stack."""

    node: Array
    first_arc: Array  # of that node, as is the next
    degree: Array
    depth: Array
    steps: Array
    walked: Array  # the sum of `length` over its path, or UNKNOWN
    stamp: Array
    key: Array
    alpha: Array
    beta: Array
    greed: Array
    explore: Array


class ArcChoice(NamedTuple):
    """Each lane's decision in the making."""

    degree: Array  # 0 for an ant that waits
    dice: Array
    mode: Array
    tally: Array  # the heaviest weight so far for a greedy ant, else the sum of weights
    chosen: Array


class Offers(NamedTuple):
    """A few of each ant's arcs, as `[row, lane]`. Handling several at once hides their latency."""

    first_arc: Array  # [lane]
    stamp: Array  # of the node that it leads to
    pheromone: Array
    log_length: Array

"""The arrays that a harvesting colony reads and writes."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import uint32 as u32

from ..primitives import Array, Record


class Genes(NamedTuple):
    """docs/guides/harvest.md says what they mean."""

    alpha: f32
    beta: f32
    greed: f32
    deposit: f32
    evaporation: f32
    scent: f32
    shortcut: f32
    inertia: f32


class WalkingAnt(NamedTuple):
    """What a step needs of the walking ant."""

    node: u32
    last_arc: u32
    stamp: u32
    scent_stamp: u32


# A graph with one placement of the nest and the foods. A trial is a run on each level.
LEVEL = np.dtype(
    [
        ("nodes", np.uint32),
        ("nest", np.uint32),
        ("first_food", np.uint32),
        ("end_food", np.uint32),
        ("least_distance", np.float32),
    ],
    align=True,
)


class Land(NamedTuple):
    """The graphs of all levels as one, in compressed rows. Arc 0 stands for none."""

    first_arc: Array  # uint32 [node + 1]
    position: Array  # float32 [node, 2]
    tail: Array  # uint32 [arc], like the next two
    head: Array
    twin: Array  # the arc that goes the other way, or none
    heading: Array  # float32 [arc, 2]: a unit vector, or zero
    length: Array  # float32 [arc]: the model's clamped `len`
    log_length: Array  # float32 [arc]: base 2
    distance: Array  # int64 [arc]: the true length in fixed point, since float32 cannot add up a long walk
    levels: Array  # LEVEL [level]
    foods: Array  # uint32: the reachable ones of each level in turn
    food_units: u32


# Where a slot's colony has got to, so that a launch can stop anywhere.
COLONY = np.dtype(
    [
        ("key", np.uint64),
        ("job", np.int64),
        ("run", np.int64),  # counts through the levels, trial after trial
        ("steps", np.int64),  # in all the job's runs
        ("walked", np.int64),  # in this run
        ("way_arcs", np.int64),  # of the ants that reached food, if it is watched
        ("trodden_arcs", np.int64),  # those of them that had pheromone
        ("fitness_sum", np.float32),
        ("busy", np.uint32),
        ("level", np.uint32),
        ("units_left", np.uint32),
        ("marked_arcs", np.uint32),
        ("first_stamp", np.uint32),  # that of the run's first ant
        ("scent_stamp", np.uint32),  # that of the first ant since a food ran out
        ("stamp", np.uint32),  # that of the walking ant, as are the rest
        ("ant_key", np.uint32),
        ("ant_steps", np.uint32),
        ("node", np.uint32),
        ("depth", np.uint32),
    ],
    align=True,
)


class Marks(NamedTuple):
    """A slot's working memory, zero at first. As scratch they are tables; a kernel has its own columns."""

    colony: Record  # COLONY
    mark_of: Array  # uint32 [arc]: an arc that has had pheromone has a *mark*, from 1. Zero after every run
    marked: Array  # uint32 [mark]: its arc
    pheromone: Array  # float32 [mark]
    attraction: Array  # float32 [mark]: what that adds to the arc's score
    units: Array  # uint32 [node]: of food
    visitor: Array  # uint32 [node]: the stamp of the last ant to enter it
    scented: Array  # uint32 [node]: the `scent_stamp` under which the next two were worked out
    scent_x: Array  # float32 [node], like the next: the way to the nearest food
    scent_y: Array
    path: Array  # uint32 [depth]: the walking ant's arcs
    way_in: Array  # uint32 [node]: the last arc of the shortest way here that the walking ant knows
    way_length: Array  # float32 [node]: of that way


class HarvestOutputs(NamedTuple):
    """Per job. The behaviour is empty unless it is watched, and the log unless a run is being traced."""

    behaviour: Array  # float32 [job, measure]
    walk_log: Array  # uint32 [job, entry]
    walk_log_size: Array  # int64 [job, 1]

"""Laying pheromone, clearing it, and tracing a run for the pictures."""

from numpy import float32 as f32
from numpy import uint32 as u32

from ..primitives import Array, cell, gang_size, keep_scalar, rarely_called
from .choice import is_stuck
from .tables import HOME, WAIT, Ants, ArcChoice, ColonyOutputs, ColonyScratch, World
from .walk_log import BACK, END, FORWARD, TRAIL, log_entry

SATURATION = f32(10_000)  # the most pheromone that an arc holds


def path_sum(per_arc: Array, scratch: ColonyScratch, slot: u32, depth: u32) -> f32:
    total = f32(0)
    for step in range(depth):
        keep_scalar()
        total += per_arc[scratch.path[cell(slot, u32(step + 1))]]
    return total


def lay_trail(world: World, scratch: ColonyScratch, slot: u32, depth: u32, walked: f32, deposit: f32) -> None:
    """Spread `deposit` over the ant's path, in proportion to each arc's length."""
    colony = scratch.colonies[slot]
    is_known = walked == walked
    share = deposit / (walked if is_known else path_sum(world.length, scratch, slot, depth))
    marked_arcs = colony.marked_arcs
    for step in range(depth):
        keep_scalar()
        arc = scratch.path[cell(slot, u32(step + 1))]
        before = scratch.pheromone[cell(slot, arc)]
        after = before + share * world.length[arc]
        scratch.pheromone[cell(slot, arc)] = after if after < SATURATION else SATURATION
        # Written always and kept only for a new arc, which spares an unpredictable branch.
        scratch.marked[cell(slot, marked_arcs)] = arc
        is_new = (before == f32(0)) & (after > f32(0))
        marked_arcs = u32(marked_arcs + u32(is_new))
    colony.marked_arcs = marked_arcs


@rarely_called
def log_walk_end(scratch: ColonyScratch, slot: u32, trail_arcs: u32, outputs: ColonyOutputs) -> None:
    job = scratch.colonies[slot].job
    for step in range(trail_arcs):
        log_entry(outputs, job, TRAIL, scratch.path[cell(slot, u32(step + 1))])
    log_entry(outputs, job, END, HOME)


@rarely_called
def log_steps(
    world: World,
    scratch: ColonyScratch,
    first_slot: u32,
    ants: Ants,
    choice: ArcChoice,
    outputs: ColonyOutputs,
) -> None:
    """Those that the gang is about to take."""
    for lane in range(gang_size()):
        slot = u32(first_slot + lane)
        colony = scratch.colonies[slot]
        arc = choice.chosen[lane]
        if colony.busy and arc != WAIT and not is_stuck(world, arc, ants.depth[lane]):
            walked = scratch.path[cell(slot, ants.depth[lane])] if arc == HOME else arc
            log_entry(outputs, colony.job, BACK if arc == HOME else FORWARD, walked)


def clear_trails(scratch: ColonyScratch, slot: u32, outputs: ColonyOutputs) -> None:
    colony = scratch.colonies[slot]
    for index in range(colony.marked_arcs):
        keep_scalar()
        arc = scratch.marked[cell(slot, u32(index))]
        if is_traced(outputs):
            outputs.pheromone[colony.job, arc] = scratch.pheromone[cell(slot, arc)]
        scratch.pheromone[cell(slot, arc)] = f32(0)
    colony.marked_arcs = 0


def is_traced(outputs: ColonyOutputs) -> bool:
    return outputs.pheromone.shape[1] > 0


@rarely_called
def log_route(
    world: World, scratch: ColonyScratch, slot: u32, depth: u32, outputs: ColonyOutputs, first: bool
) -> None:
    """Append the ant's path to the log, if it is the `first` to its food or the shortest so far."""
    job = scratch.colonies[slot].job
    food = world.head[scratch.path[cell(slot, depth)]]
    distance = path_sum(world.distance, scratch, slot, depth)
    if first or distance < outputs.best_distance[job, food]:
        outputs.best_distance[job, food] = distance
        for step in range(depth + 1):
            entry = outputs.route_log_size[job, 0]
            if entry < outputs.route_log.shape[1]:
                outputs.route_log[job, entry] = scratch.path[cell(slot, u32(step))]
            outputs.route_log_size[job, 0] = entry + 1

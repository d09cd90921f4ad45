"""A harvesting colony's life: its ants walk one after another, until all the food is home."""

from numpy import float32 as f32
from numpy import int64 as i64
from numpy import uint32 as u32

from ..batch import NO_JOB, Batch, claim_job, finish_job, trial_key
from ..foraging.behaviour import STEPS_PER_ANT, clear_behaviour, is_watched, note_run
from ..foraging.colony import LAST_STAMP
from ..foraging.tables import HOME
from ..foraging.walk_log import BACK, END, FORWARD, log_entry
from ..primitives import Array, column, in_caller
from ..rng import derive, roll, unit
from .choice import choose_arc
from .tables import Genes, HarvestOutputs, Land, Marks, WalkingAnt
from .trail import count_trodden_arcs, evaporate, lay_trail, remember_way, weigh_marks

LONGEST_WALK = 2**62


@in_caller
def own_marks(tables: Marks, slot: u32) -> Marks:
    return Marks(
        colony=tables.colony[slot],
        pheromone=column(tables.pheromone, slot),
        attraction=column(tables.attraction, slot),
        mark_of=column(tables.mark_of, slot),
        marked=column(tables.marked, slot),
        units=column(tables.units, slot),
        visitor=column(tables.visitor, slot),
        scented=column(tables.scented, slot),
        scent_x=column(tables.scent_x, slot),
        scent_y=column(tables.scent_y, slot),
        path=column(tables.path, slot),
        way_in=column(tables.way_in, slot),
        way_length=column(tables.way_length, slot),
    )


def genes_in(row: Array) -> Genes:
    return Genes(row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7])


def start_ant(land: Land, marks: Marks) -> None:
    colony = marks.colony
    nest = land.levels[colony.level].nest
    colony.stamp += 1
    colony.ant_key = u32(derive(colony.key, colony.stamp - colony.first_stamp))
    colony.ant_steps = 0
    colony.depth = 0
    colony.node = nest
    marks.visitor[nest] = colony.stamp
    marks.way_in[nest] = HOME
    marks.way_length[nest] = f32(0)


def start_run(batch: Batch, land: Land, marks: Marks) -> None:
    """Fresh stamps make every node unvisited, so the table is cleared only when they run out."""
    colony = marks.colony
    if colony.stamp > LAST_STAMP:
        for node in range(marks.visitor.size):
            marks.visitor[node] = marks.scented[node] = 0
        colony.stamp = 0
    colony.first_stamp = colony.stamp + 1
    colony.scent_stamp = colony.first_stamp
    colony.key = trial_key(batch, colony.job, colony.run)
    colony.level = colony.run % land.levels.size
    colony.walked = 0
    level = land.levels[colony.level]
    for index in range(level.first_food, level.end_food):
        marks.units[land.foods[index]] = land.food_units
    colony.units_left = land.food_units * (level.end_food - level.first_food)
    start_ant(land, marks)


def start_job(batch: Batch, land: Land, marks: Marks, outputs: HarvestOutputs) -> None:
    colony = marks.colony
    colony.job = claim_job(batch)
    colony.busy = colony.job != NO_JOB
    colony.run = 0
    colony.steps = 0
    colony.fitness_sum = f32(0)
    if colony.busy:
        clear_behaviour(outputs, colony.job)
        start_run(batch, land, marks)


def walk(land: Land, marks: Marks, genes: Genes, outputs: HarvestOutputs, budget: i64) -> i64:
    """Forward where it can and else back, until it is at food. Return what is left of the budget.

    Some food can always be reached, so it never gets stuck. Meanwhile the ant is kept in registers.
    """
    colony = marks.colony
    job, key, stamp, scent_stamp = colony.job, colony.ant_key, colony.stamp, colony.scent_stamp
    node, depth, steps, walked = colony.node, colony.depth, colony.ant_steps, colony.walked
    last_arc = marks.path[depth]
    while budget > 0 and marks.units[node] == 0:
        dice = roll(key, steps)
        arc = choose_arc(land, marks, genes, WalkingAnt(node, last_arc, stamp, scent_stamp), dice)
        if arc == HOME:
            arc = last_arc
            node = land.tail[arc]
            depth = u32(depth - u32(1))
            last_arc = marks.path[depth]
            log_entry(outputs, job, BACK, arc)
        else:
            remember_way(land, marks, node, arc, stamp, unit(roll(dice, HOME)) < genes.shortcut)
            node = land.head[arc]
            depth = u32(depth + u32(1))
            marks.path[depth] = last_arc = arc
            marks.visitor[node] = stamp
            log_entry(outputs, job, FORWARD, arc)
        walked = min(walked + land.distance[arc], LONGEST_WALK)
        steps = u32(steps + u32(1))
        budget -= 1
    colony.node, colony.depth, colony.ant_steps, colony.walked = node, depth, steps, walked
    return budget


def deliver(land: Land, marks: Marks, genes: Genes, outputs: HarvestOutputs) -> None:
    colony = marks.colony
    marks.units[colony.node] -= 1
    if marks.units[colony.node] == 0:
        colony.scent_stamp = colony.stamp + 1
    colony.units_left -= 1
    colony.steps += colony.ant_steps
    if is_watched(outputs):
        count_trodden_arcs(marks)
    evaporate(marks, genes.evaporation)
    lay_trail(land, marks, genes.deposit, outputs)
    weigh_marks(marks, genes.alpha)
    log_entry(outputs, colony.job, END, HOME)


def note_harvest(batch: Batch, land: Land, marks: Marks, outputs: HarvestOutputs) -> None:
    colony = marks.colony
    behaviour = outputs.behaviour[colony.job]
    weight = f32(1) / f32(batch.trials * land.levels.size)
    note_run(behaviour, colony, marks.visitor, land.levels[colony.level].nodes, weight)
    ants = f32(batch.trials) * f32(land.food_units) * f32(land.foods.size)
    behaviour[STEPS_PER_ANT] = f32(colony.steps) / ants


def finish_run(batch: Batch, land: Land, marks: Marks, outputs: HarvestOutputs) -> None:
    colony = marks.colony
    if is_watched(outputs):
        note_harvest(batch, land, marks, outputs)
    evaporate(marks, f32(1))
    colony.fitness_sum += f32(colony.walked) / land.levels[colony.level].least_distance
    colony.run += 1
    if colony.run < batch.trials * land.levels.size:
        start_run(batch, land, marks)
    else:
        finish_job(batch, colony.job, colony.fitness_sum / f32(land.levels.size), colony.steps)
        colony.busy = False


def harvest(
    thread: u32, batch: Batch, budget: i64, land: Land, scratch: Marks, outputs: HarvestOutputs, state: tuple
) -> None:
    """Advance this thread's colony, and then others, until the batch is done or `budget` steps are taken."""
    marks = own_marks(scratch, thread)
    colony = marks.colony
    while budget > 0:
        if not colony.busy:
            start_job(batch, land, marks, outputs)
            if not colony.busy:
                return
        genes = genes_in(batch.genes[colony.job])
        budget = walk(land, marks, genes, outputs, budget)
        if marks.units[colony.node] > 0:
            deliver(land, marks, genes, outputs)
            if colony.units_left > 0:
                start_ant(land, marks)
            else:
                finish_run(batch, land, marks, outputs)

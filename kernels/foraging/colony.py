"""A colony's life: its ants walk one after another, and their totals give its fitness."""

from numpy import float32 as f32
from numpy import int64 as i64
from numpy import uint32 as u32

from ..batch import NO_JOB, Batch, claim_job, finish_job, trial_key
from ..primitives import Array, Record, cell, column, gang_size, lane_array, select
from ..rng import derive
from .behaviour import (
    DELIVERIES,
    FOODS_FOUND,
    STEPS_PER_ANT,
    clear_behaviour,
    count_trodden_arcs,
    is_watched,
    note_run,
)
from .choice import choose_arcs, is_stuck
from .tables import (
    ALPHA,
    BETA,
    DEPOSIT,
    EXPLORE,
    GREED,
    HOME,
    UNKNOWN,
    WAIT,
    Ants,
    ArcChoice,
    ColonyOutputs,
    ColonyScratch,
    World,
)
from .trail import clear_trails, is_traced, lay_trail, log_route, log_steps, log_walk_end

LAST_STAMP = u32(0xFF000000)  # leaves room for one more colony of a million ants


def colony_fitness(world: World, colony: Record) -> f32:
    cost = f32(1)
    if colony.deliveries > 0:
        cost = f32(colony.steps) / f32(colony.steps + world.is_food.size * colony.deliveries)
    return world.missed_food_penalty * f32(u32(world.foods - colony.foods_found)) + cost


def start_trial(batch: Batch, world: World, scratch: ColonyScratch, slot: u32) -> None:
    """Fresh stamps make every node unvisited, so the table is cleared only when they run out."""
    colony = scratch.colonies[slot]
    colony.first_stamp += world.ants
    if colony.first_stamp > LAST_STAMP:
        for node in range(world.is_food.size):
            scratch.stamps[cell(slot, u32(node))] = 0
        colony.first_stamp = world.ants
    colony.key = trial_key(batch, colony.job, colony.trial)
    colony.ant = 0
    colony.foods_found = 0
    colony.steps = 0
    colony.deliveries = 0


def start_job(batch: Batch, colony: Record, outputs: ColonyOutputs) -> None:
    colony.job = claim_job(batch)
    colony.busy = colony.job != NO_JOB
    colony.trial = 0
    colony.work = 0
    colony.fitness_sum = f32(0)
    if colony.busy:
        outputs.deliveries[colony.job] = 0
        outputs.foods_found[colony.job] = 0
        clear_behaviour(outputs, colony.job)


def note_trial(batch: Batch, world: World, scratch: ColonyScratch, slot: u32, outputs: ColonyOutputs) -> None:
    colony = scratch.colonies[slot]
    behaviour = outputs.behaviour[colony.job]
    weight = f32(1) / f32(batch.trials)
    nodes = u32(world.is_food.size)
    note_run(behaviour, colony, column(scratch.stamps, slot)[:nodes], nodes, weight)
    behaviour[STEPS_PER_ANT] += weight * f32(colony.steps) / f32(world.ants)
    behaviour[FOODS_FOUND] += weight * f32(colony.foods_found)
    behaviour[DELIVERIES] += weight * f32(colony.deliveries)


def finish_trial(
    batch: Batch, world: World, scratch: ColonyScratch, slot: u32, outputs: ColonyOutputs
) -> None:
    colony = scratch.colonies[slot]
    if is_watched(outputs):
        note_trial(batch, world, scratch, slot, outputs)
    clear_trails(scratch, slot, outputs)
    outputs.deliveries[colony.job] += colony.deliveries
    outputs.foods_found[colony.job] += colony.foods_found
    colony.fitness_sum += colony_fitness(world, colony)
    colony.work += colony.steps
    colony.trial += 1
    if colony.trial == batch.trials:
        finish_job(batch, colony.job, colony.fitness_sum, colony.work)
        start_job(batch, colony, outputs)
    if colony.busy:
        start_trial(batch, world, scratch, slot)


def stand_on(world: World, ants: Ants, lane: int, node: u32) -> None:
    ants.node[lane] = node
    ants.first_arc[lane] = world.first_arc[node]
    ants.degree[lane] = world.first_arc[node + u32(1)] - world.first_arc[node]


def load_genes(batch: Batch, colony: Record, ants: Ants, lane: int) -> None:
    job = colony.job if colony.busy else 0
    ants.alpha[lane] = batch.genes[job, ALPHA]
    ants.beta[lane] = batch.genes[job, BETA]
    ants.greed[lane] = batch.genes[job, GREED]
    ants.explore[lane] = batch.genes[job, EXPLORE]


def load_ant(world: World, scratch: ColonyScratch, slot: u32, ants: Ants, lane: int) -> None:
    """Put a slot's ant, new or interrupted, into its lane. An idle lane stands on the nest."""
    colony = scratch.colonies[slot]
    ants.depth[lane] = colony.ant_depth
    ants.steps[lane] = colony.ant_steps
    ants.walked[lane] = select(colony.ant_depth == 0, f32(0), UNKNOWN)
    ants.stamp[lane] = colony.first_stamp + colony.ant
    ants.key[lane] = u32(derive(colony.key, colony.ant))
    stand_on(world, ants, lane, world.head[scratch.path[cell(slot, colony.ant_depth)]])
    scratch.stamps[cell(slot, world.head[HOME])] = ants.stamp[lane]


def step_forward(world: World, scratch: ColonyScratch, slot: u32, ants: Ants, lane: int, arc: u32) -> u32:
    """Return the node that the ant comes to."""
    ants.depth[lane] += 1
    scratch.path[cell(slot, ants.depth[lane])] = arc
    ants.walked[lane] += world.length[arc]
    return world.head[arc]


def step_back(world: World, scratch: ColonyScratch, slot: u32, ants: Ants, lane: int) -> u32:
    """Return the node that the ant comes back to."""
    ants.depth[lane] -= 1
    ants.walked[lane] = UNKNOWN
    return world.head[scratch.path[cell(slot, ants.depth[lane])]]


def move_ant(world: World, scratch: ColonyScratch, slot: u32, ants: Ants, lane: int, arc: u32) -> bool:
    """Step along `arc`, or back if there is none. Return whether that ends the ant's walk."""
    if arc != HOME:
        node = step_forward(world, scratch, slot, ants, lane, arc)
    elif is_stuck(world, arc, ants.depth[lane]):
        return True
    else:
        node = step_back(world, scratch, slot, ants, lane)
    stand_on(world, ants, lane, node)
    ants.steps[lane] += 1
    # `finish_ant` needs a food's old stamp. Stamping the nest again in its place spares a branch.
    is_at_food = world.is_food[node] != 0
    scratch.stamps[cell(slot, select(is_at_food, world.head[HOME], node))] = ants.stamp[lane]
    return is_at_food


def move_ants(
    world: World, scratch: ColonyScratch, first_slot: u32, ants: Ants, choice: ArcChoice, ended_lanes: Array
) -> u32:
    """List the lanes whose walks end, and count them. A CPU cannot predict which, so it does not branch."""
    ended = u32(0)
    for lane in range(gang_size()):
        slot = u32(first_slot + lane)
        arc = choice.chosen[lane]
        if scratch.colonies[slot].busy and arc != WAIT:
            has_ended = move_ant(world, scratch, slot, ants, lane, arc)
            ended_lanes[ended] = lane
            ended = u32(ended + u32(has_ended))
    return ended


def finish_ant(
    batch: Batch,
    world: World,
    scratch: ColonyScratch,
    slot: u32,
    ants: Ants,
    lane: int,
    outputs: ColonyOutputs,
) -> None:
    """An ant that reached food lays its trail. Then it is the next ant's turn."""
    colony = scratch.colonies[slot]
    node = ants.node[lane]
    depth = ants.depth[lane]
    if world.is_food[node]:
        first_here = scratch.stamps[cell(slot, node)] < colony.first_stamp
        scratch.stamps[cell(slot, node)] = ants.stamp[lane]
        colony.foods_found += u32(first_here)
        colony.deliveries += 1
        if is_watched(outputs):
            count_trodden_arcs(colony, column(scratch.path, slot), depth, column(scratch.pheromone, slot))
        lay_trail(world, scratch, slot, depth, ants.walked[lane], batch.genes[colony.job, DEPOSIT])
        if is_traced(outputs):
            log_route(world, scratch, slot, depth, outputs, first_here)
    if is_traced(outputs):
        log_walk_end(scratch, slot, depth if world.is_food[node] else u32(0), outputs)
    colony.steps += ants.steps[lane]
    colony.ant_depth = 0
    colony.ant_steps = 0
    colony.ant += 1
    if colony.ant == world.ants:
        finish_trial(batch, world, scratch, slot, outputs)
        load_genes(batch, colony, ants, lane)


def forage(
    thread: u32,
    batch: Batch,
    budget: i64,
    world: World,
    scratch: ColonyScratch,
    outputs: ColonyOutputs,
    state: tuple,
) -> None:
    """Advance this thread's colonies until the batch is done or `budget` arcs have been looked at."""
    ants = Ants(
        node=lane_array(u32),
        first_arc=lane_array(u32),
        degree=lane_array(u32),
        depth=lane_array(u32),
        steps=lane_array(u32),
        walked=lane_array(f32),
        stamp=lane_array(u32),
        key=lane_array(u32),
        alpha=lane_array(f32),
        beta=lane_array(f32),
        greed=lane_array(f32),
        explore=lane_array(f32),
    )
    choice = ArcChoice(
        degree=lane_array(u32),
        dice=lane_array(u32),
        mode=lane_array(u32),
        tally=lane_array(f32),
        chosen=lane_array(u32),
    )
    ended_lanes = lane_array(i64)
    first_slot = u32(thread * gang_size())
    busy_lanes = 0
    for lane in range(gang_size()):
        slot = u32(first_slot + lane)
        if not scratch.colonies[slot].busy:
            start_job(batch, scratch.colonies[slot], outputs)
            start_trial(batch, world, scratch, slot)
        load_genes(batch, scratch.colonies[slot], ants, lane)
        load_ant(world, scratch, slot, ants, lane)
        busy_lanes += scratch.colonies[slot].busy

    turn = 0
    while busy_lanes > 0 and budget > 0:
        budget -= 1 + choose_arcs(world, scratch, first_slot, ants, choice, turn)
        turn += 1
        if is_traced(outputs):
            log_steps(world, scratch, first_slot, ants, choice, outputs)
        for index in range(move_ants(world, scratch, first_slot, ants, choice, ended_lanes)):
            lane = ended_lanes[index]
            slot = u32(first_slot + lane)
            finish_ant(batch, world, scratch, slot, ants, lane, outputs)
            load_ant(world, scratch, slot, ants, lane)
            busy_lanes -= 1 - scratch.colonies[slot].busy

    # The next launch picks the ants up where they stand.
    for lane in range(gang_size()):
        colony = scratch.colonies[u32(first_slot + lane)]
        colony.ant_depth = ants.depth[lane]
        colony.ant_steps = ants.steps[lane]

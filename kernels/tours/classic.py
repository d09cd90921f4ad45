"""Ant System, MAX-MIN Ant System and Ant Colony System, one colony to a thread.

Pheromone lies on candidate arcs only, in units of one over the length of a nearest-neighbour
tour. The budget counts cities visited, and a colony can pause after any ant.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import int64 as i64
from numpy import uint32 as u32
from numpy import uint64 as u64

from ..batch import NO_JOB, Batch, claim_job, finish_job, trial_key
from ..portable import uniform
from ..powers import rough_exp2, rough_log2
from ..primitives import Array, Record, column, in_caller, lane_array
from ..rng import derive
from .cities import Cities, DistanceRule, count
from .construction import Construction, build_tour, own_construction
from .local_search import TWO_OPT_ONLY, improve
from .tour import WorkingTour, own_tour, tour_length, wake

# The variants.
ANT_SYSTEM = 0
MAX_MIN = 1
COLONY_SYSTEM = 2

# A colony's genes, under their names in the literature.
VARIANT = 0
ANTS = 1  # in a round
CANDIDATES = 2  # how many of a city's nearest an ant chooses among
ALPHA = 3  # the power of pheromone in an arc's weight
BETA = 4  # the preference for short arcs
RHO = 5  # the share of pheromone that evaporates in a round
Q0 = 6  # the chance that an ant takes the heaviest arc
XI = 7  # Ant Colony System: how far an ant moves its arcs' pheromone back to the first level
ELITE = 8  # the chance that the run's best tour is reinforced, and not the round's
FLOOR = 9  # MAX-MIN: the lower bound on pheromone is the upper one times this, over the number of cities

# The bounds on pheromone, where the variant sets no others.
FAINTEST = f32(1e-30)
STRONGEST = f32(1e6)

# The bounds on a weight's base-2 logarithm, which keep it above zero, and finite even in a sum.
LOWEST_EXPONENT = f32(-120)
HIGHEST_EXPONENT = f32(100)

INSTANCE = np.dtype(
    [
        ("first_city", np.int64),
        ("cities", np.int64),
        ("first_entry", np.int64),  # in `InstanceSet.matrix`
        ("reference", np.int64),  # the length that tours are compared with
        ("kind", np.int64),
        ("gap", np.int64),
        ("has_fixed", np.int64),
        ("yardstick", np.float64),  # `reference`, with any constant that the encoding took off put back
        ("scale", np.float64),
        ("bias", np.float64),
    ],
    align=True,
)

# Where a slot's colony has got to, so that a launch can stop after any ant.
PROGRESS = np.dtype(
    [
        ("busy", np.int64),
        ("job", np.int64),
        ("run", np.int64),  # one for each instance in each trial
        ("tours", np.int64),  # built in this run
        ("greedy", np.int64),  # the length of the nearest-neighbour tour
        ("best", np.int64),
        ("round_best", np.int64),
        ("gap_sum", np.float32),
    ],
    align=True,
)


class InstanceSet(NamedTuple):
    """The instances that each colony runs on in turn. Their arrays lie end to end."""

    instances: Array  # INSTANCE [instance]
    points: Array
    matrix: Array
    fixed: Array
    candidates: Array
    lengths: Array
    log_length: Array
    tours: i64  # for each instance
    two_opt: i64


class Trails(NamedTuple):
    pheromone: Array  # float32 [city * k]
    weights: Array  # float32 [city * k]
    best: Array  # int32 [position]
    round_best: Array  # int32 [position]
    progress: Record


class ClassicScratch(NamedTuple):
    tour: WorkingTour
    construction: Construction
    trails: Trails


class ClassicOutputs(NamedTuple):
    """The best so far on the current instance."""

    length: Array  # int64 [job]
    order: Array  # int32 [job, position]: empty unless the tour is wanted


def options_of(cities: Cities, genes: Array) -> int:
    return min(int(genes[CANDIDATES]), cities.candidates.shape[1])


def weight_of(pheromone: f32, log_length: f32, alpha: f32, beta: f32) -> f32:
    exponent = alpha * rough_log2(pheromone) - beta * log_length
    return rough_exp2(min(max(exponent, LOWEST_EXPONENT), HIGHEST_EXPONENT))


def refresh_weights(cities: Cities, trails: Trails, genes: Array, low: f32, high: f32, kept: f32) -> None:
    """Bound the pheromone and turn it into weights. Then evaporate it, ready for the next deposits."""
    alpha = genes[ALPHA]
    beta = genes[BETA]
    log_length = cities.log_length
    for arc in range(log_length.size):
        level = trails.pheromone[arc]
        level = low if level < low else high if level > high else level
        trails.weights[arc] = weight_of(level, log_length[arc], alpha, beta)
        trails.pheromone[arc] = level * kept


def lay_pheromone(cities: Cities, trails: Trails, genes: Array, order: Array, kept: f32, added: f32) -> None:
    """Change a tour's pheromone, both ways. Under Ant Colony System the weights follow at once."""
    width = cities.candidates.shape[1]
    at_once = int(genes[VARIANT]) == COLONY_SYSTEM
    for step in range(2 * count(cities)):
        position = step >> 1
        direction = step & 1  # each edge is taken from one end, then from the other
        city = order[position - direction]
        other = order[position - 1 + direction]
        for k in range(options_of(cities, genes)):
            if cities.candidates[u32(city), k] == other:
                arc = u32(city * width + k)
                level = kept * trails.pheromone[arc] + added
                trails.pheromone[arc] = level
                if at_once:
                    trails.weights[arc] = weight_of(level, cities.log_length[arc], genes[ALPHA], genes[BETA])
                break


def first_level(cities: Cities, genes: Array) -> f32:
    """Each algorithm's usual starting pheromone."""
    if int(genes[VARIANT]) == COLONY_SYSTEM:
        return f32(1) / f32(count(cities))
    deposits = int(genes[ANTS]) if int(genes[VARIANT]) == ANT_SYSTEM else 1  # in a round
    return f32(deposits) / genes[RHO]


def reward(length: int, progress: Record) -> f32:
    """The pheromone that a tour of this length earns: 1 if it is as long as the nearest-neighbour tour."""
    return f32(progress.greedy + 1) / f32(length + 1)


def hint_far_arcs(cities: Cities, construction: Construction, order: Array) -> None:
    """Other arcs have no pheromone, so those of the reinforced tour are remembered in its place."""
    for position in range(count(cities)):
        previous, city = order[position - 1], order[position]
        construction.hints[2 * previous] = city + 1
        construction.hints[2 * city + 1] = previous + 1


def finish_round(cities: Cities, own: ClassicScratch, genes: Array, rng: Array) -> None:
    """Reinforce the best tour, of the run or of the round, and prepare the weights of the next."""
    trails = own.trails
    variant = int(genes[VARIANT])
    rho = genes[RHO]
    progress = own.trails.progress
    low, high = FAINTEST, STRONGEST
    if progress.tours > 0:
        elite = uniform(rng) < genes[ELITE] and variant != ANT_SYSTEM
        order = trails.best if elite else trails.round_best
        share = reward(progress.best if elite else progress.round_best, progress)
        hint_far_arcs(cities, own.construction, order)
        if variant != ANT_SYSTEM:  # whose ants have each left their own pheromone
            kept = f32(1) - rho if variant == COLONY_SYSTEM else f32(1)
            added = rho * share if variant == COLONY_SYSTEM else share
            lay_pheromone(cities, trails, genes, order, kept, added)
        if variant == COLONY_SYSTEM:
            return
        if variant == MAX_MIN:
            high = reward(progress.best, progress) / rho
            low = max(low, high * min(f32(1), genes[FLOOR] / f32(count(cities))))
    persistence = f32(1) if variant == COLONY_SYSTEM else f32(1) - rho
    refresh_weights(cities, trails, genes, low, high, persistence)


def copy_order(source: Array, target: Array, size: int) -> None:
    for position in range(size):
        target[position] = source[position]


def send_ant(instance_set: InstanceSet, cities: Cities, own: ClassicScratch, genes: Array, rng: Array) -> int:
    """One ant builds a tour and leaves its own mark. Returns the tour's length."""
    tour = own.tour
    trails = own.trails
    variant = int(genes[VARIANT])
    size = count(cities)
    build_tour(cities, tour, own.construction, trails.weights, options_of(cities, genes), genes[Q0], rng)
    if variant == COLONY_SYSTEM:
        xi = genes[XI]
        lay_pheromone(cities, trails, genes, tour.order, f32(1) - xi, xi * first_level(cities, genes))
    if instance_set.two_opt:
        for position in range(size):
            wake(tour, tour.order[position])
        improve(cities, tour, TWO_OPT_ONLY, False)
    length = tour_length(cities, tour.order)
    if variant == ANT_SYSTEM:
        lay_pheromone(cities, trails, genes, tour.order, f32(1), reward(length, trails.progress))
    return length


def start_run(cities: Cities, own: ClassicScratch, genes: Array, rng: Array) -> None:
    """Equal weights make the greedy choice the nearest city. That tour only sets the pheromone's unit."""
    for arc in range(cities.log_length.size):
        own.trails.pheromone[arc] = first_level(cities, genes)
        own.trails.weights[arc] = f32(1)
    for side in range(2 * count(cities)):
        own.construction.hints[side] = 0
    build_tour(
        cities, own.tour, own.construction, own.trails.weights, cities.candidates.shape[1], f32(1), rng
    )
    own.trails.progress.greedy = tour_length(cities, own.tour.order)


def run_one_ant(
    instance_set: InstanceSet, cities: Cities, own: ClassicScratch, genes: Array, rng: Array
) -> bool:
    """Send the next ant, opening a run or a round if one is due. Return whether its tour is the best yet."""
    trails = own.trails
    progress = own.trails.progress
    size = count(cities)
    if progress.tours == 0:
        start_run(cities, own, genes, rng)
    opens_round = progress.tours % int(genes[ANTS]) == 0
    if opens_round:
        finish_round(cities, own, genes, rng)
    length = send_ant(instance_set, cities, own, genes, rng)
    if opens_round or length < progress.round_best:
        progress.round_best = length
        copy_order(own.tour.order, trails.round_best, size)
    is_best = progress.tours == 0 or length < progress.best
    if is_best:
        progress.best = length
        copy_order(own.tour.order, trails.best, size)
    progress.tours += 1
    return is_best


def finish_run(batch: Batch, instance_set: InstanceSet, progress: Record, instance: Record) -> None:
    """Every instance counts alike, as the share by which its best tour exceeds the reference."""
    excess = (progress.best - instance.reference) / instance.yardstick
    progress.gap_sum += f32(excess / instance_set.instances.size)
    progress.run += 1
    progress.tours = 0
    if progress.run == batch.trials * instance_set.instances.size:
        finish_job(batch, progress.job, progress.gap_sum, progress.run * instance_set.tours)
        progress.busy = 0


def cities_of(instance_set: InstanceSet, instance: Record) -> Cities:
    first = instance.first_city
    end = first + instance.cities
    width = instance_set.candidates.shape[1]
    rule = DistanceRule(
        kind=instance.kind,
        scale=instance.scale,
        bias=instance.bias,
        gap=instance.gap,
        has_fixed=instance.has_fixed,
    )
    return Cities(
        points=instance_set.points[first:end],
        matrix=instance_set.matrix[instance.first_entry :],
        fixed=instance_set.fixed[first:end],
        candidates=instance_set.candidates[first:end],
        lengths=instance_set.lengths[first:end],
        log_length=instance_set.log_length[first * width : end * width],
        rule=rule,
    )


@in_caller
def own_scratch(scratch: ClassicScratch, slot: u32, size: int) -> ClassicScratch:
    tables = scratch.trails
    trails = Trails(
        pheromone=column(tables.pheromone, slot),
        weights=column(tables.weights, slot),
        best=column(tables.best, slot)[:size],  # so that index -1 is this instance's last city
        round_best=column(tables.round_best, slot)[:size],
        progress=tables.progress[slot],
    )
    return ClassicScratch(
        tour=own_tour(scratch.tour, slot, size),
        construction=own_construction(scratch.construction, slot),
        trails=trails,
    )


def run_classic(
    thread: u32,
    batch: Batch,
    budget: i64,
    instance_set: InstanceSet,
    scratch: ClassicScratch,
    outputs: ClassicOutputs,
    state: Any,
) -> None:
    progress = scratch.trails.progress[thread]
    rng = lane_array(u64)
    while budget > 0:
        if not progress.busy:
            progress.job = claim_job(batch)
            if progress.job == NO_JOB:
                return
            progress.busy = 1
            progress.run = 0
            progress.gap_sum = f32(0)
        job = progress.job
        instance = instance_set.instances[progress.run % instance_set.instances.size]
        own = own_scratch(scratch, thread, instance.cities)
        rng[0] = derive(trial_key(batch, job, progress.run), progress.tours)
        if run_one_ant(instance_set, cities_of(instance_set, instance), own, batch.genes[job], rng):
            outputs.length[job] = progress.best
            copy_order(own.trails.best, outputs.order[job], outputs.order.shape[1])
        if progress.tours == instance_set.tours:
            finish_run(batch, instance_set, progress, instance)
        budget -= instance.cities

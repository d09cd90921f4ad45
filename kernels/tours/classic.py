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
from .cities import Cities, Rule, count
from .construction import Walk, build_tour, own_walk
from .local_search import TWO_OPT_ONLY, improve
from .tour import Tour, own_tour, tour_length, wake

ANT_SYSTEM, MAX_MIN, COLONY_SYSTEM = range(3)
VARIANT, ANTS, CANDIDATES, ALPHA, BETA, RHO, Q0, XI, ELITE, FLOOR = range(10)
FAINTEST = f32(1e-30)

# `yardstick` is the reference length with any constant that the encoding took off put back.
INSTANCE = np.dtype(
    [
        (name, np.int64)
        for name in ("first_city", "cities", "first_entry", "reference", "kind", "gap", "has_fixed")
    ]
    + [("yardstick", np.float64), ("scale", np.float64), ("bias", np.float64)],
    align=True,
)
PROGRESS = np.dtype(
    [(name, np.int64) for name in ("busy", "job", "run", "tours", "greedy", "best", "round_best")]
    + [("gap_sum", np.float32)],
    align=True,
)


class Course(NamedTuple):
    """The instances that each colony runs on in turn. Their arrays lie end to end."""

    instances: Array  # INSTANCE [instance]
    points: Array
    matrix: Array
    fixed: Array
    candidates: Array
    log_length: Array
    tours: i64  # for each instance
    two_opt: i64


class Trails(NamedTuple):
    pheromone: Array  # float32 [city * k]
    weights: Array  # float32 [city * k]
    best: Array  # int32 [position]
    round_best: Array  # int32 [position]
    progress: Record


class Scratch(NamedTuple):
    tour: Tour
    walk: Walk
    trails: Trails


class Outputs(NamedTuple):
    """The best so far on the current instance."""

    length: Array  # int64 [job]
    order: Array  # int32 [job, position]: empty unless the tour is wanted


def options_of(cities: Cities, genes: Array) -> int:
    return min(int(genes[CANDIDATES]), cities.candidates.shape[1])


def weight_of(pheromone: f32, log_length: f32, alpha: f32, beta: f32) -> f32:
    exponent = alpha * rough_log2(pheromone) - beta * log_length
    return rough_exp2(min(max(exponent, f32(-120)), f32(100)))  # finite, also in a sum


def refresh_weights(cities: Cities, trails: Trails, genes: Array, low: f32, high: f32, kept: f32) -> None:
    """Bound the pheromone and turn it into weights. Then evaporate it, ready for the next deposits."""
    alpha, beta, log_length = genes[ALPHA], genes[BETA], cities.log_length
    for arc in range(log_length.size):
        level = trails.pheromone[arc]
        level = low if level < low else high if level > high else level
        trails.weights[arc] = weight_of(level, log_length[arc], alpha, beta)
        trails.pheromone[arc] = level * kept


def lay_pheromone(cities: Cities, trails: Trails, genes: Array, order: Array, kept: f32, added: f32) -> None:
    """Change a tour's pheromone, both ways. Under Ant Colony System the weights follow at once."""
    width, at_once = cities.candidates.shape[1], int(genes[VARIANT]) == COLONY_SYSTEM
    for step in range(2 * count(cities)):
        city, other = order[(step >> 1) - (step & 1)], order[(step >> 1) - 1 + (step & 1)]
        for k in range(options_of(cities, genes)):
            if cities.candidates[u32(city), k] == other:
                arc = u32(city * width + k)
                trails.pheromone[arc] = level = kept * trails.pheromone[arc] + added
                if at_once:
                    trails.weights[arc] = weight_of(level, cities.log_length[arc], genes[ALPHA], genes[BETA])
                break


def first_level(cities: Cities, genes: Array) -> f32:
    """Each algorithm's usual starting pheromone."""
    if int(genes[VARIANT]) == COLONY_SYSTEM:
        return f32(1) / f32(count(cities))
    return f32(int(genes[ANTS]) if int(genes[VARIANT]) == ANT_SYSTEM else 1) / genes[RHO]


def reward(length: int, progress: Record) -> f32:
    return f32(progress.greedy + 1) / f32(length + 1)


def hint_far_arcs(cities: Cities, walk: Walk, order: Array) -> None:
    """Other arcs have no pheromone, so those of the reinforced tour are remembered in its place."""
    for position in range(count(cities)):
        previous, city = order[position - 1], order[position]
        walk.hints[2 * previous], walk.hints[2 * city + 1] = city + 1, previous + 1


def finish_round(cities: Cities, own: Scratch, genes: Array, rng: Array) -> None:
    """Reinforce the best tour, of the run or of the round, and prepare the weights of the next."""
    trails, variant, rho, progress = own.trails, int(genes[VARIANT]), genes[RHO], own.trails.progress
    low, high = FAINTEST, f32(1e6)
    if progress.tours > 0:
        elite = uniform(rng) < genes[ELITE] and variant != ANT_SYSTEM
        order = trails.best if elite else trails.round_best
        share = reward(progress.best if elite else progress.round_best, progress)
        hint_far_arcs(cities, own.walk, order)
        if variant != ANT_SYSTEM:  # whose ants have each left their own pheromone
            kept, added = (f32(1) - rho, rho * share) if variant == COLONY_SYSTEM else (f32(1), share)
            lay_pheromone(cities, trails, genes, order, kept, added)
        if variant == COLONY_SYSTEM:
            return
        if variant == MAX_MIN:
            high = reward(progress.best, progress) / rho
            low = max(low, high * min(f32(1), genes[FLOOR] / f32(count(cities))))
    refresh_weights(cities, trails, genes, low, high, f32(1) if variant == COLONY_SYSTEM else f32(1) - rho)


def copy_order(source: Array, target: Array, size: int) -> None:
    for position in range(size):
        target[position] = source[position]


def send_ant(course: Course, cities: Cities, own: Scratch, genes: Array, rng: Array) -> int:
    """One ant builds a tour and leaves its own mark. Returns the tour's length."""
    tour, trails, variant, size = own.tour, own.trails, int(genes[VARIANT]), count(cities)
    build_tour(cities, tour, own.walk, trails.weights, options_of(cities, genes), genes[Q0], rng)
    if variant == COLONY_SYSTEM:
        lay_pheromone(
            cities, trails, genes, tour.order, f32(1) - genes[XI], genes[XI] * first_level(cities, genes)
        )
    if course.two_opt:
        for position in range(size):
            wake(tour, tour.order[position])
        improve(cities, tour, TWO_OPT_ONLY, False)
    length = tour_length(cities, tour.order)
    if variant == ANT_SYSTEM:
        lay_pheromone(cities, trails, genes, tour.order, f32(1), reward(length, trails.progress))
    return length


def start_run(cities: Cities, own: Scratch, genes: Array, rng: Array) -> None:
    """Equal weights make the greedy choice the nearest city. That tour only sets the pheromone's unit."""
    for arc in range(cities.log_length.size):
        own.trails.pheromone[arc], own.trails.weights[arc] = first_level(cities, genes), f32(1)
    for side in range(2 * count(cities)):
        own.walk.hints[side] = 0
    build_tour(cities, own.tour, own.walk, own.trails.weights, cities.candidates.shape[1], f32(1), rng)
    own.trails.progress.greedy = tour_length(cities, own.tour.order)


def run_one_ant(course: Course, cities: Cities, own: Scratch, genes: Array, rng: Array) -> bool:
    """Returns whether its tour is the best so far."""
    trails, progress, size = own.trails, own.trails.progress, count(cities)
    if progress.tours == 0:
        start_run(cities, own, genes, rng)
    opens_round = progress.tours % int(genes[ANTS]) == 0
    if opens_round:
        finish_round(cities, own, genes, rng)
    length = send_ant(course, cities, own, genes, rng)
    if opens_round or length < progress.round_best:
        progress.round_best = length
        copy_order(own.tour.order, trails.round_best, size)
    if is_best := progress.tours == 0 or length < progress.best:
        progress.best = length
        copy_order(own.tour.order, trails.best, size)
    progress.tours += 1
    return is_best


def finish_run(batch: Batch, course: Course, progress: Record, instance: Record) -> None:
    """Every instance counts alike, as the share by which its best tour exceeds the reference."""
    progress.gap_sum += f32((progress.best - instance.reference) / instance.yardstick / course.instances.size)
    progress.run, progress.tours = progress.run + 1, 0
    if progress.run == batch.trials * course.instances.size:
        finish_job(batch, progress.job, progress.gap_sum, progress.run * course.tours)
        progress.busy = 0


def cities_of(course: Course, instance: Record) -> Cities:
    first, end = instance.first_city, instance.first_city + instance.cities
    width = course.candidates.shape[1]
    rule = Rule(instance.kind, instance.scale, instance.bias, instance.gap, instance.has_fixed)
    return Cities(
        course.points[first:end], course.matrix[instance.first_entry :], course.fixed[first:end],
        course.candidates[first:end], course.log_length[first * width : end * width], rule,
    )  # fmt: skip


@in_caller
def own_scratch(scratch: Scratch, slot: u32, size: int) -> Scratch:
    t = scratch.trails
    trails = Trails(
        column(t.pheromone, slot),
        column(t.weights, slot),
        column(t.best, slot)[:size],  # so that index -1 is this instance's last city
        column(t.round_best, slot)[:size],
        t.progress[slot],
    )
    return Scratch(own_tour(scratch.tour, slot, size), own_walk(scratch.walk, slot), trails)


def run_classic(
    thread: u32, batch: Batch, budget: i64, course: Course, scratch: Scratch, outputs: Outputs, state: Any
) -> None:
    progress, rng = scratch.trails.progress[thread], lane_array(u64)
    while budget > 0:
        if not progress.busy:
            progress.job = claim_job(batch)
            if progress.job == NO_JOB:
                return
            progress.busy, progress.run, progress.gap_sum = 1, 0, f32(0)
        job, instance = progress.job, course.instances[progress.run % course.instances.size]
        own = own_scratch(scratch, thread, instance.cities)
        rng[0] = derive(trial_key(batch, job, progress.run), progress.tours)
        if run_one_ant(course, cities_of(course, instance), own, batch.genes[job], rng):
            outputs.length[job] = progress.best
            copy_order(own.trails.best, outputs.order[job], outputs.order.shape[1])
        if progress.tours == course.tours:
            finish_run(batch, course, progress, instance)
        budget -= instance.cities

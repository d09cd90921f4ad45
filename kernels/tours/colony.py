"""A generation in the life of a tour-building colony.

A colony keeps its own tour and pheromone, while its genes come from the genetic algorithm. Its
fitness is the length that its ants saved for the work that they did, so the genes that spread are
those that pay at this stage of the search. A job's work is bounded, so the budget counts jobs.
"""

from typing import Any, NamedTuple

from numpy import float32 as f32
from numpy import int64 as i64
from numpy import uint32 as u32
from numpy import uint64 as u64

from ..batch import NO_JOB, Batch, claim_job, finish_job, trial_key
from ..portable import integer
from ..powers import rough_exp2
from ..primitives import Array, lane_array
from .ants import Habits, edit_tour, renew_pheromone
from .cities import Cities, count, wide
from .construction import Walk, build_tour, own_walk
from .crossover import Couple, Cycles, cross, own_cycles
from .local_search import NO_SEARCH, improve
from .subtours import Child, own_child
from .tour import Tour, own_tour, place, tour_length, undo_flips, wake

ANTS, EDITS, STRIDE, DEPTH, BETA, EVAPORATION = range(6)
POLISH_CITIES = 1024  # of a new tour, in one generation


class Plan(NamedTuple):
    cities: Cities
    first_weights: Array  # float32 [city * k]: for building a colony's first tour
    colonies: Any  # int64, like the next three
    children: Any  # tried in each crossover
    use_ants: Any
    use_local_search: Any


class Scratch(NamedTuple):
    tour: Tour
    walk: Walk
    child: Child
    cycles: Cycles


class Memory(NamedTuple):
    """What each colony keeps from one generation to the next."""

    links: Array  # int32 [colony, city, 2]: its tour, as each city's two neighbours
    pheromone: Array  # uint8 [colony, city, k]
    length: Array  # int64 [colony]
    age: Array  # int64 [colony]


class Outputs(NamedTuple):
    length: Array  # int64 [colony]


def habits_of(genes: Array) -> Habits:
    ants, stride = int(rough_exp2(genes[ANTS])), int(rough_exp2(genes[STRIDE]))
    evaporation = int(genes[EVAPORATION] * f32(256))
    return Habits(
        max(1, ants), int(genes[EDITS]), max(1, stride), int(genes[DEPTH]), genes[BETA], evaporation
    )


def follow_links(tour: Tour, links: Array) -> None:
    city, previous = 0, wide(links[0])
    for position in range(tour.order.size):
        place(tour, position, city)
        city, previous = links[2 * city] ^ links[2 * city + 1] ^ previous, city


def store_links(tour: Tour, links: Array) -> None:
    for position in range(tour.order.size):
        previous, city = tour.order[position - 1], tour.order[position]
        links[previous, 1], links[city, 0] = city, previous


def is_young(cities: Cities, age: int) -> bool:
    """Whether part of a colony's first tour has yet to be polished."""
    return (age - 1) * POLISH_CITIES < count(cities)


def disturb(cities: Cities, own: Scratch, pheromone: Array, habits: Habits, age: int, rng: Array) -> int:
    """Give local search its work: a young tour's next cities, or an ant's edits. Return the added length."""
    if not is_young(cities, age):
        return edit_tour(cities, own.tour, pheromone, own.walk.sums, habits, rng)
    for city in range((age - 1) * POLISH_CITIES, min(age * POLISH_CITIES, count(cities))):
        wake(own.tour, city)
    return 0


def search_locally(plan: Plan, own: Scratch, pheromone: Array, habits: Habits, age: int, rng: Array) -> int:
    """Disturb and improve the tour, once for each ant, and keep what is no longer. Return the gain."""
    young, gain = is_young(plan.cities, age), 0
    rounds, depth = (1, 1) if young else (habits.ants * plan.use_ants, habits.depth)
    for _ in range(rounds):
        cost = disturb(plan.cities, own, pheromone, habits, age, rng)
        cost -= improve(plan.cities, own.tour, depth if plan.use_local_search else NO_SEARCH, not young)
        if cost > 0:
            undo_flips(own.tour, 0)
        gain += max(0, -cost)
        own.tour.counters.journal_size = 0
    return gain


def recombine(plan: Plan, own: Scratch, couple: Couple, children: int, rng: Array) -> int:
    """Load the colony's tour, or a better child of it and its mate's. Return the gain."""
    links, stored = own.child.links, couple.links[couple.own]
    for city in range(count(plan.cities)):
        links[2 * city], links[2 * city + 1] = stored[city, 0], stored[city, 1]
    follow_links(own.tour, links)
    gain = cross(plan.cities, own.tour, own.child, own.cycles, couple, children, rng) if children else 0
    if gain > 0:
        follow_links(own.tour, links)
    return gain


def live(plan: Plan, own: Scratch, genes: Array, job: int, before: Memory, after: Memory, rng: Array) -> f32:
    """One generation of one colony. Returns its fitness: where nothing is saved, the less work the better."""
    cities, habits, age, pheromone = plan.cities, habits_of(genes), before.age[job], after.pheromone[job]
    mate = (job + 1 + integer(rng, plan.colonies - 1)) % plan.colonies
    couple = Couple(before.links, job, mate, plan.colonies)
    renew_pheromone(cities, before.pheromone[job], pheromone, couple, habits.evaporation)
    crossed = recombine(plan, own, couple, 0 if is_young(cities, age) else plan.children, rng)
    work_before = own.tour.counters.work
    saved = search_locally(plan, own, pheromone, habits, age, rng)
    work = f32(own.tour.counters.work - work_before + 1)
    store_links(own.tour, after.links[job])
    after.age[job], after.length[job] = age + 1, before.length[job] - crossed - saved
    return -f32(saved) / work if saved > 0 else work


def be_born(plan: Plan, own: Scratch, job: int, after: Memory, rng: Array) -> None:
    cities = plan.cities
    build_tour(cities, own.tour, own.walk, plan.first_weights, cities.candidates.shape[1], f32(0), rng)
    store_links(own.tour, after.links[job])
    after.age[job], after.length[job] = 1, tour_length(cities, own.tour.order)


def search(
    thread: u32, batch: Batch, budget: i64, plan: Plan, scratch: Scratch, outputs: Outputs, state: Any
) -> None:
    tour, walk = own_tour(scratch.tour, thread, count(plan.cities)), own_walk(scratch.walk, thread)
    own = Scratch(tour, walk, own_child(scratch.child, thread), own_cycles(scratch.cycles, thread))
    (before, after), rng = state, lane_array(u64)
    for _ in range(budget):
        job = claim_job(batch)
        if job == NO_JOB:
            return
        rng[0], own.tour.counters.work, fitness = trial_key(batch, job, 0), 0, f32(0)
        if job < plan.colonies:  # the engine's copy of the leader has no tour of its own
            if before.age[job] == 0:
                be_born(plan, own, job, after, rng)
            else:
                fitness = live(plan, own, batch.genes[job], job, before, after, rng)
            outputs.length[job] = after.length[job]
        finish_job(batch, job, fitness, own.tour.counters.work)

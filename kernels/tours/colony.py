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
from ..portable import integer, uniform
from ..powers import rough_exp2
from ..primitives import Array, lane_array
from .ants import EVAPORATION_BITS, Habits, renew_pheromone, send_ant
from .cities import Cities, count, wide
from .construction import Walk, build_tour, own_walk
from .crossover import Couple, Cycles, cross, own_cycles
from .local_search import NO_SEARCH, improve
from .subtours import Child, own_child
from .tour import WorkingTour, accept_flips, own_tour, place, tour_length, undo_flips, wake

# A colony's genes. `Habits` says what they mean.
ANTS = 0  # as a base-2 logarithm
EDITS = 1
STRIDE = 2  # as a base-2 logarithm
DEPTH = 3
BETA = 4
EVAPORATION = 5
BRIDGING = 6

POLISH_DEPTH = 3
EVAPORATION_SCALE = f32(2**EVAPORATION_BITS)
POLISH_CITIES = 4096  # of a new tour, in one generation


class SearchPlan(NamedTuple):
    cities: Cities
    first_weights: Array  # float32 [city * k]: for building a colony's first tour
    colonies: Any  # int64, like the next three
    children: Any  # tried in each crossover
    use_ants: Any
    use_local_search: Any


class SearchScratch(NamedTuple):
    tour: WorkingTour
    walk: Walk
    child: Child
    cycles: Cycles


class Memory(NamedTuple):
    """What each colony keeps from one generation to the next."""

    links: Array  # int32 [colony, city, 2]: its tour, as each city's two neighbours
    pheromone: Array  # uint8 [colony, city, k]
    length: Array  # int64 [colony]
    age: Array  # int64 [colony]
    tolerance: Array  # int64 [colony]: the most that an ant may add. Only the host sets it, to anneal


class SearchOutputs(NamedTuple):
    length: Array  # int64 [colony]


def habits_of(genes: Array) -> Habits:
    return Habits(
        ants=max(1, int(rough_exp2(genes[ANTS]))),
        edits=int(genes[EDITS]),
        stride=max(1, int(rough_exp2(genes[STRIDE]))),
        bridging=genes[BRIDGING],
        depth=int(genes[DEPTH]),
        beta=genes[BETA],
        evaporation=int(genes[EVAPORATION] * EVAPORATION_SCALE),
    )


def follow_links(tour: WorkingTour, links: Array) -> None:
    """Turn each city's two neighbours into the order of a tour."""
    city = 0
    previous = wide(links[0])
    for position in range(tour.order.size):
        place(tour, position, city)
        onward = links[2 * city] ^ links[2 * city + 1] ^ previous  # the neighbour that is not `previous`
        previous = city
        city = onward


def store_links(tour: WorkingTour, links: Array) -> None:
    for position in range(tour.order.size):
        previous, city = tour.order[position - 1], tour.order[position]
        links[previous, 1] = city
        links[city, 0] = previous


def is_young(cities: Cities, age: int) -> bool:
    """Whether part of a colony's first tour has yet to be polished."""
    return (age - 1) * POLISH_CITIES < count(cities)


def disturb(
    cities: Cities, own: SearchScratch, pheromone: Array, habits: Habits, age: int, rng: Array
) -> int:
    """Give local search its work: a young tour's next cities, or an ant's edits. Return the added length."""
    if not is_young(cities, age):
        return send_ant(cities, own.tour, pheromone, own.walk.sums, habits, rng)
    for city in range((age - 1) * POLISH_CITIES, min(age * POLISH_CITIES, count(cities))):
        wake(own.tour, city)
    return 0


def search_locally(
    plan: SearchPlan,
    own: SearchScratch,
    pheromone: Array,
    habits: Habits,
    age: int,
    tolerance: int,
    rng: Array,
) -> int:
    """Disturb and improve the tour, once for each ant, and undo what is too long. Return the gain."""
    young = is_young(plan.cities, age)
    gain = 0
    ants = habits.ants if plan.use_ants else 0
    rounds = 1 if young else ants
    depth = POLISH_DEPTH if young else habits.depth
    for _ in range(rounds):
        cost = disturb(plan.cities, own, pheromone, habits, age, rng)
        cost -= improve(plan.cities, own.tour, depth if plan.use_local_search else NO_SEARCH, not young)
        if cost > int(f32(tolerance) * uniform(rng)):
            undo_flips(own.tour, 0)
        else:
            accept_flips(own.tour)
            gain -= cost
        own.tour.counters.journal_size = 0
    return gain


def recombine(plan: SearchPlan, own: SearchScratch, couple: Couple, children: int, rng: Array) -> int:
    """Load the colony's tour, or a better child of it and its mate's. Return the gain."""
    links = own.child.links
    stored = couple.links[couple.own]
    for city in range(count(plan.cities)):
        links[2 * city] = stored[city, 0]
        links[2 * city + 1] = stored[city, 1]
    follow_links(own.tour, links)
    gain = cross(plan.cities, own.tour, own.child, own.cycles, couple, children, rng) if children else 0
    if gain > 0:
        follow_links(own.tour, links)
    for at in range(2 * count(plan.cities)):
        own.tour.accepted[at] = links[at]
    return gain


def advance_colony(
    plan: SearchPlan, own: SearchScratch, genes: Array, job: int, before: Memory, after: Memory, rng: Array
) -> f32:
    """One generation of one colony. Returns its fitness: where nothing is saved, the less work the better."""
    cities = plan.cities
    habits = habits_of(genes)
    age = before.age[job]
    pheromone = after.pheromone[job]
    mate = (job + 1 + integer(rng, plan.colonies - 1)) % plan.colonies
    couple = Couple(links=before.links, own=job, mate=mate, colonies=plan.colonies)
    if plan.colonies > 1:
        renew_pheromone(cities, before.pheromone[job], pheromone, couple, habits.evaporation)
    children = 0 if is_young(cities, age) else plan.children
    crossover_gain = recombine(plan, own, couple, children, rng)
    work_before = own.tour.counters.work
    saved = search_locally(plan, own, pheromone, habits, age, before.tolerance[job], rng)
    work = f32(own.tour.counters.work - work_before + 1)
    store_links(own.tour, after.links[job])
    after.age[job] = age + 1
    after.length[job] = before.length[job] - crossover_gain - saved
    if age == 1:  # the host may have supplied the tour
        after.length[job] = tour_length(cities, own.tour.order)
    return -f32(saved) / work if saved > 0 else work


def build_first_tour(plan: SearchPlan, own: SearchScratch, job: int, after: Memory, rng: Array) -> None:
    cities = plan.cities
    build_tour(cities, own.tour, own.walk, plan.first_weights, cities.candidates.shape[1], f32(0), rng)
    store_links(own.tour, after.links[job])
    after.age[job] = 1
    after.length[job] = tour_length(cities, own.tour.order)


def search(
    thread: u32,
    batch: Batch,
    budget: i64,
    plan: SearchPlan,
    scratch: SearchScratch,
    outputs: SearchOutputs,
    state: Any,
) -> None:
    own = SearchScratch(
        tour=own_tour(scratch.tour, thread, count(plan.cities)),
        walk=own_walk(scratch.walk, thread),
        child=own_child(scratch.child, thread),
        cycles=own_cycles(scratch.cycles, thread),
    )
    before, after = state
    rng = lane_array(u64)
    for _ in range(budget):
        job = claim_job(batch)
        if job == NO_JOB:
            return
        rng[0] = trial_key(batch, job, 0)
        own.tour.counters.work = 0
        fitness = f32(0)
        if job < plan.colonies:  # the engine's copy of the leader has no tour of its own
            if before.age[job] == 0:
                build_first_tour(plan, own, job, after, rng)
            else:
                fitness = advance_colony(plan, own, batch.genes[job], job, before, after, rng)
            outputs.length[job] = after.length[job]
        finish_job(batch, job, fitness, own.tour.counters.work)

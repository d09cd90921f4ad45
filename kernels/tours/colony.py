"""One generation of each colony: crossover with a mate's tour, then ants and local search."""

from typing import Any, NamedTuple

from numpy import float32 as f32
from numpy import uint32 as u32
from numpy import uint64 as u64

from ..indices import wide
from ..portable import integer, uniform
from ..primitives import Array, lane_array
from ..work_queue import NO_SEARCH_LEFT, WorkQueue, claim_search
from .ants import AntParameters, renew_pheromone, send_ant
from .cities import Cities, count
from .construction import Construction, build_tour, own_construction
from .crossover import Cycles, Parents, cross, own_cycles
from .local_search import improve
from .subtours import Child, own_child
from .tour import WorkingTour, accept_flips, own_tour, place, tour_length, undo_flips, wake

POLISH_CITIES = 4096  # of a new tour, which get their first local search in one generation


class ColonyData(NamedTuple):
    cities: Cities
    first_weights: Array  # float32 [city * k]: for building a colony's first tour


class TourScratch(NamedTuple):
    tour: WorkingTour
    construction: Construction
    child: Child
    cycles: Cycles


class ColonyState(NamedTuple):
    """What each colony keeps from one generation to the next."""

    links: Array  # int32 [colony, city, 2]: its tour, as each city's two neighbours
    pheromone: Array  # uint8 [colony, city, k]
    length: Array  # int64 [colony]


class ColonyStep(NamedTuple):
    """What every colony does in this generation. The scalars are int64."""

    age: Any  # generations so far. At 0 an ant builds the colony's first tour
    children: Any  # tried in each crossover
    polish_depth: Any  # of a new tour's first local search
    tolerance: Any  # the most that an ant may add to the length
    parameters: AntParameters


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


def perturb(cities: Cities, own: TourScratch, pheromone: Array, step: ColonyStep, rng: Array) -> int:
    """Give local search its work: a young tour's next cities, or an ant's edits. Return the added length."""
    if not is_young(cities, step.age):
        return send_ant(cities, own.tour, pheromone, own.construction.sums, step.parameters, rng)
    for city in range((step.age - 1) * POLISH_CITIES, min(step.age * POLISH_CITIES, count(cities))):
        wake(own.tour, city)
    return 0


def search_locally(cities: Cities, own: TourScratch, pheromone: Array, step: ColonyStep, rng: Array) -> int:
    """Perturb and improve the tour, once for each ant, and undo what is too long. Return the gain."""
    young = is_young(cities, step.age)
    gain = 0
    rounds = 1 if young else step.parameters.ants
    depth = step.polish_depth if young else step.parameters.depth
    for _ in range(rounds):
        cost = perturb(cities, own, pheromone, step, rng)
        cost -= improve(cities, own.tour, depth, not young)
        if cost > int(f32(step.tolerance) * uniform(rng)):
            undo_flips(own.tour, 0)
        else:
            accept_flips(own.tour)
            gain -= cost
        own.tour.counters.journal_size = 0
    return gain


def recombine(cities: Cities, own: TourScratch, parents: Parents, children: int, rng: Array) -> int:
    """Load the colony's tour, or a better child of it and its mate's. Return the gain."""
    links = own.child.links
    stored = parents.links[parents.own]
    for city in range(count(cities)):
        links[2 * city] = stored[city, 0]
        links[2 * city + 1] = stored[city, 1]
    follow_links(own.tour, links)
    gain = cross(cities, own.tour, own.child, own.cycles, parents, children, rng) if children else 0
    if gain > 0:
        follow_links(own.tour, links)
    for at in range(2 * count(cities)):
        own.tour.accepted[at] = links[at]
    return gain


def improve_tour(
    cities: Cities,
    own: TourScratch,
    step: ColonyStep,
    colony: int,
    before: ColonyState,
    pheromone: Array,
    rng: Array,
) -> int:
    """Leave the colony's next tour in `own`, and its next pheromone in `pheromone`. Return the gain."""
    colonies = before.length.size
    mate = (colony + 1 + integer(rng, colonies - 1)) % colonies
    parents = Parents(links=before.links, own=colony, mate=mate, colonies=colonies)
    if colonies > 1:
        renew_pheromone(cities, before.pheromone[colony], pheromone, parents, step.parameters.evaporation)
    children = 0 if is_young(cities, step.age) else step.children
    gain = recombine(cities, own, parents, children, rng)
    return gain + search_locally(cities, own, pheromone, step, rng)


def advance_colonies(
    thread: u32,
    queue: WorkQueue,
    data: ColonyData,
    scratch: TourScratch,
    step: ColonyStep,
    before: ColonyState,
    after: ColonyState,
) -> None:
    cities = data.cities
    own = TourScratch(
        tour=own_tour(scratch.tour, thread, count(cities)),
        construction=own_construction(scratch.construction, thread),
        child=own_child(scratch.child, thread),
        cycles=own_cycles(scratch.cycles, thread),
    )
    rng = lane_array(u64)
    for _ in range(queue.budget):
        colony = claim_search(queue, rng)
        if colony == NO_SEARCH_LEFT:
            return
        if step.age == 0:
            width = cities.candidates.shape[1]
            build_tour(cities, own.tour, own.construction, data.first_weights, width, f32(0), rng)
        else:
            gain = improve_tour(cities, own, step, colony, before, after.pheromone[colony], rng)
            after.length[colony] = before.length[colony] - gain
        if step.age <= 1:  # the tour is new, from an ant or from the host
            after.length[colony] = tour_length(cities, own.tour.order)
        store_links(own.tour, after.links[colony])

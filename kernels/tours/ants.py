"""Ants that edit a good tour instead of building one (after Skinderowicz's Focused ACO)."""

from typing import Any, NamedTuple

from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint8 as u8

from ..indices import wide
from ..portable import integer, uniform
from ..powers import rough_exp2
from ..primitives import Array
from .cities import NOBODY, Cities, count, is_fixed
from .construction import draw_from_sums
from .crossover import Parents
from .tour import WorkingTour, flipped_length, make_flips, neighbour, note_flip, note_swap, wake_flipped

# The bounds of an arc's pheromone, as in MAX-MIN Ant System.
FAINTEST = 4
STRONGEST = 255

EVAPORATION_BITS = 8  # evaporation is a fixed-point fraction with this many bits
LOWEST_EXPONENT = f32(-100)  # keeps `rough_exp2` within its range


class AntParameters(NamedTuple):
    """How ants edit a tour. All are int64, but for the two floats."""

    ants: Any  # in a generation
    edits: Any  # new arcs that an ant chooses
    stride: Any  # the most cities that it follows the old tour for, after each
    bridge_rate: f32  # the chance that it makes a double bridge instead
    depth: Any  # of the local search that follows
    beta: f32  # the exponent of an arc's nearness in its weight
    evaporation: Any  # in 256ths


def renew_pheromone(cities: Cities, before: Array, after: Array, parents: Parents, evaporation: int) -> None:
    """Move every candidate arc's pheromone towards its bound: the upper one if either tour has the arc."""
    own, mate = parents.links[parents.own], parents.links[parents.mate]
    for city in range(count(cities)):
        a, b = own[city, 0], own[city, 1]
        c, d = mate[city, 0], mate[city, 1]
        for k in range(cities.candidates.shape[1]):
            other = cities.candidates[city, k]
            level = max(i32(before[city, k]), i32(FAINTEST))
            in_a_tour = (other == a) | (other == b) | (other == c) | (other == d)
            bound = i32(STRONGEST) if in_a_tour else i32(FAINTEST)
            change = i32(i32(bound - level) * i32(evaporation)) >> EVAPORATION_BITS
            after[city, k] = u8(level + change)


def choose_new_arc(
    cities: Cities,
    tour: WorkingTour,
    pheromone: Array,
    sums: Array,
    city: int,
    forward: bool,
    beta: f32,
    rng: Array,
) -> int:
    """Draw a candidate, by pheromone and nearness, to follow `city` in place of its neighbour; or NOBODY."""
    total = f32(0)
    options = cities.candidates.shape[1]
    for k in range(options):
        other = cities.candidates[city, k]
        is_new = other != neighbour(tour, city, forward)
        if is_new and not is_fixed(cities, other, neighbour(tour, other, not forward)):
            exponent = max(-beta * cities.log_length[city * options + k], LOWEST_EXPONENT)
            total += f32(pheromone[city, k]) * rough_exp2(exponent)
        sums[k] = total
    k = draw_from_sums(sums, options, rng)
    return cities.candidates[city, k] if k != NOBODY else NOBODY


def follow_tour(cities: Cities, tour: WorkingTour, first: int, steps: int, stop: int, forward: bool) -> int:
    """Where a segment from `first` can be cut off, after about `steps` and before `stop`; or NOBODY."""
    last = first
    while True:
        onward = neighbour(tour, last, forward)
        if (steps <= 0 or onward == stop) and not is_fixed(cities, last, onward):
            return last
        if onward == stop:
            return NOBODY
        last = onward
        steps -= 1


def edit_tour(
    cities: Cities, tour: WorkingTour, pheromone: Array, sums: Array, parameters: AntParameters, rng: Array
) -> None:
    """From some city, take a new arc, follow the old tour a little, and so on."""
    city = wide(integer(rng, count(cities)))
    forward = integer(rng, 2) == 1
    if is_fixed(cities, city, neighbour(tour, city, forward)):
        forward = not forward
    for _ in range(parameters.edits):
        displaced = neighbour(tour, city, forward)
        first = choose_new_arc(cities, tour, pheromone, sums, city, forward, parameters.beta, rng)
        if first == NOBODY or is_fixed(cities, city, displaced):
            break
        last = follow_tour(cities, tour, first, integer(rng, parameters.stride), city, forward)
        if last == NOBODY:
            break
        before = neighbour(tour, first, not forward)
        after = neighbour(tour, last, forward)
        # The segment first..last moves to just after `city`.
        mark = tour.counters.journal_size
        note_swap(tour, city, displaced, before, first, last, after)
        make_flips(tour, mark)
        city = last
        forward = neighbour(tour, last, True) == displaced


class Segment(NamedTuple):
    first: int
    last: int  # NOBODY if there is no such segment


def segment_after(
    cities: Cities, tour: WorkingTour, city: int, stop: int, forward: bool, stride: int, rng: Array
) -> Segment:
    """One of a random length, which ends before `stop`."""
    first = stop if city == NOBODY else neighbour(tour, city, forward)
    if first == stop:
        return Segment(first, wide(NOBODY))
    return Segment(first, wide(follow_tour(cities, tour, first, integer(rng, stride), stop, forward)))


def double_bridge(cities: Cities, tour: WorkingTour, stride: int, rng: Array) -> None:
    """Take three adjacent segments in the opposite order, which local search does not simply undo."""
    before = wide(integer(rng, count(cities)))
    forward = not is_fixed(cities, before, neighbour(tour, before, True))
    a = segment_after(cities, tour, before, before, forward, stride, rng)
    b = segment_after(cities, tour, a.last, before, forward, stride, rng)
    c = segment_after(cities, tour, b.last, before, forward, stride, rng)
    if c.last == NOBODY or is_fixed(cities, before, a.first):
        return
    after = neighbour(tour, c.last, forward)
    # All three are reversed as one, and then each is turned back.
    note_flip(tour, before, a.first, c.last, after)
    note_flip(tour, before, c.last, c.first, b.last)
    note_flip(tour, c.last, b.last, b.first, a.last)
    note_flip(tour, b.last, a.last, a.first, after)
    make_flips(tour, 0)


def send_ant(
    cities: Cities, tour: WorkingTour, pheromone: Array, sums: Array, parameters: AntParameters, rng: Array
) -> int:
    """Change the tour, and wake the cities that this touches. Return the added length."""
    if uniform(rng) < parameters.bridge_rate:
        double_bridge(cities, tour, parameters.stride, rng)
    else:
        edit_tour(cities, tour, pheromone, sums, parameters, rng)
    wake_flipped(tour, 0)
    return flipped_length(cities, tour)

"""An ant builds a whole tour, city by city."""

from typing import NamedTuple

from numpy import float32 as f32
from numpy import uint32 as u32

from ..indices import wide
from ..portable import integer, uniform
from ..primitives import Array, column, keep_scalar
from .cities import IMPOSSIBLE, NOBODY, Cities, count, distance
from .tour import WorkingTour, place

LOOKS = 256  # cities searched for the nearest when no candidate is left


class Construction(NamedTuple):
    """The cities that are left, also as a ring in index order: near indices are near places."""

    is_open: Array  # float32 [city]: 1 if an ant may enter it
    following: Array  # int32 [city]
    preceding: Array  # int32 [city]
    sums: Array  # float32 [k]: the running sum of the candidates' weights
    hints: Array  # int32 [2 * city + side]: one more than a city to go to when no candidate is left, or 0


def own_construction(tables: Construction, slot: u32) -> Construction:
    return Construction(
        is_open=column(tables.is_open, slot),
        following=column(tables.following, slot),
        preceding=column(tables.preceding, slot),
        sums=column(tables.sums, slot),
        hints=column(tables.hints, slot),
    )


def fixed_onward(cities: Cities, city: int, previous: int) -> int:
    """The city that a fixed edge forces next, having come from `previous`; or NOBODY."""
    if not cities.rule.has_fixed:
        return NOBODY
    return cities.fixed[city, 1] if cities.fixed[city, 0] == previous else cities.fixed[city, 0]


def starting_city(cities: Cities, rng: Array) -> int:
    """The gap of an open path, or any city; moved to the end of its chain of fixed edges."""
    city = cities.rule.gap if cities.rule.gap != NOBODY else integer(rng, count(cities))
    previous = NOBODY
    while cities.fixed[city, 1] != NOBODY:
        city, previous = fixed_onward(cities, city, previous), city
    return city


def open_all(cities: Cities, construction: Construction) -> None:
    size = count(cities)
    for city in range(size):
        construction.is_open[city] = f32(cities.fixed[city, 1] == NOBODY)  # a chain is entered at its ends
        construction.following[city] = city + 1
        construction.preceding[city] = city - 1
    construction.following[size - 1] = 0
    construction.preceding[0] = size - 1


def close(construction: Construction, city: int) -> None:
    """Take a city out of the ring. It keeps its own links, so that a search can start from it."""
    following = construction.following[city]
    preceding = construction.preceding[city]
    construction.is_open[city] = f32(0)
    construction.following[preceding] = following
    construction.preceding[following] = preceding


def nearest_open(cities: Cities, construction: Construction, city: int, looks: int) -> int:
    """The nearest of the `looks` cities left around this one in the ring, or of more if none will do."""
    best = NOBODY
    shortest = IMPOSSIBLE
    ahead = city
    behind = city
    looked = 0
    while looked < looks or best == NOBODY:
        if looked & 1:
            other = construction.preceding[behind]
            behind = other
        else:
            other = construction.following[ahead]
            ahead = other
        length = distance(cities, city, other) if construction.is_open[other] > f32(0) else IMPOSSIBLE
        best = other if length < shortest else best
        shortest = min(length, shortest)
        looked += 1
    return best


def beyond_candidates(cities: Cities, construction: Construction, city: int, looks: int) -> int:
    """A hinted city if one is open, and otherwise the nearest."""
    for side in range(2):
        hinted = construction.hints[2 * city + side] - 1
        if hinted != NOBODY and construction.is_open[hinted] > f32(0):
            return hinted
    return nearest_open(cities, construction, city, looks)


def draw_from_sums(sums: Array, options: int, rng: Array) -> int:
    """An index with chance in proportion to its step in `sums`; NOBODY if all are zero."""
    target = uniform(rng) * sums[options - 1]
    index = 0
    for k in range(options):
        index += sums[k] <= target  # counting spares the unpredictable branch of a search
    return index if index < options else NOBODY


def pick_candidate(
    cities: Cities,
    construction: Construction,
    weights: Array,
    city: int,
    options: int,
    greed: f32,
    rng: Array,
) -> int:
    """Which open candidate to go to: the heaviest with chance `greed`, else one by weight; or NOBODY."""
    row = u32(city * cities.candidates.shape[1])
    if greed > f32(0) and uniform(rng) < greed:
        best = NOBODY
        heaviest = f32(0)
        for k in range(options):
            weight = weights[row + k] * construction.is_open[u32(cities.candidates[u32(city), k])]
            if weight > heaviest:
                best = k
                heaviest = weight
        return best
    total = f32(0)
    for k in range(options):
        keep_scalar()
        total += weights[row + k] * construction.is_open[u32(cities.candidates[u32(city), k])]
        construction.sums[k] = total
    return draw_from_sums(construction.sums, options, rng)


def build_tour(
    cities: Cities,
    tour: WorkingTour,
    construction: Construction,
    weights: Array,
    options: int,
    greed: f32,
    rng: Array,
) -> None:
    """Choose among each city's first `options` candidates by their `weights`, a flat [city, k]."""
    open_all(cities, construction)
    city = starting_city(cities, rng)
    previous = NOBODY
    size = count(cities)
    for position in range(size - 1):
        place(tour, position, city)
        close(construction, city)
        onward = wide(fixed_onward(cities, city, previous))
        if onward == NOBODY:
            k = pick_candidate(cities, construction, weights, city, options, greed, rng)
            left = size - 1 - position
            if k != NOBODY:
                onward = cities.candidates[city, k]
            else:
                onward = beyond_candidates(cities, construction, city, min(LOOKS, left))
        previous = city
        city = onward
    place(tour, size - 1, city)

"""A good first tour at any size, by Walshaw's multilevel method (2002).

The shortest edges are joined into paths. The ends of those paths are a smaller problem, which is solved in
the same way. So a cluster shrinks to a few cities, whose candidates reach the next cluster.
"""

import math

import numpy as np
from numpy.typing import NDArray

from antgpu.backends import Kernel
from antgpu.backends.host import HostBackend
from antgpu.kernels.tours.cities import MATRIX, NOBODY, Cities
from antgpu.kernels.tours.greedy import Paths, join_greedily
from antgpu.routing.tours.colonies import CANDIDATES, Links, Operators
from antgpu.routing.tours.encoding import cities_at
from antgpu.routing.tours.iterated_search import IteratedLocalSearch

JOIN_GREEDILY = Kernel(join_greedily)

CITIES_PER_PATH = 6
FEWEST_PATHS = 10
LEAST_SHRINKING = 0.8  # the most ends for each city with which a smaller problem is worth making
CITIES_PER_ANT = 12  # of the whole problem, at each of the smaller levels
MOST_ANTS = 4096


def compile_first_tour(cities: Cities) -> None:
    nothing = np.empty((0, 2), np.int32)
    HostBackend("serial", 1).compile(JOIN_GREEDILY, nothing, np.int64(0), Paths(nothing, nothing.ravel()))
    IteratedLocalSearch(cities, 0, Operators())


def _short_paths(cities: Cities) -> Paths:
    """The fixed edges come first. Edges to the gap have no length, and are left to local search."""
    size, width = cities.candidates.shape
    tails, sides = np.nonzero(cities.fixed != NOBODY)
    shortest_first = cities.lengths.argsort(axis=None, kind="stable")
    near = np.column_stack([shortest_first // width, cities.candidates.ravel()[shortest_first]])
    fixed = np.column_stack([tails, cities.fixed[tails, sides]])
    edges = np.vstack([fixed, near[(near != cities.rule.gap).all(axis=1)]]).astype(np.int32)
    joins = max(len(fixed) // 2, size - size // CITIES_PER_PATH)
    paths = Paths(links=np.full((size, 2), NOBODY, np.int32), other_end=np.arange(size, dtype=np.int32))
    HostBackend("serial", 1).launch(JOIN_GREEDILY, 1, edges, np.int64(joins), paths)
    return paths


def _ends_as_cities(cities: Cities, paths: Paths, ends: NDArray[np.intp]) -> Cities:
    """Each path becomes a fixed edge."""
    partners = paths.other_end[ends]
    fixed = np.full((len(ends), 2), NOBODY, np.int32)
    fixed[:, 0] = np.where(partners == ends, NOBODY, np.searchsorted(ends, partners))
    gap = len(ends) - 1 if ends[-1] == cities.rule.gap else NOBODY
    rule = cities.rule._replace(gap=np.int64(gap), has_fixed=np.int64(True))
    return cities_at(cities.points[ends], fixed, rule, CANDIDATES, spread=True)


def _joined(paths: Paths, ends: NDArray[np.intp], tour_of_ends: Links) -> Links:
    neighbours = ends[tour_of_ends]
    partners = paths.other_end[ends]
    links = paths.links.copy()
    links[ends, 1] = np.where(neighbours[:, 0] == partners, neighbours[:, 1], neighbours[:, 0])
    links[ends[partners == ends]] = neighbours[partners == ends]
    return links


def search_with_first_tour(
    cities: Cities, seed: int, operators: Operators, ants: int | None = None
) -> IteratedLocalSearch:
    """Its tour is not polished yet. For a matrix or a few cities it has none, and lets an ant build one."""
    search = IteratedLocalSearch(cities, seed, operators)
    size = len(cities.fixed)
    if cities.rule.kind >= MATRIX or size < FEWEST_PATHS * CITIES_PER_PATH:
        return search
    paths = _short_paths(cities)
    ends = np.flatnonzero(paths.links[:, 1] == NOBODY)
    if not FEWEST_PATHS <= len(ends) <= LEAST_SHRINKING * size:
        return search
    ants = ants or min(MOST_ANTS, math.ceil(size / CITIES_PER_ANT))
    smaller = search_with_first_tour(_ends_as_cities(cities, paths, ends), seed, operators, ants)
    smaller.polish()
    smaller.advance(ants)
    search.start_from(_joined(paths, ends, smaller.links()))
    return search

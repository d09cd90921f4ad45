"""Ranking by several objectives, as NSGA-II does (Deb and others, 2002). One thread does all of it.

A front that does not fit is thinned one point at a time, and its neighbours' crowding distances are
renewed after each (Kukkonen and Deb, 2006). That spreads the rest more evenly than one cut does.
"""

import math
from typing import NamedTuple

from numpy import float64 as f64
from numpy import uint32 as u32

from ..primitives import Array

NOBODY = -1
REMOVED = -1.0  # as a crowding distance


class SortedCosts(NamedTuple):
    costs: Array  # float64 [row, objective], all finite; the rows are in lexicographic order
    by_objective: Array  # int64 [objective, rank]: rows from lowest to highest


class Ranking(NamedTuple):
    fronts: Array  # int64 [row]: from 0
    crowding: Array  # float64 [row]: how much room it has, or REMOVED
    below: Array  # int64 [objective, row]: its neighbour in its front, or NOBODY
    above: Array  # int64 [objective, row]
    extent: Array  # float64 [objective]: of the front that is being ranked


def dominates(costs: Array, earlier: int, later: int) -> bool:
    """Of two equal rows the earlier counts as better, so that copies do not fill a front."""
    is_no_worse = True
    for objective in range(1, costs.shape[1]):
        is_no_worse &= costs[earlier, objective] <= costs[later, objective]
    return is_no_worse


def number_fronts(costs: Array, fronts: Array) -> None:
    """Only an earlier row can dominate a later one, so one pass is enough."""
    for row in range(costs.shape[0]):
        front = 0
        for earlier in range(row):
            if fronts[earlier] >= front and dominates(costs, earlier, row):
                front = fronts[earlier] + 1
        fronts[row] = front


def link_neighbours(field: SortedCosts, ranking: Ranking, front: int, objective: int) -> None:
    lowest = NOBODY
    last = NOBODY
    for rank in range(field.costs.shape[0]):
        row = field.by_objective[objective, rank]
        if ranking.fronts[row] == front:
            ranking.below[objective, row] = last
            ranking.above[objective, row] = NOBODY
            if last == NOBODY:
                lowest = row
            else:
                ranking.above[objective, last] = row
            last = row
    ranking.extent[objective] = field.costs[last, objective] - field.costs[lowest, objective]


def crowding_distance(costs: Array, ranking: Ranking, row: int) -> float:
    distance = 0.0
    for objective in range(costs.shape[1]):
        below = ranking.below[objective, row]
        above = ranking.above[objective, row]
        if ranking.extent[objective] > 0:
            if below == NOBODY or above == NOBODY:
                return f64(math.inf)
            distance += (costs[above, objective] - costs[below, objective]) / ranking.extent[objective]
    return f64(distance)


def most_crowded(ranking: Ranking, front: int) -> int:
    found = NOBODY
    for row in range(ranking.fronts.size):
        is_left = ranking.fronts[row] == front and ranking.crowding[row] != REMOVED
        if is_left and (found == NOBODY or ranking.crowding[row] < ranking.crowding[found]):
            found = row
    return int(found)


def remove(costs: Array, ranking: Ranking, row: int) -> None:
    ranking.crowding[row] = REMOVED
    for objective in range(costs.shape[1]):
        below = ranking.below[objective, row]
        above = ranking.above[objective, row]
        if below != NOBODY:
            ranking.above[objective, below] = above
            ranking.crowding[below] = crowding_distance(costs, ranking, below)
        if above != NOBODY:
            ranking.below[objective, above] = below
            ranking.crowding[above] = crowding_distance(costs, ranking, above)


def measure_front(field: SortedCosts, ranking: Ranking, front: int) -> int:
    """Give its members their crowding distances, and count them."""
    for objective in range(field.costs.shape[1]):
        link_neighbours(field, ranking, front, objective)
    members = 0
    for row in range(ranking.fronts.size):
        if ranking.fronts[row] == front:
            ranking.crowding[row] = crowding_distance(field.costs, ranking, int(row))
            members += 1
    return int(members)


def rank_fronts(thread: u32, field: SortedCosts, survivors: int, ranking: Ranking) -> None:
    """Afterwards the survivors are the first rows by front, and then by falling crowding distance."""
    number_fronts(field.costs, ranking.fronts)
    room = min(survivors, ranking.fronts.size)
    front = 0
    while room > 0:
        room -= measure_front(field, ranking, front)
        for _ in range(-room):
            remove(field.costs, ranking, most_crowded(ranking, front))
        front += 1

"""Putting a generation into the archive.

Rows are sorted by slot, and one thread then sees to all those of a slot. Of equal costs the entry stays, or
else the first row wins. So no thread's timing can change a result.
"""

import math

from numpy import float64 as f64
from numpy import uint32 as u32

from ..indices import wide
from ..primitives import Array
from ..search.tables import HIGHEST_PLAIN_COST, copy_point
from ..user_function import cost_of
from .tables import NO_SLOT, Cells, Entries, Mix, Offspring

TOLERANCE = 1e-7  # of a range: a measure that is clipped to it in float32 may end so far beyond
EDGE_NUDGE = 1e-9  # of a cell, so that rounding never takes a measure on its lower edge into the one below


def is_answer(cost: float) -> bool:
    """Any other entry is only a stepping stone: it is infeasible, outside the ranges, or infinite."""
    return cost < HIGHEST_PLAIN_COST


def share_of_range(cells: Cells, measures: Array, measure: int) -> float:
    return (measures[measure] - cells.low[measure]) / (cells.high[measure] - cells.low[measure])


def overshoot(cells: Cells, measures: Array) -> float:
    """How far outside the ranges they are, in shares of those."""
    total = f64(0)
    for measure in range(measures.size):
        share = share_of_range(cells, measures, measure)
        total += max(0.0, -TOLERANCE - share, share - 1 - TOLERANCE)
    return total


def grid_cell(cells: Cells, measures: Array) -> int:
    cell = 0
    for measure in range(measures.size):
        side = cells.sides[measure]
        place = f64(side) * share_of_range(cells, measures, measure) + EDGE_NUDGE
        cell = cell * side + int(min(f64(side - 1), max(0.0, place)))
    return cell


def nearest_centroid(cells: Cells, measures: Array) -> int:
    nearest = 0
    least_square = math.inf
    for cell in range(cells.total):
        square = f64(0)
        for measure in range(measures.size):
            gap = share_of_range(cells, measures, measure) - cells.centroids[cell, measure]
            square += gap * gap
        if square < least_square:
            nearest = cell
            least_square = square
    return nearest


def cell_of(cells: Cells, measures: Array) -> int:
    return nearest_centroid(cells, measures) if cells.centroids.size else grid_cell(cells, measures)


def locate_measures(row: u32, cells: Cells, measures: Array, found: Array) -> None:
    found[row] = NO_SLOT if overshoot(cells, measures[row]) > 0 else cell_of(cells, measures[row])


def take_behaviour(row: u32, cells: Cells, behaviour: Array, offspring: Offspring) -> None:
    """A measure that is NaN makes it a failure."""
    for measure in range(cells.columns.size):
        value = behaviour[row, cells.columns[measure]]
        if value != value:
            offspring.costs[row] = math.inf
        offspring.measures[row, measure] = value if offspring.costs[row] < math.inf else 0.0


def place(cells: Cells, rung: int, offspring: Offspring, row: int) -> None:
    """To be outside the ranges is like breaking a constraint: the search is led back inside."""
    measures = offspring.measures[row]
    cost = offspring.costs[row]
    if cost == math.inf:
        offspring.slots[row] = NO_SLOT
        return
    offspring.slots[row] = rung * cells.total + cell_of(cells, measures)
    if overshoot(cells, measures) > 0:
        offspring.costs[row] = max(cost, cost_of(cost, overshoot(cells, measures)))


def judge_rows(entries: Entries, slot: int, offspring: Offspring, rows: Array, mix: Mix) -> None:
    """By the slot's threshold, which then moves toward the mean of those that are below it."""
    threshold = mix.floor * entries.floor_weight[slot] + entries.recent_costs[slot]
    total = f64(0)
    below = 0
    kept = f64(1)
    for row in rows:
        cost = offspring.costs[row]
        offspring.promise[row] = threshold - cost
        if cost < threshold and cost > -HIGHEST_PLAIN_COST:
            total += cost
            below += 1
            kept *= 1 - mix.learning_rate
    if below:
        entries.floor_weight[slot] *= kept
        entries.recent_costs[slot] = kept * entries.recent_costs[slot] + (1 - kept) * total / f64(below)


def admit_best(entries: Entries, slot: int, offspring: Offspring, rows: Array, mix: Mix) -> None:
    best = rows[0]
    for row in rows:
        best = row if offspring.costs[row] < offspring.costs[best] else best
    cost = offspring.costs[best]
    if cost < entries.costs[slot]:
        if abs(cost) < HIGHEST_PLAIN_COST:
            offspring.gains[best] = max(0.0, min(entries.costs[slot], mix.floor) - cost)
        entries.costs[slot] = cost
        copy_point(offspring.points, best, entries.points, slot)
        copy_point(offspring.measures, best, entries.measures, slot)


def fill_slot(position: u32, offspring: Offspring, order: Array, entries: Entries, mix: Mix) -> None:
    """`order` has the rows by slot. The thread of a slot's first row does its work."""
    first = wide(position)
    slot = offspring.slots[order[first]]
    if slot == NO_SLOT or (first > 0 and offspring.slots[order[first - 1]] == slot):
        return
    end = first + 1
    while end < order.size and offspring.slots[order[end]] == slot:
        end += 1
    judge_rows(entries, int(slot), offspring, order[first:end], mix)
    admit_best(entries, int(slot), offspring, order[first:end], mix)

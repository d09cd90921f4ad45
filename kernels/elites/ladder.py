"""Under noise an entry climbs rungs, as in successive halving: on each it has more runs behind it.

A retest moves it to the next rung, into the cell of its mean behaviour and with its mean cost. Those means
are of fresh runs alone, so the luck that got it the retest is no part of them.
"""

import math

from numpy import float64 as f64
from numpy import uint32 as u32
from numpy import uint64 as u64

from ..indices import wide
from ..primitives import Array
from ..rng import derive, unit
from ..search.tables import copy_point
from .filling import place
from .tables import NO_SLOT, ORIGIN, RETEST, SOURCE, Cells, Entries, Ladder, Offspring

# An urgency is a random number below 1, plus one of these, plus so much for each rung.
PROMISING = 0
BEATEN = 1
EMPTY = 2
URGENCIES_PER_RUNG = 3


def rate_urgency(slot: u32, entries: Entries, cells: Cells, ladder: Ladder, key: u64) -> None:
    """An entry is promising if it beats those higher up in its cell."""
    cost = entries.costs[slot]
    level = PROMISING if cost < math.inf else EMPTY
    for higher in range(wide(slot) + cells.total, entries.costs.size, cells.total):
        if entries.costs[higher] <= cost:
            level = max(level, BEATEN)
    rung = wide(slot) // cells.total
    ladder.urgency[slot] = f64(URGENCIES_PER_RUNG * rung + level) + f64(unit(derive(key, slot)))


def rung_of(ladder: Ladder, row: int) -> int:
    rung = 0
    while row >= ladder.first_rows[rung + 1]:
        rung += 1
    return rung


def call_for_retest(
    thread: u32, entries: Entries, cells: Cells, ladder: Ladder, by_urgency: Array, offspring: Offspring
) -> None:
    """With too few entries to retest, a row stays as its emitter made it."""
    row = ladder.first_rows[1] + wide(thread)
    rung = rung_of(ladder, row)
    turn = (row - ladder.first_rows[rung]) // ladder.runs[rung]
    if turn < cells.total:
        slot = by_urgency[(rung - 1) * cells.total + turn]
        if entries.costs[slot] < math.inf:
            copy_point(entries.points, slot, offspring.points, row)
            offspring.notes[row, ORIGIN] = RETEST
            offspring.notes[row, SOURCE] = slot


def average_into_first(offspring: Offspring, first: int, runs: int) -> None:
    for row in range(first + 1, first + runs):
        offspring.costs[first] += offspring.costs[row]
        for measure in range(offspring.measures.shape[1]):
            offspring.measures[first, measure] += offspring.measures[row, measure]
    offspring.costs[first] /= f64(runs)
    for measure in range(offspring.measures.shape[1]):
        offspring.measures[first, measure] /= f64(runs)


def find_slot(thread: u32, cells: Cells, ladder: Ladder, offspring: Offspring, entries: Entries) -> None:
    """The first row of a retest stands for all its runs, and the entry leaves its old slot."""
    row = wide(thread)
    offspring.promise[row] = -math.inf
    offspring.gains[row] = 0
    if offspring.notes[row, ORIGIN] != RETEST:
        place(cells, 0, offspring, row)
        return
    rung = rung_of(ladder, row)
    if (row - ladder.first_rows[rung]) % ladder.runs[rung]:
        offspring.slots[row] = NO_SLOT
        return
    entries.costs[int(offspring.notes[row, SOURCE])] = math.inf
    average_into_first(offspring, row, ladder.runs[rung])
    place(cells, rung, offspring, row)

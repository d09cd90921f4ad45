"""Summing up the archive and the last generation, in stripes, so that little has to go to the host."""

import math

from numpy import float64 as f64
from numpy import uint32 as u32

from ..indices import wide
from ..primitives import Array
from .filling import is_answer, overshoot
from .tables import (
    BEST_COST,
    COST_SUM,
    EMITTERS,
    FAILURES,
    FIGURES,
    FILLED,
    GAINS,
    LINE,
    LOG_STEP,
    LOG_STEP_SUM,
    OCCUPIED,
    ORIGIN,
    OUTSIDERS,
    ROWS,
    Cells,
    Census,
    Entries,
    Offspring,
)


def stripe_start(census: Census, stripe: int, items: int) -> int:
    return stripe * items // census.stripes.shape[0]


def count_slots(figures: Array, costs: Array) -> None:
    occupied = filled = 0
    total = f64(0)
    best = math.inf
    for cost in costs:
        occupied += cost < math.inf
        filled += is_answer(cost)
        total += cost if is_answer(cost) else 0.0
        best = min(best, cost)
    figures[OCCUPIED] = occupied
    figures[FILLED] = filled
    figures[COST_SUM] = total
    figures[BEST_COST] = best


def count_row(figures: Array, cells: Cells, offspring: Offspring, row: int) -> None:
    if offspring.costs[row] == math.inf:
        figures[FAILURES] += 1
    elif overshoot(cells, offspring.measures[row]) > 0:
        figures[OUTSIDERS] += 1
    origin = int(offspring.notes[row, ORIGIN])
    if origin < EMITTERS:
        figures[ROWS + origin] += 1
        figures[GAINS + origin] += offspring.gains[row]
    if origin == LINE:
        figures[LOG_STEP_SUM] += offspring.gains[row] * offspring.notes[row, LOG_STEP]


def count_stripe(thread: u32, entries: Entries, cells: Cells, offspring: Offspring, census: Census) -> None:
    stripe = wide(thread)
    figures = census.stripes[stripe]
    for figure in range(FIGURES):
        figures[figure] = 0
    slots = entries.costs.size
    count_slots(
        figures, entries.costs[stripe_start(census, stripe, slots) : stripe_start(census, stripe + 1, slots)]
    )
    rows = offspring.costs.size
    for row in range(stripe_start(census, stripe, rows), stripe_start(census, stripe + 1, rows)):
        count_row(figures, cells, offspring, row)


def list_occupied(thread: u32, entries: Entries, census: Census) -> None:
    stripe = wide(thread)
    listed = 0
    for earlier in range(stripe):
        listed += int(census.stripes[earlier, OCCUPIED])
    slots = entries.costs.size
    for slot in range(stripe_start(census, stripe, slots), stripe_start(census, stripe + 1, slots)):
        if entries.costs[slot] < math.inf:
            census.occupied[listed] = slot
            listed += 1


def sum_up_census(thread: u32, entries: Entries, census: Census) -> None:
    for figure in range(FIGURES):
        total = census.stripes[0, figure]
        for stripe in range(1, census.stripes.shape[0]):
            own = census.stripes[stripe, figure]
            total = min(total, own) if figure == BEST_COST else total + own
        census.figures[figure] = total
    occupied = int(census.figures[OCCUPIED])
    for index in range(census.sample.size):
        census.sample[index] = math.inf
        if occupied:
            census.sample[index] = entries.costs[census.occupied[index * occupied // census.sample.size]]

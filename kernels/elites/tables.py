"""The arrays and constants of MAP-Elites, which `optimizers/map_elites.py` explains."""

from typing import NamedTuple

from numpy import float64 as f64
from numpy import int64 as i64
from numpy import uint64 as u64

from ..primitives import Array

NO_SLOT = -1

# What made a row of a generation. The first three are the emitters.
STRATEGY = 0
LINE = 1
GENETIC = 2
EMITTERS = 3
RETEST = 3
GIVEN = 4

# The columns of a row's notes.
ORIGIN = 0
LOG_STEP = 1  # of a line mutation
SOURCE = 2  # the slot that a retest is of
NOTES = 3

# The figures that the host reads. Each stripe of the slots, and of the rows, has its own first.
OCCUPIED = 0  # slots
FILLED = 1  # those of them whose entry is an answer: feasible, and inside the ranges
COST_SUM = 2  # of the answers, as is the next
BEST_COST = 3
FAILURES = 4  # rows
OUTSIDERS = 5
LOG_STEP_SUM = 6  # weighted by gain
GAINS = 7  # for each emitter
ROWS = GAINS + EMITTERS  # likewise
FIGURES = ROWS + EMITTERS


class Cells(NamedTuple):
    """How the measures' ranges are divided."""

    columns: Array  # int64 [measure]: its place in a row of behaviour
    low: Array  # float64 [measure]
    high: Array
    sides: Array  # int64 [measure]: the cells along it, in a grid
    centroids: Array  # float64 [cell, measure], in shares of the ranges. A grid has none
    total: i64


class Entries(NamedTuple):
    """The archive. Its slots are the cells, and under noise the cells again for each further rung."""

    points: Array  # float64 [slot, axis]
    costs: Array  # float64 [slot]: infinite where it is empty
    measures: Array  # float64 [slot, measure]
    # CMA-MAE's threshold is `floor * floor_weight + recent_costs`. In two parts, it lets the floor move.
    floor_weight: Array  # float64 [slot]
    recent_costs: Array


class Offspring(NamedTuple):
    """A generation on its way into the archive."""

    points: Array  # float64 [row, axis]
    notes: Array  # float64 [row, NOTES]
    costs: Array  # float64 [row]
    measures: Array  # float64 [row, measure]
    slots: Array  # float64 [row], which a backend can sort: where it belongs, or NO_SLOT
    promise: Array  # float64 [row]: by how much it is below its slot's threshold
    gains: Array  # float64 [row]: by how much it has improved the archive


class Census(NamedTuple):
    stripes: Array  # float64 [stripe, FIGURES]
    figures: Array  # float64 [FIGURES]
    occupied: Array  # int64 [slot]: a list of the slots that are not empty
    sample: Array  # float64 [any]: the costs of some answers, evenly spread over that list


class Strategies(NamedTuple):
    """Each is a separable CMA-ES, with its own block of rows."""

    means: Array  # float64 [strategy, axis], like the next three
    spreads: Array  # the standard deviation, over sigma
    sigma_paths: Array
    spread_paths: Array
    sigmas: Array  # float64 [strategy]: 0 if it is to start again
    ranking: Array  # int64 [strategy, place in its block]: rows, the best first


class LearningRates(NamedTuple):
    """How the strategies learn."""

    weights: Array  # float64 [parent]
    sigma_path: f64
    spread_path: f64
    rank_one: f64
    rank_mu: f64
    damping: f64
    mass: f64


class Ladder(NamedTuple):
    """Under noise, the last rows of a generation run entries again. Each rung but the lowest has some."""

    runs: Array  # int64 [rung]: behind an entry
    first_rows: Array  # int64 [rung + 1]
    urgency: Array  # float64 [slot]: the lowest is retested first. A rung's all come before the next one's


class Mix(NamedTuple):
    """What the host settles for one generation."""

    key: u64
    strategies: i64  # that have a block of rows
    line_chance: f64  # for a row after those blocks. The others are genetic
    log_step: f64  # the middle of the line mutations' step sizes
    first_sigma: f64
    floor: f64  # the cost that an empty cell counts as
    learning_rate: f64  # of the thresholds

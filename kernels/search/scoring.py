"""From the values that a caller's array code gives to costs, and to the few figures that the host reads."""

from typing import NamedTuple

import numpy as np
from numpy import float64 as f64
from numpy import int64 as i64
from numpy import uint32 as u32

from ..primitives import Array
from ..user_function import cost_of, excess

# The columns of a summary, which has a row for each objective: of the individual that is best in it.
ROW = 0
COST = 1
VALUE = 2
VIOLATION = 3
FAILURES = 4  # among all the individuals
COLUMNS = 5


class ScoredRows(NamedTuple):
    table: Array  # float64 [row, objective + 1]: the values, of which lower is better, then the violation
    costs: Array  # float64 [row, objective]
    first: i64  # the rows that are being scored
    rows: i64


def take_values(thread: u32, values: Array, signs: Array, scored: ScoredRows) -> None:
    row = scored.first + i64(thread)
    for objective in range(values.shape[1]):
        scored.table[row, objective] = signs[objective] * values[thread, objective]
    scored.table[row, values.shape[1]] = 0


def add_violation(thread: u32, values: Array, lowest: Array, highest: Array, scored: ScoredRows) -> None:
    total = f64(0)
    for column in range(values.shape[1]):
        if lowest[column] > -np.inf:
            total += excess(lowest[column] - values[thread, column])
        if highest[column] < np.inf:
            total += excess(values[thread, column] - highest[column])
    scored.table[scored.first + i64(thread), scored.costs.shape[1]] += total


def price_row(row: int, scored: ScoredRows) -> bool:
    """Return whether it failed."""
    measurement = scored.table[row]
    has_failed = False
    for column in range(measurement.size):
        has_failed |= measurement[column] != measurement[column]
    for objective in range(scored.costs.shape[1]):
        cost = cost_of(measurement[objective], measurement[measurement.size - 1])
        scored.costs[row, objective] = np.inf if has_failed else cost
    return has_failed


def price_stripe(stripe: u32, scored: ScoredRows, stripes: Array) -> None:
    """`stripes` is float64 [stripe, objective, COLUMNS], a summary for each."""
    objectives = scored.costs.shape[1]
    summary = stripes[stripe]
    for objective in range(objectives):
        for column in range(COLUMNS):
            summary[objective, column] = np.inf if column == COST else 0.0
    first = scored.first + i64(stripe) * scored.rows // stripes.shape[0]
    end = scored.first + (i64(stripe) + 1) * scored.rows // stripes.shape[0]
    for row in range(first, end):
        has_failed = price_row(row, scored)
        for objective in range(objectives):
            summary[objective, FAILURES] += has_failed
            if scored.costs[row, objective] < summary[objective, COST]:
                summary[objective, ROW] = row
                summary[objective, COST] = scored.costs[row, objective]
                summary[objective, VALUE] = scored.table[row, objective]
                summary[objective, VIOLATION] = scored.table[row, objectives]


def join_stripes(objective: u32, stripes: Array, summary: Array) -> None:
    best = 0
    failures = f64(0)
    for stripe in range(stripes.shape[0]):
        best = stripe if stripes[stripe, objective, COST] < stripes[best, objective, COST] else best
        failures += stripes[stripe, objective, FAILURES]
    for column in range(COLUMNS):
        summary[objective, column] = stripes[best, objective, column]
    summary[objective, FAILURES] = failures


def copy_first_costs(row: u32, costs: Array, target: Array) -> None:
    target[row] = costs[row, 0]

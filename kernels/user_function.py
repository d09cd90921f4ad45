"""The scoring kernel around a user's function."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import float64 as f64
from numpy import int64 as i64
from numpy import uint32 as u32
from numpy import uint64 as u64

from .batch import CLAIMED, FINISHED, Batch, abandon_job, trial_key
from .primitives import Array, fetch_and_add, gang_size, lane_array, raises
from .search.tables import (
    COST_PER_VIOLATION,
    HIGHEST_FEASIBLE_COST,
    HIGHEST_PLAIN_COST,
    LEAST_VIOLATION,
    MOST_VIOLATION,
)

# A CPU thread claims several jobs at once, since a cheap function takes less time than a shared counter.
MOST_JOBS_PER_CLAIM = 64
FEWEST_CLAIMS = 64  # for a batch, so that threads end together


class FunctionOutputs(NamedTuple):
    """Of each job's last trial, as float64. A failure has infinity: a NaN's bits differ between devices."""

    values: Array
    violations: Array
    behaviour: Array  # [job, measure], for a map


def blanked(items: Array) -> Array:
    """Scratch is zeroed, so that no result can depend on who used the slot before."""
    for index in range(items.size):
        items[index] = 0
    return items


def excess(constraint: Any) -> float:
    """By how much it is broken. NaN stays NaN."""
    return f64(0) if constraint <= 0 else f64(constraint)


def total_excess(constraints: Any) -> float:
    total = f64(0)
    for constraint in constraints:
        total += excess(constraint)
    return total


def cost_of(value: float, violation: float) -> float:
    """As `Measurements.of` has it on the host."""
    if value != value or violation != violation:
        return f64(np.inf)
    if violation > 0:
        return COST_PER_VIOLATION * min(MOST_VIOLATION, max(LEAST_VIOLATION, violation))
    if value > HIGHEST_PLAIN_COST:
        value = HIGHEST_PLAIN_COST * math.sqrt(math.sqrt(math.sqrt(value / HIGHEST_PLAIN_COST)))
    return min(value, f64(HIGHEST_FEASIBLE_COST)) + 0.0  # adding zero turns -0 into +0, so that they tie


def scoring_kernel(run_once: Callable[..., Any], dtype: Any, skips_errors: bool) -> Callable[..., None]:
    """`run_once(genes, data, tables, slot, rng, behaviour)` gives one trial's value and violation."""

    def score_job(
        slot: u32, batch: Batch, job: int, data: tuple, tables: tuple, outputs: FunctionOutputs
    ) -> None:
        rng = lane_array(u64)
        total = dtype(0)
        value = violation = f64(0)
        for trial in range(batch.trials):
            batch.work[job] = trial  # for the host to repeat, if it raises
            rng[0] = trial_key(batch, job, trial)
            value, violation = run_once(batch.genes[job], data, tables, slot, rng, outputs.behaviour[job])
            total += dtype(value)
        cost = cost_of(f64(total / dtype(batch.trials)), violation)
        batch.fitness[job] = cost
        batch.work[job] = batch.trials
        outputs.values[job] = value if cost < np.inf else np.inf
        outputs.violations[job] = violation if cost < np.inf else np.inf

    def score_function(
        thread: u32,
        batch: Batch,
        budget: i64,
        data: tuple,
        tables: tuple,
        outputs: FunctionOutputs,
        state: tuple,
    ) -> None:
        jobs = int(batch.jobs)
        claim = max(1, min(MOST_JOBS_PER_CLAIM, jobs // FEWEST_CLAIMS)) if gang_size() > 1 else 1
        for _ in range(budget):
            first = fetch_and_add(batch.progress, CLAIMED, claim)
            if first >= jobs:
                return
            finished = 0
            for job in range(first, min(first + claim, jobs)):
                if not raises(score_job, (thread, batch, job, data, tables, outputs)):
                    finished += 1
                elif skips_errors:
                    batch.fitness[job] = outputs.values[job] = outputs.violations[job] = np.inf
                    finished += 1
                else:
                    abandon_job(batch, job, batch.work[job])
            fetch_and_add(batch.progress, FINISHED, finished)

    return score_function

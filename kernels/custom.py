"""The scoring kernel around a user's fitness function."""

from collections.abc import Callable
from typing import Any

from numpy import float32 as f32
from numpy import float64 as f64
from numpy import int64 as i64
from numpy import uint32 as u32
from numpy import uint64 as u64

from .batch import NO_JOB, Batch, abandon_job, claim_job, finish_job, trial_key
from .primitives import Array, lane_array, raises


def blanked(items: Array) -> Array:
    """Scratch is zeroed, so that no result can depend on who used the slot before."""
    for index in range(items.size):
        items[index] = 0
    return items


def scoring_kernel(run_once: Callable[..., Any]) -> Callable[..., None]:
    """`run_once(genes, data, tables, slot, rng)` gives the fitness of one trial."""

    def score_job(slot: u32, batch: Batch, job: int, data: tuple, tables: tuple, latest_trial: Array) -> None:
        rng = lane_array(u64)
        fitness_sum = f32(0)
        for trial in range(batch.trials):
            latest_trial[0] = trial
            rng[0] = trial_key(batch, job, trial)
            fitness_sum += f32(run_once(batch.genes[job], data, tables, slot, rng))
        finish_job(batch, job, fitness_sum, batch.trials)

    def score_custom(
        thread: u32, batch: Batch, budget: i64, data: tuple, tables: tuple, outputs: tuple, state: tuple
    ) -> None:
        latest_trial = lane_array(i64)
        for _ in range(budget):
            job = claim_job(batch)
            if job == NO_JOB:
                return
            if raises(score_job, (thread, batch, job, data, tables, latest_trial)):
                abandon_job(batch, job, latest_trial[0])

    return score_custom


def checking_kernel(run_once: Callable[..., Any]) -> Callable[..., None]:
    """One thread calls the function on each genome, and counts the calls that returned."""

    def check_custom(
        thread: u32, genomes: Array, keys: Array, data: tuple, tables: tuple, values: Array, finished: Array
    ) -> None:
        rng = lane_array(u64)
        for row in range(values.size):
            rng[0] = keys[row]
            values[row] = f64(run_once(genomes[row], data, tables, thread, rng))
            finished[0] += 1

    return check_custom

"""The queue of individuals that every scoring kernel works through."""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import int64 as i64
from numpy import uint64 as u64

from .primitives import Array, fetch_and_add
from .rng import derive

# The counters in `Batch.progress`.
CLAIMED = 0
FINISHED = 1
ABANDONED = 2  # these count as finished too
COUNTERS = 3

NO_JOB = -1
WORST = f32(np.inf)  # a lower fitness is better


class Batch(NamedTuple):
    """Individuals to score. A job is a row of these arrays."""

    genes: Array  # float [job, gene]
    ids: Array  # int64 [job]: with `stream`, all that a job's random numbers depend on
    parents: Array  # int32 [job, 2]: rows of the previous generation
    fitness: Array  # float [job]: the mean over the trials
    work: Array  # int64 [job]: the problem's own steps, over all trials
    progress: Array  # int64 [COUNTERS]: jobs CLAIMED, FINISHED and ABANDONED
    jobs: i64
    trials: i64
    stream: u64


def claim_job(batch: Batch) -> int:
    """Take the next job. Which slot gets it never changes its result."""
    job = fetch_and_add(batch.progress, CLAIMED, 1)
    return job if job < batch.jobs else NO_JOB


def trial_key(batch: Batch, job: Any, trial: Any) -> u64:
    return derive(derive(batch.stream, batch.ids[job]), trial)


def finish_job(batch: Batch, job: Any, fitness_sum: f32, work: Any) -> None:
    """Record a job's result. NaN ranks last, and adding zero turns -0 into +0 so that they tie."""
    fitness = fitness_sum / f32(batch.trials)
    is_number = fitness == fitness
    batch.fitness[job] = fitness + f32(0) if is_number else WORST
    batch.work[job] = work
    fetch_and_add(batch.progress, FINISHED, 1)


def abandon_job(batch: Batch, job: Any, trial: Any) -> None:
    """Record that a trial raised an exception. No other job's fitness is NaN."""
    batch.fitness[job] = np.nan
    batch.work[job] = trial
    fetch_and_add(batch.progress, ABANDONED, 1)
    fetch_and_add(batch.progress, FINISHED, 1)

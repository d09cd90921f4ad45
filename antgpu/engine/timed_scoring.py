"""Timing a problem's kernel on the user's own hardware: to choose a backend and a launch's shape."""

import math
from collections.abc import Callable
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from antgpu.backends import Backend, Workload
from antgpu.backends.base import LaunchShape, leaves
from antgpu.backends.choice import Clock
from antgpu.backends.remembered import recall, remember
from antgpu.backends.signatures import source_hash
from antgpu.engine.problem import Problem, gene_ranges
from antgpu.engine.scorer import Buffers, Scorer, least_bytes
from antgpu.progress import Tick

SAMPLE_SECONDS = 0.005  # a sample grows until it takes this long
SAMPLE_GROWTH = 4
CHALLENGERS_PER_GENERATION = 3
LONGEST_REPEATED_SECONDS = 1.0  # a slower generation is not scored again just to time it


class _TooSlow(Exception):
    """Its argument is the share of the jobs that were finished."""


class Timed(NamedTuple):
    """Scoring that may have been given up."""

    seconds: float
    share_done: float = 1

    @property
    def estimate(self) -> float:
        """The seconds that all of it takes."""
        return self.seconds / self.share_done if self.share_done else math.inf


def size_key(problem: Problem, rows: int) -> str:
    """The same for one kernel at sizes within a factor of two."""
    constants = sum(array.nbytes for array in leaves(problem.constants()))
    return f"{source_hash(problem.kernel())} {rows.bit_length()} {constants.bit_length()}"


def time_scoring(
    scorer: Scorer, buffers: Buffers, before: Any = (), limit: float = math.inf, clock: Clock = perf_counter
) -> Timed:
    """Past the limit it gives up, and the scores are then incomplete."""
    started = clock()

    def check_time(done: float) -> None:
        if done < 1 and clock() - started > limit:
            raise _TooSlow(done)

    try:
        scorer.score(buffers, before, check_time)
    except _TooSlow as stop:
        timed = Timed(clock() - started, *stop.args)
        scorer.start_afresh(scorer.shape)
        return timed
    return Timed(clock() - started)


def sampled_seconds(time_first: Callable[[int], Timed], rows: int, sample: int) -> float:
    """The seconds for all the rows, from the time of the first few. `sample` should fill the hardware."""
    while True:
        sample = min(sample, rows)
        timed = time_first(sample)
        seconds = timed.estimate
        if timed.seconds < LONGEST_REPEATED_SECONDS:  # a first launch also pays for loading the kernel
            seconds = min(seconds, time_first(sample).estimate)
        if sample == rows or seconds >= SAMPLE_SECONDS:
            return seconds * rows / sample
        sample *= SAMPLE_GROWTH


def random_generation(scorer: Scorer, rows: int, trials: int = 1) -> tuple[Buffers, Any]:
    """Like a first generation, and the blank state that comes before it."""
    buffers = scorer.new_buffers(rows)
    low, high = gene_ranges(scorer.problem.genes).T
    scorer.backend.write(buffers.batch.genes, np.random.default_rng(0).uniform(low, high, (rows, len(low))))
    scorer.backend.write(buffers.batch.ids, np.arange(rows))
    batch = buffers.batch._replace(trials=np.int64(trials))
    return buffers._replace(batch=batch), scorer.new_buffers(rows).state


def _time_generation(problem: Problem, rows: int, trials: int, backend: Backend, limit: float) -> float:
    """Once the hardware is full, the time grows with the jobs, so a sample that fills it will do."""
    scorer = Scorer(problem, backend, rows, probe_rows=1)
    scorer.compile()
    buffers, before = random_generation(scorer, rows, trials)

    def time_first(jobs: int) -> Timed:
        some = buffers._replace(batch=buffers.batch._replace(jobs=np.int64(jobs)))
        return time_scoring(scorer, some, before, limit)

    return sampled_seconds(time_first, rows, sample=backend.most_workers() * scorer.gang)


def rehearse(problem: Problem, backend: Backend) -> None:
    """Compile the kernel and launch it once, on one individual."""
    _time_generation(problem, rows=1, trials=1, backend=backend, limit=0)


def scoring_workload(
    problem: Problem, rows: int, generations: int | None, seconds: float | None, trials: int = 1
) -> Workload:
    return Workload(
        key=size_key(problem, rows),
        jobs=rows,
        time_generation=lambda backend, limit: _time_generation(problem, rows, trials, backend, limit),
        generations=generations,
        seconds=seconds,
        needed_bytes=least_bytes(problem, rows),
    )


class ShapeTuner:
    """Finds the quickest shape during a run's first generations, and remembers it for later runs.

    Generations differ in their work, so shapes are compared on one and the same: it is scored again in each.
    """

    def __init__(self, scorer: Scorer, rows: int, clock: Clock = perf_counter) -> None:
        self._scorer = scorer
        self._clock = clock
        self._challengers = scorer.backend.launch_shapes(rows)[1:]
        self._is_warm = False
        if self._challengers:
            self._key = f"shape {scorer.backend.describe()} {size_key(scorer.problem, rows)}"
            self._use_remembered()

    def _use_remembered(self) -> None:
        for shape in self._scorer.shape, *self._challengers:
            if list(shape) == recall(self._key):
                self._use(shape)
                self._challengers = []

    def _use(self, shape: LaunchShape) -> None:
        if shape != self._scorer.shape:
            self._scorer.start_afresh(shape)

    def settle_on(self, shape: LaunchShape) -> None:
        self._use(shape)
        self._challengers = []
        remember(self._key, shape)

    def _challenge(self, buffers: Buffers, before: Any, seconds: float) -> None:
        leader = self._scorer.shape
        challengers = self._challengers[:CHALLENGERS_PER_GENERATION]
        del self._challengers[:CHALLENGERS_PER_GENERATION]
        for shape in challengers:
            self._use(shape)
            own_seconds = time_scoring(self._scorer, buffers, before, seconds, self._clock).estimate
            if own_seconds < seconds:
                leader = shape
                seconds = own_seconds
        self._use(leader)
        if not self._challengers:
            self.settle_on(leader)
        self._scorer.score(buffers, before)  # the last challenger may have given up halfway

    def score(self, buffers: Buffers, before: Any, tick: Tick | None, is_rewound: bool) -> float:
        """Return its seconds, without any tuning. The very first is not compared: it loads the kernel."""
        started = self._clock()
        self._scorer.score(buffers, before, tick, is_rewound)
        seconds = self._clock() - started
        if self._challengers and self._is_warm and seconds < LONGEST_REPEATED_SECONDS:
            self._challenge(buffers, before, seconds)
        self._is_warm = True
        return seconds

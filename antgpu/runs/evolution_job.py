"""A problem with an optimizer, as a job for the driver."""

import math
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated, Any

from antgpu import progress
from antgpu.backends import announce, open_backend
from antgpu.engine.cluster import ClusterScorer, connect
from antgpu.engine.population import population_rows
from antgpu.engine.problem import Problem
from antgpu.engine.scorer import Scorer
from antgpu.engine.timed_scoring import scoring_workload
from antgpu.errors import InputError, Option
from antgpu.io.archive import State
from antgpu.options import Hardware, Help, Options
from antgpu.progress import Tick
from antgpu.runs.evolution import Evolution, Settings
from antgpu.runs.job import Counters, Job
from antgpu.runs.limits import GenerationLimits
from antgpu.runs.warm_up import warming_up
from antgpu.text import rounded

REVIEWED_INDIVIDUALS = 128
AGREEMENT = 1e-5  # between two float32 scores, as a share


class Cluster(Options):
    scheduler: Annotated[Any, Help("A Dask scheduler, whose workers then do the scoring.", "ADDRESS")] = None


def open_scorer(problem: Problem, options: Mapping[str, Any], stack: ExitStack) -> Scorer:
    """With a scheduler, the hardware is that of the workers."""
    settings = Settings.picked_from(options)
    limits = GenerationLimits.picked_from(options).settled()
    hardware = Hardware.picked_from(options)
    scheduler = options.get("scheduler")
    rows = population_rows(problem, settings.colonies)
    name = hardware.backend if scheduler is None else "serial"
    workload = scoring_workload(problem, rows, limits.generations, limits.time, settings.trials)
    with warming_up(name):
        backend = stack.enter_context(closing(open_backend(name, hardware.threads, workload)))
        if scheduler is None:
            scorer = Scorer(problem, backend, rows)
        else:
            client = stack.enter_context(connect(scheduler))
            scorer = stack.enter_context(closing(ClusterScorer(problem, backend, rows, client, hardware)))
        for line in problem.introduction():
            progress.note(line)
        announce(*scorer.describe(), backend.reason)
        scorer.compile()
    return scorer


class EvolutionJob(Job):
    """A subclass says what it ends with."""

    stage = "Evolving"
    steps_are_atomic = True

    def __init__(self, evolution: Evolution, own_options: Mapping[str, Any]) -> None:
        """`own_options` are those that the evolution does not have, such as the limits."""
        self.evolution = evolution
        self.problem = evolution.problem
        self.history_columns = evolution.history.rows.dtype.names or ()
        self._options = {**evolution.options(), **own_options}
        self._code_hash = self._stored_code_hash = self.problem.code_hash()

    def options(self) -> dict[str, Any]:
        return self._options

    def identity(self) -> str:
        return self.problem.identity()

    def step(self, tick: Tick) -> None:
        self.evolution.advance(tick)
        if self.evolution.history.generation == 1:
            self.problem.review_first_generation(self.evolution.population.scores(1, REVIEWED_INDIVIDUALS))

    def counters(self) -> Counters:
        return self.evolution.history.counters()

    def status(self) -> str:
        rows = self.evolution.history.rows
        return f"generation {len(rows)}, median {rounded(rows['median'][-1])}" if len(rows) else ""

    def history(self, start: int = 0) -> Sequence[Any]:
        return list(self.evolution.history.rows[start:])

    def state(self) -> State | None:
        if not self.evolution.history.generation:
            return None
        return self.evolution.state() | State({"code_hash": self._code_hash})

    def restore(self, state: State) -> None:
        self._stored_code_hash = state.values["code_hash"]
        self.evolution.restore(state)

    def take_up(self, folder: Path, is_forced: bool) -> None:
        """The race scores every leader afresh, so forcing leaves no old score in the result."""
        if is_forced or self._stored_code_hash == self._code_hash:
            return
        stored, now = self.evolution.score_leader_again()
        if not math.isclose(stored, now, rel_tol=AGREEMENT):
            raise InputError(
                f"the run was begun on another fitness function: its best genome scored {stored:.7g}, "
                f"and now scores {now:.7g}. To go on all the same, give ",
                Option("force", True),
            )

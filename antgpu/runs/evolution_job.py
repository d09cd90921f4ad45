"""A problem with an optimizer, as a job for the driver."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from typing import Annotated, Any

from antgpu.backends import announce, open_backend
from antgpu.engine.cluster import ClusterScorer, connect
from antgpu.engine.population import population_rows
from antgpu.engine.scorer import Scorer
from antgpu.engine.timed_scoring import scoring_workload
from antgpu.io.archive import State
from antgpu.options import Hardware, Help, Options
from antgpu.progress import Tick, note
from antgpu.runs.evolution import Evolution, Settings
from antgpu.runs.evolvable import Evolvable
from antgpu.runs.job import Counters, Job
from antgpu.runs.limits import GenerationLimits
from antgpu.runs.warm_up import warming_up
from antgpu.text import rounded


class Cluster(Options):
    scheduler: Annotated[Any, Help("A Dask scheduler, whose workers then do the scoring.", "ADDRESS")] = None


def open_scorer(problem: Evolvable, options: Mapping[str, Any], stack: ExitStack) -> Scorer:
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
        for line in problem.introduction():  # only now, so that a refusal is the one line shown
            note(line)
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
        self.history = evolution.history
        self._options = {**evolution.options(), **own_options}

    def options(self) -> dict[str, Any]:
        return self._options

    def identity(self) -> str:
        return self.problem.identity()

    def step(self, tick: Tick) -> None:
        self.evolution.advance(tick)

    def counters(self) -> Counters:
        return self.evolution.history.counters()

    def status(self) -> str:
        rows = self.evolution.history.rows
        return f"generation {len(rows)}, median {rounded(rows['median'][-1])}" if len(rows) else ""

    def state(self) -> State | None:
        return self.evolution.state() if self.evolution.history.generation else None

    def restore(self, state: State) -> None:
        self.evolution.restore(state)
        self.history = self.evolution.history

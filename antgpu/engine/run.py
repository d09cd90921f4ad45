"""A run of the genetic algorithm, one generation at a time."""

from time import perf_counter
from typing import Self

import numpy as np

from antgpu.backends import Backend
from antgpu.engine.chronicle import Chronicle, history_dtype
from antgpu.engine.population import Population, Snapshot, population_rows
from antgpu.engine.problem import Problem
from antgpu.engine.scorer import Scorer
from antgpu.engine.settings import Settings
from antgpu.progress import Tick


class Run:
    def __init__(
        self, scorer: Scorer, settings: Settings, saved: tuple[Chronicle, Snapshot] | None = None
    ) -> None:
        self.scorer, self.problem, self.settings = scorer, scorer.problem, settings
        self.population = Population(scorer, settings)
        self.population.compile()
        if saved:
            self.chronicle, snapshot = saved
            self.population.restore(self.chronicle.generation, snapshot)
        else:
            self.chronicle = Chronicle(np.empty(0, history_dtype(self.problem.genes)))

    @classmethod
    def on(
        cls,
        backend: Backend,
        problem: Problem,
        settings: Settings,
        saved: tuple[Chronicle, Snapshot] | None = None,
    ) -> Self:
        """A run with room for its generations alone, not for a race."""
        return cls(
            Scorer(problem, backend, population_rows(problem, settings), probe_rows=1), settings, saved
        )

    def advance(self, tick: Tick | None = None) -> None:
        """Make and score a generation. If interrupted, the last one is still whole."""
        started, generation = perf_counter(), self.chronicle.generation + 1
        self.population.make(generation)
        census = self.population.score(generation, tick)
        # Under noise the best score is luck, so progress is judged by the median.
        watched = "median" if self.problem.noisy else "best"
        self.chronicle = self.chronicle.extended(census, perf_counter() - started, watched)

    def snapshot(self) -> Snapshot:
        return self.population.snapshot(self.chronicle.generation)


def limits_used(chronicle: Chronicle, settings: Settings) -> dict[str, float]:
    """How much of each stop rule is used up. The run is over when one reaches 1."""
    used = {
        "generations": (chronicle.generation, settings.most_generations),
        "patience": (chronicle.generation - chronicle.record_generation, settings.patience),
        "time": (chronicle.seconds, settings.time),
    }
    return {name: amount / limit for name, (amount, limit) in used.items() if limit}

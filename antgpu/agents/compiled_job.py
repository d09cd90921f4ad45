"""A training as one thread of the CartPole kernel.

It is over in moments and repeats itself exactly, so it keeps no checkpoint: resuming runs it again.
"""

import math
from contextlib import ExitStack, suppress
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from antgpu.agents.cartpole.options import FixedOptions
from antgpu.agents.cartpole.problem import ENV, CartPole
from antgpu.agents.environments import Environment
from antgpu.agents.job import TrainingJob
from antgpu.agents.model import Weights, new_model
from antgpu.agents.progress import TrainingProgress
from antgpu.agents.results import AGENT
from antgpu.agents.settings import Training
from antgpu.agents.storage import read_agent
from antgpu.engine.race import genome_of
from antgpu.engine.scorer import Scorer
from antgpu.engine.streams import Purpose, stream
from antgpu.engine.timed_scoring import scoring_workload
from antgpu.errors import InputError, Option
from antgpu.io.archive import State
from antgpu.options import Hardware
from antgpu.progress import Tick
from antgpu.runs.history import History
from antgpu.runs.placement import announced_backend
from antgpu.runs.stored import read_summary

# The kernel knows only the defaults of these.
_FIXED = ("env_kwargs", "envs", "convolutions", "normalize", "observation_scale", "eval_epsilon", "time")


def check_compilable(given: Training) -> None:
    compiled = Option("compiled", True)
    if given.algorithm == "a2c":
        raise InputError(compiled, " runs dqn or ddqn, not a2c")
    if given.env != ENV:
        raise InputError(compiled, f" has only {ENV} built in, not {given.env}")
    plain = Training(algorithm=given.algorithm)
    if unsupported := [name for name in _FIXED if getattr(given, name) != getattr(plain, name)]:
        raise InputError(compiled, f" cannot change {unsupported[0]}")


def _add_rows(history: History, curve: NDArray[Any]) -> None:
    def mean(total: float, count: int) -> float:
        return float(total / count) if count else math.nan

    last = np.zeros((), curve.dtype)
    for row in curve[curve["step"] > 0]:
        train_score = mean(row["ended_steps"] - last["ended_steps"], row["episodes"] - last["episodes"])
        loss = mean(row["loss"], row["updates"] - last["updates"])
        score = float(str(row["score"]))
        history.append(row["step"], row["updates"], row["episodes"], train_score, loss, score, math.nan)
        last = row


def stand_in_for_checkpoint(folder: Path) -> State | None:
    """The settings of the stored agent, and how far it came."""
    if not (folder / AGENT).exists():
        return None
    settings = read_agent(folder).settings.in_full()
    progress = TrainingProgress()
    with suppress(InputError):  # an unfinished run has kept nothing
        summary = read_summary(folder)
        progress.steps = summary["steps"]
        if summary["stopped_by"] == "early_stop":
            progress.confirmed_score = settings["target_score"]
    return State({"settings": settings}) | progress.state().named("progress")


class CompiledTrainingJob(TrainingJob):
    """Its one step is the whole training."""

    def __init__(
        self, environment: Environment, settings: Training, hardware: Hardware, stack: ExitStack
    ) -> None:
        super().__init__(environment, settings, stack)
        self._weights: Weights = {}
        self._problem = CartPole(**FixedOptions.among(settings.in_full()))
        self._problem.keeps_agents = True
        workload = scoring_workload(self._problem, rows=1, generations=1, seconds=None)
        backend = announced_backend(Hardware(backend=hardware.backend, threads=1), stack, workload)
        self._scorer = Scorer(self._problem, backend, rows=1, probe_rows=1)
        self.backend, self.hardware = self._scorer.describe()
        started = perf_counter()
        self._scorer.compile()
        self._compile_seconds = perf_counter() - started

    def step(self, tick: Tick) -> None:
        backend = self._scorer.backend
        buffers = self._scorer.new_buffers(1)
        backend.write(buffers.batch.genes, genome_of(self._problem, self.settings.in_full())[None])
        backend.write(buffers.batch.ids, np.zeros(1, np.int64))

        def count_steps(_: float) -> None:
            self.progress.steps = int(backend.read(buffers.outputs.outcome)["steps"][0])
            tick(0)

        batch = buffers.batch._replace(stream=stream(self.settings.seed, Purpose.SCORING))
        with self.history.clock.running():
            self._scorer.score(buffers._replace(batch=batch), tick=count_steps)
        outcome, cells, curve = (array[0] for array in self._scorer.read(buffers, 1).outputs)
        self.progress.steps = int(outcome["steps"])
        self.progress.updates = int(outcome["updates"])
        self.progress.best_step = int(outcome["best_step"])
        if outcome["solved"]:  # a kernel has to watch the target itself
            self.progress.confirmed_score = self.options()["target_score"]
        _add_rows(self.history, curve)
        names = new_model(self.environment.shape, self.environment.actions, self.settings).state_dict()
        self._weights = dict(
            zip(names, map(np.ascontiguousarray, self._problem.matrices(cells)), strict=True)
        )

    def state(self) -> None:
        return None

    def restore(self, state: State) -> None:
        """It trains again from the first step, to the same result."""

    def kept_weights(self) -> Weights:
        return self._weights

    def seconds(self) -> dict[str, float]:
        return {"total": self.history.clock.seconds, "compile": self._compile_seconds}

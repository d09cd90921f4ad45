"""A training as one thread of the CartPole kernel.

It is over in moments and repeats itself exactly, so it keeps no checkpoint: resuming runs it again.
"""

import math
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from antgpu.agents.environments import Environment
from antgpu.agents.history import write_history
from antgpu.agents.learner import Learner, Outcome
from antgpu.agents.model import new_model
from antgpu.agents.results import Evaluation, Progress
from antgpu.agents.scenarios import BUNDLED, read_training
from antgpu.agents.settings import Training
from antgpu.agents.storage import AGENT, check_match, read_agent, write_agent
from antgpu.backends import open_backend
from antgpu.engine.race import genome_of
from antgpu.engine.scorer import Scorer
from antgpu.engine.settings import Hardware
from antgpu.engine.streams import Purpose, stream
from antgpu.errors import InputError
from antgpu.formats.run_folder import read_summary
from antgpu.formats.scenario import pick
from antgpu.problems.cartpole import ENV, CartPole, Regime
from antgpu.reporting.watcher import Watcher

# The kernel knows only the defaults of these.
_FIXED = ("env_kwargs", "envs", "convolutions", "normalize", "observation_scale", "eval_epsilon", "time")


def compiled_defaults(given: Training) -> dict[str, Any]:
    """The evolved settings, once `given` is known to be something that the kernel can do."""
    if given.algorithm == "a2c":
        raise InputError("--compiled runs dqn or ddqn, not a2c")
    if given.env != ENV:
        raise InputError(f"--compiled has only {ENV} built in, not {given.env}")
    plain = Training(algorithm=given.algorithm)
    if unsupported := [name for name in _FIXED if getattr(given, name) != getattr(plain, name)]:
        raise InputError(f"--compiled cannot change {unsupported[0]}")
    return read_training(BUNDLED / "evolved.toml")


def _history(curve: NDArray[Any]) -> Iterator[Evaluation]:
    def mean(total: float, count: int) -> float:
        return float(total / count) if count else math.nan

    last = np.zeros((), curve.dtype)
    for row in curve[curve["step"] > 0]:
        yield Evaluation(
            step=int(row["step"]),
            updates=int(row["updates"]),
            episodes=int(row["episodes"]),
            train_score=mean(row["ended_steps"] - last["ended_steps"], row["episodes"] - last["episodes"]),
            loss=mean(row["loss"], row["updates"] - last["updates"]),
            score=float(str(row["score"])),
            seconds=math.nan,
        )
        last = row


class CompiledLearner(Learner):
    def __init__(
        self,
        environment: Environment,
        settings: Training,
        hardware: Hardware,
        watcher: Watcher,
        stack: ExitStack,
    ) -> None:
        self._environment, self._settings, self._watcher = environment, settings, watcher
        self._problem = CartPole(**pick(Regime, settings.in_full()))
        self._problem.keeps_agents = True
        backend = stack.enter_context(closing(open_backend(hardware.backend, threads=1, jobs=1)))
        self._scorer = Scorer(self._problem, backend, rows=1, probe_rows=1)
        watcher.using(*self._scorer.describe(), backend.reason and "one training cannot keep a GPU busy")
        started = perf_counter()
        self._scorer.compile()
        self._compile_seconds = perf_counter() - started

    def restore(self, folder: Path) -> int:
        if (folder / AGENT).exists():
            check_match(folder, read_agent(folder).settings, self._settings)
        with suppress(InputError):  # an unfinished run has kept nothing
            return int(read_summary(folder)["steps"])
        return 0

    def learn(self, folder: Path | None) -> Outcome:
        settings, scorer, backend = self._settings, self._scorer, self._scorer.backend
        sheet = scorer.new_sheet(1)
        backend.write(sheet.batch.genes, genome_of(self._problem, settings.in_full())[None])
        backend.write(sheet.batch.ids, np.zeros(1, np.int64))

        def show(finished: float) -> None:
            steps = int(backend.read(sheet.outputs.outcome)["steps"][0])
            self._watcher.advance("Training", finished or steps / settings.steps, f"step {steps:,}")

        started = perf_counter()
        batch = sheet.batch._replace(stream=stream(settings.seed, Purpose.SCORING))
        scorer.score(sheet._replace(batch=batch), tick=show)
        outcome, cells, curve = (array[0] for array in scorer.read(sheet, 1).outputs)
        seconds = {"total": perf_counter() - started, "compile": self._compile_seconds}
        progress = Progress(
            steps=int(outcome["steps"]),
            updates=int(outcome["updates"]),
            best_step=int(outcome["best_step"]),
            solved=bool(outcome["solved"]),
            history=list(_history(curve)),
        )
        names = new_model(self._environment.shape, self._environment.actions, settings).state_dict()
        weights = dict(zip(names, map(np.ascontiguousarray, self._problem.matrices(cells)), strict=True))
        if folder:
            write_history(folder, progress.history)
            write_agent(folder, settings, self._environment, weights)
        return Outcome(progress, weights, seconds, *scorer.describe())

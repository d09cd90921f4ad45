"""Training on PyTorch: the one place where Model, Algorithm and Agent meet."""

import math
from contextlib import ExitStack, closing
from time import perf_counter
from typing import Any

import psutil
import torch
from numpy.typing import NDArray

from antgpu.agents.agent import AGENT_CLASSES
from antgpu.agents.algorithm import ALGORITHM_CLASSES
from antgpu.agents.environments import Environment
from antgpu.agents.evaluation import PolicyEvaluator, lower_bound
from antgpu.agents.model import Model, new_model, warn_of_unread_pixels, weights_of
from antgpu.agents.progress import TrainingProgress
from antgpu.agents.replay_buffer import row_dtype
from antgpu.agents.settings import Training
from antgpu.engine.streams import Purpose, stream
from antgpu.errors import InputError
from antgpu.progress import Tick

COPIES_OF_WEIGHTS = 6  # model, gradient, two moments, target, and the best so far


def _require_memory(environment: Environment, settings: Training) -> None:
    with torch.device("meta"):
        model = Model(environment.shape, environment.actions, settings)
    weights = sum(parameter.numel() for parameter in model.parameters())
    frames = AGENT_CLASSES[settings.algorithm].memory_size(environment, settings)
    needed = 4 * COPIES_OF_WEIGHTS * weights + frames * row_dtype(environment).itemsize
    if needed > (free := psutil.virtual_memory().available):
        raise InputError(
            f"the run needs {needed / 1e6:,.0f} MB of memory, but {free / 1e6:,.0f} MB is free: "
            "use a smaller replay_size or network"
        )


class Trainer:
    def __init__(
        self,
        environment: Environment,
        settings: Training,
        progress: TrainingProgress,
        device: torch.device,
        stack: ExitStack,
    ) -> None:
        """`stack` closes the environments."""
        _require_memory(environment, settings)
        self.settings = settings
        self.progress = progress
        self.model = new_model(
            environment.shape, environment.actions, settings, self._key(Purpose.BREEDING)
        ).to(device)
        warn_of_unread_pixels(environment.shape, settings.convolutions)
        self.algorithm = ALGORITHM_CLASSES[settings.algorithm](self.model, settings)
        self.agent = AGENT_CLASSES[settings.algorithm](
            self.model, environment, settings, self._key(Purpose.SCORING)
        )
        stack.enter_context(closing(self.agent.copies))
        self._evaluator = PolicyEvaluator(environment, stack)
        self.best = weights_of(self.model)

    def _key(self, purpose: Purpose, index: int = 0) -> int:
        return int(stream(self.settings.seed, purpose, index))

    def advance(self) -> None:
        """Step every copy of the environment, and learn what is due."""
        progress = self.progress
        started = perf_counter()
        if self.model.normalizer:
            self.model.normalizer.observe(self.agent.copies.seen.observations)
        progress.recent_returns += self.agent.collect()
        if self.agent.passed(self.settings.target_interval):
            self.algorithm.refresh_target()
        collected = perf_counter()
        for batch in self.agent.batches():
            progress.recent_loss += self.algorithm.update(batch)
            progress.updates += 1
        if not math.isfinite(progress.recent_loss):
            raise InputError(
                f"the loss is not finite at step {self.agent.steps:,}: lower the learning_rate, "
                "or check the environment's rewards and observations"
            )
        progress.steps = self.agent.steps
        now = perf_counter()
        progress.update_seconds += now - collected
        progress.history.clock.add(now - started)

    def evaluate(self, tick: Tick | None = None) -> None:
        """Add a row to the history. If `tick` raises, nothing has changed."""
        settings = self.settings
        progress = self.progress
        started = perf_counter()

        def scores(episodes: int, lap: int) -> NDArray[Any]:
            key = self._key(Purpose.RACE, 2 * progress.steps + lap)
            return self._evaluator.scores(self.model, episodes, settings.eval_epsilon, key, tick)

        score = float(scores(settings.eval_episodes, 0).mean())
        target = settings.target_score if settings.early_stop else None
        confirmed = math.nan
        if target is not None and score >= target:
            more = settings.confirm_episodes
            confirmed = min(score, lower_bound(scores(more, 1))) if more else score
        progress.confirmed_score = confirmed
        if (target is not None and confirmed >= target) or (score >= progress.history.rows["score"]).all():
            self.best = weights_of(self.model)
            progress.best_step = progress.steps
        progress.history.clock.add(perf_counter() - started)
        progress.add_evaluation(score)

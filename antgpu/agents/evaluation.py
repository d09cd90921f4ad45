"""Scoring a Model on episodes that it has not trained on."""

import math
from contextlib import ExitStack
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from antgpu.agents.agent import epsilon_greedy
from antgpu.agents.environments import Task
from antgpu.agents.model import Model
from antgpu.engine.scorer import Tick
from antgpu.kernels.cartpole.tables import MARGIN_ERRORS

MOST_COPIES = 10


def clearly_reaches(scores: NDArray[Any], target: float) -> bool:
    """With a margin, since training is stopped at the first evaluation that looks good enough."""
    return bool(scores.mean() - MARGIN_ERRORS * scores.std() / math.sqrt(len(scores)) >= target)


class Evaluator:
    def __init__(self, task: Task, stack: ExitStack) -> None:
        """`stack` closes the environments."""
        self._task, self._stack = task, stack
        self._envs: list[gym.Env] = []

    def scores(
        self, model: Model, episodes: int, epsilon: float, key: int, tick: Tick | None = None
    ) -> NDArray[np.float64]:
        """Each episode's total reward, unclipped. `epsilon` is the chance of a random action."""
        rng, copies = np.random.default_rng(key), min(episodes, MOST_COPIES)
        while len(self._envs) < copies:
            self._envs.append(self._stack.enter_context(self._task.make()))
        seen = {copy: self._envs[copy].reset(seed=int(rng.integers(2**63)))[0] for copy in range(copies)}
        # Each copy has a quota, or short episodes would count more.
        left, totals = [len(range(copy, episodes, copies)) for copy in seen], [0.0] * copies
        scores: list[float] = []
        while seen:
            actions = epsilon_greedy(model, np.array(list(seen.values())), epsilon, rng).tolist()
            for copy, action in zip(list(seen), actions, strict=True):
                seen[copy], reward, terminated, truncated, _ = self._envs[copy].step(action)
                totals[copy] += float(reward)
                if terminated or truncated:
                    scores.append(totals[copy])
                    left[copy], totals[copy] = left[copy] - 1, 0.0
                    if left[copy]:
                        seen[copy] = self._envs[copy].reset()[0]
                    else:
                        del seen[copy]
            if tick:
                tick(len(scores) / episodes)
        return np.array(scores)

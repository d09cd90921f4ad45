"""Scoring a Model on episodes that it has not trained on."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from antgpu.agents.agent import epsilon_greedy
from antgpu.agents.environments import Environment
from antgpu.agents.model import Model
from antgpu.agents.vector_env import Observations, masks_in
from antgpu.kernels.statistics import MARGIN_ERRORS
from antgpu.progress import Tick

MOST_COPIES = 10


def lower_bound(scores: NDArray[Any]) -> float:
    """Of their mean, with a wide margin, since training stops at the first evaluation that passes."""
    return float(scores.mean() - MARGIN_ERRORS * scores.std() / math.sqrt(len(scores)))


class Player:
    """One copy of an environment, played episode after episode."""

    def __init__(self, env: gym.Env, seed: int) -> None:
        self._env = env
        self._total = 0.0
        self.observation, self.info = env.reset(seed=seed)

    def take(self, action: int) -> float | None:
        """Return the episode's total reward if this action ended it."""
        self.observation, reward, terminated, truncated, self.info = self._env.step(action)
        self._total += float(reward)
        return self._total if terminated or truncated else None

    def restart(self) -> None:
        self._total = 0.0
        self.observation, self.info = self._env.reset()


def observations_of(players: Sequence[Player], masked: bool) -> Observations:
    masks = masks_in([player.info for player in players]) if masked else None
    return Observations(np.array([player.observation for player in players]), masks)


class PolicyEvaluator:
    def __init__(self, environment: Environment, stack: ExitStack) -> None:
        """`stack` closes the environments."""
        self._environment = environment
        self._stack = stack
        self._envs: list[gym.Env] = []

    def scores(
        self, model: Model, episodes: int, epsilon: float, key: int, tick: Tick | None = None
    ) -> NDArray[np.float64]:
        """Each episode's total reward, unclipped. `epsilon` is the chance of a random action."""
        rng = np.random.default_rng(key)
        copies = min(episodes, MOST_COPIES)
        while len(self._envs) < copies:
            self._envs.append(self._stack.enter_context(self._environment.make()))
        # Each copy has a quota, or short episodes would count more.
        quotas = {
            Player(self._envs[copy], int(rng.integers(2**63))): len(range(copy, episodes, copies))
            for copy in range(copies)
        }
        scores: list[float] = []
        while players := [player for player, quota in quotas.items() if quota]:
            actions = epsilon_greedy(model, observations_of(players, self._environment.masked), epsilon, rng)
            for player, action in zip(players, actions.tolist(), strict=True):
                if (score := player.take(action)) is not None:
                    scores.append(score)
                    quotas[player] -= 1
                    player.restart()
            if tick:
                tick(len(scores) / episodes)
        return np.array(scores)

"""The copies of an environment that an agent trains in."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from numpy.typing import NDArray

from antgpu.agents.environments import Task

RESEED_STEPS = 1000  # seeding reloads an Atari game, which costs as much as a few hundred steps


class Step(NamedTuple):
    """What each copy's action led to."""

    rewards: NDArray[Any]
    terminal: NDArray[np.bool_]  # nothing that follows counts; a truncated episode is not terminal
    ended: NDArray[np.bool_]  # `observations` are the episode's last, and the copy has been reset
    observations: NDArray[Any]
    returns: list[float]  # of the episodes that ended


class Arena:
    """An environment cannot be saved without a pickle, so each copy remembers how it got where it is:
    its last seed, and its actions since."""

    observations: NDArray[Any]

    def __init__(self, task: Task, copies: int, rng: np.random.Generator) -> None:
        self._task, self._rng = task, rng
        self._vector = SyncVectorEnv([task.make] * copies, autoreset_mode=AutoresetMode.DISABLED)
        self.seeds = [self._new_seed() for _ in range(copies)]
        self.actions: list[list[int]] = [[] for _ in range(copies)]
        self._returns, self._lives = np.zeros(copies), np.zeros(copies, np.int64)
        self._reset(np.ones(copies, bool), list(self.seeds))

    def _new_seed(self) -> int:
        return int(self._rng.integers(2**63))

    def _reset(self, chosen: NDArray[np.bool_], seeds: list[int | None]) -> None:
        self.observations, info = self._vector.reset(seed=seeds, options={"reset_mask": chosen})
        self._returns[chosen] = 0
        if self._task.atari:
            self._lives[chosen] = info["lives"][chosen]

    def step(self, actions: NDArray[Any]) -> Step:
        observations, rewards, terminal, truncated, info = self._vector.step(actions)
        for log, action in zip(self.actions, actions.tolist(), strict=True):
            log.append(action)
        self.observations, ended = observations, terminal | truncated
        self._returns += rewards
        if self._task.atari:
            # For learning alone, as Mnih et al.: a lost life is an end, and only a reward's sign counts.
            terminal, rewards = terminal | (info["lives"] < self._lives), np.sign(rewards)
            self._lives = info["lives"]
        step = Step(rewards, terminal, ended, observations, self._returns[ended].tolist())
        if step.returns:
            seeds: list[int | None] = [None] * len(ended)
            for copy in np.flatnonzero(ended):
                if len(self.actions[copy]) >= RESEED_STEPS:
                    seeds[copy] = self.seeds[copy] = self._new_seed()
                    self.actions[copy] = []
            self._reset(ended, seeds)
        return step

    def retrace(self, seeds: list[int], actions: list[list[int]]) -> None:
        """Bring each copy back to where a saved arena's was."""
        self.seeds, self.actions = seeds, actions
        for copy, env in enumerate(self._vector.envs):
            (observation, info), total = env.reset(seed=seeds[copy]), 0.0
            for action in actions[copy]:
                observation, reward, terminated, truncated, info = env.step(action)
                total += float(reward)
                if terminated or truncated:
                    (observation, info), total = env.reset(), 0.0
            self.observations[copy], self._returns[copy] = observation, total
            self._lives[copy] = info["lives"] if self._task.atari else 0

    def close(self) -> None:
        self._vector.close()

"""The copies of an environment that an agent trains in."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from numpy.typing import NDArray

from antgpu.agents.environments import Environment
from antgpu.agents.wrappers import MASK

RESEED_STEPS = 1000  # seeding reloads an Atari game, which costs as much as a few hundred steps


class Observations(NamedTuple):
    """What an agent acts on: a row for each copy, or for each step of a batch."""

    observations: NDArray[Any]
    masks: NDArray[np.bool_] | None = None  # true for the legal actions; None if all are

    def rows(self, chosen: Any) -> "Observations":
        return Observations(self.observations[chosen], None if self.masks is None else self.masks[chosen])


def masks_in(infos: Sequence[Mapping[str, Any]]) -> NDArray[np.bool_] | None:
    """A row for each. One that has no mask allows every action."""
    offered = [info[MASK] for info in infos if MASK in info]
    return np.array([info.get(MASK, np.ones_like(offered[0])) for info in infos]) if offered else None


class Step(NamedTuple):
    """What each copy's action led to."""

    rewards: NDArray[Any]
    terminal: NDArray[np.bool_]  # nothing that follows counts; a truncated episode is not terminal
    ended: NDArray[np.bool_]  # `seen` is the episode's last, and the copy has been reset
    seen: Observations
    returns: list[float]  # of the episodes that ended


class VectorEnv:
    """An environment cannot be saved without a pickle, so each copy remembers how it got where it is:
    its last seed, and its actions since."""

    def __init__(self, environment: Environment, count: int, rng: np.random.Generator) -> None:
        self._environment = environment
        self._rng = rng
        self._vector = SyncVectorEnv([environment.make] * count, autoreset_mode=AutoresetMode.DISABLED)
        self.seeds = [self._new_seed() for _ in range(count)]
        self.actions: list[list[int]] = [[] for _ in range(count)]
        self._returns = np.zeros(count)
        self._lives = np.zeros(count, np.int64)
        self.seen = Observations(np.empty(0))
        self._reset(np.ones(count, bool), list(self.seeds))

    def _new_seed(self) -> int:
        return int(self._rng.integers(2**63))

    def _masks_in(self, info: dict[str, Any]) -> NDArray[np.bool_] | None:
        """A copy that gives none allows every action."""
        if not (self._environment.masked and MASK in info):
            return None
        return np.asarray(info[MASK] | ~info[f"_{MASK}"][:, None])

    def _reset(self, chosen: NDArray[np.bool_], seeds: list[int | None]) -> None:
        observations, info = self._vector.reset(seed=seeds, options={"reset_mask": chosen})
        masks = self._masks_in(info)
        if self.seen.masks is not None:
            masks = np.where(chosen[:, None], True if masks is None else masks, self.seen.masks)
        self.seen = Observations(observations, masks)
        self._returns[chosen] = 0
        if self._environment.atari:
            self._lives[chosen] = info["lives"][chosen]

    def _start_new_episodes(self, ended: NDArray[np.bool_]) -> None:
        seeds: list[int | None] = [None] * len(ended)
        for copy in np.flatnonzero(ended):
            if len(self.actions[copy]) >= RESEED_STEPS:
                seeds[copy] = self.seeds[copy] = self._new_seed()
                self.actions[copy] = []
        self._reset(ended, seeds)

    def step(self, actions: NDArray[Any]) -> Step:
        observations, rewards, terminal, truncated, info = self._vector.step(actions)
        for log, action in zip(self.actions, actions.tolist(), strict=True):
            log.append(action)
        self.seen = Observations(observations, self._masks_in(info))
        ended = terminal | truncated
        self._returns += rewards
        if self._environment.atari:
            # For learning alone, as Mnih et al.: a lost life is an end, and only a reward's sign counts.
            terminal = terminal | (info["lives"] < self._lives)
            rewards = np.sign(rewards)
            self._lives = info["lives"]
        step = Step(rewards, terminal, ended, self.seen, self._returns[ended].tolist())
        if step.returns:
            self._start_new_episodes(ended)
        return step

    def retrace(self, seeds: list[int], actions: list[list[int]]) -> None:
        """Bring each copy back to where a saved one was."""
        self.seeds = seeds
        self.actions = actions
        infos = []
        for copy, env in enumerate(self._vector.envs):
            observation, info = env.reset(seed=seeds[copy])
            self._returns[copy] = 0
            for action in actions[copy]:
                observation, reward, terminated, truncated, info = env.step(action)
                self._returns[copy] += float(reward)
                if terminated or truncated:
                    observation, info = env.reset()
                    self._returns[copy] = 0
            self.seen.observations[copy] = observation
            infos.append(info)
            if self._environment.atari:
                self._lives[copy] = info["lives"]
        self.seen = self.seen._replace(masks=masks_in(infos) if self._environment.masked else None)

    def close(self) -> None:
        self._vector.close()

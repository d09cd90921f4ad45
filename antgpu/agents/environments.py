"""Gymnasium environments, wrapped so that a Model can read them."""

import re
from dataclasses import dataclass
from typing import Any

import ale_py
import gymnasium as gym
import numpy as np
from gymnasium import spaces, wrappers

from antgpu.errors import InputError

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)

ATARI_FRAMES = 4
ATARI_EVAL_EPSILON = 0.05  # as Mnih et al.: a greedy agent may never press FIRE
EPISODE_STEPS = 1000  # for an environment with no limit of its own, where a greedy agent may circle forever
SMALLEST_PICTURE = 36  # that the default convolutions fit
CHANNELS = (1, 3, 4)


@dataclass(frozen=True)
class Task:
    """What an agent needs to know of an environment."""

    env: str
    episode_steps: int | None
    shape: tuple[int, ...]  # of an observation: (values,), or (channels, height, width)
    dtype: np.dtype[Any]
    actions: int
    atari: bool
    target_score: float | None
    drawable: bool

    @property
    def frames(self) -> int:
        """How many frames are stacked in an observation."""
        return ATARI_FRAMES if self.atari else 1

    def make(self, render_mode: str | None = None) -> gym.Env:
        return _make(self.env, self.atari, self.episode_steps, render_mode)


def _open(name: str, **options: Any) -> gym.Env:
    try:
        return gym.make(name, **options)
    except (gym.error.Error, ImportError, TypeError, ValueError) as error:
        cause = re.sub(r"\s+", " ", str(error))
        raise InputError(f"the environment {name!r} cannot be made: {cause}") from error


def _with_plain_actions(env: gym.Env, name: str) -> gym.Env:
    space = env.action_space
    if not isinstance(space, spaces.Discrete):
        raise InputError(f"{name} has {type(space).__name__} actions, and only Discrete ones are supported")
    if space.start:
        return wrappers.TransformAction(env, lambda action: action + space.start, spaces.Discrete(space.n))
    return env


def _with_plain_observations(env: gym.Env, name: str) -> gym.Env:
    """Pictures get their channels first, and all else becomes a vector."""
    space = env.observation_space
    if isinstance(space, spaces.Box) and space.dtype == np.uint8 and len(space.shape) == 3:
        if space.shape[0] in CHANNELS and min(space.shape[1:]) >= SMALLEST_PICTURE:
            return env
        if space.shape[2] in CHANNELS and min(space.shape[:2]) >= SMALLEST_PICTURE:
            turned = spaces.Box(0, 255, (space.shape[2], *space.shape[:2]), np.uint8)
            return wrappers.TransformObservation(env, lambda picture: np.moveaxis(picture, 2, 0), turned)
    if not space.is_np_flattenable:
        raise InputError(f"{name} has {type(space).__name__} observations, which have no fixed size")
    is_vector = isinstance(space, spaces.Box) and len(space.shape) == 1
    return env if is_vector else wrappers.FlattenObservation(env)


def _make(name: str, atari: bool, episode_steps: int | None, render_mode: str | None = None) -> gym.Env:
    options: dict[str, Any] = {"render_mode": render_mode} if render_mode else {}
    if atari:
        # The wrapper skips frames itself, and takes the brighter of the last two.
        env = wrappers.AtariPreprocessing(_open(name, frameskip=1, obs_type="grayscale", **options))
        stacked = wrappers.FrameStackObservation(env, ATARI_FRAMES)
        return wrappers.TimeLimit(stacked, episode_steps) if episode_steps else stacked
    plain = _with_plain_actions(_open(name, max_episode_steps=episode_steps, **options), name)
    return _with_plain_observations(plain, name)


def examine(name: str, episode_steps: int | None = None) -> Task:
    with _open(name) as bare:
        atari = isinstance(bare.unwrapped, ale_py.AtariEnv)
        own_limit = bare.spec and bare.spec.max_episode_steps
    with _make(name, atari, episode_steps) as env:
        space, spec = env.observation_space, env.spec
    assert spec and space.shape and isinstance(env.action_space, spaces.Discrete)
    return Task(
        env=name,
        episode_steps=episode_steps or spec.max_episode_steps or (None if atari else EPISODE_STEPS),
        shape=space.shape,
        dtype=np.dtype(np.uint8 if space.dtype == np.uint8 else np.float32),
        actions=int(env.action_space.n),
        atari=atari,
        target_score=spec.reward_threshold if episode_steps in (None, own_limit) else None,
        drawable="rgb_array" in env.metadata.get("render_modes", ()),
    )

"""Gymnasium environments, by id or from the caller's own code."""

import copy
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import ale_py
import gymnasium as gym
import numpy as np
from gymnasium import spaces, wrappers

from antgpu.agents.settings import OWN_ENV, Training
from antgpu.agents.wrappers import MaskInInfo, with_plain_actions, with_plain_observations
from antgpu.errors import InputError, Option

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)

OwnEnv = gym.Env | Callable[..., gym.Env]  # an environment to copy, or a function that makes one

ATARI_FRAMES = 4
ATARI_EVAL_EPSILON = 0.05  # as Mnih et al.: a greedy agent may never press FIRE
EPISODE_STEPS = 1000  # for an environment with no limit of its own, where a greedy agent may circle forever


@dataclass(frozen=True)
class Environment:
    """What an agent needs to know of an environment, and a way to make copies of it."""

    name: str
    make: Callable[..., gym.Env]  # takes `render=True` for a copy that can be filmed
    shape: tuple[int, ...]  # of an observation: (values,), or (channels, height, width)
    dtype: np.dtype[Any]
    actions: int
    atari: bool = False
    masked: bool = False  # an `info` that says which actions are legal is obeyed
    episode_steps: int | None = None
    target_score: float | None = None
    drawable: bool = False

    @property
    def frames(self) -> int:
        """How many frames are stacked in an observation."""
        return ATARI_FRAMES if self.atari else 1

    @property
    def has_pictures(self) -> bool:
        return len(self.shape) == 3


def name_of(own: OwnEnv) -> str:
    """What a run folder calls an environment that it cannot store."""
    maker = type(own.unwrapped) if isinstance(own, gym.Env) else getattr(own, "func", own)
    return OWN_ENV + getattr(maker, "__name__", type(maker).__name__)


def _open_registered(settings: Training, render: bool, **options: Any) -> gym.Env:
    if settings.env.startswith(OWN_ENV):
        raise InputError(
            f"{settings.env} was made in Python, and code is never stored: "
            "in Python, give the environment again as `env`"
        )
    if render:
        options["render_mode"] = "rgb_array"
    try:
        return gym.make(settings.env, **settings.env_kwargs | options)
    except (gym.error.Error, ImportError, KeyError, TypeError, ValueError) as error:
        cause = re.sub(r"\s+", " ", str(error))
        raise InputError(f"the environment {settings.env!r} cannot be made: {cause}") from error


def _open_own(own: OwnEnv, settings: Training, render: bool) -> gym.Env:
    if not isinstance(own, gym.Env) and not callable(own):
        raise InputError(f"env is an id, one Gymnasium environment or a function, not {type(own).__name__}")
    if not isinstance(own, gym.Env):
        env = own(**settings.env_kwargs)
    elif settings.env_kwargs:
        raise InputError(Option("env_kwargs"), " needs an id or a function, not an environment that is made")
    else:
        try:
            env = copy.deepcopy(own)
        except (TypeError, ValueError) as error:
            cause = f"the environment cannot be copied ({error})"
            raise InputError(f"{cause}: give a function that makes one") from error
    if not isinstance(env, gym.Env):
        raise InputError(f"{settings.env} gave {type(env).__name__}, not a Gymnasium environment")
    if render:
        env.unwrapped.render_mode = "rgb_array"
    return env


def _make_atari(settings: Training, render: bool = False) -> gym.Env:
    # The wrapper skips frames itself, and reads the last two from the emulator's screen. So the game is
    # asked only for its memory, which is cheap, and the screen's size is declared for the wrapper.
    game = _open_registered(settings, render, frameskip=1, obs_type="ram")
    assert isinstance(game.unwrapped, ale_py.AtariEnv)
    game.observation_space = spaces.Box(0, 255, game.unwrapped.ale.getScreenDims(), np.uint8)
    stacked = wrappers.FrameStackObservation(wrappers.AtariPreprocessing(game), ATARI_FRAMES)
    return wrappers.TimeLimit(stacked, settings.episode_steps) if settings.episode_steps else stacked


def _make_plain(settings: Training, own: OwnEnv | None, masked: bool, render: bool = False) -> gym.Env:
    if own is None:
        limit = {"max_episode_steps": settings.episode_steps} if settings.episode_steps else {}
        env = _open_registered(settings, render, **limit)
    else:
        env = wrappers.TimeLimit(_open_own(own, settings, render), settings.episode_steps or EPISODE_STEPS)
    env = with_plain_actions(env, settings.env)
    return with_plain_observations(MaskInInfo(env) if masked else env, settings.env)


def _time_limit(env: gym.Env) -> int | None:
    if env.spec and env.spec.max_episode_steps:
        return env.spec.max_episode_steps
    return env.get_wrapper_attr("_max_episode_steps") if env.has_wrapper_attr("_max_episode_steps") else None


def examine(settings: Training, own: OwnEnv | None = None) -> Environment:
    with _open_registered(settings, False) if own is None else _open_own(own, settings, False) as bare:
        atari = own is None and isinstance(bare.unwrapped, ale_py.AtariEnv)
        own_limit = _time_limit(bare)
        threshold = bare.spec.reward_threshold if bare.spec else None
        masked = settings.action_mask and not atari
    episode_steps = settings.episode_steps or own_limit or (None if atari else EPISODE_STEPS)
    limited = settings.model_copy(update={"episode_steps": episode_steps})
    make = partial(_make_atari, limited) if atari else partial(_make_plain, limited, own, masked)
    with make() as env:
        space = env.observation_space
    assert space.shape and isinstance(env.action_space, spaces.Discrete)
    return Environment(
        name=settings.env,
        make=make,
        shape=space.shape,
        dtype=np.dtype(np.uint8 if space.dtype == np.uint8 else np.float32),
        actions=int(env.action_space.n),
        atari=atari,
        masked=masked,
        episode_steps=episode_steps,
        target_score=threshold if settings.episode_steps in (None, own_limit) else None,
        drawable="rgb_array" in env.metadata.get("render_modes", ()),
    )

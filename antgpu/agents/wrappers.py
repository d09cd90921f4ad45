"""Wrappers that give every environment the same plain actions, observations and action masks."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces, wrappers

from antgpu.errors import InputError

MASK = "action_mask"
SMALLEST_PICTURE = 36  # that the default convolutions fit
CHANNELS = (1, 3, 4)


class MaskInInfo(gym.Wrapper):
    """Whenever the environment offers a mask, `info` gets it: boolean, with at least one legal action."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self._method = env.get_wrapper_attr("action_masks") if env.has_wrapper_attr("action_masks") else None

    def _offered(self, observation: Any, info: Mapping[str, Any]) -> Any:
        """In the way of Gymnasium, PettingZoo or sb3-contrib; or None."""
        if MASK in info:
            return info[MASK]
        if isinstance(observation, Mapping) and MASK in observation:
            return observation[MASK]
        return self._method() if self._method else None

    def _with_mask(self, observation: Any, info: dict[str, Any]) -> dict[str, Any]:
        if (offered := self._offered(observation, info)) is None:
            return {key: value for key, value in info.items() if key != MASK} if MASK in info else info
        assert isinstance(self.action_space, spaces.Discrete)
        actions = int(self.action_space.n)
        mask = np.array(offered, bool)
        if mask.shape != (actions,):
            raise InputError(f"the environment's {MASK} has shape {mask.shape}, for {actions} actions")
        return info | {MASK: mask if mask.any() else ~mask}  # a last state may allow nothing

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(**options)
        return observation, self._with_mask(observation, info)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, self._with_mask(observation, info)


def with_plain_actions(env: gym.Env, name: str) -> gym.Env:
    """Actions count from 0."""
    space = env.action_space
    if not isinstance(space, spaces.Discrete):
        raise InputError(f"{name} has {type(space).__name__} actions, and only Discrete ones are supported")
    if space.start:
        return wrappers.TransformAction(env, lambda action: action + space.start, spaces.Discrete(space.n))
    return env


def with_plain_observations(env: gym.Env, name: str) -> gym.Env:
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

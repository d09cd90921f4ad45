"""Stable-Baselines3 on Breakout, with the network, the wrappers and the settings of one of our scenarios."""

from statistics import fmean
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import A2C, DQN
from stable_baselines3.common.buffers import NStepReplayBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from antgpu.agents.command import Train, settle
from antgpu.agents.model import Model
from antgpu.agents.settings import Training

ADAMS_EPSILON = 1e-8  # PyTorch's, as ours has it


class AsWeLearn(gym.Wrapper):
    """A lost life ends an episode and only a reward's sign counts, while the game goes on."""

    lives = 0
    is_over = True

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        if self.is_over:
            self.observation, info = self.env.reset(**options)
            self.lives = info["lives"]
        return self.observation, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.observation, reward, terminated, truncated, info = self.env.step(action)
        self.is_over = terminated or truncated
        has_lost_a_life = info["lives"] < self.lives
        self.lives = info["lives"]
        return self.observation, float(np.sign(reward)), terminated or has_lost_a_life, truncated, info


class OurLayers(BaseFeaturesExtractor):
    """All but the last, which the policy adds."""

    def __init__(self, space: gym.Space, settings: Training) -> None:
        super().__init__(space, settings.hidden[-1])
        self.layers = Model(space.shape, 1, settings).layers[:-1]

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return self.layers(observations)


class ByteReplay(NStepReplayBuffer):
    """The normalizer declares floats, which would take four times the memory, but stores raw frames."""

    def __init__(self, size: int, space: gym.Space, *others: Any, **options: Any) -> None:
        super().__init__(size, gym.spaces.Box(0, 255, space.shape, np.uint8), *others, **options)


class GameScores(BaseCallback):
    """The scores of the games that end after some step."""

    def __init__(self, after: int) -> None:
        super().__init__()
        self.after = after
        self.scores: list[float] = []

    def _on_step(self) -> bool:
        if self.num_timesteps > self.after:
            self.scores += [info["episode"]["r"] for info in self.locals["infos"] if "episode" in info]
        return True


def _options(settings: Training, steps: int) -> dict[str, Any]:
    policy = {
        "features_extractor_class": OurLayers,
        "features_extractor_kwargs": {"settings": settings},
        "net_arch": [],
        "normalize_images": False,
    }
    common = {
        "learning_rate": settings.learning_rate,
        "gamma": settings.discount,
        "n_steps": settings.return_steps,
        "max_grad_norm": settings.max_gradient_norm,
    }
    if settings.algorithm == "a2c":
        return common | {
            "ent_coef": settings.entropy_weight,
            "vf_coef": settings.value_weight,
            "use_rms_prop": False,
            "policy_kwargs": policy | {"ortho_init": False, "optimizer_kwargs": {"eps": ADAMS_EPSILON}},
        }
    return common | {
        "buffer_size": min(steps, settings.replay_size),
        "learning_starts": settings.learning_starts,
        "batch_size": settings.batch_size,
        "train_freq": settings.train_interval // settings.envs,
        "target_update_interval": settings.target_interval,
        "exploration_fraction": settings.epsilon_steps / steps,
        "exploration_final_eps": settings.epsilon_end,
        "policy_kwargs": policy,
        "replay_buffer_class": ByteReplay,
        "replay_buffer_kwargs": {"n_steps": settings.return_steps, "gamma": settings.discount},
    }


def training_score(scenario: str, first_step: int, last_step: int) -> float:
    """The mean of the training games that end between these steps. The library has no Double DQN."""
    settings, environment = settle(Train().options_named([scenario], None))
    torch.set_num_threads(1)
    copies = DummyVecEnv([lambda: AsWeLearn(Monitor(environment.make()))] * settings.envs)
    normalized = VecNormalize(copies, norm_reward=False)
    algorithm = {"a2c": A2C, "dqn": DQN}[settings.algorithm]
    options = _options(settings, last_step)
    model = algorithm("CnnPolicy", normalized, seed=settings.seed, device="cpu", **options)
    games = GameScores(first_step)
    model.learn(last_step, games)
    return fmean(games.scores)

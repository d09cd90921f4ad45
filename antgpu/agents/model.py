"""The Model: a network, and nothing else."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from antgpu.agents.environments import Task
from antgpu.agents.settings import Training
from antgpu.errors import InputError

Weights = Mapping[str, NDArray[Any]]


def _convolutions(task: Task, settings: Training) -> tuple[list[nn.Module], int]:
    """The layers, and the number of values that they leave."""
    if not settings.convolutions:
        return [], math.prod(task.shape)
    if len(task.shape) != 3:
        raise InputError(f"convolutions need pictures, and {task.env} is observed as {task.shape[0]} numbers")
    layers: list[nn.Module] = []
    channels, *sides = task.shape
    for filters, kernel, stride in settings.convolutions:
        layers += nn.Conv2d(channels, filters, kernel, stride), nn.ReLU()
        channels, sides = filters, [(side - kernel) // stride + 1 for side in sides]
        if min(sides) < 1:
            raise InputError(f"the convolutions leave nothing of {task.env}'s picture of {task.shape[1:]}")
    return layers, channels * math.prod(sides)


def _dense(*widths: int) -> list[nn.Module]:
    layers: list[nn.Module] = [nn.Flatten()]
    for fan_in, fan_out in pairwise(widths):
        layers += nn.Linear(fan_in, fan_out), nn.ReLU()
    return layers[:-1]


class Model(nn.Module):
    """An MLP, or a CNN that ends in one. It gives a number for each action, and the highest is the best.

    Under Q-learning those are values. Under A2C they are logits, and a last one is the state's value.
    """

    def __init__(self, task: Task, settings: Training) -> None:
        super().__init__()
        self.actions, self._scale = task.actions, 1 / 255 if task.dtype == np.uint8 else 1
        layers, inputs = _convolutions(task, settings)
        # A critic shares a CNN, which is dear, but would drown the policy's gradient in a small MLP.
        with_critic = settings.algorithm == "a2c"
        outputs = task.actions + (with_critic and bool(layers))
        self.layers = nn.Sequential(*layers, *_dense(inputs, *settings.hidden, outputs))
        self.critic = (
            nn.Sequential(*_dense(inputs, *settings.hidden, 1)) if with_critic and not layers else None
        )

    def forward(self, observations: NDArray[Any] | torch.Tensor) -> torch.Tensor:
        values = torch.as_tensor(observations, device=next(self.parameters()).device)
        values = values.to(torch.float32, copy=True).mul_(self._scale) if self._scale != 1 else values.float()
        outputs = self.layers(values)
        return outputs if self.critic is None else torch.cat((outputs, self.critic(values)), dim=1)


def new_model(task: Task, settings: Training, seed: int = 0) -> Model:
    with torch.random.fork_rng(devices=()):  # the caller's own random numbers are left alone
        torch.default_generator.manual_seed(seed)
        return Model(task, settings)


def preferences(model: Model, observations: NDArray[Any]) -> NDArray[np.float32]:
    """The model's number for each action."""
    with torch.inference_mode():
        return model(observations).cpu().numpy()[:, : model.actions]


def weights_of(model: nn.Module) -> Weights:
    return {name: tensor.cpu().numpy().copy() for name, tensor in model.state_dict().items()}


def set_weights(model: nn.Module, weights: Weights) -> None:
    model.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})

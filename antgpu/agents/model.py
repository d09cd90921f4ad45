"""The Model: a network, and nothing else."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from antgpu.agents.settings import Training
from antgpu.errors import InputError, warn

Weights = Mapping[str, NDArray[Any]]
Convolutions = Sequence[tuple[int, int, int]]  # filters, kernel, stride

ILLEGAL = -1e9  # the number for an action that is masked out; finite, so that 0 times it is 0
MOST_DEVIATIONS = 10  # a normalized value is clipped here
LEAST_VARIANCE = 1e-8


def _sides(side: int, convolutions: Convolutions) -> list[int]:
    """The length of a picture's side, before each convolution and after the last."""
    sides = [side]
    for _, kernel, stride in convolutions:
        sides.append((sides[-1] - kernel) // stride + 1)
    return sides


def unread_pixels(side: int, convolutions: Convolutions) -> list[int]:
    """The rows, or columns, of a picture that reach no output."""
    read = set(range(_sides(side, convolutions)[-1]))
    for _, kernel, stride in reversed(convolutions):
        read = {output * stride + offset for output in read for offset in range(kernel)}
    return sorted(set(range(side)) - read)


def warn_of_unread_pixels(shape: Sequence[int], convolutions: Convolutions) -> None:
    gaps = []
    for name, side in zip(("rows", "columns"), shape[1:], strict=False):
        if unread := unread_pixels(side, convolutions):
            is_a_band = unread[-1] - unread[0] == len(unread) - 1
            gaps.append(f"{name} {unread[0]} to {unread[-1]}" if is_a_band else f"{len(unread)} {name}")
    if gaps:
        warn(
            f"the convolutions never read {' or '.join(gaps)} of the {shape[1]} by {shape[2]} picture: "
            "choose kernels and strides that leave no remainder"
        )


def _convolutions(shape: Sequence[int], settings: Training) -> tuple[list[nn.Module], int]:
    """The layers, and the number of values that they leave."""
    if not settings.convolutions:
        return [], math.prod(shape)
    if len(shape) != 3:
        raise InputError(f"convolutions need pictures, and {settings.env} is observed as {shape[0]} numbers")
    channels, *picture = shape
    heights, widths = (_sides(side, settings.convolutions) for side in picture)
    if min(*heights, *widths) < 1:
        raise InputError(f"the convolutions leave nothing of {settings.env}'s picture of {tuple(picture)}")
    layers: list[nn.Module] = []
    for filters, kernel, stride in settings.convolutions:
        layers += nn.Conv2d(channels, filters, kernel, stride), nn.ReLU()
        channels = filters
    return layers, channels * heights[-1] * widths[-1]


def _dense(*widths: int) -> list[nn.Module]:
    layers: list[nn.Module] = [nn.Flatten()]
    for fan_in, fan_out in pairwise(widths):
        layers += nn.Linear(fan_in, fan_out), nn.ReLU()
    return layers[:-1]


class Normalizer(nn.Module):
    """Scales each value by its mean and deviation over all that was seen in training."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, shape: Sequence[int]) -> None:
        super().__init__()
        self.register_buffer("count", torch.zeros((), dtype=torch.float64))
        self.register_buffer("mean", torch.zeros(tuple(shape), dtype=torch.float64))
        self.register_buffer("variance", torch.ones(tuple(shape), dtype=torch.float64))

    def observe(self, observations: NDArray[Any]) -> None:
        """Merge a batch into the statistics (Chan, Golub and LeVeque)."""
        batch = torch.as_tensor(observations, device=self.mean.device)
        batch = batch.to(self._precision(batch), copy=True)
        batch_mean = batch.mean(dim=0)
        batch_variance = batch.sub_(batch_mean).square_().mean(dim=0)
        self.count += len(batch)
        share = len(batch) / self.count
        shift = batch_mean - self.mean
        self.mean += share * shift
        self.variance *= 1 - share
        self.variance += share * batch_variance + share * (1 - share) * shift**2

    def forward(self, values: Tensor) -> Tensor:
        precision = self._precision(values)
        scale = (self.variance.to(precision) + LEAST_VARIANCE).rsqrt_()
        deviations = values.to(precision, copy=True).sub_(self.mean.to(precision)).mul_(scale)
        return deviations.clamp_(-MOST_DEVIATIONS, MOST_DEVIATIONS).float()

    @staticmethod
    def _precision(values: Tensor) -> torch.dtype:
        """Pictures are large and their bytes need no more than float32. Other values may lie far from 0."""
        return torch.float32 if values.dtype == torch.uint8 else torch.float64


class Model(nn.Module):
    """An MLP, or a CNN that ends in one. It gives a number for each action, and the highest is the best.

    Under Q-learning those are values. Under A2C they are logits, and a last one is the state's value.
    """

    def __init__(self, shape: Sequence[int], actions: int, settings: Training) -> None:
        super().__init__()
        self.shape = tuple(shape)
        self.actions = actions
        self._scale = settings.observation_scale
        self.normalizer = Normalizer(shape) if settings.normalize else None
        convolutions, inputs = _convolutions(shape, settings)
        # A critic shares a CNN, which is dear, but would drown the policy's gradient in a small MLP.
        has_critic = settings.algorithm == "a2c"
        outputs = actions + 1 if has_critic and convolutions else actions
        self.layers = nn.Sequential(*convolutions, *_dense(inputs, *settings.hidden, outputs))
        self.critic = None
        if has_critic and not convolutions:
            self.critic = nn.Sequential(*_dense(inputs, *settings.hidden, 1))

    def forward(self, observations: Any, masks: Any = None) -> Tensor:
        """`masks` has a row for each observation, which is true for the legal actions."""
        values = torch.as_tensor(observations, device=next(self.parameters()).device)
        if self.normalizer:
            values = self.normalizer(values)
        elif self._scale == 1:
            values = values.float()
        else:
            values = values.to(torch.float32, copy=True).mul_(self._scale)
        outputs = self.layers(values)
        if self.critic:
            outputs = torch.cat((outputs, self.critic(values)), dim=1)
        if masks is None:
            return outputs
        illegal = torch.zeros_like(outputs, dtype=torch.bool)
        illegal[:, : self.actions] = torch.as_tensor(masks, device=outputs.device) == 0
        return outputs.masked_fill(illegal, ILLEGAL)


def new_model(shape: Sequence[int], actions: int, settings: Training, seed: int = 0) -> Model:
    with torch.random.fork_rng(devices=()):  # the caller's own random numbers are left alone
        torch.default_generator.manual_seed(seed)
        return Model(shape, actions, settings)


def preferences(model: Model, observations: NDArray[Any], masks: NDArray[Any] | None) -> NDArray[np.float32]:
    """The model's number for each action."""
    with torch.inference_mode():
        return model(observations, masks).cpu().numpy()[:, : model.actions]


def weights_of(model: nn.Module) -> Weights:
    return {name: tensor.cpu().numpy().copy() for name, tensor in model.state_dict().items()}


def set_weights(model: nn.Module, weights: Weights) -> None:
    model.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})

"""Five tasks with many genes, as PyTorch code that scores a whole population at once."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

EVALUATIONS = 32_000
POPULATION = 256


class Task(NamedTuple):
    loss: Callable[[Tensor], Tensor]  # of a row for each individual
    x0: Tensor
    steps: tuple[float, ...]  # the first step sizes from which a peer gets its best


class Network:
    """A perceptron with tanh between its layers, for a row of weights for each individual."""

    def __init__(self, widths: Sequence[int]) -> None:
        self._layers = list(pairwise(widths))
        self._sizes = [size for inputs, outputs in self._layers for size in (inputs * outputs, outputs)]

    def first_weights(self) -> Tensor:
        """As PyTorch's own layers begin."""
        bounds = [inputs**-0.5 for inputs, _ in self._layers for _ in range(2)]
        parts = zip(self._sizes, bounds, strict=True)
        return torch.cat([bound * (2 * torch.rand(size) - 1) for size, bound in parts])

    def __call__(self, weights: Tensor, signal: Tensor) -> Tensor:
        parts = weights.split(self._sizes, dim=1)
        for layer, shape in enumerate(self._layers):
            signal = signal.tanh() if layer else signal.expand(len(weights), -1, -1)
            signal = torch.baddbmm(
                parts[2 * layer + 1][:, None], signal, parts[2 * layer].unflatten(1, shape)
            )
        return signal


def classifier() -> Task:
    from sklearn.datasets import load_digits

    digits = load_digits()
    pictures = torch.tensor(digits.data[:200] / 16, dtype=torch.float32)
    labels = torch.tensor(digits.target[:200])
    network = Network([64, 32, 10])

    def loss(weights: Tensor) -> Tensor:
        scores = network(weights, pictures).transpose(1, 2)
        expected = labels.expand(len(weights), -1)
        errors = torch.nn.functional.cross_entropy(scores, expected, reduction="none")
        return errors.mean(dim=1) + 1e-4 * weights.square().sum(dim=1)

    return Task(loss, network.first_weights(), (0.03, 0.1, 0.3))


def regression() -> Task:
    inputs = 4 * torch.rand(128, 3) - 2
    wanted = (2 * inputs[:, 0]).sin() * inputs[:, 1].cos() + 0.3 * inputs[:, 2] ** 2
    network = Network([3, 40, 40, 1])

    def loss(weights: Tensor) -> Tensor:
        return (network(weights, inputs)[..., 0] - wanted).square().mean(dim=1)

    return Task(loss, network.first_weights(), (0.01, 0.03, 0.1))


def control_policy() -> Task:
    """Swing a pendulum up from eight angles, with a motor that is too weak to lift it."""
    network = Network([3, 24, 24, 1])
    first_angles = torch.linspace(-3, 3, 8)
    tick = 0.1

    def loss(weights: Tensor) -> Tensor:
        angle = first_angles.expand(len(weights), -1)
        speed = torch.zeros_like(angle)
        cost = torch.zeros_like(angle)
        for _ in range(50):
            torque = (
                2 * network(weights, torch.stack([angle.cos(), angle.sin(), speed / 4], 2))[..., 0].tanh()
            )
            speed = (speed + tick * (15 * angle.sin() + 3 * torque)).clamp(-8, 8)
            angle = angle + tick * speed
            cost += tick * (1 - angle.cos() + 0.01 * speed**2 + 0.005 * torque**2)
        return cost.mean(dim=1)

    return Task(loss, network.first_weights(), (0.03, 0.1, 0.3))


def trajectory() -> Task:
    """A car's throttle and steering at 250 moments, to pass some obstacles and stop at a goal."""
    obstacles = torch.tensor([[3.0, 2.0], [5.0, 5.5], [7.5, 6.0], [2.0, 5.0]])
    goal = torch.tensor([9.0, 8.0])
    tick = 0.04

    def loss(controls: Tensor) -> Tensor:
        speed, heading = (tick * controls.unflatten(1, (2, -1)).cumsum(dim=2)).unbind(dim=1)
        path = (tick * speed[..., None] * torch.stack([heading.cos(), heading.sin()], 2)).cumsum(dim=1)
        closeness = (1.2 - (path[:, :, None] - obstacles).norm(dim=3)).clamp(min=0)
        at_the_end = (path[:, -1] - goal).square().sum(dim=1) + speed[:, -1] ** 2
        return at_the_end + tick * (10 * closeness.square().sum(dim=(1, 2)) + controls.square().sum(dim=1))

    return Task(loss, torch.zeros(500), (0.03, 0.1, 0.3))


def rotated_ellipsoid() -> Task:
    """Its condition is 1,000. Each 50 genes are rotated together, since a full rotation would be 10 GB."""
    genes = 50_000
    rotation = torch.linalg.qr(torch.randn(50, 50)).Q * torch.logspace(0, 1.5, 50) / math.sqrt(genes)
    optimum = torch.randn(genes)

    def loss(x: Tensor) -> Tensor:
        distances = [
            ((rows - optimum).view(len(rows), -1, 50) @ rotation).norm(dim=(1, 2)) for rows in x.split(4)
        ]
        return torch.cat(distances).square()

    return Task(loss, torch.zeros(genes), (0.03, 0.1))


TASKS = {
    "Classifier": classifier,
    "Regression": regression,
    "Control policy": control_policy,
    "Trajectory": trajectory,
    "Rotated ellipsoid": rotated_ellipsoid,
}


def task_named(name: str, seed: int, device: str = "cpu") -> Task:
    torch.manual_seed(seed)
    with torch.device(device):
        return TASKS[name]()

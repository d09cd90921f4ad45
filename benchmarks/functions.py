"""Published test problems for `minimize`, apart from BBOB."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu import Choice, Integer, Real

PLATE = 0.0625  # inches: a pressure vessel's plates come in multiples of it
VESSEL_SPACE = {"shell": Integer(1, 99), "head": Integer(1, 99), "radius": (10, 200), "length": (10, 200)}
VESSEL_VOLUME = 1_296_000


def vessel_cost(shell: int, head: int, radius: float, length: float) -> float:
    """Sandgren's pressure vessel (1990). The best known is 6059.714."""
    wall = PLATE * shell
    cap = PLATE * head
    return (
        0.6224 * wall * radius * length
        + 1.7781 * cap * radius**2
        + wall**2 * (3.1661 * length + 19.84 * radius)
    )


def vessel_limits(shell: int, head: int, radius: float, length: float) -> tuple[float, float, float]:
    volume = math.pi * radius**2 * (length + 4 / 3 * radius)
    return 0.0193 * radius - PLATE * shell, 0.00954 * radius - PLATE * head, VESSEL_VOLUME - volume


def rotated_ellipsoid(dimensions: int, seed: int) -> Callable[[Any], float]:
    """Its axes differ a thousandfold, and its centre is off the middle."""
    rng = np.random.default_rng(seed)
    rotation = np.linalg.qr(rng.standard_normal((dimensions, dimensions)))[0]
    stretched = np.logspace(0, 3, dimensions)[:, None] * rotation
    centre = rng.uniform(-3, 3, dimensions)

    def ellipsoid(x: Any) -> float:
        turned = stretched @ (x - centre)
        return float(turned @ turned)

    return ellipsoid


def rastrigin(x: NDArray[np.float64]) -> float:
    total = 0.0
    for value in x:
        total += value * value + 10 - 10 * math.cos(2 * math.pi * value)
    return total


class MixedProblem(NamedTuple):
    function: Callable[..., float]
    space: dict[str, Any]


def _network(rate: float, decay: float, layers: int, width: int, dropout: float, activation: str) -> float:
    """Shaped like a network's validation loss: the best rate depends on the rest, and a high one diverges."""
    offset, best_rate = {
        "relu": (0, -2.6),
        "tanh": (0.15, -2.0),
        "gelu": (0.04, -3.2),
        "sigmoid": (0.5, -1.5),
    }[activation]
    miss = math.log10(rate) - (best_rate - 0.1 * layers)
    size = math.log2(width * layers)
    overfit = max(0, size - 8) * (0.4 - dropout) ** 2
    return (
        offset
        + 0.2 * miss**2
        + 10 * (miss > 2)
        + 0.02 * (size - 9.5) ** 2
        + overfit
        + 0.02 * (math.log10(decay) + 4) ** 2
    )


def _shifted_bowls(kind: str, other: str, **numbers: float) -> float:
    """Each pair of choices has a bowl of its own."""
    rng = np.random.default_rng([ord(kind), ord(other)])
    centre = rng.uniform(-3, 3, len(numbers))
    return float(5 * rng.random() + ((np.array(list(numbers.values())) - centre) ** 2).sum())


def _rugged(kind: str, **numbers: float) -> float:
    return rastrigin(np.array(list(numbers.values())) - 1.3) + 4 * "cab".index(kind)


def _valley(**numbers: float) -> float:
    x = np.array(list(numbers.values())) / 2 + 0.5
    return float(np.log10(1 + (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()))


def _switches(**genes: Any) -> float:
    """Eight choices, of which each has one right value, and two numbers."""
    wrong = sum(genes[f"c{index}"] != "abcd"[index * 3 % 4] for index in range(8))
    return float(wrong + (genes["x"] - 0.8) ** 2 + abs(genes["n"] - 7) / 10)


_NUMBERS = {"a": (-5, 5), "b": (-5, 5), "m": Integer(-5, 5), "n": Integer(-5, 5)}
MIXED_PROBLEMS = {
    "A network's loss": MixedProblem(
        _network,
        {
            "rate": Real(1e-6, 1, log=True),
            "decay": Real(1e-7, 1, log=True),
            "layers": Integer(1, 8),
            "width": Integer(8, 1024, log=True),
            "dropout": (0, 0.8),
            "activation": Choice(["relu", "tanh", "gelu", "sigmoid"]),
        },
    ),
    "A bowl for each choice": MixedProblem(
        _shifted_bowls, {"kind": Choice(list("abcd")), "other": Choice(list("xyz")), **_NUMBERS}
    ),
    "Rastrigin": MixedProblem(_rugged, {"kind": Choice(list("abc")), **_NUMBERS}),
    "Rosenbrock, as a logarithm": MixedProblem(_valley, _NUMBERS | {"c": (-5, 5), "k": Integer(-5, 5)}),
    "Eight switches": MixedProblem(
        _switches,
        {f"c{index}": Choice(list("abcd")) for index in range(8)} | {"x": (-1, 1), "n": Integer(0, 30)},
    ),
}

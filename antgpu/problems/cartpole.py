"""The hyperparameters of a DQN on CartPole, as a problem to evolve."""

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator

from antgpu.backends import Kernel
from antgpu.engine.problem import ArraySpec, Gene, Problem, Scores
from antgpu.engine.settings import Count, Episodes, Layers, Rate, Size
from antgpu.engine.validation import Options
from antgpu.kernels.cartpole import tables
from antgpu.kernels.cartpole.tables import ACTIONS, COLUMN_TILE, OBSERVED, ROW_TILE
from antgpu.kernels.cartpole.training import train_cartpole

ENV = "CartPole-v1"
TRAIN_CARTPOLE = Kernel(train_cartpole)
# One-step targets, with Sanković's (2022) rates and intervals.
TEXTBOOK = {
    "learning_rate": 4e-4,
    "discount": 0.99,
    "epsilon_end": 0.02,
    "epsilon_steps": 10_000,
    "return_steps": 1,
    "learning_starts": 1000,
    "train_interval": 1,
    "target_interval": 1000,
}


class Regime(Options):
    """The options of `antgpu train` that are not genes, and that the kernel has."""

    algorithm: Literal["dqn", "ddqn"] = "dqn"
    steps: Count = 10_000
    episode_steps: Annotated[int, Field(ge=1, le=100_000)] = 500
    hidden: Layers = (64, 64)
    max_gradient_norm: Annotated[float, Field(gt=0, le=1e9)] = 10.0
    batch_size: Size = 32
    replay_size: Annotated[Count, Field(ge=16)] = 100_000
    gradient_steps: Size = 1
    epsilon_start: Rate = 1.0
    eval_interval: Count = 250
    eval_episodes: Episodes = 10
    early_stop: bool = True
    target_score: Annotated[float, Field(gt=0, le=1e9)] = 475.0
    confirm_episodes: Annotated[int, Field(ge=0, le=10_000)] = 100

    @field_validator("hidden")
    @classmethod
    def _whole_tiles(cls, widths: tuple[int, ...]) -> tuple[int, ...]:
        if odd := [width for width in widths if width % COLUMN_TILE]:
            raise ValueError(
                f"a compiled network's hidden widths are multiples of {COLUMN_TILE}, not {odd[0]}"
            )
        return widths


def _padded(count: int, tile: int) -> int:
    return math.ceil(count / tile) * tile


def _layers(regime: Regime) -> NDArray[Any]:
    widths = np.array([OBSERVED, *regime.hidden, ACTIONS])
    layers = np.zeros(len(widths), tables.LAYER)
    layers["width"] = widths
    layers["value_pitch"] = [OBSERVED + ROW_TILE, *(_padded(width + 1, COLUMN_TILE) for width in widths[1:])]
    layers["weight_pitch"][:-1] = [_padded(width, COLUMN_TILE) for width in widths[1:]]
    layers["first_value"][1:] = np.cumsum(layers["value_pitch"] * _most_samples(regime))[:-1]
    layers["first_weight"][1:] = np.cumsum(layers["weight_pitch"] * (widths + ROW_TILE))[:-1]
    return layers


def _most_samples(regime: Regime) -> int:
    return _padded(max(regime.batch_size, regime.eval_episodes, regime.confirm_episodes), ROW_TILE)


class CartPole(Problem):
    """A whole compiled DQN training for each individual. Its fitness is the steps taken to a good policy.

    Args:
        **options: Those of `antgpu train` that stay fixed, such as `algorithm`, `hidden` and `steps`.
    """

    genes = (
        Gene("learning_rate", 2e-4, 0.012),
        Gene("discount", 0.9, 1),
        Gene("epsilon_end", 0, 0.5),
        Gene("epsilon_steps", 1, 4000),
        Gene("return_steps", 1, 48),
        Gene("learning_starts", 1, 1000),
        Gene("train_interval", 1, 4),
        Gene("target_interval", 1, 400),
    )
    first_budget = 256
    first_race_runs = 2
    long_jobs = True
    steps_are = "environment steps"
    keeps_agents = False  # whether each job's weights and learning curve are among the outputs

    def __init__(self, **options: Any) -> None:
        self.regime = Regime.parse(options)
        self._layers = _layers(self.regime)

    def kernel(self) -> Kernel:
        return TRAIN_CARTPOLE

    def constants(self) -> tables.Plan:
        values = self.regime.model_dump() | {"double": self.regime.algorithm == "ddqn"}
        _, *scalars = tables.Plan.__annotations__.items()
        return tables.Plan._make([self._layers, *(kind(values[name]) for name, kind in scalars)])

    def scratch(self) -> tables.Scratch:
        last, regime = self._layers[-1], self.regime
        weights = ArraySpec(np.float32, (int(last["first_weight"]),))
        values = ArraySpec(
            np.float32, (int(last["first_value"] + last["value_pitch"] * _most_samples(regime)),)
        )
        spare = ArraySpec(np.float32, (max(a * b for a, b in pairwise((*regime.hidden, ACTIONS))),))
        rows = min(regime.replay_size, 2 * regime.steps + 1)
        ring = ArraySpec(np.float32, (rows * OBSERVED,)), ArraySpec(np.int32, (rows,))
        whole, real = (ArraySpec(dtype, (regime.batch_size,)) for dtype in (np.int32, np.float32))
        return tables.Scratch._make(
            [
                tables.Network._make([*[weights] * 5, values, values, spare]),
                tables.Memory._make([*ring, whole, real, real, whole]),
                ArraySpec(tables.PROGRESS),
            ]
        )

    def outputs(self) -> tables.Outputs:
        weights = int(self._layers[-1]["first_weight"]) * self.keeps_agents
        evaluations = math.ceil(self.regime.steps / self.regime.eval_interval) * self.keeps_agents
        return tables.Outputs._make(
            [
                ArraySpec(tables.OUTCOME),
                ArraySpec(np.float32, (weights,)),
                ArraySpec(tables.CURVE, (evaluations,)),
            ]
        )

    def baselines(self) -> Mapping[str, Mapping[str, float]]:
        return {"blind": {gene.name: (gene.low + gene.high) / 2 for gene in self.genes}, "textbook": TEXTBOOK}

    def measures(self, scores: Scores) -> dict[str, float]:
        outcomes = scores.outputs.outcome
        return {
            "share_solved": float(outcomes["solved"].mean()),
            "updates": float(outcomes["updates"].mean()),
        }

    def training_options(self, genes: Mapping[str, float]) -> dict[str, Any]:
        """A scenario for `antgpu train` with these genes. Counts are rounded as the kernel rounds them."""
        counts = {name for name, kind in tables.Genes.__annotations__.items() if kind is np.int64}
        settled = {
            name: math.floor(value + 0.5) if name in counts else value for name, value in genes.items()
        }
        return {"env": ENV, "compiled": True} | self.regime.model_dump(exclude={"steps"}) | settled

    def matrices(self, weights: NDArray[Any]) -> Iterator[NDArray[Any]]:
        """Each layer's weights as [output, input], then its biases."""
        for layer, following in pairwise(self._layers):
            block = weights[layer["first_weight"] : following["first_weight"]]
            rows = block.reshape(-1, layer["weight_pitch"])[:, : following["width"]]
            yield rows[: layer["width"]].T
            yield rows[layer["width"]]

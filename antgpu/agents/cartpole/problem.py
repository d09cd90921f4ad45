"""The hyperparameters of a DQN on CartPole, as a problem to evolve."""

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from antgpu.agents.cartpole.options import FixedOptions
from antgpu.backends import Kernel
from antgpu.engine.problem import Gene, Problem, Scores, spec
from antgpu.io.files import replacing
from antgpu.kernels.cartpole import tables
from antgpu.kernels.cartpole.tables import ACTIONS, COLUMN_TILE, OBSERVED, ROW_TILE
from antgpu.kernels.cartpole.training import train_cartpole
from antgpu.runs.evolvable import ChampionRun, Evolvable, Findings
from antgpu.runs.scenario import scenario_text
from antgpu.text import command_line

CHAMPION = "champion.toml"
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


def _padded(count: int, tile: int) -> int:
    return math.ceil(count / tile) * tile


def _layers(fixed: FixedOptions) -> NDArray[Any]:
    widths = np.array([OBSERVED, *fixed.hidden, ACTIONS])
    layers = np.zeros(len(widths), tables.LAYER)
    layers["width"] = widths
    layers["value_pitch"] = [OBSERVED + ROW_TILE, *(_padded(width + 1, COLUMN_TILE) for width in widths[1:])]
    layers["weight_pitch"][:-1] = [_padded(width, COLUMN_TILE) for width in widths[1:]]
    layers["first_value"][1:] = np.cumsum(layers["value_pitch"] * _most_samples(fixed))[:-1]
    layers["first_weight"][1:] = np.cumsum(layers["weight_pitch"] * (widths + ROW_TILE))[:-1]
    return layers


def _most_samples(fixed: FixedOptions) -> int:
    return _padded(max(fixed.batch_size, fixed.eval_episodes, fixed.confirm_episodes), ROW_TILE)


class _ChampionScenario(Findings):
    def __init__(self, training: Mapping[str, Any]) -> None:
        self._training = training

    def write(self, folder: Path, figure_format: str) -> None:
        with replacing(folder / CHAMPION) as file:
            file.write(scenario_text(self._training))

    def advice(self, folder: Path) -> str:
        return f"Fitness is steps to a good policy. Train one: {command_line('train', folder / CHAMPION)}"


class CartPole(Evolvable):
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
    steps_are = "environment steps"
    keeps_agents = False  # whether each job's weights and learning curve are among the outputs

    name = "cartpole"
    option_groups = (FixedOptions,)
    own_files = (CHAMPION,)

    def __init__(self, **options: Any) -> None:
        self.fixed = FixedOptions.parse(options)
        self._layers = _layers(self.fixed)

    def kernel(self) -> Kernel:
        return TRAIN_CARTPOLE

    def constants(self) -> tables.TrainingPlan:
        values = self.fixed.model_dump() | {"double": self.fixed.algorithm == "ddqn"}
        types = tables.TrainingPlan.__annotations__
        return tables.TrainingPlan(
            layers=self._layers, **{name: types[name](values[name]) for name in types.keys() - {"layers"}}
        )

    def scratch(self) -> tables.TrainingScratch:
        last = self._layers[-1]
        fixed = self.fixed
        weights = spec(np.float32, int(last["first_weight"]))
        values = spec(np.float32, int(last["first_value"] + last["value_pitch"] * _most_samples(fixed)))
        largest_matrix = max(inputs * outputs for inputs, outputs in pairwise((*fixed.hidden, ACTIONS)))
        network = tables.NetworkArrays(
            weights=weights,
            target=weights,
            gradient=weights,
            first_moment=weights,
            second_moment=weights,
            values=values,
            slopes=values,
            spare=spec(np.float32, largest_matrix),
        )
        rows = min(fixed.replay_size, 2 * fixed.steps + 1)  # a step that ends an episode takes two
        memory = tables.ReplayMemory(
            carts=spec(np.float32, rows * OBSERVED),
            marks=spec(np.int32, rows),
            drawn=spec(np.int32, fixed.batch_size),
            returns=spec(np.float32, fixed.batch_size),
            discounts=spec(np.float32, fixed.batch_size),
            choices=spec(np.int32, fixed.batch_size),
        )
        return tables.TrainingScratch(network=network, memory=memory, progress=spec(tables.PROGRESS))

    def outputs(self) -> tables.TrainingOutputs:
        weights = int(self._layers[-1]["first_weight"])
        evaluations = math.ceil(self.fixed.steps / self.fixed.eval_interval)
        return tables.TrainingOutputs(
            outcome=spec(tables.OUTCOME),
            weights=spec(np.float32, weights if self.keeps_agents else 0),
            curve=spec(tables.CURVE, evaluations if self.keeps_agents else 0),
        )

    def findings(self, champion: ChampionRun) -> Findings:
        return _ChampionScenario(self.training_options(champion.genes))

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        return cls(**FixedOptions.among(options))

    @classmethod
    def samples(cls) -> Iterator[Problem]:
        brief = {
            "steps": 320,
            "eval_interval": 160,
            "episode_steps": 24,
            "target_score": 20,
            "replay_size": 100,
        }
        yield cls(algorithm="ddqn", hidden=(16,), batch_size=5, eval_episodes=2, confirm_episodes=3, **brief)

    def options(self) -> dict[str, Any]:
        return self.fixed.model_dump()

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
        counts = {name for name, kind in tables.Hyperparameters.__annotations__.items() if kind is np.int64}
        settled = {
            name: math.floor(value + 0.5) if name in counts else value for name, value in genes.items()
        }
        return {"env": ENV, "compiled": True} | self.fixed.model_dump(exclude={"steps"}) | settled

    def matrices(self, weights: NDArray[Any]) -> Iterator[NDArray[Any]]:
        """Each layer's weights as [output, input], then its biases."""
        for layer, following in pairwise(self._layers):
            block = weights[layer["first_weight"] : following["first_weight"]]
            rows = block.reshape(-1, layer["weight_pitch"])[:, : following["width"]]
            yield rows[: layer["width"]].T
            yield rows[layer["width"]]

"""The files of a training: its checkpoint and its agent."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from antgpu.agents.environments import Environment, examine
from antgpu.agents.model import Weights, set_weights, weights_of
from antgpu.agents.results import Evaluation, Progress
from antgpu.agents.settings import BYTE_SCALE, Training
from antgpu.agents.trainer import Trainer
from antgpu.errors import InputError
from antgpu.formats.archive import TRAINING_FORMAT, read_archive, write_archive
from antgpu.text import command

AGENT = "agent.npz"
CHANGEABLE = {"steps", "time", "early_stop", "figure_format"}


class StoredAgent(NamedTuple):
    settings: Training
    weights: Weights
    spaces: tuple[list[int], int] | None  # an observation's shape and the number of actions, since format 2


def write_agent(folder: Path, settings: Training, environment: Environment, weights: Weights) -> None:
    header = {"settings": settings.in_full(), "spaces": [environment.shape, environment.actions]}
    write_archive(folder / AGENT, TRAINING_FORMAT, header, weights)


def read_agent(folder: Path) -> StoredAgent:
    with read_archive(
        folder / AGENT, TRAINING_FORMAT, f"delete it, and run `{command('resume', folder)}`"
    ) as (
        header,
        arrays,
    ):
        return StoredAgent(stored_training(header["settings"]), arrays, header.get("spaces"))


def stored_training(options: Mapping[str, Any]) -> Training:
    """Format 1 knew no action masks, and divided every observation of bytes by 255, picture or not."""
    settings = Training.picked_from(options)
    if "observation_scale" in options:
        return settings
    scale = BYTE_SCALE if examine(settings).dtype == np.uint8 else 1.0
    return Training.parse(settings.given() | {"observation_scale": scale, "action_mask": False})


def _prefixed(prefix: str, arrays: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def _under(prefix: str, arrays: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    return {name.partition("/")[2]: arrays[name] for name in arrays if name.startswith(f"{prefix}/")}


def write_checkpoint(path: Path, trainer: Trainer) -> None:
    agent, algorithm = trainer.agent, trainer.algorithm
    header = {
        "settings": trainer.settings.in_full(),
        "progress": asdict(trainer.progress),
        "rng": agent.rng.bit_generator.state,
        "seeds": agent.copies.seeds,
        "actions": agent.copies.actions,
    }
    arrays = {
        "replay": agent.memory.rows[: agent.memory.counts.max()],
        "replay_counts": agent.memory.counts,
        "observations": agent.copies.seen.observations,
        **_prefixed("model", weights_of(trainer.model)),
        **_prefixed("best", trainer.best),
        **_prefixed("target", weights_of(algorithm.target) if algorithm.target else {}),
    }
    for index, moments in algorithm.optimiser.state_dict()["state"].items():
        arrays |= _prefixed(f"adam{index}", {name: value.cpu().numpy() for name, value in moments.items()})
    write_archive(path, TRAINING_FORMAT, header, arrays)


def check_match(folder: Path, before: Training, settings: Training) -> None:
    for name in Training.model_fields.keys() - CHANGEABLE:
        if (was := getattr(before, name)) != getattr(settings, name):
            raise InputError(f"{folder}: {name} was {was} when the run began, and cannot change")


def restore_checkpoint(path: Path, trainer: Trainer) -> None:
    agent, algorithm = trainer.agent, trainer.algorithm
    remedy = "restore it from a backup, or delete it to resume from the first step"
    with read_archive(path, TRAINING_FORMAT, remedy) as (header, arrays):
        check_match(path.parent, stored_training(header["settings"]), trainer.settings)
        history = [Evaluation(*row) for row in header["progress"]["history"]]
        trainer.progress = Progress(**header["progress"] | {"history": history})
        trainer.best = _under("best", arrays)
        set_weights(trainer.model, _under("model", arrays))
        if algorithm.target:
            set_weights(algorithm.target, _under("target", arrays))
        state = algorithm.optimiser.state_dict()
        for index in state["param_groups"][0]["params"]:
            if moments := _under(f"adam{index}", arrays):
                state["state"][index] = {name: torch.from_numpy(value) for name, value in moments.items()}
        algorithm.optimiser.load_state_dict(state)
        agent.steps, agent.rng.bit_generator.state = trainer.progress.steps, header["rng"]
        agent.memory.counts = arrays["replay_counts"]
        agent.memory.rows[: agent.memory.counts.max()] = arrays["replay"]
        observations = arrays["observations"]
    agent.copies.retrace(header["seeds"], header["actions"])
    if not np.array_equal(agent.copies.seen.observations, observations):
        # The environment does not repeat itself for a seed, so the replay must not join its two pasts.
        agent.memory.begin(np.arange(len(observations)), agent.copies.seen)

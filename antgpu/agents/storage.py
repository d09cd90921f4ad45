"""The files of a training: its checkpoint and its agent."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from antgpu.agents.environments import Environment, examine
from antgpu.agents.model import Weights, set_weights, weights_of
from antgpu.agents.results import AGENT
from antgpu.agents.settings import Training
from antgpu.agents.trainer import Trainer
from antgpu.io.archive import State, naming_damage, read_archive, write_archive
from antgpu.runs.migrations import migrated_agent
from antgpu.text import command_line


class StoredAgent(NamedTuple):
    settings: Training
    weights: Weights
    spaces: tuple[list[int], int]  # an observation's shape and the number of actions


def write_agent(folder: Path, settings: Training, environment: Environment, weights: Weights) -> None:
    header = {"settings": settings.in_full(), "spaces": [environment.shape, environment.actions]}
    write_archive(folder / AGENT, State(header, weights))


def read_agent(folder: Path) -> StoredAgent:
    with naming_damage(folder / AGENT, f"delete it, and run `{command_line('resume', folder)}`"):
        state = migrated_agent(read_archive(folder / AGENT), lambda it: examine(Training.picked_from(it)))
        settings = Training.picked_from(state.values["settings"])
        return StoredAgent(settings, dict(state.arrays), state.values["spaces"])


def _part(name: str, arrays: Mapping[str, NDArray[Any]]) -> State:
    return State({}, arrays).named(name)


def trainer_state(trainer: Trainer) -> State:
    agent = trainer.agent
    algorithm = trainer.algorithm
    values = {
        "rng": agent.rng.bit_generator.state,
        "seeds": agent.copies.seeds,
        "actions": agent.copies.actions,
    }
    arrays = {
        "replay": agent.memory.rows[: agent.memory.counts.max()],
        "replay_counts": agent.memory.counts,
        "observations": agent.copies.seen.observations,
    }
    state = State(values, arrays) | trainer.progress.state().named("progress")
    state |= _part("model", weights_of(trainer.model)) | _part("best", trainer.best)
    if algorithm.target:
        state |= _part("target", weights_of(algorithm.target))
    for index, moments in algorithm.optimiser.state_dict()["state"].items():
        state |= _part(f"adam{index}", {name: value.cpu().numpy() for name, value in moments.items()})
    return state


def _restore_networks(trainer: Trainer, state: State) -> None:
    algorithm = trainer.algorithm
    trainer.best = dict(state.part("best").arrays)
    set_weights(trainer.model, dict(state.part("model").arrays))
    if algorithm.target:
        set_weights(algorithm.target, dict(state.part("target").arrays))
    adam = algorithm.optimiser.state_dict()
    for index in adam["param_groups"][0]["params"]:
        if moments := state.part(f"adam{index}").arrays:
            adam["state"][index] = {name: torch.from_numpy(value) for name, value in moments.items()}
    algorithm.optimiser.load_state_dict(adam)


def restore_trainer(trainer: Trainer, state: State) -> None:
    trainer.progress.restore(state.part("progress"))
    _restore_networks(trainer, state)
    agent = trainer.agent
    agent.steps = trainer.progress.steps
    agent.rng.bit_generator.state = state.values["rng"]
    agent.memory.restore(state.arrays["replay"], state.arrays["replay_counts"])
    agent.copies.retrace(state.values["seeds"], state.values["actions"])
    if not np.array_equal(agent.copies.seen.observations, state.arrays["observations"]):
        # The environment does not repeat itself for a seed, so the replay must not join its two pasts.
        agent.memory.begin(np.arange(trainer.settings.envs), agent.copies.seen)

"""Reinforcement-learning agents: DQN, Double DQN and A2C. Training needs the `agents` extra."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from antgpu.agents.extra import require_extra

if TYPE_CHECKING:
    from antgpu.agents.api import load_model, play, resume, train
    from antgpu.agents.cartpole.problem import CartPole
    from antgpu.agents.results import Score, Trained

__all__ = ["CartPole", "Score", "Trained", "load_model", "play", "resume", "train"]

_HOMES = {"CartPole": "cartpole.problem", "Score": "results", "Trained": "results"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'antgpu.agents' has no attribute {name!r}")
    if name not in _HOMES:
        require_extra()
    return getattr(import_module(f"antgpu.agents.{_HOMES.get(name, 'api')}"), name)

"""What a training on PyTorch and a compiled one have in common."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

from antgpu.agents.model import Weights
from antgpu.agents.results import Progress


class Outcome(NamedTuple):
    progress: Progress
    weights: Weights
    seconds: dict[str, float]
    backend: str
    hardware: str


class Learner(ABC):
    @abstractmethod
    def restore(self, folder: Path) -> int:
        """Take up the run in `folder`, and return how many steps it has taken."""

    @abstractmethod
    def learn(self, folder: Path | None) -> Outcome:
        """Train until a stop rule is met, and leave the history and the agent in `folder`."""

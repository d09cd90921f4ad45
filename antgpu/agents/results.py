"""How far a training has come, and what it ends with."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from antgpu.agents.settings import Training
from antgpu.engine.race import mean_and_interval
from antgpu.runs.folder import provenance
from antgpu.runs.job import Counters
from antgpu.text import rounded

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from antgpu.agents.model import Model


AGENT = "agent.npz"


class Evaluation(NamedTuple):
    """A row of `history.csv`."""

    step: int
    updates: int
    episodes: int
    train_score: float  # the mean of the training episodes that ended since the last row, or NaN
    loss: float  # the mean since the last row, or NaN
    score: float
    seconds: float


def history_array(rows: Iterable[tuple]) -> NDArray[Any]:
    return np.array(list(map(tuple, rows)), list(Evaluation.__annotations__.items()))


@dataclass
class TrainingProgress:
    steps: int = 0
    updates: int = 0
    seconds: float = 0.0
    update_seconds: float = 0.0
    solved: bool = False
    best_step: int = 0
    history: list[Evaluation] = field(default_factory=list)
    recent_returns: list[float] = field(default_factory=list)
    recent_loss: float = 0.0

    @property
    def last_row(self) -> Evaluation:
        return self.history[-1] if self.history else Evaluation(0, 0, 0, math.nan, math.nan, math.nan, 0)

    def note(self, score: float) -> Evaluation:
        episodes = self.last_row.episodes + len(self.recent_returns)
        updates = self.updates - self.last_row.updates
        train_score = fmean(self.recent_returns or [math.nan])
        loss = self.recent_loss / updates if updates else math.nan
        self.history.append(
            Evaluation(self.steps, self.updates, episodes, train_score, loss, score, self.seconds)
        )
        self.recent_returns = []
        self.recent_loss = 0.0
        return self.history[-1]

    def counters(self) -> Counters:
        return {"early_stop": self.solved, "steps": self.steps, "time": self.seconds}

    def evaluation_is_due(self, interval: int) -> bool:
        return self.steps // interval > self.last_row.step // interval


@dataclass(frozen=True)
class Score:
    """A policy's total reward on fresh episodes.

    Attributes:
        score: The mean. Higher is better.
        interval: An approximate 95% interval for that mean.
        episodes: How many were played.
    """

    score: float
    interval: tuple[float, float]
    episodes: int

    @classmethod
    def of(cls, scores: NDArray[Any]) -> Self:
        return cls(*mean_and_interval(scores), len(scores))

    def in_words(self) -> str:
        return "{} (95% interval {} to {})".format(*map(rounded, (self.score, *self.interval)))


@dataclass(frozen=True, eq=False)
class Trained:
    """What `train` and `resume` return.

    Attributes:
        agent: The score of the kept weights: those that stopped the training, or else the best evaluated.
        random: The score of random actions.
        steps: Steps taken in training, over all copies of the environment.
        updates: Gradient steps.
        best_step: The step at which the kept weights were evaluated.
        stopped_by: `early_stop`, `steps`, `time` or `callback`.
        seconds: `total` is the training with its periodic evaluations; `compile` is apart from it.
        digest: A hash of the kept weights.
        backend: `cuda`, `cpu` or `serial`.
        hardware: What that backend ran on.
        folder: The run folder, if one was written.
        model: The kept weights, as a PyTorch module on the CPU.
        history: A structured array with a row per evaluation and the columns of `history.csv`.
        settings: Every option, as an attribute.
    """

    agent: Score
    random: Score
    steps: int
    updates: int
    best_step: int
    stopped_by: str
    seconds: dict[str, float]
    digest: str
    backend: str
    hardware: str
    folder: Path | None
    model: "Model" = field(repr=False)
    history: NDArray[Any] = field(repr=False)
    settings: Training = field(repr=False)

    @property
    def score(self) -> float:
        return self.agent.score

    def summary(self) -> dict[str, Any]:
        """The object that the command prints as JSON, and that `summary.json` holds."""
        names = "steps", "updates", "best_step", "stopped_by", "seconds", "digest", "backend", "hardware"
        return {
            **self.settings.model_dump(include={"algorithm", "env", "compiled"}),
            **asdict(self.agent),
            "random": asdict(self.random),
            **{name: getattr(self, name) for name in names},
            **provenance("train", self.folder, "torch", "gymnasium", "ale-py"),
        }

    def plot_convergence(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the learning curve on `ax`, or on a new pyplot figure, and return the axes."""
        from antgpu.agents.curves import draw_learning_curve
        from antgpu.plotting.style import axes_or_new

        return draw_learning_curve(axes_or_new(ax), self.history, self.summary(), self.settings)

"""What a training ends with."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import NDArray

from antgpu.agents.settings import Training
from antgpu.engine.race import mean_and_interval
from antgpu.runs.result import RunResult
from antgpu.text import rounded

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from antgpu.agents.model import Model


AGENT = "agent.npz"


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
        if self.episodes == 1:  # which says nothing of the spread
            return rounded(self.score)
        return "{} (95% interval {} to {})".format(*map(rounded, (self.score, *self.interval)))


@dataclass(frozen=True, eq=False)
class Trained(RunResult):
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
        hardware: What the backend ran on.
        model: The kept weights, as a PyTorch module on the CPU.
        settings: Every option, as an attribute.
    """

    command = "train"
    libraries = (*RunResult.libraries, "torch", "gymnasium", "ale-py")

    agent: Score
    random: Score
    steps: int
    updates: int
    best_step: int
    digest: str
    hardware: str
    model: "Model" = field(repr=False)
    settings: Training = field(repr=False)

    @property
    def score(self) -> float:
        return self.agent.score

    def _own_summary(self) -> dict[str, Any]:
        names = "steps", "updates", "best_step", "digest", "hardware"
        return {
            **self.settings.model_dump(include={"algorithm", "env", "compiled"}),
            **asdict(self.agent),
            "random": asdict(self.random),
            **{name: getattr(self, name) for name in names},
        }

    def _draw_convergence(self, ax: "Axes") -> "Axes":
        from antgpu.agents.curves import draw_learning_curve

        return draw_learning_curve(ax, self.history, self.summary(), self.settings)

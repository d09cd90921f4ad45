"""Trainings in `antgpu report`, which needs no PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from numpy.typing import NDArray

from antgpu.agents.curves import draw_learning_curve, draw_series, label_steps
from antgpu.agents.history import read_history
from antgpu.agents.scenarios import read_training
from antgpu.agents.settings import Training
from antgpu.formats.run_folder import SCENARIO, SUMMARY, damaged, read_summary
from antgpu.reporting.page.build import Kind
from antgpu.reporting.page.figures import overlaid
from antgpu.reporting.page.groups import Group
from antgpu.reporting.style import BLUE, new_figure


@dataclass(frozen=True)
class FinishedTraining:
    folder: Path
    settings: dict[str, Any]
    summary: dict[str, Any]
    history: NDArray[Any]
    score: float
    steps: int
    seconds: float

    def columns(self) -> dict[str, Any]:
        """Its results, for the table of runs."""
        low, high = self.summary["interval"]
        return {
            "score": self.score,
            "interval_low": low,
            "interval_high": high,
            "random_score": self.summary["random"]["score"],
            **{name: self.summary[name] for name in ("updates", "stopped_by")},
        }


def _load(folder: Path) -> FinishedTraining:
    summary, settings = read_summary(folder), Training.picked_from(read_training(folder / SCENARIO))
    try:
        measures = float(summary["score"]), int(summary["steps"]), float(summary["seconds"]["total"])
    except (KeyError, TypeError, ValueError) as error:
        raise damaged(folder / SUMMARY) from error
    return FinishedTraining(folder, settings.in_full(), summary, read_history(folder), *measures)


def learning_curve(run: FinishedTraining) -> Figure:
    figure = new_figure(9, 4.4)
    draw_learning_curve(figure.subplots(), run.history, run.summary, Training.parse(run.settings))
    return figure


def losses(run: FinishedTraining) -> Figure:
    figure = new_figure(9, 2.6)
    ax = figure.subplots()
    draw_series(ax, run.history, "loss", color=BLUE)
    label_steps(ax, "Mean loss")
    return figure


def overlay(groups: Sequence[Group]) -> Figure:
    figure = overlaid(groups, lambda ax, run, **style: draw_series(ax, run.history, "score", **style))
    label_steps(figure.axes[0], "Score in evaluation")
    return figure


TRAININGS = Kind(
    _load,
    Path(__file__).with_name("trainings.html"),
    "score",
    {"learning_curve": learning_curve, "losses": losses, "overlay": overlay},
)

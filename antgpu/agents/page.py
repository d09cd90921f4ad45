"""Trainings in `antgpu report`, which needs no PyTorch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from antgpu.agents.curves import draw_learning_curve, draw_series, label_steps
from antgpu.agents.results import history_array
from antgpu.agents.settings import Training
from antgpu.engine.race import interval_columns
from antgpu.errors import blaming
from antgpu.io.files import read_toml
from antgpu.plotting.style import BLUE, new_figure
from antgpu.runs.folder import HISTORY, SCENARIO, SUMMARY, naming_lost_results, read_summary
from antgpu.runs.report.figures import overlaid
from antgpu.runs.report.groups import Group
from antgpu.runs.report.labels import outlined
from antgpu.runs.report.page import ReportLayout
from antgpu.runs.report.privacy import private_words
from antgpu.runs.report.run import Measure, Run

SCORE = Measure("score", is_higher_better=True)
STEPS = Measure("steps", attribute="steps")
SECONDS = Measure("seconds", attribute="seconds")


@dataclass(frozen=True, kw_only=True)
class FinishedTraining(Run):
    training: Training
    history: NDArray[Any]
    steps: int
    seconds: float

    def columns(self) -> dict[str, Any]:
        return {
            "score": self.value,
            **interval_columns(self.summary["interval"]),
            "random_score": self.summary["random"]["score"],
            **{name: self.summary[name] for name in ("updates", "stopped_by")},
        }


def read_history(folder: Path) -> NDArray[Any]:
    with naming_lost_results(folder / HISTORY):
        rows = np.genfromtxt(folder / HISTORY, delimiter=",", skip_header=1, ndmin=2, encoding="utf-8")
        return history_array(rows.tolist())


def _defaults_in(training: Training) -> list[str]:
    """The settings that its algorithm would have had anyway."""
    usual = Training(algorithm=training.algorithm).model_dump(exclude={"algorithm", "env"})
    usual |= training.defaults(pixels=bool(training.convolutions))
    return [name for name, value in usual.items() if getattr(training, name) == value]


def _load(folder: Path) -> FinishedTraining:
    summary = read_summary(folder)
    with blaming(folder / SCENARIO):
        training = Training.picked_from(read_toml(folder / SCENARIO))
    with naming_lost_results(folder / SUMMARY):
        return FinishedTraining(
            folder=folder,
            settings=training.in_full() | {"env_kwargs": outlined(training.env_kwargs)},
            summary=summary,
            value=float(summary["score"]),
            measure=SCORE,
            problem=repr((training.env, training.env_kwargs)),
            implied=_defaults_in(training),
            private=list(private_words(training.env_kwargs)),
            training=training,
            history=read_history(folder),
            steps=int(summary["steps"]),
            seconds=float(summary["seconds"]["total"]),
        )


def learning_curve(run: FinishedTraining) -> Figure:
    figure = new_figure(9, 4.4)
    draw_learning_curve(figure.subplots(), run.history, run.summary, run.training)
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


TRAININGS = ReportLayout(
    _load,
    Path(__file__).with_name("trainings.html"),
    {
        "learning_curve": learning_curve,
        "losses": losses,
        "overlay": overlay,
        "SCORE": SCORE,
        "STEPS": STEPS,
        "SECONDS": SECONDS,
    },
)

"""Trainings in `antgpu report`, which needs no PyTorch."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from antgpu.agents.curves import draw_learning_curve, draw_series, label_steps
from antgpu.agents.settings import Training
from antgpu.engine.race import interval_columns
from antgpu.errors import blaming
from antgpu.plotting.style import BLUE, new_figure
from antgpu.runs.folder import SCENARIO, SUMMARY, naming_lost_results
from antgpu.runs.report.figures import overlaid
from antgpu.runs.report.groups import Group
from antgpu.runs.report.labels import outlined
from antgpu.runs.report.page import ReportLayout
from antgpu.runs.report.privacy import private_words
from antgpu.runs.report.run import FinishedRun, Measure
from antgpu.runs.stored import read_summary, stored_options

SCORE = Measure("score", is_higher_better=True)
STEPS = Measure("steps", read=lambda run: run.summary["steps"])
SECONDS = Measure("seconds", read=lambda run: run.summary["seconds"]["total"])


def _defaults_in(training: Training) -> list[str]:
    """The settings that its algorithm would have had anyway."""
    usual = Training(algorithm=training.algorithm).model_dump(exclude={"algorithm", "env"})
    usual |= training.defaults(pixels=bool(training.convolutions))
    return [name for name, value in usual.items() if getattr(training, name) == value]


def _load(folder: Path) -> FinishedRun:
    summary = read_summary(folder)
    with blaming(folder / SCENARIO):
        training = Training.picked_from(stored_options(folder))
    with naming_lost_results(folder / SUMMARY):
        return FinishedRun(
            folder=folder,
            settings=training.in_full() | {"env_kwargs": outlined(training.env_kwargs)},
            summary=summary,
            value=float(summary["score"]),
            measure=SCORE,
            problem=repr((training.env, training.env_kwargs)),
            implied=_defaults_in(training),
            private=list(private_words(training.env_kwargs)),
            columns={
                "score": summary["score"],
                **interval_columns(summary["interval"]),
                "random_score": summary["random"]["score"],
                **{name: summary[name] for name in ("updates", "stopped_by")},
            },
            details=training,
        )


def learning_curve(run: FinishedRun) -> Figure:
    figure = new_figure(9, 4.4)
    draw_learning_curve(figure.subplots(), run.history, run.summary, run.details)
    return figure


def losses(run: FinishedRun) -> Figure:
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

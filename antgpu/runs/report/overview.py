"""A page for runs that end with one figure, a few pictures and a table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from antgpu.plotting.style import tidy
from antgpu.runs.folder import HISTORY, naming_lost_results
from antgpu.runs.report.figures import overlaid
from antgpu.runs.report.groups import Group
from antgpu.runs.report.page import Layout


@dataclass(frozen=True)
class Overview:
    folder: Path
    settings: dict[str, Any]
    summary: dict[str, Any]
    value: float  # by which runs are compared
    headline: str
    pictures: Mapping[str, str]  # each file's title
    table: str  # a CSV file
    curve: str  # the column of the history to compare
    clock: str = "generation"  # the column to draw it against
    quantity: str = "length"  # what the table of runs calls the value
    is_higher_better: bool = False

    def columns(self) -> dict[str, Any]:
        return {self.quantity: self.value, "generations_run": self.summary["generations"]}


def _draw_curve(ax: Axes, run: Overview, **style: Any) -> None:
    with naming_lost_results(run.folder / HISTORY):
        history = np.genfromtxt(run.folder / HISTORY, delimiter=",", names=True, ndmin=1, encoding="utf-8")
        ax.plot(history[run.clock], history[run.curve], **style)
    better = "higher" if run.is_higher_better else "lower"
    ax.set(xlabel=run.clock.capitalize(), ylabel=f"{run.curve.capitalize()} ({better} is better)")
    tidy(ax)


def _overlay(groups: Sequence[Group]) -> Figure:
    return overlaid(groups, _draw_curve)


def overview_layout(
    load: Callable[[Path], Overview], quantity: str, most_rows: int, comparable: str = "on the same places"
) -> Layout:
    helpers = {"overlay": _overlay, "quantity": quantity, "most_rows": most_rows, "comparable": comparable}
    return Layout(load, Path(__file__).with_name("overview.html"), "value", helpers)

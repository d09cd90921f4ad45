"""A page for runs that end with one figure, a few pictures and a table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from antgpu.plotting.style import marker_if, tidy
from antgpu.runs.folder import HISTORY, naming_lost_results
from antgpu.runs.report.figures import comparable_runs, overlaid
from antgpu.runs.report.groups import Group
from antgpu.runs.report.page import ReportLayout
from antgpu.runs.report.pictures import Picture
from antgpu.runs.report.run import Run

Figures = Mapping[str, Figure | Picture]  # by title


@dataclass(frozen=True, kw_only=True)
class Overview(Run):
    headline: str
    pictures: Mapping[str, Picture]  # those that the run stored, by title
    table: str  # a CSV file
    curve: str  # the column of the history to compare
    clock: str = "generation"  # the column to draw it against
    shortfall_curve: str | None = None  # the column that says how far each row falls short
    quantity: str = "length"  # what the table of runs calls the value
    further_columns: Mapping[str, Any] = field(default_factory=dict)

    def columns(self) -> dict[str, Any]:
        own = {self.quantity: self.value, "generations_run": self.summary["generations"]}
        return own | dict(self.further_columns)


def read_history(folder: Path) -> NDArray[Any]:
    with naming_lost_results(folder / HISTORY):
        return np.genfromtxt(folder / HISTORY, delimiter=",", names=True, ndmin=1, encoding="utf-8")


def _draw_curve(ax: Axes, run: Overview, **style: Any) -> None:
    """From where the run fell no shorter than at its end, since the values before may look better."""
    history = read_history(run.folder)
    with naming_lost_results(run.folder / HISTORY):
        if run.shortfall_curve and len(history):
            history = history[history[run.shortfall_curve] <= history[run.shortfall_curve][-1]]
        ax.plot(history[run.clock], history[run.curve], marker=marker_if(len(history) == 1), **style)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ax.set(
        xlabel=run.clock.capitalize(), ylabel=f"{run.curve.capitalize()} ({run.measure.direction} is better)"
    )
    tidy(ax)


def convergence(groups: Sequence[Group]) -> Figures:
    return {"Convergence": overlaid(groups, _draw_curve)} if any(comparable_runs(groups)) else {}


def overview_layout(
    load: Callable[[Path], Overview],
    most_rows: int,
    comparable: str = "on the same places",
    shortfall_rule: str = "",
    compare: Callable[[Sequence[Group]], Figures] = convergence,
) -> ReportLayout:
    """`shortfall_rule` says how runs that fall short are ranked. `compare` draws groups of one measure."""
    helpers = {
        "most_rows": most_rows,
        "comparable": comparable,
        "shortfall_rule": shortfall_rule,
        "compare": compare,
    }
    return ReportLayout(load, Path(__file__).with_name("overview.html"), helpers)

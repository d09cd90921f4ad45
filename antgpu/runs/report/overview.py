"""A page for runs that end with one figure, a few pictures and a table."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from antgpu.plotting.style import marker_if, scale_to_span, tidy
from antgpu.runs.folder import HISTORY, naming_lost_results
from antgpu.runs.report.figures import comparable_runs, overlaid
from antgpu.runs.report.groups import Group
from antgpu.runs.report.page import ReportLayout
from antgpu.runs.report.pictures import Picture
from antgpu.runs.report.run import FinishedRun

Figures = Mapping[str, Figure | Picture]  # by title


class Curve(NamedTuple):
    """The columns of the history by which runs are compared."""

    column: str
    against: str = "generation"
    shortfall: str | None = None  # says how far each row falls short
    may_span_decades: bool = False

    def _draw(self, ax: Axes, run: FinishedRun, **style: Any) -> None:
        """From where the run fell no shorter than at its end, since the values before may look better."""
        history = run.history
        with naming_lost_results(run.folder / HISTORY):
            if self.shortfall and len(history):
                history = history[history[self.shortfall] <= history[self.shortfall][-1]]
            ax.plot(history[self.against], history[self.column], marker=marker_if(len(history) == 1), **style)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
        ax.set_xlabel(self.against.capitalize())
        ax.set_ylabel(f"{self.column.capitalize()} ({run.measure.direction} is better)")
        tidy(ax)

    def compare(self, groups: Sequence[Group]) -> Figures:
        if not any(comparable_runs(groups)):
            return {}
        figure = overlaid(groups, self._draw)
        if self.may_span_decades:
            for ax in figure.axes:
                scale_to_span(ax, np.concatenate([[], *(line.get_ydata() for line in ax.lines)]))
        return {"Convergence": figure}


def overview_layout(
    load: Callable[[Path], FinishedRun],
    table: str,
    most_rows: int,
    compare: Callable[[Sequence[Group]], Figures],
    comparable: str = "on the same places",
    shortfall_rule: str = "",
) -> ReportLayout:
    """The layout of such a page.

    Args:
        table: The CSV file that a run's page shows.
        compare: Draws groups of one measure.
        shortfall_rule: Says how runs that fall short are ranked.
    """
    helpers = {
        "table": table,
        "most_rows": most_rows,
        "compare": compare,
        "comparable": comparable,
        "shortfall_rule": shortfall_rule,
    }
    return ReportLayout(load, Path(__file__).with_name("overview.html"), helpers)

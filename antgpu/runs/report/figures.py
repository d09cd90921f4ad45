"""Pictures that compare runs of any kind."""

import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from antgpu.plotting.style import INK, PALETTE, new_figure, tidy
from antgpu.runs.report.groups import Group
from antgpu.text import printable

LEGEND_WIDTH = 34  # characters
AXIS_WIDTH = 100


def _label(group: Group, width: int) -> str:
    return textwrap.fill(printable(group.name), width).replace("$", r"\$")


def overlaid(groups: Sequence[Group], draw: Callable[..., None]) -> Figure:
    """A curve for every run, in its group's colour, from `draw(ax, run, **style)`."""
    figure = new_figure(9, 4.4)
    ax = figure.subplots()
    for group, colour in zip(groups, cycle(PALETTE)):
        for index, run in enumerate(group.runs):
            label = None if index else _label(group, LEGEND_WIDTH)
            draw(ax, run, label=label, color=colour, linewidth=1.1, alpha=0.75)
    figure.legend(loc="outside upper center", ncols=min(3, len(groups)), frameon=False, fontsize=9)
    return figure


def draw_violins(ax: Axes, samples: Mapping[str, Sequence[float]]) -> None:
    """A violin, its points and its median for each named sample."""
    for place, (sample, colour) in enumerate(zip(samples.values(), cycle(PALETTE))):
        values = [value for value in sample if math.isfinite(value)]
        if len(set(values)) > 1:
            for body in ax.violinplot([values], [place], showextrema=False)["bodies"]:  # type: ignore[attr-defined]
                body.set_facecolor(colour)
        if values:
            ax.plot(
                place + np.linspace(-0.06, 0.06, len(values) + 2)[1:-1],
                values,
                "o",
                color=colour,
                markersize=4,
            )
            ax.hlines(np.median(values), place - 0.16, place + 0.16, color=INK)
    ax.set_xticks(range(len(samples)), list(samples))
    ax.set_xlim(-0.6, len(samples) - 0.4)
    tidy(ax)


def violins(groups: Sequence[Group], measure: str, label: str) -> Figure:
    figure = new_figure(9, 3.6)
    ax = figure.subplots()
    draw_violins(
        ax, {_label(group, max(12, AXIS_WIDTH // len(groups))): group.values(measure) for group in groups}
    )
    ax.set(ylabel=label)
    return figure

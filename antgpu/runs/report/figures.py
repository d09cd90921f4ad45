"""Pictures that compare runs of any kind."""

import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from antgpu.plotting.phone import phone_figure
from antgpu.plotting.style import INK, PALETTE, new_figure, tidy
from antgpu.runs.report.groups import Group
from antgpu.runs.report.pictures import PLOT_HEIGHT, Picture
from antgpu.runs.report.run import Measure, Run
from antgpu.text import printable

LEGEND_WIDTH = 34  # characters
AXIS_WIDTH = 100
LINE_STYLES = ("-", "--", ":")  # for more groups than there are colours
NARROWEST_TICK = 12
PHONE_TICK = 16
MOST_DRAWN = 1e150  # so that a variance is finite
MOST_PHONE_NAMES = 2  # under an axis. More groups go by their letters


def _label(text: str, width: int) -> str:
    return textwrap.fill(printable(text), width).replace("$", r"\$")


def comparable_runs(groups: Sequence[Group]) -> list[list[Run]]:
    """Of each group, those whose values can share an axis. A run that did less would look better there."""
    least = min(run.shortfall.amount for group in groups for run in group.runs)
    return [[run for run in group.evidence if run.shortfall.amount == least < math.inf] for group in groups]


def _names(groups: Sequence[Group], drawn: Sequence[Sequence[Run]]) -> list[str]:
    names = []
    for group, runs in zip(groups, drawn, strict=True):
        left_out = len(group.evidence) - len(runs)
        share = f"{left_out} of {len(group.evidence)} " if runs else ""
        names.append(f"{group.name} ({share}not drawn)" if left_out else group.name)
    return names


def overlaid(groups: Sequence[Group], draw: Callable[..., None]) -> Figure:
    """A curve for every comparable run, in its group's colour, from `draw(ax, run, **style)`."""
    figure = new_figure(9, 4.4)
    ax = figure.subplots()
    drawn = comparable_runs(groups)
    styles = cycle(product(LINE_STYLES, PALETTE))
    for name, runs, (line, colour) in zip(_names(groups, drawn), drawn, styles, strict=False):
        ax.plot([], [], color=colour, linestyle=line, label=_label(name, LEGEND_WIDTH))
        for run in runs:
            draw(ax, run, color=colour, linestyle=line, linewidth=1.1, alpha=0.75)
    figure.legend(loc="outside upper center", ncols=min(3, len(groups)), frameon=False, fontsize=9)
    return figure


def draw_violins(ax: Axes, samples: Mapping[str, Sequence[float]]) -> None:
    """A violin, its points and its median for each named sample."""
    for place, (sample, colour) in enumerate(zip(samples.values(), cycle(PALETTE))):
        values = [value for value in sample if abs(value) < MOST_DRAWN]
        if len(set(values)) > 1 and np.std(values):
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


def _named_violins(
    groups: Sequence[Group], names: Sequence[str], samples: Sequence[Sequence[float]], label: str
) -> Picture:
    def drawn_on(figure: Figure, ticks: Sequence[str]) -> Figure:
        ax = figure.subplots()
        draw_violins(ax, {group.letter: sample for group, sample in zip(groups, samples, strict=True)})
        ax.set(xticklabels=ticks, ylabel=label)
        return figure

    def narrow() -> Figure:
        if len(groups) <= MOST_PHONE_NAMES:
            return drawn_on(phone_figure(PLOT_HEIGHT), [_label(name, PHONE_TICK) for name in names])
        figure = drawn_on(phone_figure(PLOT_HEIGHT), [group.letter for group in groups])
        for group, name, colour in zip(groups, names, cycle(PALETTE)):
            figure.axes[0].plot(
                [], [], "o", color=colour, label=_label(f"{group.letter}: {name}", AXIS_WIDTH)
            )
        figure.legend()
        return figure

    width = max(NARROWEST_TICK, AXIS_WIDTH // len(groups))
    return Picture(drawn_on(new_figure(9, 3.6), [_label(name, width) for name in names]), narrow)


def violins(groups: Sequence[Group], measure: Measure) -> Picture:
    drawn = comparable_runs(groups)
    samples = [[measure.score(run).value for run in runs] for runs in drawn]
    label = f"{measure.name.capitalize()} ({measure.direction} is better)"
    return _named_violins(groups, _names(groups, drawn), samples, label)


def shortfalls(groups: Sequence[Group], label: str) -> Picture:
    samples = [[run.shortfall.amount for run in group.evidence] for group in groups]
    return _named_violins(groups, [group.name for group in groups], samples, label)

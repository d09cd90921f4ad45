"""Pictures that compare runs of any command."""

import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle, product

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from antgpu.plotting.phone import phone_figure
from antgpu.plotting.style import INK, PALETTE, PHONE_WIDTH, new_figure, tidy
from antgpu.runs.report.groups import Group
from antgpu.runs.report.pictures import PLOT_HEIGHT, Picture
from antgpu.runs.report.run import FinishedRun, Measure
from antgpu.text import printable

LEGEND_WIDTH = 34  # characters
AXIS_WIDTH = 100
PHONE_AXIS_WIDTH = 32
LEGEND_COLUMNS = 3
LINE_STYLES = ("-", "--", ":")  # for more groups than there are colours
NARROWEST_TICK = 12  # characters
MOST_TICK_LINES = 4
TICK_GAP = 0.12  # inches
Y_AXIS_ROOM = 1.1  # inches, for its numbers and its label
VIOLIN_MARGIN = 0.1  # of a violin's place, at either end of the axis
VIOLIN_RANGES = (1e-150, 1e150)  # of the values, between which their variance is neither 0 nor infinite


def _label(text: str, width: int) -> str:
    return textwrap.fill(printable(text), width).replace("$", r"\$")


def comparable_runs(groups: Sequence[Group]) -> list[list[FinishedRun]]:
    """Of each group, those whose values can share an axis. A run that did less would look better there."""
    least = min(run.shortfall.amount for group in groups for run in group.runs)
    return [[run for run in group.evidence if run.shortfall.amount == least < math.inf] for group in groups]


def _names(groups: Sequence[Group], drawn: Sequence[Sequence[FinishedRun]]) -> list[str]:
    names = []
    for group, runs in zip(groups, drawn, strict=True):
        left_out = len(group.evidence) - len(runs)
        share = f"{left_out} of {len(group.evidence)} " if runs else ""
        names.append(f"{group.name} ({share}not drawn)" if left_out else group.name)
    return names


def _inches(artist: Artist, figure: Figure) -> Bbox:
    return artist.get_window_extent().transformed(figure.dpi_scale_trans.inverted())


def _add_legend(figure: Figure, entries: int) -> None:
    """In as many columns as fit, and in room of its own."""
    for columns in range(min(LEGEND_COLUMNS, entries), 0, -1):
        figure.legends.clear()
        legend = figure.legend(loc="outside upper center", ncols=columns, frameon=False, fontsize=9)
        if (size := _inches(legend, figure)).width <= figure.get_figwidth():
            break
    if figure.get_figwidth() > PHONE_WIDTH:  # a phone's figure makes room for its legend later
        figure.set_figheight(figure.get_figheight() + size.height)


def overlaid(groups: Sequence[Group], draw: Callable[..., None]) -> Figure:
    """A curve for every comparable run, in its group's colour, from `draw(ax, run, **style)`."""
    figure = new_figure(9, 4.2)
    ax = figure.subplots()
    drawn = comparable_runs(groups)
    styles = cycle(product(LINE_STYLES, PALETTE))
    for name, runs, (line, colour) in zip(_names(groups, drawn), drawn, styles, strict=False):
        ax.plot([], [], color=colour, linestyle=line, label=_label(name, LEGEND_WIDTH))
        for run in runs:
            draw(ax, run, color=colour, linestyle=line, linewidth=1.1, alpha=0.75)
    _add_legend(figure, len(groups))
    return figure


def draw_violins(ax: Axes, samples: Mapping[str, Sequence[float]]) -> None:
    """A violin, its points and its median for each named sample."""
    for place, (sample, colour) in enumerate(zip(samples.values(), cycle(PALETTE))):
        values = [value for value in sample if math.isfinite(value)]
        if values and VIOLIN_RANGES[0] < max(values) - min(values) < VIOLIN_RANGES[1]:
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
    ax.set_xlim(-0.5 - VIOLIN_MARGIN, len(samples) - 0.5 + VIOLIN_MARGIN)
    tidy(ax)


def _fitting_ticks(figure: Figure, names: Sequence[str], characters: int) -> list[str] | None:
    """The names, wrapped until they keep apart. They are measured, since characters differ in width."""
    room = (figure.get_figwidth() - Y_AXIS_ROOM) / (len(names) + 2 * VIOLIN_MARGIN) - TICK_GAP
    for width in range(characters // len(names), NARROWEST_TICK - 1, -1):
        ticks = [_label(name, width) for name in names]
        if any(len(tick.splitlines()) > MOST_TICK_LINES for tick in ticks):
            break
        if all(_inches(Text(text=tick, figure=figure), figure).width <= room for tick in ticks):
            return ticks
    return None


def _named_violins(
    groups: Sequence[Group], names: Sequence[str], samples: Sequence[Sequence[float]], label: str
) -> Picture:
    def drawn_on(figure: Figure, characters: int) -> Figure:
        """Where the axis has no room for the names, it has letters that a legend explains."""
        ax = figure.subplots()
        draw_violins(ax, {group.letter: sample for group, sample in zip(groups, samples, strict=True)})
        ax.set_ylabel(label)
        if ticks := _fitting_ticks(figure, names, characters):
            ax.set_xticklabels(ticks)
            return figure
        for group, name, colour in zip(groups, names, cycle(PALETTE)):
            ax.plot([], [], "o", color=colour, label=_label(f"{group.letter}: {name}", LEGEND_WIDTH))
        _add_legend(figure, len(groups))
        return figure

    return Picture(
        drawn_on(new_figure(9, 3.6), AXIS_WIDTH),
        lambda: drawn_on(phone_figure(PLOT_HEIGHT), PHONE_AXIS_WIDTH),
    )


def violins(groups: Sequence[Group], measure: Measure) -> Picture:
    drawn = comparable_runs(groups)
    samples = [[measure.score(run).value for run in runs] for runs in drawn]
    label = f"{measure.name.capitalize()} ({measure.direction} is better)"
    return _named_violins(groups, _names(groups, drawn), samples, label)


def shortfalls(groups: Sequence[Group], label: str) -> Picture:
    samples = [[run.shortfall.amount for run in group.evidence] for group in groups]
    return _named_violins(groups, [group.name for group in groups], samples, label)

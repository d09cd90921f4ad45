"""A figure laid out again for a phone, on which its text keeps its size."""

import math
import textwrap
from typing import Any, Literal

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator

from antgpu.plotting.style import PHONE_WIDTH, new_figure

HEIGHT_SHARE = 0.72  # of a wide figure's height
LEGEND_POINTS = 9
LEGEND_LINE = 0.21  # inches
CHARACTERS_ACROSS = 40  # of a note or a legend
TITLE_CHARACTERS = 32  # or of the x axis's label
CHARACTERS_PER_INCH = 11  # of the y axis's label
TICK_CHARACTERS = 28  # along the x axis, with the gaps
ROW_CHARACTERS = 14  # of a name beside the y axis
ROW_LINE = 0.19  # inches
TITLE_PLACES: tuple[Literal["left", "center"], ...] = ("left", "center")


def phone_figure(height: float) -> Figure:
    return new_figure(PHONE_WIDTH, height)


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(" ".join(text.split()), width)


def _take_legend_entries(figure: Figure) -> list[tuple[Any, str]]:
    entries: list[tuple[Any, str]] = []
    # A legend's own copy of an error bar has lost its marker, so the drawn one is preferred.
    drawn = {
        label: it for ax in figure.axes for it, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    for legend in filter(None, [*figure.legends, *(ax.get_legend() for ax in figure.axes)]):
        labels = [text.get_text() for text in legend.get_texts()]
        entries += [
            (drawn.get(label, it), label) for it, label in zip(legend.legend_handles, labels, strict=True)
        ]
        legend.remove()
    return entries


def _move_legends_below(figure: Figure) -> float:
    """Returns the height that they take there."""
    if not (entries := _take_legend_entries(figure)):
        return 0
    labels = [_wrapped(label, CHARACTERS_ACROSS) for _, label in entries]
    columns = 2 if max(map(len, labels)) < CHARACTERS_ACROSS // 2 else 1
    handles = [handle for handle, _ in entries]
    style: Any = {"frameon": False, "fontsize": LEGEND_POINTS, "columnspacing": 1, "handlelength": 1.5}
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, **style)
    return LEGEND_LINE * math.ceil(sum(label.count("\n") + 1 for label in labels) / columns)


def _wrap_text(ax: Axes, height: float) -> None:
    for place in TITLE_PLACES:
        if title := ax.get_title(place):
            ax.set_title(_wrapped(title, TITLE_CHARACTERS), loc=place, fontsize=10)
    ax.xaxis.label.set_text(_wrapped(ax.get_xlabel(), TITLE_CHARACTERS))
    for text in ax.texts:
        text.set_text(_wrapped(text.get_text(), CHARACTERS_ACROSS))
    ax.yaxis.label.set_text(_wrapped(ax.get_ylabel(), int(CHARACTERS_PER_INCH * height)))


def _wrap_row_names(ax: Axes) -> float:
    """Returns the height that their further lines take."""
    if not isinstance(ax.yaxis.get_major_locator(), FixedLocator):
        return 0
    names = [_wrapped(label.get_text(), ROW_CHARACTERS) for label in ax.get_yticklabels()]
    if further_lines := max((name.count("\n") for name in names), default=0):
        ax.set_yticklabels(names)
    return ROW_LINE * further_lines * len(names)


def _thin_ticks(ax: Axes) -> None:
    if ax.get_xscale() != "linear" or isinstance(ax.xaxis.get_major_locator(), FixedLocator):
        return
    low, high = sorted(ax.get_xlim())
    ticks = [tick for tick in ax.get_xticks() if low <= tick <= high]
    longest = max(map(len, ax.xaxis.get_major_formatter().format_ticks(ticks)), default=0)
    if (stride := math.ceil(len(ticks) * (longest + 2) / TICK_CHARACTERS)) > 1:
        ax.set_xticks(ticks[::stride])


def fit_to_phone(figure: Figure) -> None:
    """Narrow it, wrap its text, and give its legend room of its own."""
    width, height = figure.get_size_inches()
    height *= HEIGHT_SHARE if width > PHONE_WIDTH else 1
    for ax in figure.axes:
        height += _wrap_row_names(ax)
        _wrap_text(ax, height)
        _thin_ticks(ax)
    figure.set_size_inches(PHONE_WIDTH, height + _move_legends_below(figure))

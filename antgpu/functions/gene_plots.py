"""The value against each gene, with a dot for each trial."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter
from numpy.typing import NDArray

from antgpu.engine.genes import Integer, Permutation, Real
from antgpu.engine.measurements import Floats
from antgpu.engine.space import SearchSpace
from antgpu.functions.columns import TrialColumns
from antgpu.functions.plots import drawable
from antgpu.functions.storage import label_of
from antgpu.plotting.style import (
    BLUE,
    FAINT,
    PHONE_WIDTH,
    PLOT_SIZE,
    RED,
    literal,
    new_figure,
    scale_to_span,
    tidy,
)

MOST_PANELS = 12
MOST_NAMED_CHOICES = 12
MOST_LEVEL_CHARACTERS = 16  # of all a panel's choices, beyond which they are turned
PANEL_HEIGHT = 2.0  # inches
JITTER = 0.2
MANY_DOTS = 300


def plotted_genes(space: SearchSpace, importance: Mapping[str, float]) -> list[str]:
    names = list(importance) or space.tree.distinct_names
    is_order = {space.tree.names[key] for key, gene in space.genes.items() if isinstance(gene, Permutation)}
    return [name for name in names if name not in is_order][:MOST_PANELS]


def _places_of_choices(ax: Axes, column: NDArray[Any], best: Any) -> tuple[Floats, float]:
    labels = list(map(label_of, column))
    place_of = {label: place for place, label in enumerate(sorted({*labels, label_of(best)}))}
    names = list(map(literal, place_of)) if len(place_of) <= MOST_NAMED_CHOICES else []
    is_tight = sum(map(len, names)) > MOST_LEVEL_CHARACTERS
    turned: Any = {"rotation": 40, "ha": "right"} if is_tight else {}
    ax.set_xticks(range(len(names)), names, **turned)
    ax.set_xlim(-0.5, len(place_of) - 0.5)
    jitter = np.random.default_rng(0).uniform(-JITTER, JITTER, len(labels))
    return jitter + [place_of[label] for label in labels], place_of[label_of(best)]


def _draw_panel(
    ax: Axes, genes: list[Any], column: NDArray[Any], table: NDArray[Any], values: Floats, best: Any
) -> float:
    """Return where the best point lies."""
    if column.dtype == object:
        places, best = _places_of_choices(ax, column, best)
    else:
        places = drawable(column.astype(float))
        if all(isinstance(gene, Real | Integer) and gene.log for gene in genes):
            ax.set_xscale("log")
            ax.xaxis.set_minor_formatter(NullFormatter())
        else:
            ax.xaxis.set_major_locator(MaxNLocator(3, integer=isinstance(genes[0], Integer)))
    is_answer = table["violation"] == 0
    if "stopped_early" in (table.dtype.names or ()):
        is_answer &= ~table["stopped_early"]
    style: Any = {"s": 5, "alpha": 0.4} if len(table) > MANY_DOTS else {"s": 14, "alpha": 0.8}
    for rows, colour in (~is_answer, FAINT), (is_answer, BLUE):
        ax.scatter(places[rows], values[rows], color=colour, linewidths=0, **style)
    return best


def genes_figure(
    space: SearchSpace,
    columns: TrialColumns,
    table: NDArray[Any],
    importance: Mapping[str, float],
    best: Mapping[str, Any],
    best_value: float | None,
    is_narrow: bool = False,
) -> Figure:
    names = plotted_genes(space, importance)
    across = min(len(names), 2 if is_narrow or len(names) == 4 else 3)
    down = math.ceil(len(names) / across)
    height = PANEL_HEIGHT * down * (1.35 if is_narrow else 1) + 0.5
    figure = new_figure(PHONE_WIDTH if is_narrow else PLOT_SIZE[0], height)
    panels = figure.subplots(down, across, sharey=True, squeeze=False)
    (objective,) = columns.values
    values = drawable(table[objective])
    for ax, name in zip(panels.flat, names, strict=False):
        column = table[columns.genes[name]]
        is_unused = name not in space.tree.top and column.dtype == object
        rows = np.not_equal(column, None) if is_unused else slice(None)  # type: ignore[call-overload]
        genes = [space.genes[key] for key in space.tree.keys_of(name)]
        shown = best.get(name, column[rows][0] if len(column[rows]) else "")
        place = _draw_panel(ax, genes, column[rows], table[rows], values[rows], shown)
        if name in best and best_value is not None:
            ax.plot(place, drawable(np.array(best_value)), "*", color=RED, markersize=11)
        ax.set_xlabel(literal(name))
        ax.tick_params(labelsize=8)
        tidy(ax)
    for ax in panels.flat[len(names) :]:
        ax.set_axis_off()
    scale_to_span(
        panels[0, 0], np.append(values, math.nan if best_value is None else drawable(np.array(best_value)))
    )
    for ax in panels[:, 0]:
        ax.set_ylabel(literal(objective))
    return figure

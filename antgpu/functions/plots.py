"""Pictures of a minimization."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from antgpu.engine.measurements import Floats
from antgpu.functions.front import balanced_row
from antgpu.functions.options import SearchSettings
from antgpu.plotting.style import (
    BLUE,
    FAINT,
    GREY,
    PALETTE,
    RED,
    WIDE_RANGE,
    is_narrow,
    literal,
    scale_to_span,
    tidy,
)
from antgpu.text import numbered

CHOSEN_POINT = "The chosen point"
MOST_DRAWN = 1e200
MOST_ROOMY_AXES = 7  # of a front with many objectives, beyond which their labels are turned


def _direction(settings: SearchSettings, objective: int = 0) -> str:
    return "higher is better" if settings.signs[objective] < 0 else "lower is better"


def objective_labels(settings: SearchSettings) -> list[str]:
    return list(
        map(literal, settings.directions or (f"Objective {it + 1}" for it in range(settings.objectives)))
    )


def drawable(values: Floats) -> Floats:
    return np.where(np.abs(values) < MOST_DRAWN, values, np.nan)


def choose_scales(ax: Axes, evaluations: NDArray[Any], values: Floats) -> None:
    scale_to_span(ax, values)
    if len(evaluations) and evaluations[-1] > WIDE_RANGE * max(10, evaluations[0]):
        ax.set_xscale("log")


def draw_convergence(
    ax: Axes,
    history: NDArray[Any],
    settings: SearchSettings,
    estimate: tuple[float, tuple[float, float]] | None,
) -> Axes:
    evaluations = history["evaluations"]
    is_infeasible = history["violation"] > 0
    columns = numbered("best", settings.objectives)
    curves = np.array([drawable(history[name]) for name in columns])
    names = ["Best single value, partly luck" if settings.noisy else "Best so far"]
    if settings.objectives > 1:
        names = objective_labels(settings)
    for curve, name, colour in zip(curves, names, cycle(PALETTE)):
        if not is_infeasible.all():
            feasible = np.where(is_infeasible, np.nan, curve)
            ax.step(evaluations, feasible, where="post", color=colour, label=name, marker="o", markevery=[-1])
        if is_infeasible.any():
            label = "Least infeasible so far" if name == names[-1] else None
            infeasible = np.where(is_infeasible, curve, np.nan)
            ax.step(
                evaluations, infeasible, ":", where="post", color=GREY, label=label, marker=".", markevery=[0]
            )
    if estimate:
        mean, (low, high) = estimate
        label = "The winner's mean, with its 95% interval"
        ax.errorbar(
            evaluations[-1], mean, [[mean - low], [high - mean]], fmt="o", color=RED, capsize=4, label=label
        )
    choose_scales(ax, evaluations, curves.ravel())
    measure = objective_labels(settings)[0] if settings.directions and settings.objectives == 1 else "value"
    is_one_way = len(set(settings.signs)) == 1
    ax.set(xlabel="Evaluations", ylabel=f"Best {measure}" + f" ({_direction(settings)})" * is_one_way)
    if len(ax.get_legend_handles_labels()[0]) > 1 or settings.noisy or is_infeasible.any():
        ax.legend(frameon=False)
    tidy(ax)
    return ax


def _draw_parallel_axes(ax: Axes, values: Floats, settings: SearchSettings, chosen: int) -> None:
    """A line for each point, across an axis for each objective, which has its best at the bottom."""
    costs = settings.signs * values
    best = np.nanmin(costs, axis=0, initial=np.inf)
    worst = np.nanmax(costs, axis=0, initial=-np.inf)
    places = np.arange(values.shape[1])
    shares = (costs - best) / np.where(worst > best, worst - best, 1)
    ax.vlines(places, 0, 1, color=FAINT)
    lines = ax.plot(places, shares.T, color=BLUE, alpha=0.25)
    for line in lines[chosen : chosen + 1]:
        line.set(color=RED, alpha=1, linewidth=2.5, zorder=3, label=CHOSEN_POINT)
    is_tight = is_narrow(ax) or len(places) > MOST_ROOMY_AXES
    style: Any = {"fontsize": 9, "rotation": 90 if is_tight else 0}
    label = "{1}: {0:.3g}" if is_tight else "{0:.3g}\n{1}"
    ax.set_xticks(places, list(map(label.format, settings.signs * best, objective_labels(settings))), **style)
    ax.secondary_xaxis("top").set_xticks(places, [f"{it:.3g}" for it in settings.signs * worst], **style)
    ax.set(yticks=[], ylim=(0, 1))
    ax.spines[:].set_visible(False)


def _draw_dots(ax: Axes, values: Floats, settings: SearchSettings, chosen: int) -> None:
    labels = [f"{label} ({_direction(settings, at)})" for at, label in enumerate(objective_labels(settings))]
    colours: Any = {"c": values[:, 2], "cmap": "viridis"} if settings.objectives == 3 else {"color": BLUE}
    dots = ax.scatter(values[:, 0], values[:, 1], s=18, **colours)
    if settings.objectives == 3:
        ax.figure.colorbar(dots, ax=ax, label=labels[2])
    ring: Any = {"markersize": 13, "markerfacecolor": "none", "markeredgewidth": 2, "color": RED}
    ax.plot(*values[chosen : chosen + 1, :2].T, "o", label=CHOSEN_POINT, **ring)
    ax.set(xlabel=labels[0], ylabel=labels[1])
    for column, set_scale in enumerate([ax.set_xscale, ax.set_yscale]):
        own = values[np.isfinite(values[:, column]), column]
        if len(own) and own.min() > 0 and own.max() > WIDE_RANGE * np.quantile(own, 0.25):
            set_scale("log")
    tidy(ax)


def draw_front(ax: Axes, values: Floats, settings: SearchSettings, is_feasible: bool) -> Axes:
    chosen = balanced_row(settings.signs * values) if len(values) else 0
    is_parallel = settings.objectives > 3
    (_draw_parallel_axes if is_parallel else _draw_dots)(ax, drawable(values), settings, chosen)
    title = "The front, with each objective's best at the bottom" if is_parallel else "The front"
    ax.set_title(title if is_feasible else "No feasible point", fontsize=11)
    below: Any = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.14)} if is_parallel else {}
    if len(values):
        ax.legend(frameon=False, **below)
    return ax

"""Pictures of a minimization."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from antgpu.engine.measurements import Floats
from antgpu.functions.incumbent import numbered
from antgpu.functions.options import SearchSettings
from antgpu.plotting.style import BLUE, FAINT, GREY, PALETTE, RED, is_narrow, tidy

WIDE_RANGE = 100  # values that span more than this factor get a log scale
MOST_DRAWN = 1e200
MOST_ROOMY_AXES = 7  # of a front with many objectives, beyond which their labels are turned


def _direction(settings: SearchSettings) -> str:
    return "higher is better" if settings.maximize else "lower is better"


def _drawable(values: Floats) -> Floats:
    return np.where(np.abs(values) < MOST_DRAWN, values, np.nan)


def choose_scales(ax: Axes, evaluations: NDArray[Any], values: Floats) -> None:
    values = values[np.isfinite(values)]
    sizes = np.abs(values[values != 0])
    if len(sizes) and sizes.max() > WIDE_RANGE * sizes.min():
        if values.min() > 0:
            ax.set_yscale("log")
        else:
            smallest = max(sizes.min(), sizes.max() * 1e-30)
            ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(smallest)), linscale=2)
            ax.yaxis.get_major_locator().set_params(numticks=8)  # type: ignore[call-arg]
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
    curves = np.array([_drawable(history[name]) for name in columns])
    names = ["Best single value, partly luck" if settings.noisy else "Best so far"]
    if settings.objectives > 1:
        names = [f"Objective {number}" for number in range(1, settings.objectives + 1)]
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
    ax.set(xlabel="Evaluations", ylabel=f"Best value ({_direction(settings)})")
    if len(ax.get_legend_handles_labels()[0]) > 1 or settings.noisy or is_infeasible.any():
        ax.legend(frameon=False)
    tidy(ax)
    return ax


def _draw_parallel_axes(ax: Axes, values: Floats) -> None:
    """A line for each point, across an axis for each objective."""
    lowest = np.nanmin(values, axis=0, initial=np.inf)
    highest = np.nanmax(values, axis=0, initial=-np.inf)
    places = np.arange(values.shape[1])
    ax.vlines(places, 0, 1, color=FAINT)
    ax.plot(
        places, ((values - lowest) / np.where(highest > lowest, highest - lowest, 1)).T, color=BLUE, alpha=0.3
    )
    is_tight = is_narrow(ax) or len(places) > MOST_ROOMY_AXES
    style: Any = {"fontsize": 9, "rotation": 90 if is_tight else 0}
    label = "Objective {1}: {0:.3g}" if is_tight else "{0:.3g}\nObjective {1}"
    ax.set_xticks(places, [label.format(low, number) for number, low in enumerate(lowest, 1)], **style)
    ax.secondary_xaxis("top").set_xticks(places, [f"{high:.3g}" for high in highest], **style)
    ax.set(yticks=[], ylim=(0, 1))
    ax.spines[:].set_visible(False)


def draw_front(ax: Axes, values: Floats, settings: SearchSettings, is_feasible: bool) -> Axes:
    values = _drawable(values)
    ax.set_title(f"The front ({_direction(settings)})" if is_feasible else "No feasible point", fontsize=11)
    if settings.objectives > 3:
        _draw_parallel_axes(ax, values)
        return ax
    colours = {"c": values[:, 2], "cmap": "viridis"} if settings.objectives == 3 else {"color": BLUE}
    dots = ax.scatter(values[:, 0], values[:, 1], s=18, **colours)
    if settings.objectives == 3:
        ax.figure.colorbar(dots, ax=ax, label="Objective 3")
    ax.set(xlabel="Objective 1", ylabel="Objective 2")
    tidy(ax)
    return ax

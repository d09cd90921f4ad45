"""Learning curves."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from numpy.typing import NDArray

from antgpu.agents.settings import Training
from antgpu.plotting.style import BLUE, GREEN, GREY, MOST_MARKERS, ORANGE, literal, marker_if, tidy
from antgpu.text import counted, rounded


def label_steps(ax: Axes, quantity: str) -> None:
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.set(xlabel="Steps in the environment", ylabel=quantity, xlim=(0, None))
    tidy(ax)


def draw_series(ax: Axes, history: NDArray[Any], column: str, **style: Any) -> None:
    known = history[np.isfinite(history[column])]
    ax.plot(known["step"], known[column], marker=marker_if(len(known) <= MOST_MARKERS), markersize=3, **style)


def draw_learning_curve(
    ax: Axes, history: NDArray[Any], summary: Mapping[str, Any], settings: Training
) -> Axes:
    score = summary["score"]
    margin = summary["interval"][1] - score
    evaluation = f"Evaluation, {counted(settings.eval_episodes, 'episode')}"
    draw_series(ax, history, "score", color=BLUE, linewidth=1.8, label=evaluation, zorder=3)
    draw_series(ax, history, "train_score", color=ORANGE, linewidth=1.1, label="Training, while exploring")
    if settings.target_score is not None:
        ax.axhline(
            settings.target_score, color=GREY, linestyle=":", label=f"Target: {settings.target_score:g}"
        )
    random = summary["random"]["score"]
    ax.axhline(random, color=GREY, linestyle="--", linewidth=1.2, label=f"Random actions: {rounded(random)}")
    spread = f" ± {rounded(margin, 2)}" if margin > 0 else ""
    kept = f"Kept agent, {summary['episodes']} fresh episodes: {rounded(score)}{spread}"
    ax.errorbar(summary["best_step"], score, margin, fmt="D", color=GREEN, capsize=3, label=kept, zorder=4)
    label_steps(ax, f"Score on {literal(settings.env)}")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False, fontsize=8.5)
    return ax

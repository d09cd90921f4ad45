"""Fitness by generation."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from numpy.typing import NDArray

from antgpu.engine.race import Estimate
from antgpu.plotting.style import BLUE, GREEN, GREY, MOST_MARKERS, ORANGE, literal, marker_if, tidy
from antgpu.text import rounded

FEWEST_FOR_A_TREND = 30  # generations
MOST_SWINGS = 12  # across a curve's whole range


def finite(values: NDArray[Any]) -> NDArray[np.float64]:
    return np.where(np.isfinite(values), values, np.nan)


def label_fitness_axes(ax: Axes, values: NDArray[Any]) -> None:
    """Label the axes, with a logarithmic scale if `values` span a wide range."""
    shown = values[np.isfinite(values)]
    if shown.size and shown.min() > 0 and (span := float(shown.max()) / float(shown.min())) > 8:
        ax.set_yscale("log")
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if span < 1000 else (1,)))
        ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        ax.yaxis.set_minor_formatter(NullFormatter())
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ax.set(xlabel="Generation", ylabel="Fitness (lower is better)")
    tidy(ax)


def _champion_label(champion: Estimate) -> str:
    margin = champion.interval[1] - champion.fitness
    return f"Champion: {rounded(champion.fitness)}" + (f" ± {rounded(margin, 2)}" if margin > 0 else "")


def trend(values: NDArray[np.float64], window: int) -> NDArray[np.float64]:
    """A centred running mean, of fewer values near the ends."""
    if window == 1:
        return values
    is_known = ~np.isnan(values)
    sums, counts = (np.convolve(it, np.ones(window), "same") for it in (np.nan_to_num(values), is_known))
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)


def _window_for(*curves: NDArray[np.float64]) -> int:
    """Curves that jump up and down over much of their range are drawn as trends."""
    if len(curves[0]) < FEWEST_FOR_A_TREND or np.isnan(curves).any():
        return 1
    is_jumpy = any(np.abs(np.diff(curve)).sum() > MOST_SWINGS * np.ptp(curve) for curve in curves)
    return 2 * (len(curves[0]) // 16) + 1 if is_jumpy else 1


def _add_notes(ax: Axes, champion: Estimate, median: NDArray[np.float64], window: int) -> None:
    notes = (
        [f"The curves are running means of {window} generations; dots are single ones."] if window > 1 else []
    )
    if champion.runs > 1 and champion.fitness > median[-1]:
        notes.append(
            "The champion lies above the median because it is a mean, which a few unlucky runs raise."
        )
    ax.annotate(
        "\n".join(notes), (0, 0), (0, -36), "axes fraction", "offset points", va="top", fontsize=8, color=GREY
    )


def draw_convergence(
    ax: Axes, history: NDArray[Any], champion: Estimate, baselines: Mapping[str, Estimate], noisy: bool
) -> Axes:
    """Under noise the best score is luck, so the leader is shown as it scores on fresh seeds."""
    x = history["generation"]
    few = len(history) <= MOST_MARKERS
    window = _window_for(finite(history["leader"]), finite(history["q75"])) if noisy else 1
    low, median, high = (trend(finite(history[name]), window) for name in ("q25", "median", "q75"))
    leader = finite(history["leader" if noisy else "best"])
    leader_label = "Leader, on fresh seeds" if noisy else "Best"
    if len(x) > 1:
        ax.fill_between(x, low, high, color=BLUE, alpha=0.18, linewidth=0, label="Population, middle half")
    else:
        ax.vlines(x, low, high, color=BLUE, alpha=0.18, linewidth=14, label="Population, middle half")
    ax.plot(
        x,
        median,
        color=BLUE,
        linewidth=1.8,
        marker=marker_if(len(x) == 1),
        label="Population median",
        zorder=3,
    )
    if window > 1:
        ax.plot(x, leader, ".", color=ORANGE, markersize=2.5, alpha=0.45)
    ax.plot(
        x,
        trend(leader, window),
        color=ORANGE,
        linewidth=1.6 if window > 1 else 0.8,
        marker=marker_if(few and window == 1),
        markersize=2.8,
        label=leader_label,
    )
    if np.isfinite(champion.fitness):
        ax.axhspan(*champion.interval, color=GREEN, alpha=0.25, linewidth=0)
        ax.axhline(champion.fitness, color=GREEN, linewidth=1.4, label=_champion_label(champion), zorder=4)
    _add_notes(ax, champion, median, window)
    for (name, baseline), dashes in zip(baselines.items(), cycle(("--", ":", "-."))):
        if np.isfinite(baseline.fitness):
            label = f"Baseline {literal(name)}: {rounded(baseline.fitness)}"
            ax.axhline(baseline.fitness, color=GREY, linestyle=dashes, linewidth=1.2, label=label)
    levels = [champion.fitness, *(baseline.fitness for baseline in baselines.values())]
    label_fitness_axes(ax, np.concatenate([low, high, leader, levels]))
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, fontsize=8.5)
    return ax

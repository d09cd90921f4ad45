"""The report's pictures."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from antgpu.reporting.convergence import draw_convergence, finite, label_fitness_axes
from antgpu.reporting.page.groups import Group
from antgpu.reporting.page.runs import FinishedRun
from antgpu.reporting.style import BLUE, INK, PALETTE, RED, literal, new_figure, tidy

MOST_GENES = 24


def convergence(run: FinishedRun) -> Figure:
    figure = new_figure(9, 4.4)
    draw_convergence(
        figure.subplots(), run.chronicle.history, run.champion, run.baselines, run.champion.runs > 1
    )
    return figure


def _by_importance(run: FinishedRun) -> list[int]:
    return np.argsort(run.chronicle.importance, kind="stable")[::-1][:MOST_GENES].tolist()


def gene_distributions(run: FinishedRun) -> Figure:
    genes = list(run.summary["problem"]["genes"].items())
    shown = sorted(_by_importance(run))
    samples = run.chronicle.samples
    columns = min(3, len(shown))
    rows = math.ceil(len(shown) / columns)
    figure = new_figure(9, 0.4 + 2.3 * rows)
    ends = np.array([0, *(sample.generation for sample in samples)]) + 0.5
    counts = np.array([sample.histograms for sample in samples])
    shares, norm = counts / counts.sum(axis=2, keepdims=True), PowerNorm(0.5, 0, 1)
    for place, gene in enumerate(shown, 1):
        name, (low, high) = genes[gene]
        ax = figure.add_subplot(rows, columns, place)
        mesh = ax.pcolormesh(
            ends, np.linspace(low, high, shares.shape[2] + 1), shares[:, gene].T, cmap="Blues", norm=norm
        )
        ax.axhline(run.champion.genes[name], color=RED, linewidth=1.2, clip_on=False)
        ax.set_title(literal(name), fontsize=10)
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    figure.supxlabel("Generation", fontsize=10)
    figure.colorbar(
        mesh, ax=figure.axes, shrink=0.8, format=PercentFormatter(1), label="Share of the population"
    )
    return figure


def importance(run: FinishedRun) -> Figure:
    names, order = list(run.champion.genes), _by_importance(run)[::-1]
    figure = new_figure(9, 0.9 + 0.3 * len(order))
    ax = figure.subplots()
    shares = [run.chronicle.importance[gene] for gene in order]
    bars = ax.barh(range(len(order)), shares, color=BLUE, tick_label=[literal(names[gene]) for gene in order])
    ax.bar_label(bars, fmt="{:.1%}", padding=3, fontsize=9)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlabel="Variance in rank explained, generation 1", xlim=(0, 1.1 * max(*shares, 0.01)))
    ax.spines[["top", "right"]].set_visible(False)
    return figure


def timings(run: FinishedRun) -> Figure:
    figure, history = new_figure(9, 2.4), run.chronicle.history
    ax = figure.subplots()
    ax.plot(history["generation"], 1e3 * history["seconds"], color=BLUE, marker="." * (len(history) <= 100))
    ax.set(xlabel="Generation", ylabel="Milliseconds", ylim=(0, None))
    tidy(ax)
    return figure


def overlaid(groups: Sequence[Group], draw: Callable[..., None]) -> Figure:
    """A curve for every run, in its group's colour, from `draw(ax, run, **style)`."""
    figure = new_figure(9, 4.4)
    ax = figure.subplots()
    for group, colour in zip(groups, cycle(PALETTE)):
        for index, run in enumerate(group.runs):
            label = None if index else f"Group {group.letter}"
            draw(ax, run, label=label, color=colour, linewidth=1.1, alpha=0.75)
    figure.legend(loc="outside upper center", ncols=8, frameon=False, fontsize=9)
    return figure


def _draw_median(ax: Axes, run: FinishedRun, **style: Any) -> None:
    history = run.chronicle.history
    ax.plot(history["generation"], finite(history["median"]), marker="o" * (len(history) == 1), **style)


def overlay(groups: Sequence[Group]) -> Figure:
    figure = overlaid(groups, _draw_median)
    (ax,) = figure.axes
    label_fitness_axes(
        ax, np.concatenate([run.chronicle.history["median"] for group in groups for run in group.runs])
    )
    ax.set_ylabel("Median fitness (lower is better)")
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
    draw_violins(ax, {group.letter: group.values(measure) for group in groups})
    ax.set(xlabel="Group", ylabel=label)
    return figure

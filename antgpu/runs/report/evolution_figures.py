"""The report's pictures of an evolution."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from antgpu.plotting.phone import phone_figure
from antgpu.plotting.style import BLUE, MOST_MARKERS, RED, literal, marker_if, new_figure, tidy
from antgpu.runs.convergence import draw_convergence, finite, label_fitness_axes
from antgpu.runs.report.figures import overlaid
from antgpu.runs.report.groups import Group
from antgpu.runs.report.pictures import Picture
from antgpu.runs.report.run import FinishedRun

TEMPLATE = Path(__file__).with_name("evolutions.html")
MOST_GENES = 24
HALF_PHONE_CHARACTERS = 16
SHARE_TICKS = (0, 0.1, 0.4, 1)  # about evenly spaced on the scale of colours


def convergence(run: FinishedRun) -> Figure:
    figure = new_figure(9, 4.4)
    champion, baselines, history, _ = run.details
    draw_convergence(figure.subplots(), history.rows, champion, baselines, champion.runs > 1)
    return figure


def _by_importance(run: FinishedRun) -> list[int]:
    return np.argsort(run.details.history.importance, kind="stable")[::-1][:MOST_GENES].tolist()


def gene_distributions(run: FinishedRun) -> Picture:
    return Picture(_gene_panels(run, is_narrow=False), lambda: _gene_panels(run, is_narrow=True))


def _gene_panels(run: FinishedRun, is_narrow: bool) -> Figure:
    genes = list(run.summary["problem"]["genes"].items())
    shown = sorted(_by_importance(run))
    samples = run.details.history.samples
    are_names_long = max(len(genes[gene][0]) for gene in shown) > HALF_PHONE_CHARACTERS
    columns = min(3 if not is_narrow else 1 if are_names_long else 2, len(shown))
    rows = math.ceil(len(shown) / columns)
    figure = phone_figure(1.1 + 1.5 * rows) if is_narrow else new_figure(9, 0.4 + 2.3 * rows)
    ends = np.array([0, *(sample.generation for sample in samples)]) + 0.5
    counts = np.array([sample.histograms for sample in samples])
    shares = counts / counts.sum(axis=2, keepdims=True)
    norm = PowerNorm(0.5, 0, 1)
    for place, gene in enumerate(shown, 1):
        name, (low, high) = genes[gene]
        ax = figure.add_subplot(rows, columns, place)
        mesh = ax.pcolormesh(
            ends, np.linspace(low, high, shares.shape[2] + 1), shares[:, gene].T, cmap="Blues", norm=norm
        )
        ax.axhline(run.details.champion.genes[name], color=RED, linewidth=1.2, clip_on=False)
        ax.set_title(literal(name), fontsize=10)
        ax.xaxis.set_major_locator(MaxNLocator(3 if is_narrow else 5, integer=True, min_n_ticks=1))
    figure.supxlabel("Generation", fontsize=10)
    side = "top" if is_narrow else "right"
    label = "Share of the population"
    ticks = SHARE_TICKS if is_narrow else None
    figure.colorbar(
        mesh, ax=figure.axes, location=side, shrink=0.8, format=PercentFormatter(1), label=label, ticks=ticks
    )
    return figure


def importance(run: FinishedRun) -> Figure:
    names = list(run.details.champion.genes)
    order = _by_importance(run)[::-1]
    figure = new_figure(9, 0.9 + 0.3 * len(order))
    ax = figure.subplots()
    shares = [run.details.history.importance[gene] for gene in order]
    bars = ax.barh(range(len(order)), shares, color=BLUE, tick_label=[literal(names[gene]) for gene in order])
    ax.bar_label(bars, fmt="{:.1%}", padding=3, fontsize=9)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlabel="Variance in rank explained, generation 1", xlim=(0, 1.3 * max(*shares, 0.01)))
    ax.spines[["top", "right"]].set_visible(False)
    return figure


def timings(run: FinishedRun) -> Figure:
    figure = new_figure(9, 2.4)
    history = run.details.history.rows
    ax = figure.subplots()
    ax.plot(
        history["generation"],
        1e3 * history["seconds"],
        color=BLUE,
        marker=marker_if(len(history) <= MOST_MARKERS, "."),
    )
    ax.set(xlabel="Generation", ylabel="Milliseconds", ylim=(0, 1.1e3 * history["seconds"].max()))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    tidy(ax)
    return figure


def _draw_median(ax: Axes, run: FinishedRun, **style: Any) -> None:
    history = run.details.history.rows
    ax.plot(history["generation"], finite(history["median"]), marker=marker_if(len(history) == 1), **style)


def overlay(groups: Sequence[Group]) -> Figure:
    figure = overlaid(groups, _draw_median)
    (ax,) = figure.axes
    label_fitness_axes(
        ax, np.concatenate([run.details.history.rows["median"] for group in groups for run in group.runs])
    )
    ax.set_ylabel("Median fitness (lower is better)")
    return figure

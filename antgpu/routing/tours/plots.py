"""Pictures of a tour, and of how it was found."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from antgpu.io.network import Network
from antgpu.places.places import Places
from antgpu.plotting.layout import lay_out, pivot_mds
from antgpu.plotting.longitudes import cut_at_the_date_line, unwrapped
from antgpu.plotting.marks import draw_arrows, name_points
from antgpu.plotting.style import (
    BLUE,
    FAINT,
    GREEN,
    GREY,
    INK,
    ORANGE,
    RED,
    frame_map,
    map_aspect,
    marker_if,
    tidy,
    with_gaps,
)
from antgpu.routing.tours.result import Itinerary, length_text

ARROWS = 12
MOST_LABELS = 60
MOST_DOTS = 5000
PIVOTS = 100
SMALLEST_GAP = 0.01  # percent, below which the scale of lengths is linear
SURROUNDINGS = 1.0  # streets are drawn this many of the tour's widths from its centre
MOST_BENDING_STREETS = 20_000  # more are too small for their bends to show


def _sketched(places: Places) -> NDArray[np.float64]:
    if len(places.ids) < 3:
        return np.column_stack([np.arange(len(places.ids)), np.zeros(len(places.ids))])
    pivots = slice(None, None, 1 + len(places.ids) // PIVOTS)
    distances = np.minimum(places.values[pivots], places.values.T[pivots]).astype(float)
    longest = distances[np.isfinite(distances)].max() or 1
    points = pivot_mds(np.minimum(distances, longest) / longest)
    return np.column_stack([points.real, points.imag])


def _positions(places: Places) -> NDArray[np.float64]:
    if (latlon := places.latlon) is not None:
        return np.column_stack([unwrapped(latlon[:, 1]), latlon[:, 0]])
    if places.display is not None:
        return places.display
    return _sketched(places) if places.is_matrix else places.values[:, :2]


def _draw_streets(ax: Axes, network: Network, xy: NDArray[np.float64], line: NDArray[np.float64]) -> None:
    """Those around the tour, without widening the view."""
    centre = (line.min(axis=0) + line.max(axis=0)) / 2
    is_near = (np.abs(xy - centre) <= SURROUNDINGS * np.ptp(line, axis=0).max()).all(axis=1)
    arcs = network.streets_among(is_near)
    width = float(np.clip(40 / np.sqrt(len(arcs) + 1), 0.15, 0.7))
    streets: Sequence[NDArray[Any]] | NDArray[Any]
    if len(arcs) <= MOST_BENDING_STREETS:
        streets = network.polylines(arcs, xy)
    else:
        streets = np.stack([xy[network.tail[arcs]], xy[network.head[arcs]]], axis=1)
    for piece in with_gaps(streets):
        ax.add_artist(
            Line2D(
                *piece.T, color=FAINT, linewidth=width, zorder=1, rasterized=len(arcs) > MOST_BENDING_STREETS
            )
        )


def lines_through(
    ax: Axes, places: Places, walks: Sequence[Sequence[int]]
) -> tuple[NDArray[Any], list[NDArray[Any]]]:
    """The places' positions, and a line for each of `Places.walk`'s results. Any streets are drawn."""
    if not (network := places.network):
        xy = _positions(places)
        return xy, [xy[list(walk)] for walk in walks]
    node_xy = lay_out(network) if network.xy is None else network.xy
    xy = node_xy[places.nodes] if places.display is None else _positions(places)
    lines = [network.line_along(walk, node_xy) for walk in walks]
    for line in lines if network.geographic else ():  # in the same turn of the globe as the places
        line[:, 0] += 360 * np.round((xy[0, 0] - line[:, 0]) / 360)
    _draw_streets(ax, network, node_xy, np.concatenate([xy, *lines]))
    return xy, lines


def frame_places(ax: Axes, places: Places, aspect: float) -> None:
    ax.set_aspect(aspect, adjustable="datalim")
    frame_map(ax, places.latlon is not None)
    if places.is_matrix and places.display is None:
        ax.set_xlabel(
            "There are no coordinates: positions follow the distances, roughly", fontsize=8, color=GREY
        )


def draw_tour(ax: Axes, itinerary: Itinerary, title: str) -> Axes:
    places = itinerary.places
    stops = itinerary.stops
    walk = itinerary.walk
    geographic = places.latlon is not None
    xy, (line,) = lines_through(ax, places, [walk])
    width = float(np.clip(30 / np.sqrt(len(xy)), 0.25, 1.6))
    centre = np.array([(xy[:, 0].min() + xy[:, 0].max()) / 2, 0])
    centred = (line - centre).tolist()
    for piece in cut_at_the_date_line(centred) if geographic else [centred]:
        ax.plot(*(piece + centre).T, color=BLUE, linewidth=width, solid_joinstyle="round")
    if len(xy) <= MOST_DOTS:
        ax.plot(*xy.T, "o", color=INK, markersize=2.4 * width, markeredgewidth=0)
    ax.plot(*xy[stops[0]], "s", color=RED, markersize=8, markeredgecolor="white", label="Start")
    if not itinerary.is_closed:
        ax.plot(*xy[stops[-1]], "D", color=GREEN, markersize=7, markeredgecolor="white", label="End")
    aspect = map_aspect(xy, geographic)
    draw_arrows(ax, line, aspect, BLUE, min(len(xy), ARROWS))
    if len(xy) <= MOST_LABELS:
        name_points(ax, xy, places.ids, aspect)
    frame_places(ax, places, aspect)
    ax.set_title(title, fontsize=11, loc="left")
    ax.legend(
        loc="lower right",
        bbox_to_anchor=(1, 0.99),
        ncols=2,
        frameon=False,
        fontsize=9,
        handletextpad=0,
        columnspacing=0.5,
    )
    return ax


def draw_lengths(
    ax: Axes,
    history: NDArray[Any],
    length: float,
    unit: str,
    optimum: float | None,
    quantity: str = "length",
    mean_label: str = "Mean of the colonies",
) -> Axes:
    """In percent above the optimum, or else above the final tour, on a scale that shows both ends."""
    base = optimum or length or 1
    marker = marker_if(len(history) == 1)
    for column, colour, label in ("mean", ORANGE, mean_label), ("best", BLUE, "Best so far"):
        above = 100 * (history[column] / base - 1)
        ax.plot(
            history["seconds"],
            above,
            color=colour,
            linewidth=1.8 if column == "best" else 1,
            marker=marker,
            label=label,
        )
    ax.set_yscale("symlog", linthresh=SMALLEST_GAP, linscale=0.5)
    ax.yaxis.set_major_formatter("{x:g}%")
    standard = "optimum" if optimum else f"final {quantity}"
    reference = f"the {standard} of {length_text(base, unit)}"
    ax.set(
        xlabel="Seconds",
        ylabel=f"Above {reference}",
        xlim=(0, None),
        ylim=(min(-0.002, 110 * (length / base - 1) if length else 0), None),
    )
    ax.set_ylim(top=max(ax.get_ylim()[1], SMALLEST_GAP))  # or a flat curve would be scaled to its rounding
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False, fontsize=9)
    tidy(ax)
    return ax

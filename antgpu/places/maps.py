"""Drawing a map: where places and nodes go on the page, and the streets behind them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from antgpu.io.network import Network
from antgpu.places.places import Places
from antgpu.plotting.layout import lay_out, pivot_mds
from antgpu.plotting.longitudes import unwrapped
from antgpu.plotting.style import FAINT, GREY, frame_map

Positions = NDArray[np.float64]  # [point, 2]

MAP_SIZE = (8, 6.4)  # inches
PIVOTS = 100
SURROUNDINGS = 1.0  # streets are drawn this many of the subject's widths from its centre
MOST_DETAILED_STREETS = 20_000  # more are too small for their bends to show, and too heavy as vectors
STREET_INK = 35  # a street's width in points, times the square root of their number
THINNEST_STREET = 0.15
WIDEST_STREET = 0.8
LINES_AT_ONCE = 5000


def node_positions(network: Network) -> Positions:
    return lay_out(network) if network.xy is None else network.xy


def _positions_from_distances(places: Places) -> Positions:
    if len(places.ids) < 3:
        return np.column_stack([np.arange(len(places.ids)), np.zeros(len(places.ids))])
    pivots = slice(None, None, 1 + len(places.ids) // PIVOTS)
    distances = np.minimum(places.values[pivots], places.values.T[pivots]).astype(float)
    longest = distances[np.isfinite(distances)].max() or 1
    points = pivot_mds(np.minimum(distances, longest) / longest)
    return np.column_stack([points.real, points.imag])


def _place_positions(places: Places) -> Positions:
    if (latlon := places.latlon) is not None:
        return np.column_stack([unwrapped(latlon[:, 1]), latlon[:, 0]])
    if places.display is not None:
        return places.display
    return _positions_from_distances(places) if places.is_matrix else places.values[:, :2]


def _street_points(network: Network, arcs: NDArray[np.intp], xy: Positions) -> Positions:
    """One line with a gap of NaN after each street, which is far lighter to draw than a line for each."""
    if len(arcs) > MOST_DETAILED_STREETS:
        gaps = np.full((len(arcs), 2), np.nan)
        return np.stack([xy[network.tail[arcs]], xy[network.head[arcs]], gaps], axis=1).reshape(-1, 2)
    gap = np.full((1, 2), np.nan)
    return np.concatenate([gap, *(part for line in network.polylines(arcs, xy) for part in (line, gap))])


def draw_streets(ax: Axes, network: Network, xy: Positions, subject: Positions) -> None:
    """Those around the points of `subject`, with the nodes at `xy`. They do not widen the view."""
    centre = (subject.min(axis=0) + subject.max(axis=0)) / 2
    reach = SURROUNDINGS * np.ptp(subject, axis=0).max()
    arcs = network.streets_among((np.abs(xy - centre) <= reach).all(axis=1))
    width = float(np.clip(STREET_INK / np.sqrt(len(arcs) + 1), THINNEST_STREET, WIDEST_STREET))
    is_raster = len(arcs) > MOST_DETAILED_STREETS
    points = _street_points(network, arcs, xy)
    gaps = np.flatnonzero(np.isnan(points[:, 0]))
    for piece in np.array_split(points, gaps[LINES_AT_ONCE::LINES_AT_ONCE]):
        ax.add_artist(Line2D(*piece.T, color=FAINT, linewidth=width, zorder=1, rasterized=is_raster))


def lines_through(
    ax: Axes, places: Places, walks: Sequence[Sequence[int]]
) -> tuple[NDArray[Any], list[NDArray[Any]]]:
    """The places' positions, and a line for each of `Places.walk`'s results. Any streets are drawn."""
    if not (network := places.network):
        xy = _place_positions(places)
        return xy, [xy[list(walk)] for walk in walks]
    node_xy = node_positions(network)
    xy = node_xy[places.nodes] if places.display is None else _place_positions(places)
    lines = [network.line_along(walk, node_xy) for walk in walks]
    for line in lines if network.geographic else ():  # in the same turn of the globe as the places
        line[:, 0] += 360 * np.round((xy[0, 0] - line[:, 0]) / 360)
    draw_streets(ax, network, node_xy, np.concatenate([xy, *lines]))
    return xy, lines


def note_missing_coordinates(ax: Axes) -> None:
    ax.set_xlabel("There are no coordinates: positions follow the distances, roughly", fontsize=8, color=GREY)


def frame_places(ax: Axes, places: Places, aspect: float) -> None:
    ax.set_aspect(aspect, adjustable="datalim")
    frame_map(ax, places.latlon is not None)
    if places.is_matrix and places.display is None:
        note_missing_coordinates(ax)

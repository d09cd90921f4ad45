"""The map of a tour."""

import numpy as np
from matplotlib.axes import Axes

from antgpu.places.maps import frame_places, lines_through
from antgpu.plotting.longitudes import cut_at_the_date_line
from antgpu.plotting.marks import draw_arrows, name_points
from antgpu.plotting.style import BLUE, GREEN, INK, RED, map_aspect
from antgpu.routing.tours.itinerary import Itinerary

ARROWS = 12
MOST_LABELS = 60
MOST_DOTS = 5000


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

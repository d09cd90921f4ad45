"""The graph, with a colony's pheromone and routes on it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Bbox
from numpy.typing import NDArray

from antgpu.foraging.routes import Trace
from antgpu.foraging.sites import Level
from antgpu.places.maps import draw_streets, node_positions, note_missing_coordinates
from antgpu.plotting.phone import phone_figure
from antgpu.plotting.style import (
    BLUE,
    FAINT,
    GREEN,
    GREY,
    INK,
    ORANGE,
    RED,
    frame_map,
    literal,
    map_aspect,
    new_figure,
)

MOST_LABELS = 12
MOST_DOTS = 500
CLOSE_UP_BELOW = 0.3  # of the map's width: trails smaller than this get a panel of their own

FOUND: dict[str, Any] = {"color": BLUE, "linewidth": 2.2}
SHORTEST: dict[str, Any] = {"color": INK, "linewidth": 1.0, "linestyle": (0, (3, 2))}
NEST: dict[str, Any] = {"marker": "s", "markersize": 9, "color": RED, "markeredgecolor": "white"}
EATEN: dict[str, Any] = {"marker": "o", "markersize": 9, "color": GREEN, "markeredgecolor": "white"}
MISSED: dict[str, Any] = {
    "marker": "o",
    "markersize": 7,
    "color": "white",
    "markeredgecolor": GREEN,
    "markeredgewidth": 1.6,
}


class RouteMap:
    def __init__(self, level: Level, trace: Trace) -> None:
        network, self._places = level
        self._network = network
        self._trace = trace
        self._xy = node_positions(network)
        self._aspect = map_aspect(self._xy, network.geographic)
        self._size = np.maximum(np.ptp(self._xy, axis=0) * (1, self._aspect), 1e-100)

    def _lines(self, arcs: NDArray[np.intp]) -> list[NDArray[np.float64]]:
        return self._network.polylines(arcs, self._xy)

    def _draw_graph(self, ax: Axes, subject: NDArray[np.float64]) -> None:
        network = self._network
        if network.grid is not None:
            ax.imshow(
                network.grid, cmap=ListedColormap([FAINT, "white"]), vmin=0, vmax=1, interpolation="nearest"
            )
            return
        draw_streets(ax, network, self._xy, subject)
        ax.update_datalim(subject)
        if len(self._xy) <= MOST_DOTS:
            ax.plot(*self._xy.T, ".", color="#a0a0a0", markersize=3, zorder=1)

    def _draw_trails(self, ax: Axes) -> None:
        pheromone = self._trace.pheromone
        if (arcs := np.flatnonzero(pheromone)).size:
            strength = np.sqrt(pheromone[arcs] / pheromone.max())
            colours = [(ORANGE, 0.25 + 0.6 * share) for share in strength.tolist()]
            widths = 0.6 + 7 * strength
            ax.add_collection(
                LineCollection(
                    self._lines(arcs), colors=colours, linewidths=widths, capstyle="round", zorder=2
                )
            )
        for routes, style, order in (self._trace.found, FOUND, 3), (self._trace.shortest, SHORTEST, 4):
            if routes:
                lines = self._lines(np.unique(np.concatenate(list(routes.values()))))
                ax.add_collection(LineCollection(lines, zorder=order, **style))

    def _draw_places(self, ax: Axes) -> None:
        nest, foods = self._places
        shrink = 1 if len(foods) <= 40 else 0.45
        for style, eaten in (MISSED, False), (EATEN, True):
            nodes = [food for food in foods if (food in self._trace.found) == eaten]
            ax.plot(
                *self._xy[nodes].T,
                linestyle="",
                zorder=5,
                **style | {"markersize": style["markersize"] * shrink},
            )
        ax.plot(*self._xy[nest], zorder=6, **NEST)

    def _label(self, ax: Axes, nodes: list[int], width: float) -> None:
        """Name the nodes, each on the side away from the nearest other. `width` is that of the view."""
        on_page = self._xy[nodes] * (1, self._aspect) / width
        middle = np.mean(ax.get_xlim())
        halo = [withStroke(linewidth=2.5, foreground="white")]
        for node, point in zip(nodes, on_page, strict=True):
            offsets = sorted(point - on_page, key=lambda offset: np.hypot(*offset * (1, 3)))
            crowded = len(nodes) > 1 and np.hypot(*offsets[1] * (1, 3)) < 0.15
            right, up = offsets[1] >= 0 if crowded else (self._xy[node, 0] < middle, True)
            offset = 5 if right else -5, 5 if up else -11
            ax.annotate(
                literal(self._network.nodes[node]), tuple(self._xy[node]), offset,
                textcoords="offset points", ha="left" if right else "right", fontsize=8, color=INK,
                path_effects=halo, zorder=7,
            )  # fmt: skip

    def _named_places(self) -> list[int]:
        nest, foods = self._places
        return [nest, *foods] if len(foods) <= MOST_LABELS else [nest]

    def _draw(self, ax: Axes, close_up: Bbox | None = None) -> None:
        self._draw_graph(ax, close_up.get_points() if close_up else self._xy)
        self._draw_trails(ax)
        self._draw_places(ax)
        is_grid = self._network.grid is not None
        ax.set_aspect(self._aspect, adjustable="box" if close_up or is_grid else "datalim")
        if is_grid:
            ax.set(xlabel="X", ylabel="Y")
        else:
            frame_map(ax, self._network.geographic)
        if self._network.xy is None and not close_up:
            note_missing_coordinates(ax)

    def _legend(self) -> dict[str, Any]:
        entries = {
            "Nest": NEST | {"linestyle": ""},
            "Pheromone": {"color": ORANGE, "linewidth": 6, "alpha": 0.7},
            "Food found": EATEN | {"linestyle": ""},
            "Champion's best route": FOUND,
            "Food not found": MISSED | {"linestyle": ""},
            "Shortest route": SHORTEST,
        }
        if not self._trace.pheromone.size:
            del entries["Pheromone"]
        handles = [Line2D([], [], label=label, **style) for label, style in entries.items()]
        return {"handles": handles, "ncols": 3, "frameon": False, "fontsize": 9}

    def draw_with_legend(self, ax: Axes) -> Axes:
        self._draw(ax)
        self._label(ax, self._named_places(), self._size.max())
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), **self._legend())
        return ax

    def _close_up(self) -> Rectangle | None:
        """A square around the champion's routes, if they are small on the whole map."""
        if not self._trace.found:
            return None
        points = np.concatenate(self._lines(np.concatenate(list(self._trace.found.values()))))
        on_page = np.array([1, self._aspect])
        side = (np.ptp(points, axis=0) * on_page).max()
        whole = self._size.max()
        if not 0 < side < CLOSE_UP_BELOW * whole:
            return None
        size = max(1.7 * side, 3 * whole / np.sqrt(len(self._xy))) / on_page
        if size[0] > 0.55 * whole:
            return None
        corner = (points.min(axis=0) + points.max(axis=0) - size) / 2
        return Rectangle(tuple(corner), size[0], size[1], fill=False, color=GREY, linewidth=0.8, zorder=4)

    def figure(self, is_narrow: bool = False) -> Figure:
        """A narrow one is for a phone, and has any close-up below the map."""
        frame = self._close_up()
        named = self._named_places()
        panels = 2 if frame else 1
        shape = float(np.clip(self._size[1] / self._size[0], 0.45, 1))
        if is_narrow:
            figure = phone_figure(panels * (0.9 + 2.9 * shape))
        else:
            figure = new_figure(*((11, 6) if frame else (7.2, 1 + 6.4 * shape)))
        grid = figure.add_gridspec(*((panels, 1) if is_narrow else (1, panels)))
        whole = figure.add_subplot(grid[0])
        self._draw(whole)
        whole.set_title("A typical run of the champion", fontsize=11)
        if frame:
            detail = figure.add_subplot(grid[1])
            box = frame.get_bbox()
            self._draw(detail, close_up=box)
            detail.set(xlim=box.intervalx, ylim=box.intervaly[:: -1 if whole.yaxis_inverted() else 1])
            detail.set_title("Around the nest", fontsize=11)
            whole.add_patch(frame)
            near = [node for node in named if box.contains(*self._xy[node])]
            self._label(detail, near, box.width)
            named = [node for node in named if node not in near]
        self._label(whole, named, self._size.max())
        figure.legend(loc="outside lower center", **self._legend())
        return figure

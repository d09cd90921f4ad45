"""Pictures of a plan: the map, the timeline, and how it was found."""

from collections.abc import Iterator
from colorsys import hls_to_rgb
from itertools import count, islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, MultipleLocator

from antgpu.plotting.marks import draw_arrows, name_points
from antgpu.plotting.style import BLUE, FAINT, GREEN, INK, ORANGE, PURPLE, RED, SKY, literal, map_aspect, tidy
from antgpu.problems.dispatch.plan import Plan
from antgpu.problems.tours.plots import MOST_LABELS, draw_lengths, frame_places, lines_through

MOST_NAMED_ROUTES = 14  # in the map's legend
MOST_TIMELINE_ROWS = 60
GOLDEN_TURN = 0.381966  # between one hue and the next, so that no two come close soon
MINUTES_BETWEEN_TICKS = (5, 15, 30, 60, 120, 240, 720, 1440)


def _colours() -> Iterator[Any]:
    yield from (BLUE, ORANGE, GREEN, PURPLE, SKY, RED)
    for turn in count():
        yield hls_to_rgb((0.75 + turn * GOLDEN_TURN) % 1, 0.32 + 0.12 * (turn % 3), 0.7)


def draw_routes(ax: Axes, plan: Plan) -> Axes:
    """With many routes, the legs to and from the depots would hide the rest, so they are faint."""
    places = plan.orders.places
    alongs = [[visit.place for visit in route.visits] for route in plan.routes]
    xy, lines = lines_through(ax, places, list(map(places.walk, alongs)))
    colours = list(islice(_colours(), len(lines)))
    aspect = map_aspect(xy, places.latlon is not None)
    width = float(np.clip(25 / np.sqrt(len(xy)), 0.3, 1.7))
    are_few = len(lines) <= MOST_NAMED_ROUTES
    if not (are_few or places.network):
        ax.add_collection(LineCollection(lines, colors=colours, linewidths=width / 2, alpha=0.15))
        lines = [line[1 : 1 + len(route.stops)] for line, route in zip(lines, plan.routes, strict=True)]
    ax.add_collection(LineCollection(lines, colors=colours, linewidths=width, zorder=2))
    served = [place for along in alongs for place in along]
    dot_colours = [colour for along, colour in zip(alongs, colours, strict=True) for _ in along]
    ax.scatter(
        xy[served, 0], xy[served, 1], s=(3 * width) ** 2, color=dot_colours or None, linewidths=0, zorder=3
    )
    handles = []
    for route, line, colour in zip(plan.routes, lines, colours, strict=True) if are_few else ():
        draw_arrows(ax, line, aspect, colour, 3)
        handles.append(Line2D([], [], color=colour, label=f" {literal(route.name)}"))
    handles += ax.plot(
        *xy[list(plan.orders.depots)].T,
        "s",
        color=INK,
        markersize=8,
        markeredgecolor="white",
        label="Depot",
        zorder=4,
    )
    if left := sorted(set(plan.orders.stops.tolist()).difference(served)):
        handles += ax.plot(
            *xy[left].T, "x", color=RED, markersize=4 * width + 1, label="Not served", zorder=4
        )
    if len(xy) <= MOST_LABELS:
        name_points(ax, xy, places.ids, aspect)
    frame_places(ax, places, aspect)
    ax.set_title(plan.headline(), fontsize=11, loc="left")
    ax.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8.5)
    return ax


def timeline_size(plan: Plan) -> tuple[float, float]:
    return 8, 1.5 + 0.22 * min(MOST_TIMELINE_ROWS, max(4, len(plan.routes)))


def _label_time(ax: Axes, plan: Plan) -> None:
    if not plan.orders.pace:
        ax.set_xlabel("Distance driven. With a speed, this shows times")
    elif plan.orders.is_clock:
        span = np.ptp(ax.get_xlim())
        step = next((it for it in MINUTES_BETWEEN_TICKS if span <= 10 * it), None)
        ax.xaxis.set_major_locator(MultipleLocator(step) if step else MaxNLocator())
        ax.xaxis.set_major_formatter(lambda x, _: "{}:{:02}".format(*divmod(round(x), 60)) if x >= 0 else "")
    else:
        ax.set_xlabel("Time")


def draw_timeline(ax: Axes, plan: Plan) -> Axes:
    routes = plan.routes[:MOST_TIMELINE_ROWS]
    for row, (route, colour) in enumerate(zip(routes, _colours(), strict=False)):
        visits = route.visits[1 : 1 + len(route.stops)]
        if plan.orders.pace:
            span = route.visits[0].departure, route.visits[-1].departure
            starts = [visit.start for visit in visits]
            ax.broken_barh(
                [(it.arrival, it.start - it.arrival) for it in visits],
                (row - 0.2, 0.4),
                color=FAINT,
                zorder=3,
                linewidth=0,
            )
            ax.broken_barh(
                [(it.start, it.departure - it.start) for it in visits],
                (row - 0.35, 0.7),
                color=colour,
                zorder=3,
                linewidth=0,
            )
        else:
            span = 0, route.length
            starts = np.cumsum([visit.leg for visit in visits]).tolist()
        ax.plot(span, (row, row), color=colour, linewidth=1.2)
        ax.vlines(starts, row - 0.35, row + 0.35, color=INK, linewidth=0.5, zorder=4)
    ax.set_yticks(range(len(routes)), [literal(route.name) for route in routes], fontsize=8)
    ax.set_ylim(max(1, len(routes)) - 0.4, -0.6)
    tidy(ax)
    ax.grid(axis="y", visible=False)
    ax.grid(axis="x", color="#e8e8e8", linewidth=0.7)
    _label_time(ax, plan)
    key = {"Driving": (BLUE, 1.2), "Waiting": (FAINT, 5), "Serving": (BLUE, 9)} if plan.orders.pace else {}
    handles = [
        Line2D([], [], color=colour, linewidth=width, solid_capstyle="butt", label=name)
        for name, (colour, width) in key.items()
    ]
    handles.append(Line2D([], [], color=INK, marker="|", linestyle="", markersize=9, label="A stop"))
    ax.legend(handles=handles, loc="lower right", bbox_to_anchor=(1, 1), ncols=4, frameon=False, fontsize=8.5)
    if len(routes) < len(plan.routes):
        ax.set_title(f"The first {len(routes)} of {len(plan.routes):,} routes", fontsize=10, loc="left")
    return ax


def draw_costs(ax: Axes, plan: Plan) -> Axes:
    """Only the generations that served as many stops as the final plan, since fewer cost less."""
    history = plan.history
    comparable = history[history["unserved"] == history["unserved"][-1]] if len(history) else history
    optimum = None if plan.gap is None or not plan.cost else plan.cost / (1 + plan.gap)
    return draw_lengths(
        ax, comparable, plan.cost, "", optimum, quantity="cost", mean_label="Mean of the plans"
    )

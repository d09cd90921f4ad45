"""Pictures of a plan: the map, the timeline, and how it was found."""

import math
from collections.abc import Iterable, Iterator, Sequence
from colorsys import hls_to_rgb
from itertools import count, islice, takewhile
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, MultipleLocator
from numpy.typing import NDArray

from antgpu.places.maps import frame_places, lines_through
from antgpu.places.places import UNKNOWN_UNIT
from antgpu.plotting.marks import draw_arrows, name_points
from antgpu.plotting.style import BLUE, FAINT, GREEN, INK, ORANGE, PURPLE, RED, SKY, literal, map_aspect, tidy
from antgpu.routing.convergence import draw_lengths, optimum_of
from antgpu.routing.dispatch.check import length_of
from antgpu.routing.dispatch.routes import FleetRoutes, VehicleRoute
from antgpu.routing.dispatch.tracks import passable_parts
from antgpu.routing.dispatch.wording import MINUTES_IN_A_DAY, Wording

MOST_NAMED_ROUTES = 14  # in the map's legend
MOST_NUMBERED = 120  # positions on the map
MOST_NAMED = 20  # positions, beside their numbers
TEXT_SHADE = 0.7  # of a route's colour, so that a light one can be read
MOST_TIMELINE_ROWS = 60
GOLDEN_TURN = 0.381966  # between one hue and the next, so that no two come close soon
MINUTES_BETWEEN_TICKS = (5, 15, 30, 60, 120, 240, 720, 1440)
MARKER: dict[str, Any] = {
    "linestyle": "",
    "markersize": 5,
    "markeredgecolor": INK,
    "markeredgewidth": 0.6,
    "zorder": 5,
}
PICKUP_STYLE: dict[str, Any] = MARKER | {"marker": "^", "color": "white"}
RELOAD_STYLE: dict[str, Any] = MARKER | {"marker": "s", "color": INK}
BREAK_STYLE: dict[str, Any] = {
    "facecolor": "white",
    "edgecolor": INK,
    "hatch": "/////",
    "linewidth": 0.5,
    "zorder": 4,
}
NOW_STYLE: dict[str, Any] = {"color": RED, "linestyle": "--", "linewidth": 1, "zorder": 6}


class Label(NamedTuple):
    place: int
    text: str
    colour: Any


def _colours() -> Iterator[Any]:
    yield from (BLUE, ORANGE, GREEN, PURPLE, SKY, RED)
    for turn in count():
        yield hls_to_rgb((0.75 + turn * GOLDEN_TURN) % 1, 0.32 + 0.12 * (turn % 3), 0.7)


def _lines_of(ax: Axes, plan: FleetRoutes) -> tuple[NDArray[Any], list[NDArray[Any]]]:
    """The places' positions, and a line for each route. A leg with no way is straight."""
    places = plan.orders.places
    parts = list(map(passable_parts, plan.routes))
    xy, pieces = lines_through(ax, places, [places.walk(part) for own in parts for part in own])
    remaining = iter(pieces)
    return xy, [np.concatenate(list(islice(remaining, len(own)))) for own in parts]


def _turns_text(turns: Sequence[int]) -> str:
    if len(turns) > 2 and turns[-1] - turns[0] == len(turns) - 1:
        return f"{turns[0]}\u2013{turns[-1]}"
    return ", ".join(map(str, turns))


def _stop_labels(
    plan: FleetRoutes, route: VehicleRoute, xy: NDArray[Any], colour: Any, are_named: bool
) -> Iterator[Label]:
    """Stops at one position share a label."""
    turns_at: dict[tuple[float, ...], list[int]] = {}
    for turn, visit in enumerate(route.visits):
        if not plan.orders.is_depot(visit.place):
            turns_at.setdefault(tuple(xy[visit.place]), []).append(turn)
    for turns in turns_at.values():
        place = route.visits[turns[0]].place
        name = f": {plan.orders.places.ids[place]}" if are_named and len(turns) == 1 else ""
        yield Label(place, _turns_text(turns) + name, TEXT_SHADE * np.array(to_rgb(colour)))


def _number_stops(
    ax: Axes, plan: FleetRoutes, xy: NDArray[Any], colours: Sequence[Any], aspect: float
) -> None:
    """As on the sheets. The other places have their ids."""
    positions = len(np.unique(xy, axis=0))
    if positions > MOST_NUMBERED:
        return
    ids = plan.orders.places.ids
    are_named = positions <= MOST_NAMED
    labels = [
        it
        for route, colour in zip(plan.routes, colours, strict=True)
        for it in _stop_labels(plan, route, xy, colour, are_named)
    ]
    visited = {visit.place for route in plan.routes for visit in plan.stop_visits(route)}
    others = sorted(set(range(len(ids))) - visited) if are_named else plan.orders.depots
    # An id that is a number would pass for a stop's.
    labels += [Label(it, f"id {ids[it]}" if str(ids[it]).isdecimal() else str(ids[it]), INK) for it in others]
    earlier = len(ax.texts)
    name_points(ax, xy[[it.place for it in labels]], [it.text for it in labels], aspect)
    colour_of = {(*xy[it.place], literal(it.text)): it.colour for it in labels}
    texts: Any = ax.texts[earlier:]  # a phone leaves out those that have no room
    for text in texts:
        text.set(color=colour_of[*text.xy, text.get_text()], fontweight="bold")


def draw_routes(ax: Axes, plan: FleetRoutes) -> Axes:
    """With many routes, the legs to and from the depots would hide the rest, so they are faint."""
    places = plan.orders.places
    alongs = [[visit.place for visit in route.visits] for route in plan.routes]
    xy, lines = _lines_of(ax, plan)
    colours = list(islice(_colours(), len(lines)))
    aspect = map_aspect(xy, places.latlon is not None)
    width = float(np.clip(25 / np.sqrt(len(xy)), 0.3, 1.7))
    are_few = len(lines) <= MOST_NAMED_ROUTES
    if not (are_few or places.network):
        ax.add_collection(LineCollection(lines, colors=colours, linewidths=width / 2, alpha=0.15))
        lines = [line[1 : 1 + len(plan.calls(route))] for line, route in zip(lines, plan.routes, strict=True)]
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
    _number_stops(ax, plan, xy, colours, aspect)
    frame_places(ax, places, aspect)
    ax.set_title(plan.headline(), fontsize=11, loc="left")
    ax.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8.5)
    return ax


def timeline_size(plan: FleetRoutes) -> tuple[float, float]:
    return 8, 1.5 + 0.2 * plan.orders.has_further_rules + 0.22 * min(
        MOST_TIMELINE_ROWS, max(4, len(plan.routes))
    )


def _clock_text(minutes: float, is_time_of_day: bool) -> str:
    shown = round(minutes) % MINUTES_IN_A_DAY if is_time_of_day else round(minutes)
    return "{}:{:02}".format(*divmod(shown, 60)) if minutes >= 0 else ""


def _label_time(ax: Axes, plan: FleetRoutes) -> None:
    if not plan.orders.pace:
        ax.set_xlabel(f"Distance driven ({plan.unit}). With a speed, this shows times")
    elif plan.orders.is_clock:
        span = np.ptp(ax.get_xlim())
        step = next((it for it in MINUTES_BETWEEN_TICKS if span <= 10 * it), None)
        is_time_of_day = Wording(plan.orders).has_times_of_day and span <= MINUTES_IN_A_DAY
        since = "midnight" if Wording(plan.orders).has_times_of_day else "the departure"
        ax.xaxis.set_major_locator(MultipleLocator(step) if step else MaxNLocator())
        ax.xaxis.set_major_formatter(lambda x, _: _clock_text(x, is_time_of_day))
        ax.set_xlabel("Time of day" if is_time_of_day else f"Hours and minutes from {since}")
    else:
        ax.set_xlabel(f"Time ({UNKNOWN_UNIT})")


def _bars(ax: Axes, row: int, spans: Iterable[Sequence[float]], height: float, **style: Any) -> None:
    bars = [(start, end - start) for start, end in spans]
    style = {"zorder": 3, "linewidth": 0} | style
    ax.broken_barh(bars, (row - height / 2, height), **style)


def _draw_day(ax: Axes, plan: FleetRoutes, row: int, colour: Any) -> set[str]:
    """Of one route. Return the names of the rarer things that it shows."""
    route = plan.routes[row]
    # A checked route may end at a leg with no way.
    reached = list(takewhile(lambda it: math.isfinite(it.leg + it.departure), route.visits))
    actions = [plan.action(route, turn) for turn in range(len(reached))]
    stops = [turn for turn, visit in enumerate(reached) if not plan.orders.is_depot(visit.place)]
    reloads = [turn for turn, action in enumerate(actions) if action == "reload"]
    pickups = [turn for turn, action in enumerate(actions) if "pickup" in action]
    breaks = [pause for visit in reached for pause in visit.breaks]
    starts = np.cumsum([visit.leg for visit in reached])
    span = 0.0, length_of(reached)
    if plan.orders.pace:
        starts = np.array([visit.start for visit in reached])
        span = reached[0].departure, reached[-1].departure
        _bars(ax, row, ((it.arrival, it.start) for it in reached), 0.4, color=FAINT)
        _bars(ax, row, ((reached[it].start, reached[it].departure) for it in stops), 0.7, color=colour)
        _bars(ax, row, ((reached[it].start, reached[it].departure) for it in reloads), 0.4, color=INK)
        _bars(ax, row, breaks, 0.7, **BREAK_STYLE)
    ax.plot(span, (row, row), color=colour, linewidth=1.2)
    ax.vlines(starts[stops], row - 0.35, row + 0.35, color=INK, linewidth=0.5, zorder=4)
    ax.plot(starts[reloads], [row] * len(reloads), **RELOAD_STYLE)
    ax.plot(starts[pickups], [row] * len(pickups), **PICKUP_STYLE)
    return {name for name, shown in (("Reload", reloads), ("Pickup", pickups), ("Break", breaks)) if shown}


def draw_timeline(ax: Axes, plan: FleetRoutes) -> Axes:
    routes = plan.routes[:MOST_TIMELINE_ROWS]
    shown = set().union(
        *(
            _draw_day(ax, plan, row, colour)
            for row, colour in zip(range(len(routes)), _colours(), strict=False)
        )
    )
    if plan.orders.now is not None:
        ax.axvline(plan.orders.now, **NOW_STYLE)
        shown.add("Now")
    ax.set_yticks(range(len(routes)), [literal(route.name) for route in routes], fontsize=8)
    ax.set_ylim(max(1, len(routes)) - 0.4, -0.6)
    tidy(ax)
    ax.grid(axis="y", visible=False)
    ax.grid(axis="x", color="#e8e8e8", linewidth=0.7)
    _label_time(ax, plan)
    key = {"Driving": (BLUE, 1.2), "Waiting": (FAINT, 5), "Serving": (BLUE, 9)} if plan.orders.pace else {}
    handles: list[Any] = [
        Line2D([], [], color=colour, linewidth=width, solid_capstyle="butt", label=name)
        for name, (colour, width) in key.items()
    ]
    handles.append(Line2D([], [], color=INK, marker="|", linestyle="", markersize=9, label="A stop"))
    rarer = {
        "Pickup": Line2D([], [], label="Pickup", **PICKUP_STYLE),
        "Reload": Line2D([], [], label="Reload", **RELOAD_STYLE),
        "Break": Patch(label="Break", **BREAK_STYLE),
        "Now": Line2D([], [], label="Now", **NOW_STYLE),
    }
    handles += [handle for name, handle in rarer.items() if name in shown]
    ax.legend(handles=handles, loc="lower right", bbox_to_anchor=(1, 1), ncols=4, frameon=False, fontsize=8.5)
    if len(routes) < len(plan.routes):
        ax.set_title(f"The first {len(routes)} of {len(plan.routes):,} routes", fontsize=10, loc="left")
    return ax


def draw_costs(ax: Axes, plan: FleetRoutes, history: NDArray[Any]) -> Axes:
    """Only the generations that served as many stops as the final plan, since fewer cost less."""
    if not len(history):
        ax.set_axis_off()
        ax.text(0.5, 0.5, "There was no search.", ha="center", transform=ax.transAxes)
        return ax
    comparable = history[history["unserved"] == history["unserved"][-1]]
    optimum = optimum_of(plan.cost, plan.gap)
    draw_lengths(ax, comparable, plan.cost, "", plan.gap, mean_label="Mean of the plans")
    is_length = math.isclose(plan.cost, plan.length)
    standard = "optimum" if optimum else "final length" if is_length else "final cost"
    base = optimum or plan.cost
    ax.set_ylabel(f"Above the {standard} of {plan.orders.length_text(base) if is_length else f'{base:,.2f}'}")
    return ax

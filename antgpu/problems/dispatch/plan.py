"""The result of `dispatch`."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.problems.dispatch import check
from antgpu.problems.dispatch.orders import Orders, Route
from antgpu.problems.dispatch.reasons import OFF_THE_STREETS, reasons_for
from antgpu.problems.dispatch.storage import identity_of
from antgpu.problems.tours.distances import GLOBE
from antgpu.problems.tours.storage import for_json
from antgpu.runs.folder import provenance
from antgpu.text import counted, listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

HISTORY_COLUMNS = np.dtype(
    [
        ("generation", "i8"),
        ("seconds", "f8"),
        ("searches", "i8"),
        ("best", "f8"),
        ("mean", "f8"),
        ("unserved", "i8"),
    ]
)


class Unserved(NamedTuple):
    id: Hashable
    reason: str


@dataclass(frozen=True)
class VehicleRoute:
    """One vehicle's part of a `Plan`.

    Attributes:
        vehicle: Its row in the fleet, or its number in the file, from 1.
        name: What the fleet calls it.
        depot: Where it starts.
        stops: Their ids in order, without the depots.
        length: The distance that it drives.
        cost: Its fixed cost, and that of the distance.
        load: What it carries out, by the name of each load.
        departure: When it leaves. With times of day, in minutes after midnight. None if there are no times.
        finish: When it is done.
        visits: What the files are made from. It is not part of the stable interface.
    """

    vehicle: int
    name: str
    depot: Hashable
    stops: list[Hashable]
    length: float
    cost: float
    load: dict[str, float]
    departure: float | None
    finish: float | None
    visits: Sequence[check.Visit] = field(repr=False)


@dataclass(frozen=True, eq=False)
class Plan:
    """What `dispatch` returns. Every route in it has passed the check.

    Attributes:
        cost: Of all the routes. Unless the fleet gives costs, that is their length.
        length: Of all the routes.
        feasible: Whether every stop is served.
        unserved: The `id` and the `reason` of each stop that is not.
        gap: The share by which `cost` exceeds the `optimum` that was given, or None.
        backend: `cuda`, `cpu` or `serial`.
        stopped_by: `time`, `generations`, `callback`, `interrupt`, or `exhaustion` if there is no stop.
        seconds: `total`, for the search alone.
        folder: The run folder, if one was written.
        routes: A `VehicleRoute` for each vehicle that is used.
        history: A structured array with a row per generation.
        orders: What the files are made from. It is not part of the stable interface.
    """

    cost: float
    length: float
    feasible: bool
    unserved: list[Unserved]
    gap: float | None
    backend: str
    stopped_by: str
    seconds: dict[str, float]
    folder: Path | None
    routes: list[VehicleRoute] = field(repr=False)
    history: NDArray[Any] = field(repr=False)
    orders: Orders = field(repr=False)

    @property
    def unit(self) -> str:
        return self.orders.places.unit

    def summary(self) -> dict[str, Any]:
        """The object that the command prints as JSON, and that `summary.json` holds."""
        names = "cost", "length", "unit", "feasible", "gap", "backend", "stopped_by", "seconds"
        routes = [
            {name: value for name, value in vars(route).items() if name != "visits"}
            | {"depot": for_json([route.depot])[0], "stops": for_json(route.stops)}
            for route in self.routes
        ]
        return {name: getattr(self, name) for name in names} | {
            "unserved": [{"id": for_json([id_])[0], "reason": reason} for id_, reason in self.unserved],
            "routes": routes,
            "generations": len(self.history),
            "name": self.orders.places.name,
            "identity": identity_of(self.orders),
            **provenance("dispatch", self.folder),
        }

    def headline(self) -> str:
        """One line on the plan, for people."""
        served = sum(len(route.stops) for route in self.routes)
        stops = (
            counted(served, "stop")
            if self.feasible
            else f"{served:,} of {counted(served + len(self.unserved), 'stop')}"
        )
        unit = " km" if self.unit == "km" else ""
        line = f"{counted(len(self.routes), 'route')} for {stops}: {self.length:,.7g}{unit}"
        line += "" if math.isclose(self.cost, self.length) else f", at a cost of {self.cost:,.7g}"
        if self.gap is None:
            return line
        return f"{line}, {abs(self.gap):.3%} {'below' if self.gap < 0 else 'above'} the optimum"

    def basis(self) -> str | None:
        """How its lengths were measured, where that could surprise."""
        places = self.orders.places
        if places.metric == GLOBE:
            return "Lengths are great-circle kilometres, not road distances."
        if places.network and places.network.weight:
            return f"Lengths are sums of {places.network.weight!r} along the graph's shortest paths."
        return None

    def plot_routes(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the map on `ax`, or on a new pyplot figure, and return the axes."""
        from antgpu.plotting.style import axes_or_new
        from antgpu.problems.dispatch.plots import draw_routes

        return draw_routes(axes_or_new(ax), self)

    def plot_timeline(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each vehicle's day on `ax`, or on a new pyplot figure, and return the axes."""
        from antgpu.plotting.style import axes_or_new
        from antgpu.problems.dispatch.plots import draw_timeline

        return draw_timeline(axes_or_new(ax), self)

    def plot_convergence(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the cost by time on `ax`, or on a new pyplot figure, and return the axes."""
        from antgpu.plotting.style import axes_or_new
        from antgpu.problems.dispatch.plots import draw_costs

        return draw_costs(axes_or_new(ax), self)


def _described(orders: Orders, route: Route, turn: int) -> VehicleRoute:
    """`turn` counts, from 1, among the routes of its row in the fleet."""
    ids = orders.places.ids
    vehicle = orders.fleet[route.vehicle]
    visits = check.timetable(orders, route)
    number = route.vehicle + 1 if orders.are_rows_numbers else turn
    name = vehicle.name or f"Vehicle {number}"
    return VehicleRoute(
        vehicle=number,
        name=f"{name} #{turn}" if orders.are_rows_numbers and vehicle.available != 1 else name,
        depot=ids[route.depot],
        stops=[ids[stop] for stop in route.stops],
        length=check.length_of(visits),
        cost=check.cost_of(orders, route),
        load=dict(zip(orders.load_names, check.loads_of(orders, route.stops), strict=True)),
        departure=visits[0].departure if orders.pace else None,
        finish=visits[-1].departure if orders.pace else None,
        visits=visits,
    )


def make_plan(
    orders: Orders,
    routes: Sequence[Route],
    left: Sequence[int],
    history: Sequence[Any],
    optimum: float | None,
    **about_the_run: Any,
) -> Plan:
    """Check the routes, and score them again with the distances as they were given."""
    if faults := check.faults_of(orders, routes, left):
        raise RuntimeError(f"the search made a broken plan, which is a fault in antgpu: {listed(faults)}")
    turns: Counter[int] = Counter()
    described = []
    for route in routes:
        turns[route.vehicle] += 1
        described.append(_described(orders, route, turns[route.vehicle]))
    unserved = [
        Unserved(orders.places.ids[stop], why)
        for stop, why in zip(left, reasons_for(orders, left), strict=True)
    ]
    unserved += [Unserved(id_, OFF_THE_STREETS) for id_ in orders.places.skipped]
    cost = math.fsum(route.cost for route in described)
    return Plan(
        cost=cost,
        length=math.fsum(route.length for route in described),
        feasible=not unserved,
        unserved=unserved,
        gap=cost / optimum - 1 if optimum else None,
        routes=described,
        history=np.array(list(map(tuple, history)), HISTORY_COLUMNS),
        orders=orders,
        **about_the_run,
    )

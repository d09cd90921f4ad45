"""The result of `dispatch`."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError, Option, noted_warnings
from antgpu.places.distances import GLOBE
from antgpu.places.storage import for_json
from antgpu.routing.dispatch import check
from antgpu.routing.dispatch.orders import IndexedRoute, Orders
from antgpu.routing.dispatch.reasons import NOT_IN_THE_PLAN, OFF_THE_STREETS, TOO_FEW, reasons_for
from antgpu.routing.dispatch.routes import FleetRoutes, Unserved, VehicleRoute
from antgpu.routing.dispatch.schedule import timetable
from antgpu.routing.dispatch.storage import identity_of
from antgpu.routing.dispatch.timetables import Timetables
from antgpu.routing.dispatch.trips import loads_of, trips_of
from antgpu.routing.dispatch.violations import Violation, violations_of
from antgpu.routing.dispatch.vroom_answer import answer_to
from antgpu.runs.result import RunResult
from antgpu.text import counted, joined, listed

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


@dataclass(frozen=True, eq=False)
class Plan(FleetRoutes, RunResult):
    """What `dispatch` returns. Every route in it has passed the check, but for those given as `check`.

    Attributes:
        cost: Of all the routes, and the prizes of the optional stops that are left out. Unless the fleet
            gives costs, a route's is its length.
        length: Of all the routes.
        unserved: The `id` and the `reason` of each stop that is not.
        gap: The share by which `cost` exceeds the `optimum` that was given, or None.
        routes: A `VehicleRoute` for each vehicle that is used.
        orders: What the files are made from. It is not part of the stable interface.
        feasible: Whether every stop that is not optional is served, and no rule is broken.
        violations: With `check`, the `rule`, `route`, `stop` and `message` of each rule that is broken.
        initial_cost: With `initial`, the cost of that plan as it was given. Otherwise None.
        warnings: Those that reading the input gave, as text.
        stopped_by: `time`, `generations`, `callback`, `interrupt`, `check`, or `exhaustion` with no stops.
        seconds: `total`, for the search alone.
    """

    command = "dispatch"

    feasible: bool
    violations: list[Violation] = field(default_factory=list)
    initial_cost: float | None = None
    warnings: list[str] = field(default_factory=list, repr=False)

    @property
    def left_out(self) -> list[Unserved]:
        """The rows that are not today's work, such as those that are done."""
        return [Unserved(**row) for row in self.orders.notes.left_out]

    @property
    def schedule(self) -> list[dict[str, Any]]:
        """A dict for each visit, with the columns of `routes.csv`. `pandas.DataFrame` takes it as it is."""
        tables = Timetables(self)
        rows = (row for number, route in enumerate(self.routes, 1) for row in tables.rows(number, route))
        return [dict(zip(tables.header, row, strict=True)) for row in rows]

    def _own_summary(self) -> dict[str, Any]:
        names = "cost", "length", "unit", "feasible", "gap"
        notes = self.orders.notes
        routes = [
            {name: value for name, value in vars(route).items() if name != "visits"}
            | {"depot": for_json([route.depot])[0], "stops": for_json(route.stops)}
            | {"trips": list(map(for_json, route.trips))}
            for route in self.routes
        ]
        return {name: getattr(self, name) for name in names} | {
            "unserved": [{"id": for_json([id_])[0], "reason": reason} for id_, reason in self.unserved],
            "routes": routes,
            "violations": [
                it._asdict() | {"stop": None if it.stop is None else for_json([it.stop])[0]}
                for it in self.violations
            ],
            "initial_cost": self.initial_cost,
            "now": self.orders.now,
            "detour": self.orders.detour,
            "load_units": dict(zip(self.orders.load_names, self.orders.load_units, strict=False)),
            "columns": {"used": dict(notes.used), "copied": list(notes.copied)},
            "reading": list(notes.lines),
            "left_out": list(notes.left_out),
            "warnings": self.warnings,
            "generations": len(self.history),
            "name": self.orders.places.name,
            "identity": identity_of(self.orders),
        }

    def vroom_answer(self) -> dict[str, Any]:
        """The plan in the form of VROOM's answer, if `stops` was a request to it."""
        if not self.orders.request or self.violations:
            raise InputError(
                "only a request to VROOM has such an answer, and only a plan that keeps its rules"
            )
        return answer_to(self.orders.request, self)

    def basis(self) -> str | None:
        """How its lengths were measured, where that could surprise."""
        places = self.orders.places
        if (detour := self.orders.detour) != 1:
            lines = "great circles" if places.metric == GLOBE else "straight lines"
            return f"Lengths and times are estimates: {lines} times {detour:g}, not measured roads."
        if places.metric == GLOBE:
            return "Lengths are estimates: great circles, and roads are longer."
        if (network := places.network) and network.weight:
            return f"Routes follow the graph's best paths by {network.weight!r}{network.manner}."
        return None

    def remarks(self) -> list[str]:
        """Lines for people, on what the headline does not say."""
        lines = [self.saving(), self._replanning(), self._balance(), self.basis()]
        return list(filter(None, lines))

    def _replanning(self) -> str | None:
        orders = self.orders
        if orders.now is None:
            return None
        done = counted(len(orders.stops) - len(orders.open_stops), "stop")
        return (
            f"Planned again from {orders.time_text(orders.now)}, with {done} done or begun, "
            f"and the goods for {len(orders.carried):,} on board."
        )

    def _balance(self) -> str | None:
        orders = self.orders
        if not (orders.is_balanced and self.routes):
            return None
        if not orders.pace:
            shortest, *_, longest = map(orders.length_text, sorted(2 * [it.length for it in self.routes]))
            return f"The routes are from {shortest} to {longest}."
        shifts = sorted(check.shift_of(orders, route.visits) for route in self.routes)
        return (
            f"The shifts take from {orders.duration_text(shifts[0])} to {orders.duration_text(shifts[-1])}."
        )

    def saving(self) -> str | None:
        """One line on how it compares with the `initial` plan."""
        given = self.orders.given
        if given is None or not self.initial_cost or not math.isfinite(self.initial_cost):
            return None
        is_length = math.isclose(self.cost, self.length)
        shown = self.orders.length_text if is_length else "{:,.2f}".format
        gain = self.initial_cost - self.cost
        change = (
            f"{'saves' if gain >= 0 else 'adds'} {shown(abs(gain))} ({abs(gain) / self.initial_cost:.1%})"
        )
        faults = Counter(it.rule for it in violations_of(self.orders, given) if it.rule != "unknown")
        missing = faults.pop("missing", 0)
        flaws = [f"lacks {counted(missing, 'stop')}"] * bool(missing)
        flaws += [f"breaks {counted(faults.total(), 'rule')}"] * bool(faults)
        which = f", which {joined(flaws)}," if flaws else ""
        return f"The initial plan{which} comes to {shown(self.initial_cost)}: this one {change}."

    def plot_routes(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the map on `ax`, or on a new pyplot figure, and return the axes."""
        from antgpu.plotting.style import axes_or_new
        from antgpu.routing.dispatch.plots import draw_routes

        return draw_routes(axes_or_new(ax), self)

    def plot_timeline(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each vehicle's day on `ax`, or on a new pyplot figure, and return the axes."""
        from antgpu.plotting.style import axes_or_new
        from antgpu.routing.dispatch.plots import draw_timeline

        return draw_timeline(axes_or_new(ax), self)

    def _draw_convergence(self, ax: "Axes") -> "Axes":
        from antgpu.routing.dispatch.plots import draw_costs

        return draw_costs(ax, self, self.history)


def described(
    orders: Orders, route: IndexedRoute, label: tuple[int, str], departure: float | None = None
) -> VehicleRoute:
    """`label` is its vehicle's number and name."""
    ids = orders.places.ids
    visits = timetable(orders, route, departure)
    calls = [*(visit.place for visit in orders.fleet[route.vehicle].past[1:]), *route.stops]
    trips = list(filter(None, trips_of(orders, calls)))
    stops = [stop for trip in trips for stop in trip]
    peaks = np.max([visit.on_board for visit in visits], axis=0).tolist()
    return VehicleRoute(
        vehicle=label[0],
        name=label[1],
        depot=ids[route.depot],
        stops=[ids[stop] for stop in stops],
        trips=[[ids[stop] for stop in trip] for trip in trips],
        length=check.length_of(visits),
        cost=check.cost_along(orders, route, visits),
        load=dict(zip(orders.load_names, loads_of(orders, stops), strict=True)),
        peak_load=dict(zip(orders.load_names, peaks, strict=True)),
        departure=visits[0].departure if orders.pace else None,
        finish=visits[-1].departure if orders.pace else None,
        breaks=[list(pause) for visit in visits for pause in visit.breaks],
        visits=visits,
    )


def _in_turn(orders: Orders, routes: Sequence[IndexedRoute]) -> Iterator[tuple[int, int, IndexedRoute]]:
    """Each with its row in the fleet as given, and its turn there. One that is under way keeps its own."""
    kept = {(it.under_way.row, it.under_way.turn) for it in orders.fleet if it.under_way}
    turns: Counter[int] = Counter()
    for route in routes:
        if under_way := orders.fleet[route.vehicle].under_way:
            yield under_way.row, under_way.turn, route
            continue
        turns[route.vehicle] += 1
        while (route.vehicle, turns[route.vehicle]) in kept:
            turns[route.vehicle] += 1
        yield route.vehicle, turns[route.vehicle], route


def _described_routes(orders: Orders, routes: Sequence[IndexedRoute]) -> list[VehicleRoute]:
    """With those that are under way and have no stop to come."""
    busy = {route.vehicle for route in routes}
    idle = [it for it in orders.idle_routes() if it.vehicle not in busy and orders.fleet[it.vehicle].past[1:]]
    in_turn = list(_in_turn(orders, [*routes, *idle]))
    if orders.now is not None:
        in_turn.sort()
    return [described(orders, route, orders.number_and_name(row, turn)) for row, turn, route in in_turn]


def _unkept_priority(orders: Orders, left: int) -> InputError:
    name = orders.notes.priorities[0]
    return InputError(
        f"the fleet has no room for {counted(left, 'stop')}, and the column {name!r} may say which come "
        "first: write it as numbers, or as high, normal and low; or give ",
        Option("ignore", name),
    )


def make_plan(
    orders: Orders,
    routes: Sequence[IndexedRoute],
    left: Sequence[int],
    history: NDArray[Any],
    optimum: float | None,
    **about_the_run: Any,
) -> Plan:
    """Check the routes, and score them again with the distances as they were given."""
    is_checked = bool(orders.given and orders.given.is_checked)
    if not is_checked and (faults := check.faults_of(orders, routes, left)):
        raise RuntimeError(f"the search made a broken plan, which is a fault in antgpu: {listed(faults)}")
    driven = _described_routes(orders, routes)
    reasons = [NOT_IN_THE_PLAN] * len(left) if is_checked else reasons_for(orders, left)
    if TOO_FEW in reasons and orders.notes.priorities:
        raise _unkept_priority(orders, reasons.count(TOO_FEW))
    unserved = [Unserved(orders.places.ids[stop], why) for stop, why in zip(left, reasons, strict=True)]
    violations = violations_of(orders, orders.given) if orders.given and is_checked else []
    initial_cost = None
    if orders.given and not is_checked:
        missed = np.setdiff1d(orders.stops, [stop for route in orders.given.routes for stop in route.stops])
        initial_cost = math.fsum(check.cost_of(orders, route) for route in orders.given.routes)
        initial_cost += orders.prizes_of(missed.tolist())
    unserved += [Unserved(id_, OFF_THE_STREETS) for id_ in orders.places.skipped]
    cost = math.fsum(route.cost for route in driven) + orders.prizes_of(left)
    is_feasible = all(map(orders.is_optional, left)) and not (orders.places.skipped or violations)
    return Plan(
        cost=cost,
        length=math.fsum(route.length for route in driven),
        feasible=is_feasible,
        usable=is_feasible,
        violations=violations,
        initial_cost=initial_cost,
        warnings=noted_warnings(),
        unserved=unserved,
        gap=cost / optimum - 1 if optimum else None,
        routes=driven,
        history=history.copy(),
        orders=orders,
        **about_the_run,
    )

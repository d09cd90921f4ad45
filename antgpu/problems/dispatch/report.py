"""Plans in `antgpu report`."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from antgpu.engine.problem import hash_arrays
from antgpu.problems.dispatch import check
from antgpu.problems.dispatch.orders import Orders, Route
from antgpu.problems.dispatch.plan import Plan, Unserved, VehicleRoute
from antgpu.problems.dispatch.plots import timeline_size
from antgpu.problems.dispatch.readers.initial import ROUTES
from antgpu.problems.dispatch.readers.lengths import Ruler
from antgpu.problems.dispatch.storage import ORDERS, read_stored_orders
from antgpu.problems.dispatch.violations import Violation
from antgpu.problems.stored import stored_options
from antgpu.problems.tours.storage import fingerprint
from antgpu.runs.folder import CONVERGENCE, SUMMARY, naming_lost_results, read_summary
from antgpu.runs.report.figures import shortfalls
from antgpu.runs.report.groups import Group
from antgpu.runs.report.labels import Labelled
from antgpu.runs.report.overview import Figures, Overview, convergence, overview_layout, read_history
from antgpu.runs.report.pictures import MAP_HEIGHT, Picture, redrawn
from antgpu.runs.report.run import Measure, Shortfall
from antgpu.text import counted, listed

MOST_VISITS = 80
MOST_LISTED_VALUES = 3  # of a fleet whose vehicles differ
COST = Measure("cost")
SHORTFALL_RULE = (
    "A plan that leaves more stops unserved is worse, whatever it costs. "
    "Costs are drawn only for the plans that leave fewest."
)
# What the report calls a field of a vehicle, and the value that goes without saying.
VEHICLE_SETTINGS = {
    "most_distance": ("max_distance", math.inf),
    "most_duration": ("max_duration", math.inf),
    "earliest_start": ("earliest_start", 0),
    "latest_end": ("latest_end", math.inf),
    "fixed_cost": ("fixed_cost", 0),
    "distance_cost": ("distance_cost", 1),
}


def _amount(value: float) -> str:
    return f"{value:.6g}" if math.isfinite(value) else "unlimited"


def _among_vehicles(values: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(values))
    return " or ".join(distinct[:MOST_LISTED_VALUES]) + (
        " or others" if distinct[MOST_LISTED_VALUES:] else ""
    )


def _speed(orders: Orders) -> float:
    """In the unit in which it was given."""
    return (Ruler(orders.places).pace(1, None) if orders.is_clock else 1) / orders.pace


def _rules(orders: Orders) -> dict[str, Any]:
    """The fleet and its rules, which the scenario leaves to the stored orders."""
    fleet = orders.fleet
    rules: dict[str, Any] = {
        "vehicles": _amount(sum(math.inf if it.available is None else it.available for it in fleet))
    }
    if any(math.isfinite(capacity) for it in fleet for capacity in it.capacities):
        rules["capacity"] = _among_vehicles("/".join(map(_amount, it.capacities)) for it in fleet)
    for field, (name, usual) in VEHICLE_SETTINGS.items():
        if any(getattr(it, field) != usual for it in fleet):
            rules[name] = _among_vehicles(_amount(getattr(it, field)) for it in fleet)
    rules["depot"] = listed([orders.places.ids[depot] for depot in orders.depots], MOST_LISTED_VALUES)
    rules["open"] = _among_vehicles(str(not it.returns) for it in fleet)
    rules["rounding"] = orders.rounding
    if orders.detour != 1:
        rules["detour"] = _amount(orders.detour)
    if orders.pace and orders.times is None:
        rules["speed"] = _amount(_speed(orders))
    if orders.initial:
        rules["initial"] = Labelled(counted(len(orders.initial), "route"), repr(orders.initial))
    return rules


def _stops_identity(orders: Orders) -> str:
    needs = orders.demands, orders.ready, orders.due, orders.service
    times = [] if orders.times is None else [orders.times]
    return hash_arrays(fingerprint(orders.places).encode(), *needs, *times)


def _stored_route(orders: Orders, stored: dict[str, Any], place_of: dict[str, int]) -> VehicleRoute:
    depot, *stops = (place_of[str(id_)] for id_ in [stored["depot"], *stored["stops"]])
    rows = [row for row, it in enumerate(orders.fleet) if depot in orders.depots_of(it)]
    row = stored["vehicle"] - 1 if orders.are_rows_numbers else rows[0]
    return VehicleRoute(
        **stored, visits=check.timetable(orders, Route(row, depot, stops), stored["departure"])
    )


def _stored_plan(folder: Path, summary: dict[str, Any], orders: Orders) -> Plan:
    place_of = {str(id_): place for place, id_ in enumerate(orders.places.ids)}
    names = "cost", "length", "feasible", "gap", "backend", "stopped_by", "seconds"
    return Plan(
        **{name: summary[name] for name in names},
        unserved=[Unserved(**stop) for stop in summary["unserved"]],
        folder=folder,
        routes=[_stored_route(orders, route, place_of) for route in summary["routes"]],
        history=read_history(folder),
        orders=orders,
        violations=[Violation(**it) for it in summary.get("violations", ())],
        initial_cost=summary.get("initial_cost"),
    )


def _pictures(plan: Plan, folder: Path) -> dict[str, Picture]:
    return {
        "The routes": redrawn(folder / "routes.png", plan.plot_routes, MAP_HEIGHT),
        "The day": redrawn(folder / "timeline.png", plan.plot_timeline, timeline_size(plan)[1]),
        "The cost over the search": redrawn(folder / CONVERGENCE, plan.plot_convergence),
    }


def _load(folder: Path) -> Overview:
    summary = read_summary(folder)
    orders = read_stored_orders(folder / ORDERS)
    rules = _rules(orders)
    identity = _stops_identity(orders)
    with naming_lost_results(folder / SUMMARY):
        plan = _stored_plan(folder, summary, orders)
        served = sum(len(route.stops) for route in plan.routes)
        left = [f"{stop.id} ({stop.reason})" for stop in plan.unserved]
        stops = Labelled(f"{summary['name']} ({len(orders.stops):,})", identity)
        # Whatever else tells two fleets apart, such as which vehicle has which capacity.
        fleet = Labelled(counted(len(orders.fleet), "row"), summary["identity"], ("stops", *rules))
        return Overview(
            folder=folder,
            settings=stored_options(folder) | {"stops": stops, **rules, "fleet": fleet},
            summary=summary,
            value=float(plan.cost),
            measure=COST,
            problem=identity,
            shortfall=Shortfall(len(left), f"{counted(len(left), 'stop')} not served" if left else ""),
            implied=["fleet"],
            last_columns=[*rules, "fleet", "unserved"],
            headline=(
                f"{counted(len(plan.routes), 'route')} for {counted(served, 'stop')}, "
                f"at a cost of {plan.cost:,.10g}.{f' Not served: {listed(left)}.' if left else ''}"
            ),
            pictures=_pictures(plan, folder),
            table=ROUTES,
            curve="best",
            shortfall_curve="unserved",
            quantity="cost",
            further_columns={"unserved": len(left)},
        )


def _compare(groups: Sequence[Group]) -> Figures:
    if not any(run.shortfall.amount for group in groups for run in group.runs):
        return convergence(groups)
    return {
        "Stops not served": shortfalls(groups, "Stops not served (lower is better)"),
        **convergence(groups),
    }


PLANS = overview_layout(_load, MOST_VISITS, "that have the same stops to serve", SHORTFALL_RULE, _compare)

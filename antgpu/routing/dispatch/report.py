"""Plans in `antgpu report`."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from antgpu.engine.problem import hash_arrays
from antgpu.places.places import UNKNOWN_UNIT
from antgpu.places.storage import fingerprint
from antgpu.routing.dispatch.orders import Orders
from antgpu.routing.dispatch.plan import Plan
from antgpu.routing.dispatch.plots import timeline_size
from antgpu.routing.dispatch.readers.initial import ROUTES
from antgpu.routing.dispatch.readers.lengths import LengthUnits
from antgpu.routing.dispatch.stored_plans import stored_plan
from antgpu.routing.dispatch.vehicles import ANY_NUMBER
from antgpu.runs.folder import CONVERGENCE, SUMMARY, naming_lost_results
from antgpu.runs.report.figures import shortfalls
from antgpu.runs.report.groups import Group
from antgpu.runs.report.labels import Labelled
from antgpu.runs.report.overview import Curve, Figures, overview_layout
from antgpu.runs.report.pictures import MAP_HEIGHT, Picture, redrawn
from antgpu.runs.report.run import FinishedRun, Measure, Shortfall
from antgpu.runs.stored import read_summary, stored_options
from antgpu.text import counted, joined, listed

MOST_VISITS = 80
MOST_LISTED_VALUES = 3  # of a fleet whose vehicles differ
COST = Measure("cost")
SHORTFALL_RULE = (
    "A plan that leaves more stops unserved is worse, whatever it costs, and a broken rule counts as one. "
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
    "most_trips": ("trips", 1),
    "most_stops": ("max_stops", ANY_NUMBER),
}


class PlanDetails(NamedTuple):
    remarks: Sequence[str]  # the saving, and the basis of the lengths
    broken_rules: Sequence[str]
    reading: Sequence[str]  # how the sheet was read


def _amount(value: float) -> str:
    return f"{value:.6g}" if math.isfinite(value) and value != ANY_NUMBER else "unlimited"


def _setting(orders: Orders, field: str, value: float) -> str:
    """A field of a vehicle, with its unit."""
    unit = orders.places.unit
    if math.isfinite(value) and orders.is_clock and field == "most_duration":
        return orders.duration_text(value)
    if math.isfinite(value) and orders.is_clock and field in ("earliest_start", "latest_end"):
        return orders.time_text(value)
    if math.isfinite(value) and unit != UNKNOWN_UNIT and field in ("most_distance", "distance_cost"):
        return f"{_amount(value)}{' ' if field == 'most_distance' else '/'}{unit}"
    return _amount(value)


def _capacities(orders: Orders, capacities: Sequence[float]) -> str:
    limits = enumerate(capacities)
    return "/".join(orders.load_text(load, it) if math.isfinite(it) else _amount(it) for load, it in limits)


def _among_vehicles(values: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(values))
    return " or ".join(distinct[:MOST_LISTED_VALUES]) + (
        " or others" if distinct[MOST_LISTED_VALUES:] else ""
    )


def _speed(orders: Orders) -> str:
    """In the unit that goes with the lengths."""
    if not orders.is_clock:
        return _amount(1 / orders.pace)
    length_units = LengthUnits(orders.places)
    unit = length_units.speed_unit()
    return _amount(length_units.pace(1, None) / orders.pace) + (f" {unit.name}" if unit else "")


def _rules(orders: Orders) -> dict[str, Any]:
    """The fleet and its rules, which the scenario leaves to the stored orders."""
    fleet = [it for it in orders.fleet if not it.under_way or orders.can_work(it)]
    rules: dict[str, Any] = {
        "vehicles": _amount(sum(math.inf if it.available is None else it.available for it in fleet))
    }
    if any(math.isfinite(capacity) for it in fleet for capacity in it.capacities):
        rules["capacity"] = _among_vehicles(_capacities(orders, it.capacities) for it in fleet)
    for field, (name, usual) in VEHICLE_SETTINGS.items():
        if any(getattr(it, field) != usual for it in fleet):
            rules[name] = _among_vehicles(_setting(orders, field, getattr(it, field)) for it in fleet)
    rules["depot"] = listed([orders.places.ids[depot] for depot in orders.depots], MOST_LISTED_VALUES)
    rules["open"] = _among_vehicles(str(not it.returns) for it in fleet)
    rules["rounding"] = orders.rounding
    if orders.is_balanced:
        rules["balance"] = "True"
    if orders.now is not None:
        rules["now"] = orders.time_text(orders.now)
    if orders.detour != 1:
        rules["detour"] = _amount(orders.detour)
    if orders.pace and orders.times is None:
        rules["speed"] = _speed(orders)
    if orders.given and orders.given.is_checked:
        rules["check"] = Labelled(counted(len(orders.given.routes), "route"), repr(orders.given))
    elif orders.initial:
        rules["initial"] = Labelled(counted(len(orders.initial), "route"), repr(orders.initial))
    return rules


def _stops_identity(orders: Orders) -> str:
    needs = orders.demands, orders.ready, orders.due, orders.service
    further = orders.times, orders.pickups, orders.windows, orders.releases, orders.priorities, orders.prizes
    return hash_arrays(fingerprint(orders.places).encode(), *needs, *(it for it in further if it is not None))


def _pictures(plan: Plan, folder: Path) -> dict[str, Picture]:
    return {
        "The routes": redrawn(folder / "routes.png", plan.plot_routes, MAP_HEIGHT),
        "The day": redrawn(folder / "timeline.png", plan.plot_timeline, timeline_size(plan)[1]),
        "The cost over the search": redrawn(folder / CONVERGENCE, plan.plot_convergence),
    }


def _broken_rules(plan: Plan) -> list[str]:
    """A stop that is on no route already counts as not served."""
    return [it.message for it in plan.violations if it.rule != "missing"]


def _shortfall(plan: Plan) -> Shortfall:
    orders = plan.orders
    optional = {str(orders.places.ids[it]) for it in orders.stops.tolist() if orders.is_optional(it)}
    left = sum(str(stop.id) not in optional for stop in plan.unserved)
    broken = len(_broken_rules(plan))
    remarks = [f"{counted(left, 'stop')} not served"] * bool(left)
    remarks += [f"{counted(broken, 'rule')} broken"] * bool(broken)
    return Shortfall(left + broken if math.isfinite(plan.cost) else math.inf, joined(remarks))


def _load(folder: Path) -> FinishedRun:
    summary = read_summary(folder)
    plan = stored_plan(folder)
    orders = plan.orders
    rules = _rules(orders)
    identity = _stops_identity(orders)
    with naming_lost_results(folder / SUMMARY):
        left = [f"{stop.id} ({stop.reason})" for stop in plan.unserved]
        stops = Labelled(f"{summary['name']} ({len(orders.stops):,})", identity)
        # Whatever else tells two fleets apart, such as which vehicle has which capacity.
        fleet = Labelled(counted(len(orders.fleet), "row"), summary["identity"], ("stops", *rules))
        return FinishedRun(
            folder=folder,
            settings=stored_options(folder) | {"stops": stops, **rules, "fleet": fleet},
            summary=summary,
            value=float(plan.cost),
            measure=COST,
            problem=identity,
            shortfall=_shortfall(plan),
            implied=["fleet"],
            last_columns=[*rules, "fleet", "unserved"],
            headline=f"{plan.headline()}.{f' Not served: {listed(left)}.' if left else ''}",
            details=PlanDetails(plan.remarks(), _broken_rules(plan), orders.notes.lines),
            pictures=_pictures(plan, folder),
            columns={
                "cost": float(plan.cost),
                "generations_run": summary["generations"],
                "unserved": len(left),
            },
        )


def _compare(groups: Sequence[Group]) -> Figures:
    runs = [run for group in groups for run in group.runs]
    searched = [group for group in groups if all(run.summary["generations"] for run in group.runs)]
    curves = Curve("best", shortfall="unserved").compare(searched) if searched else {}
    if not any(run.shortfall.amount for run in runs):
        return curves
    title = "Stops not served" + " and rules broken" * any(run.details.broken_rules for run in runs)
    return {title: shortfalls(groups, f"{title} (lower is better)"), **curves}


_OVERVIEW = overview_layout(
    _load, ROUTES, MOST_VISITS, _compare, "that have the same stops to serve", SHORTFALL_RULE
)
PLANS = _OVERVIEW._replace(template=Path(__file__).with_name("report.html"))

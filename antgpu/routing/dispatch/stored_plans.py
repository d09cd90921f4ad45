"""A plan from its run folder."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from antgpu.routing.dispatch.check import broken_rules
from antgpu.routing.dispatch.orders import IndexedRoute, Orders
from antgpu.routing.dispatch.plan import HISTORY_COLUMNS, Plan, described
from antgpu.routing.dispatch.routes import Unserved, VehicleRoute
from antgpu.routing.dispatch.storage import ORDERS, read_stored_orders
from antgpu.routing.dispatch.violations import Violation
from antgpu.runs.folder import SUMMARY, naming_lost_results
from antgpu.runs.stored import read_history, read_summary


def _with_infinities(stored: dict[str, Any]) -> dict[str, Any]:
    """JSON has null for the cost and the length of a route with no way."""
    return stored | {name: math.inf for name in ("cost", "length") if stored[name] is None}


def _row_of(orders: Orders, stored: dict[str, Any], depot: int) -> int:
    for row, vehicle in enumerate(orders.fleet):
        if (own := vehicle.under_way) and orders.number_and_name(own.row, own.turn) == (
            stored["vehicle"],
            stored["name"],
        ):
            return row
    rows = (row for row, it in enumerate(orders.fleet) if depot in orders.depots_of(it))
    return int(stored["vehicle"]) - 1 if orders.are_rows_numbers else next(rows, 0)


def _stored_route(orders: Orders, stored: dict[str, Any], place_of: dict[str, int]) -> VehicleRoute:
    """Its figures are the stored ones."""
    depot = place_of[str(stored["depot"])]
    row = _row_of(orders, stored, depot)
    vehicle = orders.fleet[row]
    reload = orders.reload_depot(vehicle, depot)
    trips = stored.get("trips", [stored["stops"]])
    calls = [place for trip in trips for place in (reload, *(place_of[str(id_)] for id_ in trip))][1:]
    if vehicle.under_way:
        calls = calls[max((at + 1 for at, it in enumerate(calls) if it in orders.done_stops), default=0) :]
        if calls[:1] == [reload] and orders.is_depot(vehicle.past[-1].place):
            calls = calls[1:]
        if broken_rules(orders, IndexedRoute(row, depot, calls)):
            calls = [reload, *calls]  # after a trip with no stop, which is not listed
    route = described(
        orders, IndexedRoute(row, depot, calls), (stored["vehicle"], stored["name"]), stored["departure"]
    )
    return VehicleRoute(**vars(route) | _with_infinities(stored))


def stored_plan(folder: Path) -> Plan:
    summary = read_summary(folder)
    orders = read_stored_orders(folder / ORDERS)
    place_of = {str(id_): place for place, id_ in enumerate(orders.places.ids)}
    names = "cost", "length", "feasible", "gap", "backend", "stopped_by", "seconds"
    with naming_lost_results(folder / SUMMARY):
        return Plan(
            **_with_infinities({name: summary[name] for name in names}),
            unserved=[Unserved(**stop) for stop in summary["unserved"]],
            folder=folder,
            routes=[_stored_route(orders, route, place_of) for route in summary["routes"]],
            history=read_history(folder) if summary["generations"] else np.empty(0, HISTORY_COLUMNS),
            orders=orders,
            violations=[Violation(**it) for it in summary["violations"]],
            initial_cost=summary["initial_cost"],
        )

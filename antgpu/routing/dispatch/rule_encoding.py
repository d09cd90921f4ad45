"""The further rules of some orders, as the arrays that the kernel reads."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.kernels.dispatch import rules
from antgpu.kernels.dispatch.rules import KIND_RULES, NOBODY, RuleData
from antgpu.kernels.dispatch.tables import FORBIDDEN, WINDOW
from antgpu.routing.dispatch import check
from antgpu.routing.dispatch.orders import Floats, IndexedRoute, Orders
from antgpu.routing.dispatch.schedule import timetable
from antgpu.routing.dispatch.trips import trips_of
from antgpu.routing.dispatch.vehicles import Vehicle

SLACK = 1e-10  # of a limit, so that one which is met exactly survives rounding
LARGEST_LIMIT = FORBIDDEN / 2
MOST_WEIGHT = 2**62  # of all stops together

Indices = NDArray[np.intp]


class BasedVehicle(NamedTuple):
    """A kind, as the kernel counts them."""

    pool: int
    row: int  # in the fleet
    depot: int


def loosened(limit: Floats | float) -> Floats:
    return np.minimum(limit + SLACK * np.abs(limit), LARGEST_LIMIT)


def record(fields: dict[str, Any], dtype: np.dtype[Any]) -> tuple:
    return tuple(fields[name] for name in dtype.names or ())


def weights_of(orders: Orders, stops: Indices) -> NDArray[np.int64]:
    """A stop outweighs all those of lower priorities together, as far as 64 bits can say so."""
    weights = np.zeros(len(stops), np.int64)
    is_required = np.array([not orders.is_optional(stop) for stop in stops.tolist()])
    priorities = np.zeros(len(stops)) if orders.priorities is None else orders.priorities[stops]
    _, levels, counts = np.unique(priorities[is_required], return_inverse=True, return_counts=True)
    of_levels = [1]
    for count in counts[:-1].tolist():
        of_levels.append(min(MOST_WEIGHT, of_levels[-1] * (count + 1)))
    heaviest = MOST_WEIGHT // (2 * len(stops))
    if of_levels[-1] > heaviest:
        of_levels = [round(heaviest ** (level / len(counts))) + level for level in range(len(counts))]
    weights[is_required] = np.array(of_levels)[levels]
    return weights


def _stop_rules(orders: Orders, stops: Indices, number_of: Indices, needs: Sequence[int]) -> NDArray[Any]:
    table = np.zeros(len(stops), rules.STOP_RULES)
    table["weight"] = weights_of(orders, stops)
    for name, values in ("prize", orders.prizes), ("release", orders.releases), ("setup", orders.setups):
        table[name] = 0 if values is None else values[stops]
    table["partner"] = NOBODY
    for pickup, dropoff in orders.dropoff_of.items():
        table[["role", "partner"]][number_of[pickup]] = rules.PICKUP, number_of[dropoff]
        table[["role", "partner"]][number_of[dropoff]] = rules.DROPOFF, number_of[pickup]
    table["needs"] = needs
    table["goods"] = np.where(orders.needs_loading[stops], rules.AT_THE_DEPOT, rules.NO_GOODS)
    carried = number_of[list(orders.carried)]
    table["goods"][carried] = rules.ON_BOARD
    table["release"][carried] = 0
    table["is_backhaul"] = list(map(orders.is_backhaul, stops.tolist()))
    table["windows"] = [len(orders.windows_of(stop)) for stop in stops.tolist()]
    table["first_window"] = table["windows"].cumsum() - table["windows"]
    return table


def _state_of(vehicle: Vehicle) -> int:
    if not vehicle.under_way:
        return rules.LOADING
    return rules.RETURNING if vehicle.under_way.is_returning else rules.UNDER_WAY


def _kind_rules(orders: Orders, based: BasedVehicle, first_break: int, number_of: Indices) -> tuple:
    vehicle = orders.fleet[based.row]
    under_way = vehicle.under_way
    trips_made = trips_of(orders, [visit.place for visit in vehicle.past[1:]])
    reload_depot = orders.reload_depot(vehicle, based.depot)
    reload_ready, reload_due = orders.reload_hours(reload_depot)
    fields = {
        "slowness": vehicle.slowness,
        "duration_cost": vehicle.duration_cost,
        "driving_cost": vehicle.driving_cost,
        "task_cost": vehicle.task_cost,
        "most_driving": loosened(vehicle.most_driving) - check.driving_of(vehicle.past),
        "latest_start": under_way.resumes
        if under_way
        else loosened(orders.last_departure(vehicle, based.depot)),
        "loading": 0 if under_way else orders.loading_at(based.depot),
        "elapsed": orders.time_before(vehicle, based.depot),
        "worked": orders.work_before(vehicle, based.depot) if vehicle.rest else 0,
        "most_work": loosened(vehicle.most_work),
        "rest": vehicle.rest,
        "reload_time": orders.reload_time(vehicle, reload_depot),
        "reload_ready": reload_ready,
        "reload_due": loosened(reload_due),
        "reload_place": number_of[reload_depot],
        "most_trips": vehicle.most_trips - (len(trips_made) - 1),
        "most_stops": vehicle.most_stops - sum(map(len, trips_made)),
        "state": _state_of(vehicle),
        "first_break": first_break,
        "breaks": len(vehicle.breaks),
    }
    return record(fields, KIND_RULES)


def _allowed(orders: Orders, stops: Indices, rows: Sequence[int]) -> tuple[list[int], NDArray[np.uint8]]:
    """A row for each stop, in a table of the pools that may serve such a stop. `rows` stand for the pools."""
    needs = [(orders.skills[it] if orders.skills else (), orders.carried.get(it)) for it in stops.tolist()]
    distinct = {need: index for index, need in enumerate(dict.fromkeys(needs))}
    owned = [(row, set(orders.fleet[row].skills)) for row in rows]
    table = [
        [carrier in (None, row) and own.issuperset(skills) for row, own in owned]
        for skills, carrier in distinct
    ]
    return [distinct[need] for need in needs], np.array(table, np.uint8)


def _least_longest(orders: Orders) -> float:
    """A vehicle that is under way has a shift, even if it only goes home."""
    shifts = (check.shift_of(orders, timetable(orders, route)) for route in orders.idle_routes())
    return min(max(shifts, default=0.0), LARGEST_LIMIT)


def idle_cost(orders: Orders, based: BasedVehicle) -> float:
    """What the kernel's cost of a route lacks, if it is to be 0 for a vehicle that is given no stop."""
    vehicle = orders.fleet[based.row]
    if not vehicle.under_way:
        return vehicle.fixed_cost + vehicle.duration_cost * orders.loading_at(based.depot)
    *_, home = visits = timetable(orders, IndexedRoute(based.row, based.depot, []))
    if len(visits) == len(vehicle.past) or not math.isfinite(home.leg):
        return 0.0
    time_cost = vehicle.duration_cost * (home.departure - vehicle.under_way.resumes)
    return -(vehicle.distance_cost * home.leg + vehicle.driving_cost * home.travel + time_cost)


def rule_data(orders: Orders, place_of: Indices, kinds: Sequence[BasedVehicle]) -> RuleData:
    stops = place_of[: len(orders.open_stops)]
    number_of = np.argsort(place_of)
    vehicles = [orders.fleet[kind.row] for kind in kinds]
    needs, allowed = _allowed(orders, stops, list({kind.pool: kind.row for kind in kinds}.values()))
    windows = [
        (*window, orders.service[stop]) for stop in stops.tolist() for window in orders.windows_of(stop)
    ]
    window_table = np.array(windows, WINDOW)
    window_table["due"] = loosened(window_table["due"])
    breaks = [
        (it.earliest, loosened(it.latest), it.length, max(-FORBIDDEN, it.spared_until), it.spared_from)
        for vehicle in vehicles
        for it in vehicle.breaks
    ]
    first_breaks = np.cumsum([0, *(len(vehicle.breaks) for vehicle in vehicles)]).tolist()
    nothing = [0.0] * len(orders.load_names)
    has_breaks = any(vehicle.breaks or vehicle.rest for vehicle in vehicles)
    return RuleData(
        stops=_stop_rules(orders, stops, number_of, needs),
        kinds=np.array(
            [_kind_rules(orders, it, first_breaks[at], number_of) for at, it in enumerate(kinds)], KIND_RULES
        ),
        pickups=orders.collections[stops],
        cargo=np.array([it.under_way.cargo if it.under_way else nothing for it in vehicles], np.float64),
        allowed=allowed,
        windows=window_table,
        breaks=np.array(breaks, rules.BREAK),
        sites=(place_of if orders.sites is None else orders.sites[place_of]).astype(np.int32),
        has_choices=np.int64(has_breaks or len(windows) > len(stops) or orders.setups is not None),
        is_balanced=np.int64(orders.is_balanced),
        least_longest=np.float64(_least_longest(orders)),
    )

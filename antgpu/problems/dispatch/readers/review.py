"""Rules that contradict each other, or that are unlikely to mean what they say."""

import math

import numpy as np

from antgpu.errors import InputError, Option, warn
from antgpu.problems.dispatch.orders import Orders
from antgpu.problems.dispatch.readers.clock import Clock
from antgpu.text import listed

HOURS_IN_A_DAY = 24


def _vehicle_name(orders: Orders, row: int) -> str:
    return repr(orders.fleet[row].name) if orders.fleet[row].name else f"vehicle {row + 1}"


def _check_order_of_times(orders: Orders) -> None:
    hint = "; past midnight, write 25:30 for 1:30" if orders.is_clock else ""
    if (inverted := np.flatnonzero(orders.due < orders.ready)).size:
        stop = orders.places.ids[inverted[0]]
        raise InputError(f"the time window of {stop!r} closes before it opens{hint}")
    for row, vehicle in enumerate(orders.fleet):
        if vehicle.latest_end < vehicle.earliest_start:
            raise InputError(f"the shift of {_vehicle_name(orders, row)} ends before it starts{hint}")


def _warn_of_loads(orders: Orders) -> None:
    ids, columns = orders.places.ids, orders.places.columns
    if busy := [repr(ids[it]) for it in orders.depots if orders.demands[it].any() or orders.service[it]]:
        warn(
            f"{listed(busy)} is a depot, so its load and service time are not counted; see ", Option("depot")
        )
    for load, name in enumerate(orders.load_names):
        unlimited = [row for row, it in enumerate(orders.fleet) if it.capacities[load] == math.inf]
        is_limited = len(unlimited) < len(orders.fleet)
        is_carried = orders.demands[orders.stops, load].any()
        if is_carried and not is_limited:
            warn(f"no vehicle has a limit on its {name}: give ", Option("capacity"), " or ", Option("fleet"))
        elif is_carried and unlimited:
            warn(f"the {name} has no limit for {listed([_vehicle_name(orders, row) for row in unlimited])}")
        elif is_limited and columns and len(orders.stops) and not orders.demands.any():
            warn(
                f"no load is in {listed(columns, 30)}, so the capacity limits nothing: "
                "call the column of loads demand"
            )


def _warn_of_minutes(orders: Orders, clock: Clock) -> None:
    if names := list(map(repr, dict.fromkeys(clock.bare_columns))):
        warn(f"the numbers in {listed(names)} are read as minutes after midnight: for hours, write 9:00")
    shortest = min(vehicle.most_duration for vehicle in orders.fleet)
    if shortest <= HOURS_IN_A_DAY:
        warn(f"a shift may last only {shortest:g} minutes: for hours, write 8:00")


def review(orders: Orders, clock: Clock) -> None:
    _check_order_of_times(orders)
    _warn_of_loads(orders)
    if orders.is_clock:
        _warn_of_minutes(orders, clock)

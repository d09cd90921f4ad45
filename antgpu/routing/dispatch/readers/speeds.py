"""Travel times from speeds. On a map, or with times of day, times are minutes and a speed is per hour."""

from dataclasses import replace

import numpy as np

from antgpu.errors import InputError, Option, warn
from antgpu.io.measures import names_a_time
from antgpu.io.units import Unit
from antgpu.places import fields
from antgpu.routing.dispatch.options import Rules, Sources
from antgpu.routing.dispatch.orders import Floats, Orders
from antgpu.routing.dispatch.readers.columns import option_sheet
from antgpu.routing.dispatch.readers.lengths import LengthUnits

Speeds = tuple[Floats, Unit | None]  # for each row of the fleet, or NaN


def stated_speed(rules: Rules) -> tuple[float, Unit | None]:
    (speed,), unit = option_sheet("speed", rules.speed, fields.SPEED).amounts(0)
    if not speed > 0:
        raise InputError(Option("speed"), " must be above 0")
    return float(speed), unit


def _paces(orders: Orders, speeds: Speeds | None, rules: Rules, length_units: LengthUnits) -> Floats:
    """For each row of the fleet, the time for a unit of distance; or NaN if nothing says."""

    def pace(speed: float, unit: Unit | None) -> float:
        return length_units.pace(speed, unit) if orders.is_clock else 1 / speed

    usual = np.nan if rules.speed is None else pace(*stated_speed(rules))
    if speeds is None:
        return np.full(len(orders.fleet), usual)
    paces = np.array([pace(speed, speeds[1]) if speed > 0 else usual for speed in speeds[0].tolist()])
    for row, vehicle in enumerate(orders.fleet):
        if vehicle.available and (speeds[0][row] == 0 or np.isnan(paces[row])):
            name = repr(vehicle.name) if vehicle.name else f"vehicle {row + 1}"
            raise InputError(f"{name} has no speed: write one above 0, or give ", Option("speed"))
    return paces


def _without_speed(orders: Orders, length_units: LengthUnits) -> Orders:
    if orders.times is not None or not orders.is_clock:
        return replace(orders, pace=1.0)
    needs_times = orders.has_time_rules or orders.ready.any() or orders.releases is not None
    if needs_times or (orders.is_balanced and orders.service.any()):
        unit = length_units.speed_unit()
        advice = f" in {unit.name if unit else 'distance units an hour'}, or "
        raise InputError("there are times to keep, so give ", Option("speed"), advice, Option("time_matrix"))
    return replace(orders, pace=0.0)


def with_speeds(
    orders: Orders, speeds: Speeds | None, rules: Rules, sources: Sources, length_units: LengthUnits
) -> Orders:
    """The first vehicle's is the orders' pace, and the others are so much slower."""
    if speeds is None and rules.speed is None:
        return _without_speed(orders, length_units)
    if orders.times is not None:
        network = orders.places.network
        if not network or names_a_time(network.weight or "") or sources.time_matrix is not None:
            raise InputError(
                "the travel times are given, so ", Option("speed"), ", or a fleet's speed, does not apply"
            )
    if not orders.is_clock and orders.has_time_rules:
        warn(
            "no time is written like 9:30 or has a unit, so ",
            Option("speed"),
            " is per unit of time, not per hour",
        )
    paces = _paces(orders, speeds, rules, length_units)
    pace = next(float(own) for own, it in zip(paces, orders.fleet, strict=True) if it.available != 0)
    slownesses = np.nan_to_num(paces / pace, nan=1).tolist()
    fleet = [it._replace(slowness=own) for it, own in zip(orders.fleet, slownesses, strict=True)]
    return replace(orders, times=None, pace=pace, fleet=fleet)

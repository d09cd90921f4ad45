"""A plan as a table: `routes.csv`, and `Plan.schedule`."""

import math
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from antgpu.io.csv_writer import Verbatim
from antgpu.io.tabular.numbers import is_number
from antgpu.places.places import UNKNOWN_UNIT
from antgpu.places.writing import DECIMALS, place_columns
from antgpu.routing.dispatch.routes import FleetRoutes, VehicleRoute

OWN_COLUMNS = (
    "route",
    "vehicle",
    "vehicle_name",
    "stop",
    "id",
    "arrival",
    "wait",
    "departure",
    "leg",
    "total",
)
PLAIN_DIGITS = 6  # of the largest figure of a column, in a unit of the user's own
LOAD_DECIMALS = 9  # only to hide the errors of adding


def _plain_decimals(figures: list[float]) -> int:
    largest = max(filter(math.isfinite, figures), default=0) or 1
    return max(0, PLAIN_DIGITS - 1 - math.floor(math.log10(largest)))


def _length_decimals(plan: FleetRoutes) -> int:
    """A measured length has one more than people are shown, and more than an estimate."""
    if plan.unit in DECIMALS:
        return DECIMALS[plan.unit] + (plan.orders.detour == 1)
    return _plain_decimals([route.length for route in plan.routes])


def _units(plan: FleetRoutes) -> dict[str, str]:
    """By the names of their columns, those that are known."""
    orders = plan.orders
    units = {
        "wait": "min" if orders.is_clock and orders.pace else "",
        "length": "" if plan.unit == UNKNOWN_UNIT else plan.unit,
        **dict(zip(orders.load_names, orders.load_units, strict=False)),
    }
    return {f"{name}_unit": unit for name, unit in units.items() if unit}


def _further_columns(plan: FleetRoutes) -> list[str]:
    """Each is there only if the day has its rule."""
    orders = plan.orders
    has_trips = any(it.most_trips > 1 for it in orders.fleet) or any(it.trips[1:] for it in plan.routes)
    wanted = {
        "trip": has_trips,
        "action": has_trips or orders.pickups is not None or bool(orders.shipments),
        "break": any(it.breaks or it.rest for it in orders.fleet),
        "done": orders.now is not None,
    }
    return [name for name, is_wanted in wanted.items() if is_wanted]


class Timetables:
    """A row for each visit: our own columns, what is still on board after it, the user's, and the units."""

    def __init__(self, plan: FleetRoutes) -> None:
        self._plan = plan
        places = plan.orders.places
        columns, cells = place_columns(places)
        # The user's column of ids would only repeat ours.
        self._shown = [
            column
            for column, name in enumerate(columns)
            if name.lower() != "id" or [str(row[column]) for row in cells] != list(map(str, places.ids))
        ]
        skipped = [[Verbatim(it) if is_number(it) else it for it in row] for row in places.skipped_rows]
        self._cells = dict(zip([*places.ids, *places.skipped], [*cells, *skipped], strict=False))
        self._units = _units(plan)
        self._length_decimals = _length_decimals(plan)
        self._time_decimals = _plain_decimals([route.visits[-1].departure for route in plan.routes])
        self.users = [columns[column] for column in self._shown]
        self._further = _further_columns(plan)
        on_board = [f"{name}_on_board" for name in plan.orders.load_names]
        self.own = self._apart([*OWN_COLUMNS, *on_board, *self._further])
        self.header = [*self.own, *self.users, *self._apart(list(self._units))]

    def _apart(self, names: list[str]) -> list[str]:
        """From the names of the user's columns."""
        while clashes := {*names} & {name.lower() for name in self.users}:
            names = [f"plan_{name}" if name in clashes else name for name in names]
        return names

    def users_cells(self, id_: Any) -> list[Any]:
        """Blank for a stop that is off the streets, if it came with no row."""
        row = self._cells.get(id_)
        return [row[column] if row else "" for column in self._shown]

    def length(self, length: float) -> float:
        return round(length, self._length_decimals)

    def _time(self, time: float) -> Any:
        """A time of day to the minute, and any other as a number."""
        orders = self._plan.orders
        if not (orders.pace and math.isfinite(time)):
            return None
        return orders.time_text(time) if orders.is_clock else round(time, self._time_decimals)

    def _wait(self, time: float) -> float | None:
        orders = self._plan.orders
        if not (orders.pace and math.isfinite(time)):
            return None
        return round(time, 1 if orders.is_clock else self._time_decimals)

    def rows(self, number: int, route: VehicleRoute) -> Iterator[list[Any]]:
        orders = self._plan.orders
        totals = accumulate(visit.leg for visit in route.visits)
        trip = 1
        for turn, (visit, total) in enumerate(zip(route.visits, totals, strict=True)):
            action = self._plan.action(route, turn)
            trip += action == "reload"
            further = {
                "trip": trip,
                "action": action,
                "break": ", ".join(f"{self._time(start)}-{self._time(end)}" for start, end in visit.breaks),
                "done": "yes" if self._plan.is_past(route, turn) else "no",
            }
            id_ = orders.places.ids[visit.place]
            yield [
                number,
                route.vehicle,
                route.name,
                turn,
                id_,
                self._time(visit.arrival) if turn else None,
                self._wait(visit.wait),
                self._time(visit.departure) if action != "end" else None,
                self.length(visit.leg),
                self.length(total),
                *(round(amount, LOAD_DECIMALS) for amount in visit.on_board),
                *(further[name] for name in self._further),
                *self.users_cells(id_),
                *self._units.values(),
            ]

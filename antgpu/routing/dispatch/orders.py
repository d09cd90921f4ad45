"""A routing problem as the user gave it: places, what each one needs, and the fleet."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from antgpu.places.places import Places
from antgpu.places.writing import length_text

Floats = NDArray[np.float64]
Rounding = Literal["nearest", "tenths", "none"]

# Steps to a unit, and what is added before rounding down. The hair keeps 0.3 from becoming 0.2.
ROUNDINGS = {"nearest": (1.0, 0.5), "tenths": (10.0, 1e-9), "none": (0.0, 0.0)}
USUAL_DETOUR = 1.4  # the median on the roads of Piedmont, California
UNCOUNTED_LOADS = ("load", "weight", "volume")


class Vehicle(NamedTuple):
    """One row of a fleet. Depots are indices of places."""

    capacities: Sequence[float]  # for each of the loads
    available: int | None = 1  # None: as many as are needed
    name: str = ""
    depot: int | None = None  # None: whichever suits
    end_depot: int | None = None  # None: the one that it left
    returns: bool = True
    fixed_cost: float = 0.0
    distance_cost: float = 1.0
    most_distance: float = math.inf
    most_duration: float = math.inf
    earliest_start: float = 0.0
    latest_end: float = math.inf

    def kind(self) -> "Vehicle":
        """Equal for vehicles that can stand in for each other."""
        return self._replace(name="", available=1, capacities=tuple(self.capacities))


class IndexedRoute(NamedTuple):
    vehicle: int  # its row in the fleet, from 0
    depot: int
    stops: Sequence[int]


class GivenPlan(NamedTuple):
    """The user's own, as it stands, though it may break rules."""

    routes: Sequence[IndexedRoute]
    strays: Sequence[str]  # its ids that are none of today's places
    is_checked: bool  # whether it is only to be scored


class InputNotes(NamedTuple):
    """How the tables were read."""

    used: Mapping[str, str] = {}  # by a column's header, what it was taken for
    copied: Sequence[str] = ()  # the headers of the others
    lines: Sequence[str] = ()  # the same, for people
    left_out: Sequence[Mapping[str, Any]] = ()  # the `id` and `reason` of each row that is not today's work
    priorities: Sequence[str] = ()  # the headers of columns that rank the stops


@dataclass(frozen=True, eq=False)
class Orders:
    """The arrays have a row for each place. A depot's window is its opening hours."""

    places: Places
    depots: Sequence[int]
    fleet: Sequence[Vehicle]
    load_names: Sequence[str]
    demands: Floats  # [place, load]
    ready: Floats
    due: Floats  # the latest start of service
    service: Floats
    times: Floats | None = None  # a matrix; without one, times follow from distances
    pace: float = 1.0  # the time for a unit of distance; 0 if nothing says
    rounding: Rounding = "none"
    is_clock: bool = False  # whether times are minutes after midnight
    are_rows_numbers: bool = False  # whether a vehicle goes by its row in the fleet, and not by a count
    initial: Sequence[IndexedRoute] = ()
    usual_depots: Sequence[int] = ()  # where a vehicle with none of its own may start; by default, any
    detour: float = 1.0  # a road's length over that of the straight line
    counts_loading: bool = False  # whether a depot's service time comes before each route
    given: GivenPlan | None = None
    load_units: Sequence[str] = ()  # for each load, or blank
    notes: InputNotes = InputNotes()  # noqa: RUF009

    @cached_property
    def stops(self) -> NDArray[np.intp]:
        return np.setdiff1d(np.arange(len(self.places.ids)), self.depots)

    @property
    def has_time_rules(self) -> bool:
        limits = (min(vehicle.most_duration, vehicle.latest_end) for vehicle in self.fleet)
        return bool(np.isfinite(self.due).any()) or any(map(math.isfinite, limits))

    def distances(self, starts: ArrayLike, ends: ArrayLike) -> Floats:
        return rounded(self.places.lengths(starts, ends).astype(np.float64) * self.detour, self.rounding)

    def travel_times(self, starts: ArrayLike, ends: ArrayLike) -> Floats:
        if self.times is not None:
            return np.asarray(self.times[np.asarray(starts, np.intp), np.asarray(ends, np.intp)], np.float64)
        return self.distances(starts, ends) * self.pace if self.pace else np.zeros(np.size(starts))

    def numbered_places(self) -> list[int]:
        """As a .sol file counts them, from 0: the depots, and then the stops."""
        return [*sorted(self.depots), *self.stops.tolist()]

    def numbered_vehicles(self) -> list[int]:
        """The row of each, as a .sol file counts them."""
        most = len(self.stops)
        return [
            row
            for row, it in enumerate(self.fleet)
            for _ in range(most if it.available is None else min(most, it.available))
        ]

    def depots_of(self, vehicle: Vehicle) -> Sequence[int]:
        return (self.usual_depots or self.depots) if vehicle.depot is None else [vehicle.depot]

    def places_along(self, route: IndexedRoute) -> list[int]:
        """With its depots."""
        vehicle = self.fleet[route.vehicle]
        end = route.depot if vehicle.end_depot is None else vehicle.end_depot
        return [route.depot, *route.stops, *([end] if vehicle.returns else [])]

    def hours_of(self, vehicle: Vehicle, depot: int) -> tuple[float, float]:
        """When it may leave, and by when it must be done."""
        end = depot if vehicle.end_depot is None else vehicle.end_depot
        closing = float(self.due[end]) if vehicle.returns else math.inf
        opening = max(vehicle.earliest_start, float(self.ready[depot]))
        return opening + self.loading_at(depot), min(vehicle.latest_end, closing)

    def loading_at(self, depot: int) -> float:
        return float(self.service[depot]) if self.counts_loading else 0.0

    def longest_time_away(self, vehicle: Vehicle, depot: int) -> float:
        return vehicle.most_duration - self.loading_at(depot)

    def length_text(self, length: float) -> str:
        """An estimate has fewer digits."""
        if self.detour != 1 and self.places.unit == "km":
            return f"{length:,.1f} km"
        return length_text(length, self.places.unit)

    def time_text(self, time: float) -> str:
        return "{:02}:{:02}".format(*divmod(round(time), 60)) if self.is_clock else f"{time:,.6g}"

    def duration_text(self, time: float) -> str:
        if not self.is_clock:
            return self.time_text(time)
        hours, minutes = divmod(round(time), 60)
        return f"{hours} h {minutes} min" if hours else f"{minutes} min"

    def load_text(self, load: int, amount: float) -> str:
        """With its unit, or else with its name, if that says what is counted."""
        name = self.load_names[load]
        unit = (self.load_units[load] if self.load_units else "") or (
            name if name not in UNCOUNTED_LOADS else ""
        )
        return f"{float(f'{amount:.6g}'):,.12g} {unit}".rstrip()


def rounded(lengths: Floats, rounding: Rounding) -> Floats:
    steps, bias = ROUNDINGS[rounding]
    return np.floor(lengths * steps + bias) / steps if steps else lengths

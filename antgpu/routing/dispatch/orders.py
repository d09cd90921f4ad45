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
from antgpu.routing.dispatch.vehicles import Vehicle

Floats = NDArray[np.float64]
Rounding = Literal["nearest", "tenths", "none"]

# Steps to a unit, and what is added before rounding down. The hair keeps 0.3 from becoming 0.2.
ROUNDINGS = {"nearest": (1.0, 0.5), "tenths": (10.0, 1e-9), "none": (0.0, 0.0)}
USUAL_DETOUR = 1.4  # the median on the roads of Piedmont, California
UNCOUNTED_LOADS = ("load", "weight", "volume")


class TimeWindow(NamedTuple):
    ready: float
    due: float  # the latest start


class IndexedRoute(NamedTuple):
    vehicle: int  # its row in the fleet, from 0
    depot: int
    stops: Sequence[int]  # with a depot for each reload. Of a vehicle that is under way, those to come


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
    priorities: Sequence[str] = ()  # the headers of columns that may rank the stops, but were not understood


@dataclass(frozen=True, eq=False)
class Orders:
    """The arrays have a row for each place. A depot's window is its opening hours."""

    places: Places
    depots: Sequence[int]
    fleet: Sequence[Vehicle]
    load_names: Sequence[str]
    demands: Floats  # [place, load]
    ready: Floats
    due: Floats  # the latest start of service. The two span all of a stop's windows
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
    # The further rules.
    pickups: Floats | None = None  # [place, load]: taken on there; below 0 where a shipment is dropped off
    shipments: Sequence[Sequence[int]] = ()  # the pickup and the dropoff of each
    has_backhauls: bool = False  # whether a trip's pickups must come after its deliveries
    windows: Floats | None = None  # [place, window, ready or due], in order; NaN past a place's last
    releases: Floats | None = None
    skills: Sequence[tuple[str, ...]] = ()  # that each place needs
    priorities: Floats | None = None  # the highest is served first
    prizes: Floats | None = None  # above 0 for an optional stop. A shipment's is on its pickup
    setups: Floats | None = None  # added to the service, unless the place before has the same site
    sites: NDArray[np.intp] | None = None
    is_balanced: bool = False
    now: float | None = None  # the time from which the day is planned again
    request: Mapping[str, Any] | None = None  # what an answer to VROOM's request has to repeat

    @cached_property
    def stops(self) -> NDArray[np.intp]:
        return np.setdiff1d(np.arange(len(self.places.ids)), self.depots)

    @cached_property
    def done_stops(self) -> frozenset[int]:
        return frozenset(visit.place for it in self.fleet for visit in it.past) - self._depot_set

    @cached_property
    def open_stops(self) -> NDArray[np.intp]:
        """Those that are not done yet."""
        return np.setdiff1d(self.stops, np.array([*self.done_stops], np.intp))

    @cached_property
    def carried(self) -> dict[int, int]:
        """By each stop whose goods have left the depot, the row of the vehicle that has them."""
        under_way = [(row, it.under_way) for row, it in enumerate(self.fleet) if it.under_way]
        return {stop: row for row, own in under_way for stop in own.goods}

    @cached_property
    def dropoff_of(self) -> dict[int, int]:
        """By their pickups, of the shipments that are still to be collected."""
        is_open = np.isin(np.arange(len(self.places.ids)), self.open_stops)
        return {pickup: dropoff for pickup, dropoff in self.shipments if is_open[pickup]}

    @cached_property
    def pickup_of(self) -> dict[int, int]:
        return {dropoff: pickup for pickup, dropoff in self.dropoff_of.items()}

    @cached_property
    def deliveries(self) -> Floats:
        """What is still to be loaded at the depot for each stop."""
        deliveries = self.demands.copy()
        deliveries[list(self.carried)] = 0
        return deliveries

    @cached_property
    def collections(self) -> Floats:
        """Like `pickups`. Goods that are on board come off as a shipment's do."""
        unloaded = self.deliveries - self.demands
        return unloaded if self.pickups is None else unloaded + self.pickups

    @cached_property
    def needs_loading(self) -> NDArray[np.bool_]:
        """Whether a stop gets goods from the depot."""
        has_goods = np.asarray(self.demands.any(axis=1))
        return has_goods if self.releases is None else has_goods | (self.releases > 0)

    @cached_property
    def _depot_set(self) -> frozenset[int]:
        return frozenset(self.depots)

    @property
    def has_time_rules(self) -> bool:
        return bool(np.isfinite(self.due).any()) or any(vehicle.has_time_rules for vehicle in self.fleet)

    @property
    def has_further_rules(self) -> bool:
        arrays = self.pickups, self.windows, self.releases, self.priorities, self.prizes, self.setups
        of_stops = any(array is not None for array in arrays) or bool(self.skills or self.shipments)
        return of_stops or self.is_balanced or any(vehicle.has_further_rules for vehicle in self.fleet)

    @cached_property
    def shipment_pickups(self) -> frozenset[int]:
        return frozenset(pickup for pickup, _ in self.shipments)

    def exchange_at(self, stop: int) -> tuple[list[float], list[float]]:
        """What is unloaded there, and what is taken on."""
        pickups = np.zeros(len(self.load_names)) if self.pickups is None else self.pickups[stop]
        return (self.demands[stop] - pickups.clip(max=0)).tolist(), pickups.clip(min=0).tolist()

    def is_depot(self, place: int) -> bool:
        return place in self._depot_set

    def is_optional(self, stop: int) -> bool:
        return self.prizes is not None and bool(self.prizes[self.pickup_of.get(stop, stop)] > 0)

    def is_backhaul(self, stop: int) -> bool:
        return self.has_backhauls and bool(self.collections[stop].any())

    def windows_of(self, place: int) -> list[TimeWindow]:
        if self.windows is None:
            return [TimeWindow(float(self.ready[place]), float(self.due[place]))]
        return [TimeWindow(*it) for it in self.windows[place].tolist() if not math.isnan(it[0])]

    def release_of(self, stops: Sequence[int]) -> float:
        """When all their goods are ready."""
        return 0.0 if self.releases is None else float(self.releases[list(stops)].max(initial=0))

    def setup_time(self, before: int, stop: int) -> float:
        if self.setups is None or self.sites is None or self.sites[before] == self.sites[stop]:
            return 0.0
        return float(self.setups[stop])

    def prizes_of(self, stops: Sequence[int]) -> float:
        return 0.0 if self.prizes is None else math.fsum(self.prizes[list(stops)])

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
        return sorted(
            it.under_way.row if it.under_way else row
            for row, it in enumerate(self.fleet)
            for _ in range(most if it.available is None else min(most, it.available))
        )

    def can_work(self, vehicle: Vehicle) -> bool:
        return vehicle.available != 0 and not (vehicle.under_way and vehicle.under_way.is_off_the_road)

    def idle_routes(self) -> list[IndexedRoute]:
        """Those of the vehicles that are under way, if they were given no further stop."""
        rows = enumerate(self.fleet)
        return [IndexedRoute(row, it.past[0].place, []) for row, it in rows if it.under_way]

    def number_and_name(self, row: int, turn: int) -> tuple[int, str]:
        """Of a row's vehicle. `turn` counts them from 1."""
        vehicle = self.fleet[row]
        number = row + 1 if self.are_rows_numbers else turn
        name = vehicle.name or f"Vehicle {number}"
        siblings = (
            sum(it.under_way.row == row for it in self.fleet if it.under_way) if self.now is not None else 0
        )
        is_one_of_several = vehicle.available is None or vehicle.available + siblings != 1
        return number, f"{name} #{turn}" if self.are_rows_numbers and is_one_of_several else name

    def name_of(self, vehicle: Vehicle) -> str:
        """Of one that is under way."""
        assert vehicle.under_way
        return self.number_and_name(vehicle.under_way.row, vehicle.under_way.turn)[1]

    def depots_of(self, vehicle: Vehicle) -> Sequence[int]:
        return (self.usual_depots or self.depots) if vehicle.depot is None else [vehicle.depot]

    def places_along(self, route: IndexedRoute) -> list[int]:
        """With its depots. A vehicle that is under way starts where it is."""
        vehicle = self.fleet[route.vehicle]
        end = route.depot if vehicle.end_depot is None else vehicle.end_depot
        start = vehicle.past[-1].place if vehicle.past else route.depot
        return [start, *route.stops, *([end] if vehicle.returns else [])]

    def hours_of(self, vehicle: Vehicle, depot: int) -> tuple[float, float]:
        """When it may leave, and by when it must be done."""
        end = depot if vehicle.end_depot is None else vehicle.end_depot
        closing = float(self.due[end]) if vehicle.returns else math.inf
        if vehicle.under_way:
            return vehicle.under_way.resumes, min(vehicle.latest_end, closing)
        opening = max(vehicle.earliest_start, float(self.ready[depot]), self.now or 0.0)
        return opening + self.loading_at(depot), min(vehicle.latest_end, closing)

    def last_departure(self, vehicle: Vehicle, depot: int) -> float:
        """It cannot wait for its goods, or for `now`, until the depot is shut."""
        latest = self.hours_of(vehicle, depot)[1]
        is_held_back = self.releases is not None or self.now is not None
        return min(latest, float(self.due[depot]) + self.loading_at(depot)) if is_held_back else latest

    def loading_at(self, depot: int) -> float:
        return float(self.service[depot]) if self.counts_loading else 0.0

    def reload_depot(self, vehicle: Vehicle, depot: int) -> int:
        return depot if vehicle.reload_depot is None else vehicle.reload_depot

    def reload_hours(self, depot: int) -> TimeWindow:
        return TimeWindow(max(float(self.ready[depot]), self.now or 0.0), float(self.due[depot]))

    def reload_time(self, vehicle: Vehicle, depot: int) -> float:
        return self.loading_at(depot) if vehicle.reload_time is None else vehicle.reload_time

    def time_before(self, vehicle: Vehicle, depot: int) -> float:
        """How much of its shift has gone when it sets off."""
        since_leaving = vehicle.under_way.resumes - vehicle.past[0].departure if vehicle.under_way else 0.0
        return self.loading_at(depot) + since_leaving

    def work_before(self, vehicle: Vehicle, depot: int) -> float:
        """Since its last rest, when it sets off."""
        return vehicle.under_way.worked if vehicle.under_way else self.loading_at(depot)

    def longest_time_away(self, vehicle: Vehicle, depot: int) -> float:
        return vehicle.most_duration - self.time_before(vehicle, depot)

    def minds_duration(self, vehicle: Vehicle) -> bool:
        """Whether a shorter shift makes a better plan."""
        return self.is_balanced or vehicle.duration_cost > 0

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

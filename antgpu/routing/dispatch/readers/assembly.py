"""Putting a day's orders together from its stops, its fleet and the options."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from antgpu.errors import InputError, Option, warn
from antgpu.io.measures import names_a_time
from antgpu.io.units import Unit, split_amount
from antgpu.places import fields
from antgpu.places.distances import GLOBE
from antgpu.places.places import Places
from antgpu.places.streets import stops_by_position
from antgpu.places.times import duration
from antgpu.routing.dispatch.options import Rules, Sources, StopColumns
from antgpu.routing.dispatch.orders import USUAL_DETOUR, Orders, Vehicle
from antgpu.routing.dispatch.readers.clock import TimeColumn, TimeReader, shows_a_clock
from antgpu.routing.dispatch.readers.columns import Directions, Sheet, option_sheet
from antgpu.routing.dispatch.readers.depots import (
    called_depot,
    has_load,
    idle_depots,
    likely_depot,
    marked_depots,
    places_named,
    refuse_loaded_depots,
)
from antgpu.routing.dispatch.readers.doubts import refuse_doubts
from antgpu.routing.dispatch.readers.fleet import common_speed, under_rules, vehicles_in
from antgpu.routing.dispatch.readers.garages import ENDS, OF_THE_STOPS, Garages, depots_of_rows, with_garages
from antgpu.routing.dispatch.readers.lengths import LengthUnits
from antgpu.routing.dispatch.readers.loads import GENERAL, Load, loads_in
from antgpu.routing.dispatch.readers.matrices import Rows, naming, with_matrices
from antgpu.routing.dispatch.readers.review import check_order_of_times, input_notes, warn_of_loads
from antgpu.routing.dispatch.readers.selection import rows_left_out
from antgpu.routing.dispatch.readers.stop_sources import StopList, only
from antgpu.routing.dispatch.readers.stops import orders_in, stop_sheet
from antgpu.routing.dispatch.readers.windows import (
    Windows,
    night_of,
    refuse_afternoons_at_night,
    through_the_night,
    windows_in,
)
from antgpu.text import listed


def _with_shifts(fleet: Sequence[Vehicle], shifts: Windows) -> list[Vehicle]:
    return [
        vehicle._replace(earliest_start=float(start), latest_end=float(end))
        for vehicle, start, end in zip(fleet, *shifts, strict=True)
    ]


class Assembly:
    """Each step reads on from those before it."""

    def __init__(
        self, sources: Sources, rules: Rules, wanted: StopColumns, directions: Directions, fleet: Sheet | None
    ) -> None:
        self._sources = sources
        self._rules = rules
        self._wanted = wanted
        self._directions = directions
        self._fleet = fleet
        self._left_out: dict[Hashable, str] = {}
        self._has_first_row = True
        self._garages: Garages = {}
        self._windows: list[TimeColumn] = []

    def _todays_rows(self, stops: StopList) -> Rows:
        """Its findings stay in `_stops`."""
        places = stops.places
        sheet = self._stops = stop_sheet(places, self._directions, self._wanted, stops.delimiter)
        named = places_named(self._rules.depot or [], sheet, places.ids)
        depots = named or marked_depots(sheet) or called_depot(sheet, places.ids)
        left_out = rows_left_out(sheet, self._wanted.date, set(depots))
        self._left_out = {places.ids[row]: reason for row, reason in left_out.items()}
        self._has_first_row = 0 not in left_out
        kept = [row for row in range(len(places.ids)) if row not in left_out]
        if not kept:
            raise InputError("every row is done or cancelled, and none is a depot")
        places = only(places, kept) if left_out else places
        idle = [at for at, row in enumerate(kept) if row in depots or (row == 0 and not has_load(sheet, row))]
        has_matrix = self._sources.matrix is not None or self._sources.time_matrix is not None
        places, self._garages = with_garages(places, sheet, self._fleet, idle, can_add=not has_matrix)
        return Rows(places, kept, len(stops.places.ids))

    def _is_clock(self, places: Places, has_minutes: bool) -> bool:
        """Whether times are minutes, and not numbers in a unit of the user's own."""
        rules = self._rules
        sheets = [self._stops, self._fleet] if self._fleet else [self._stops]
        has_speed = rules.speed is not None or bool(self._fleet and self._fleet.columns_of(fields.SPEED))
        return (
            has_minutes
            or any(map(shows_a_clock, sheets))
            or duration(str(rules.max_duration)) is not None
            or (has_speed and bool(LengthUnits(places).unit or split_amount(str(rules.speed), "speed")[1]))
        )

    def _from_table(self, stops: StopList) -> Orders:
        with naming(self._sources.stops):
            rows = self._todays_rows(stops)
            if stops.streets:
                routed = stops_by_position(rows.places, stops.streets, self._wanted.skip_unreachable)
                rows = rows._replace(places=routed)
        has_streets_in_degrees = bool(rows.places.network) and rows.places.latlon is not None
        is_on_a_map = rows.places.metric == GLOBE or has_streets_in_degrees
        places, has_minutes = with_matrices(rows, self._sources, self._wanted)
        cells = places.rows or [()] * len(places.ids)
        self._stops = self._stops.with_rows(cells, list(map(repr, places.ids)))
        self._clock = TimeReader(is_on_a_map or self._is_clock(places, has_minutes))
        with naming(self._sources.stops):
            self._loads = loads_in(self._stops)
            orders, self._windows = orders_in(places, self._stops, self._loads, self._clock)
        return orders

    def _from_format(self, orders: Orders) -> Orders:
        """Of a VRPLIB or Solomon file."""
        count = len(orders.places.ids)
        self._stops = stop_sheet(orders.places, self._directions, self._wanted, ",")
        _, self._garages = with_garages(orders.places, self._stops, self._fleet, orders.depots, can_add=False)
        rows = Rows(orders.places, range(count), count)
        places, has_minutes = with_matrices(rows, self._sources, self._wanted)
        self._clock = TimeReader(self._is_clock(places, has_minutes))
        self._loads = [
            Load(name, name, GENERAL, None, amounts)
            for name, amounts in zip(orders.load_names, orders.demands.T, strict=True)
        ]
        has_matrix = places.metric != orders.places.metric or places.times is not None
        rounding = "none" if has_matrix else orders.rounding
        return replace(orders, places=places, times=places.times, rounding=rounding)

    def _fleet_by_options(self, own: Sequence[Vehicle]) -> list[Vehicle]:
        rules = self._rules
        fleet = [under_rules(vehicle, rules, self._loads, self._clock, self._length_units) for vehicle in own]
        if rules.vehicles and len(fleet) > 1:
            raise InputError("the file lists its vehicles, so ", Option("vehicles"), " does not apply")
        return [fleet[0]._replace(available=rules.vehicles)] if rules.vehicles else fleet

    def _vehicles(self, orders: Orders) -> list[Vehicle]:
        own = orders.fleet or [Vehicle([math.inf] * len(orders.load_names), available=None)]
        if not (sheet := self._fleet):
            return self._fleet_by_options(own)
        if self._rules.vehicles:
            raise InputError(
                "the fleet's table says how many vehicles there are, so leave out ", Option("vehicles")
            )
        if len({vehicle.kind() for vehicle in own}) > 1:
            raise InputError(
                "the file gives each vehicle its own rules, so ", Option("fleet"), " does not apply"
            )
        (usual,) = self._fleet_by_options(own[:1])
        with naming(self._sources.fleet):
            fleet, self._loads = vehicles_in(sheet, self._loads, usual, self._clock, self._length_units)
            shifts = self._clock.time_columns(sheet, fields.SHIFT_START, fields.SHIFT_END, fields.SHIFT)
            depots, end_depots = (
                depots_of_rows(sheet, end, self._garages, self._stops, orders.places.ids) for end in ENDS
            )
        fleet = _with_shifts(fleet, windows_in(shifts, len(fleet), self._clock.is_used))
        return [
            vehicle._replace(depot=depot, end_depot=end_depot)
            for vehicle, depot, end_depot in zip(fleet, depots, end_depots, strict=True)
        ]

    def _doubt_of_capacity(self) -> tuple[str | Option, ...]:
        if self._rules.capacity is None or self._loads:
            return ()
        numeric = [self._stops.header[it] for it in self._stops.others() if self._stops.holds_numbers(it)]
        among = f" among {listed(list(map(repr, numeric)))}" if numeric else ""
        return (
            Option("capacity"),
            f" limits nothing, since no column of loads was found{among}: name one, as with ",
            Option("column", f"{numeric[0] if numeric else 'NAME'}=demand"),
        )

    def _with_depots(self, orders: Orders) -> Orders:
        names = self._rules.depot or [it for it in self._garages.get(OF_THE_STOPS, ()) if it is not None][:1]
        ids = orders.places.ids
        usual = places_named(names, self._stops, ids) or list(orders.depots)
        stated = [*usual, *orders.depots]
        bases = [vehicle.depot for vehicle in orders.fleet]
        ends = [vehicle.end_depot for vehicle in orders.fleet]
        with naming(self._sources.stops):
            if not usual and None in bases:
                usual = [likely_depot(orders, self._stops, self._has_first_row)]
            # A row that is marked or called a depot is no stop, though no vehicle may start there.
            idle = (*orders.depots, *idle_depots(self._stops, ids)) if self._stops.header else ()
            depots = dict.fromkeys(depot for depot in (*usual, *bases, *ends, *idle) if depot is not None)
            orders = replace(orders, depots=list(depots), usual_depots=list(dict.fromkeys(usual)))
            refuse_loaded_depots(orders, self._stops, stated)
        return orders

    def _with_nights(self, orders: Orders) -> Orders:
        if not self._clock.is_used:
            return orders
        windows = Windows(orders.ready, orders.due)
        shifts = Windows(*np.transpose([(it.earliest_start, it.latest_end) for it in orders.fleet]))
        if not (night := night_of([windows.rows(orders.depots), shifts])):
            first_start = min(
                orders.hours_of(it, depot)[0] for it in orders.fleet for depot in orders.depots_of(it)
            )
            with naming(self._sources.stops):
                refuse_afternoons_at_night(self._stops, self._windows, orders, first_start)
            return orders
        ready, due = through_the_night(windows, night)
        fleet = _with_shifts(orders.fleet, through_the_night(shifts, night))
        return replace(orders, ready=ready, due=due, fleet=fleet)

    def _speed(self, orders: Orders) -> tuple[float, Unit | None] | None:
        of_fleet = common_speed(self._fleet, orders.fleet) if self._fleet else None
        if self._rules.speed is None:
            return of_fleet
        (speed,), unit = option_sheet("speed", self._rules.speed, fields.SPEED).amounts(0)
        if not speed > 0:
            raise InputError(Option("speed"), " must be above 0")
        return of_fleet or (float(speed), unit)

    def _with_pace(self, orders: Orders, speed: tuple[float, Unit | None] | None) -> Orders:
        """On a map, or with times of day, times are minutes and a speed is per hour."""
        if orders.times is not None and not speed:
            return replace(orders, pace=1.0)
        if orders.times is not None:
            network = orders.places.network
            if not network or names_a_time(network.weight or "") or self._sources.time_matrix is not None:
                raise InputError(
                    "the travel times are given, so ", Option("speed"), ", or a fleet's speed, does not apply"
                )
            orders = replace(orders, times=None)
        if not self._clock.is_used:
            if speed and orders.has_time_rules:
                warn(
                    "no time is written like 9:30 or has a unit, so ",
                    Option("speed"),
                    " is per unit of time, not per hour",
                )
            return replace(orders, pace=1 / speed[0] if speed else 1.0)
        if speed:
            return replace(orders, pace=self._length_units.pace(*speed))
        if orders.has_time_rules or orders.ready.any():
            unit = self._length_units.speed_unit()
            advice = f" in {unit.name if unit else 'distance units an hour'}, or "
            raise InputError(
                "there are times to keep, so give ", Option("speed"), advice, Option("time_matrix")
            )
        return replace(orders, pace=0.0)

    def _detour(self, places: Places) -> float:
        detour = self._rules.detour
        if detour not in (None, 1) and places.is_matrix:
            raise InputError(Option("detour"), " is for straight lines, and these distances are given")
        return detour or (USUAL_DETOUR if places.metric == GLOBE else 1.0)

    def orders(self, stops: Orders | StopList) -> Orders:
        orders = self._from_format(stops) if isinstance(stops, Orders) else self._from_table(stops)
        self._length_units = LengthUnits(orders.places)
        orders = replace(orders, fleet=self._vehicles(orders))
        speed = self._speed(orders)
        refuse_doubts(self._stops, self._fleet, self._doubt_of_capacity())
        orders = self._with_pace(self._with_nights(self._with_depots(orders)), speed)
        if unit := self._length_units.assumed:
            warn(
                f"the distances name no unit, and are taken to be in {unit.name}, as the rules are; see ",
                Option("length_unit"),
            )
        orders = replace(
            orders,
            places=replace(orders.places, length_unit=unit.name) if unit else orders.places,
            rounding=self._rules.rounding or orders.rounding,
            detour=self._detour(orders.places),
            counts_loading=orders.counts_loading and bool(orders.service[list(orders.depots)].any()),
            is_clock=self._clock.is_used,
            are_rows_numbers=bool(self._fleet) or len(orders.fleet) > 1,
            load_units=[load.unit_name for load in self._loads],
        )
        check_order_of_times(orders)
        warn_of_loads(orders)
        return replace(orders, notes=input_notes(orders, self._stops, self._fleet, self._left_out))

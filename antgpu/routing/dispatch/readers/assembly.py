"""Putting a day's orders together from its stops, its fleet and the options."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace

from antgpu.errors import InputError, Option, warn
from antgpu.io.units import split_amount
from antgpu.places import fields
from antgpu.places.distances import GLOBE
from antgpu.places.places import Places
from antgpu.places.streets import stops_by_position
from antgpu.places.times import duration
from antgpu.routing.dispatch.options import Rules, Sources, StopColumns
from antgpu.routing.dispatch.orders import USUAL_DETOUR, Orders
from antgpu.routing.dispatch.readers.breaks import with_breaks, with_breaks_in_shifts
from antgpu.routing.dispatch.readers.clock import TimeReader, shows_a_clock
from antgpu.routing.dispatch.readers.columns import Directions, Sheet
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
from antgpu.routing.dispatch.readers.fleet import speeds_in, under_rules, vehicles_in
from antgpu.routing.dispatch.readers.garages import ENDS, OF_THE_STOPS, Garages, depots_of_rows, with_garages
from antgpu.routing.dispatch.readers.lengths import LengthUnits
from antgpu.routing.dispatch.readers.loads import GENERAL, Load, loads_in
from antgpu.routing.dispatch.readers.matrices import Rows, naming, with_matrices
from antgpu.routing.dispatch.readers.nights import with_days_and_nights, with_shifts
from antgpu.routing.dispatch.readers.pickups import goods_in
from antgpu.routing.dispatch.readers.priorities import with_priorities, without_depots_rules
from antgpu.routing.dispatch.readers.replanning import Replanning
from antgpu.routing.dispatch.readers.review import check_order_of_times, input_notes, warn_of_loads
from antgpu.routing.dispatch.readers.selection import rows_left_out, rows_served
from antgpu.routing.dispatch.readers.skills import with_skills
from antgpu.routing.dispatch.readers.speeds import with_speeds
from antgpu.routing.dispatch.readers.stop_sources import StopList, only
from antgpu.routing.dispatch.readers.stops import StopWindows, orders_in, stop_sheet, windows_of_stops
from antgpu.routing.dispatch.readers.windows import windows_in
from antgpu.routing.dispatch.vehicles import Vehicle
from antgpu.text import listed


class Assembly:
    """Each step reads on from those before it."""

    def __init__(
        self,
        sources: Sources,
        rules: Rules,
        wanted: StopColumns,
        directions: Directions,
        fleet: Sheet | None,
        replanning: Replanning | None,
    ) -> None:
        self._sources = sources
        self._rules = rules
        self._wanted = wanted
        self._directions = directions
        self._fleet = fleet
        self._left_out: dict[Hashable, str] = {}
        self._has_first_row = True
        self._garages: Garages = {}
        self._windows: StopWindows | None = None
        self._replanning = replanning
        self._served: set[str] = set()  # the ids of the rows that are marked done
        self._visited: set[str] = set()  # and of those that an earlier plan has begun

    def _todays_rows(self, stops: StopList) -> Rows:
        """Its findings stay in `_stops`."""
        places = stops.places
        sheet = self._stops = stop_sheet(places, self._directions, self._wanted, stops.delimiter)
        named = places_named(self._rules.depot or [], sheet, places.ids)
        depots = named or marked_depots(sheet) or called_depot(sheet, places.ids)
        left_out = rows_left_out(sheet, self._wanted.date, set(depots))
        if replanning := self._replanning:
            self._served = {str(places.ids[row]) for row in rows_served(sheet)} & replanning.planned
            visited = self._visited = self._served | replanning.begun
            left_out = {
                row: reason for row, reason in left_out.items() if str(places.ids[row]) not in visited
            }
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
        is_paid_by_the_hour = bool(self._fleet and self._fleet.columns_of(fields.HOURLY_COST))
        return (
            has_minutes
            or is_paid_by_the_hour
            or any(map(shows_a_clock, sheets))
            or any(duration(str(it)) is not None for it in (rules.max_duration, rules.reload_time))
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
            begun = {row for row, id_ in enumerate(places.ids) if str(id_) in self._visited}
            goods = goods_in(self._stops, places, loads_in(self._stops), begun)
            self._loads = goods.loads
            self._windows = windows_of_stops(self._stops, self._clock)
            return orders_in(places, self._stops, goods, self._windows.windows, self._clock)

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
            fleet = with_breaks(sheet, fleet, self._clock)
            depots, end_depots = (
                depots_of_rows(sheet, end, self._garages, self._stops, orders.places.ids) for end in ENDS
            )
        fleet = with_shifts(fleet, windows_in(shifts, len(fleet), self._clock.is_used))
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

    def _detour(self, places: Places) -> float:
        detour = self._rules.detour
        if detour not in (None, 1) and places.is_matrix:
            raise InputError(Option("detour"), " is for straight lines, and these distances are given")
        return detour or (USUAL_DETOUR if places.metric == GLOBE else 1.0)

    def orders(self, stops: Orders | StopList) -> Orders:
        orders = self._from_format(stops) if isinstance(stops, Orders) else self._from_table(stops)
        self._length_units = LengthUnits(orders.places)
        orders = replace(orders, fleet=self._vehicles(orders))
        speeds = speeds_in(self._fleet) if self._fleet else None
        with naming(self._sources.stops):
            orders = with_priorities(with_skills(orders, self._stops, self._fleet), self._stops)
        refuse_doubts(self._stops, self._fleet, self._doubt_of_capacity())
        orders = replace(
            self._with_depots(orders), is_clock=self._clock.is_used, is_balanced=self._rules.balance
        )
        with naming(self._sources.stops):
            orders = with_days_and_nights(without_depots_rules(orders), self._windows)
        orders = replace(orders, fleet=with_breaks_in_shifts(orders))
        orders = with_speeds(orders, speeds, self._rules, self._sources, self._length_units)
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
            are_rows_numbers=bool(self._fleet) or len(orders.fleet) > 1,
            load_units=[load.unit_name for load in self._loads],
        )
        check_order_of_times(orders)
        warn_of_loads(orders)
        orders = replace(orders, notes=input_notes(orders, self._stops, self._fleet, self._left_out))
        return self._replanning.applied_to(orders, self._served) if self._replanning else orders

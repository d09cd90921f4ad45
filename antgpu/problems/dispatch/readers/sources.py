"""One way in for all that `dispatch` reads."""

import math
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from antgpu.collector import collector_paused
from antgpu.errors import InputError, Option, warn
from antgpu.io.files import check_input, read_text
from antgpu.io.network import find_nodes
from antgpu.io.tabular.frames import is_frame, table_of
from antgpu.io.tabular.loading import TABLE_SUFFIXES, load_table
from antgpu.io.tabular.table import Table
from antgpu.problems.dispatch.options import Rules, Sources, StopColumns
from antgpu.problems.dispatch.orders import Orders, Vehicle
from antgpu.problems.dispatch.readers.clock import Clock
from antgpu.problems.dispatch.readers.columns import Sheet
from antgpu.problems.dispatch.readers.fleet import read_fleet, under_rules
from antgpu.problems.dispatch.readers.initial import read_initial
from antgpu.problems.dispatch.readers.matrices import naming, read_times, read_travel, table_in
from antgpu.problems.dispatch.readers.review import review
from antgpu.problems.dispatch.readers.stops import orders_in
from antgpu.problems.dispatch.readers.units import METRES_IN, metres_in_a_length
from antgpu.problems.dispatch.readers.vrplib import read_solomon, read_vrplib
from antgpu.problems.dispatch.storage import read_stored_orders
from antgpu.problems.tours.distances import GLOBE, MATRIX
from antgpu.problems.tours.options import PlaceSources
from antgpu.problems.tours.places import Places
from antgpu.problems.tours.readers.files import is_solomons, places_in_table, stops_in_table
from antgpu.problems.tours.readers.objects import as_network, own_ids, places_from
from antgpu.problems.tours.readers.places_table import names_coordinates, read_places_table, read_stop_list

VRPLIB_SUFFIXES = (".vrp", ".vrplib", ".vrptw", ".tsp", ".atsp")
MINUTES_IN_AN_HOUR = 60


def _places_in(table: Table, sources: Sources, wanted: StopColumns, name: str) -> Places:
    if sources.streets is not None:
        return stops_in_table(table, wanted, as_network(sources.streets, wanted), name)
    if sources.matrix is None and sources.time_matrix is None:
        return places_in_table(table, wanted, name)
    if names_coordinates(table, wanted):
        return read_places_table(table, wanted, name, on_streets=sources.matrix is not None)
    stops = read_stop_list(table, wanted)
    return Places(stops.ids, MATRIX, np.empty(0), name=name, columns=stops.columns, rows=stops.rows)


def _from_places(places: Places, delimiter: str, wanted: StopColumns, clock: Clock) -> Orders:
    rows = places.rows or [()] * len(places.ids)
    return orders_in(
        places, Sheet(places.columns, rows, list(map(repr, places.ids)), clock, delimiter, wanted.decimal)
    )


def _read_stops(sources: Sources, wanted: StopColumns, clock: Clock) -> Orders:
    stops = sources.stops
    if is_frame(stops) and not hasattr(stops, "__geo_interface__"):
        places = _places_in(table_of(stops), sources, wanted, "plan")
        places = replace(places, ids=own_ids(stops, places.ids), skipped=own_ids(stops, places.skipped))
        return _from_places(places, ",", wanted, clock)
    if isinstance(stops, str | PathLike):
        path = Path(stops)
        suffix = path.suffix.lower()
        check_input(path)
        if suffix == ".txt" and is_solomons(path, wanted.encoding):
            return read_solomon(read_text(path, wanted.encoding), path.stem)
        if suffix in VRPLIB_SUFFIXES or (suffix == ".txt" and _has_sections(path, wanted.encoding)):
            return read_vrplib(read_text(path, wanted.encoding), path.stem)
        if suffix in TABLE_SUFFIXES:
            table = load_table(path, wanted.encoding, wanted.sheet)
            return _from_places(_places_in(table, sources, wanted, path.stem), table.delimiter, wanted, clock)
    return _from_places(
        places_from(PlaceSources(points=stops, streets=sources.streets), wanted), ",", wanted, clock
    )


def _has_sections(path: Path, encoding: str) -> bool:
    return "DEMAND_SECTION" in read_text(path, encoding)


def _with_matrices(orders: Orders, sources: Sources, wanted: StopColumns) -> Orders:
    places = orders.places
    times = None if sources.time_matrix is None else read_times(sources.time_matrix, wanted, places.ids)
    if sources.matrix is not None:
        travel = read_travel(sources.matrix, wanted, places.ids)
        distances = travel.distances
        times = travel.times if times is None else times
    elif times is not None and not places.values.size:
        distances = times
    else:
        return replace(orders, times=times)
    display = (
        None
        if places.is_matrix
        else places.values[:, :2]
        if places.latlon is None
        else places.latlon[:, ::-1]
    )
    places = replace(
        places,
        metric=MATRIX,
        values=distances,
        display=display,
        is_displayed_in_degrees=places.latlon is not None,
    )
    return replace(orders, places=places, times=times, rounding="none")


def _fleet(
    orders: Orders, sources: Sources, rules: Rules, wanted: StopColumns, clock: Clock
) -> list[Vehicle]:
    unlimited = Vehicle([math.inf] * len(orders.load_names), available=None)
    if sources.fleet is None:
        fleet = [under_rules(vehicle, rules, orders, clock) for vehicle in orders.fleet or [unlimited]]
        if rules.vehicles and len(fleet) > 1:
            raise InputError("the file lists its vehicles, so ", Option("vehicles"), " does not apply")
        return [fleet[0]._replace(available=rules.vehicles)] if rules.vehicles else fleet
    if rules.vehicles:
        raise InputError(
            "the fleet's table says how many vehicles there are, so leave out ", Option("vehicles")
        )
    usual = under_rules(unlimited, rules, orders, clock)
    with naming(sources.fleet):
        if not (table := table_in(sources.fleet, wanted.encoding)):
            raise InputError("a fleet is a table: CSV, a workbook or a DataFrame")
        fleet = read_fleet(table, orders, usual, clock, wanted.decimal)
        if not any(vehicle.available for vehicle in fleet):
            raise InputError("the fleet has no vehicles")
    return fleet


def _with_depots(orders: Orders, rules: Rules) -> Orders:
    usual = find_nodes(orders.places.ids, rules.depot or [], "depot") or list(orders.depots)
    bases = [vehicle.depot for vehicle in orders.fleet]
    ends = [vehicle.end_depot for vehicle in orders.fleet]
    if not usual and None in bases:
        if orders.places.skipped:
            raise InputError("some places were left out, so say which is the depot, with ", Option("depot"))
        usual = [0]
    depots = dict.fromkeys(depot for depot in (*usual, *bases, *ends) if depot is not None)
    return replace(orders, depots=list(depots), usual_depots=list(dict.fromkeys(usual)))


def _pace(orders: Orders, speed: float | None) -> float:
    """On a map, or with times of day, times are minutes and a speed is per hour."""
    places = orders.places
    weight = (places.network and places.network.weight) or ""
    if orders.times is not None or "time" in weight.lower():
        if speed:
            raise InputError("the travel times are given, so ", Option("speed"), " does not apply")
        return 1 / 60 if weight == "travel_time" else 1.0  # OSMnx gives seconds
    if not orders.is_clock:
        if speed and orders.has_time_rules:
            warn(
                "no time is written like 9:30 or has a unit, so ",
                Option("speed"),
                " is per unit of time, not per hour",
            )
        return 1 / (speed or 1)
    if speed:
        metres = metres_in_a_length(places)
        return MINUTES_IN_AN_HOUR / speed * (metres / METRES_IN["km"] if metres else 1)
    if orders.has_time_rules or orders.ready.any():
        unit = "km/h" if places.latlon is not None else "distance units an hour"
        raise InputError(
            "there are times to keep, so give ", Option("speed"), f" in {unit}, or ", Option("time_matrix")
        )
    return 0.0


def read_orders(sources: Sources, rules: Rules, wanted: StopColumns) -> Orders:
    if sources.stops is None:
        raise InputError("there are no stops: give a file or a DataFrame")
    if isinstance(sources.stops, str | PathLike) and Path(sources.stops).suffix == ".npz":
        for name in sorted({*rules.model_fields_set, *sources.model_fields_set} - {"stops"}):
            raise InputError(
                "a run folder's orders hold their own rules, so ", Option(name), " does not apply"
            )
        return read_stored_orders(Path(sources.stops))
    if sources.streets is not None and sources.matrix is not None:
        raise InputError("give ", Option("streets"), " or ", Option("matrix"), ", not both")
    clock = Clock()
    with naming(sources.stops), collector_paused():
        orders = _read_stops(sources, wanted, clock)
    if sources.streets is not None and not orders.places.network:
        raise InputError(Option("streets"), " needs the stops as a table")
    is_on_a_map = orders.places.metric == GLOBE or (
        orders.places.latlon is not None and bool(orders.places.network)
    )
    orders = _with_matrices(orders, sources, wanted)
    orders = replace(orders, fleet=_fleet(orders, sources, rules, wanted, clock))
    orders = replace(
        _with_depots(orders, rules),
        rounding=rules.rounding or orders.rounding,
        is_clock=clock.is_used or is_on_a_map,
        are_rows_numbers=sources.fleet is not None or len(orders.fleet) > 1,
    )
    orders = replace(orders, pace=_pace(orders, rules.speed))
    review(orders, clock)
    if sources.initial is None:
        return orders
    return replace(orders, initial=read_initial(sources.initial, orders, wanted.encoding))

"""The places of a day's work, from whatever holds them. Their rules are read later."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from antgpu.errors import InputError, Option
from antgpu.io.files import check_input, is_workbook, read_text
from antgpu.io.network import Network
from antgpu.io.tabular.table import Table
from antgpu.places.options import PlaceSources
from antgpu.places.places import Places
from antgpu.places.readers.files import holds_places, is_solomons, places_in_table, stops_in_table, table_in
from antgpu.places.readers.objects import as_network, places_from, with_own_ids
from antgpu.places.readers.places_table import (
    names_coordinates,
    node_header_index,
    read_places_table,
    read_stop_list,
)
from antgpu.routing.dispatch.options import Sources, StopColumns
from antgpu.routing.dispatch.orders import Orders
from antgpu.routing.dispatch.readers.both_ends import with_a_row_for_each_end
from antgpu.routing.dispatch.readers.fleet_table import is_plainly_a_fleet
from antgpu.routing.dispatch.readers.formats import read_numeric_format
from antgpu.routing.dispatch.readers.vrplib import read_solomon, read_vrplib

VRPLIB_SUFFIXES = (".vrp", ".vrplib", ".vrptw", ".tsp", ".atsp")


class StopList(NamedTuple):
    places: Places
    delimiter: str = ","
    streets: Network | None = None  # on which the places have yet to be found


def _in_table(table: Table, sources: Sources, wanted: StopColumns, name: str) -> StopList:
    streets = None if sources.streets is None else as_network(sources.streets, wanted)
    if streets and (node_header_index(table) is not None or not names_coordinates(table, wanted)):
        return StopList(stops_in_table(table, wanted, streets, name), table.delimiter)
    if streets is None and sources.matrix is None and sources.time_matrix is None:
        places = places_in_table(table, wanted, name)
    elif names_coordinates(table, wanted):
        has_own_units = bool(streets) or sources.matrix is not None
        places = read_places_table(table, wanted, name, on_streets=has_own_units)
    else:
        places = read_stop_list(table, wanted, name)
    return StopList(places, table.delimiter, streets)


def _holds_stops(table: Table, sources: Sources, wanted: StopColumns) -> bool:
    """Beside a matrix, they need no positions."""
    table = with_a_row_for_each_end(table, {})
    if sources.matrix is None and sources.time_matrix is None:
        has_nodes = sources.streets is not None and node_header_index(table) is not None
        suits = has_nodes or holds_places(table, wanted)
    else:
        has_rows = sum(len(row.cells) > 1 for row in table.rows) > 1
        suits = has_rows and (names_coordinates(table, wanted) or not holds_places(table, wanted))
    return suits and not is_plainly_a_fleet(table)


def _orders_in_file(path: Path, encoding: str) -> Orders | None:
    """If its format has rules of its own."""
    suffix = path.suffix.lower()
    check_input(path)
    if not (is_workbook(path) or suffix == ".npy") and (orders := read_numeric_format(path, encoding)):
        return orders
    if suffix == ".txt" and is_solomons(path, encoding):
        return read_solomon(read_text(path, encoding), path.stem)
    if suffix in VRPLIB_SUFFIXES or (suffix == ".txt" and "DEMAND_SECTION" in read_text(path, encoding)):
        return read_vrplib(read_text(path, encoding), path.stem)
    return None


def load_stops(sources: Sources, wanted: StopColumns, meanings: Mapping[str, str]) -> Orders | StopList:
    stops = sources.stops
    is_file = isinstance(stops, str | PathLike)
    if is_file and (orders := _orders_in_file(Path(stops), wanted.encoding)):
        if sources.streets is not None:
            raise InputError(Option("streets"), " needs the stops as a table")
        return orders
    suits = partial(_holds_stops, sources=sources, wanted=wanted)
    if hasattr(stops, "__geo_interface__") or not (table := table_in(stops, wanted, suits, wanted.sheet)):
        return StopList(places_from(PlaceSources(points=stops, streets=sources.streets), wanted))
    by_ends = with_a_row_for_each_end(table, meanings)
    found = _in_table(by_ends, sources, wanted, Path(stops).stem if is_file else "plan")
    return (
        found if is_file or by_ends is not table else found._replace(places=with_own_ids(stops, found.places))
    )


def only(places: Places, kept: Sequence[int]) -> Places:
    rows = list(kept)
    pairs = np.ix_(rows, rows)
    return replace(
        places,
        ids=[places.ids[row] for row in rows],
        values=places.values[pairs if places.is_matrix else rows] if places.values.size else places.values,
        rows=[places.rows[row] for row in rows],
        display=None if places.display is None else places.display[rows],
        nodes=places.nodes[rows] if places.nodes.size else places.nodes,
        times=None if places.times is None else places.times[pairs],
    )

"""The places of a day's work, from whatever holds them. Their rules are read later."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from antgpu.errors import InputError, Option
from antgpu.io.files import check_input, read_text
from antgpu.io.network import Network
from antgpu.io.tabular.frames import table_in_object
from antgpu.io.tabular.loading import TABLE_SUFFIXES, load_table
from antgpu.io.tabular.table import Table
from antgpu.places.distances import MATRIX
from antgpu.places.options import PlaceSources
from antgpu.places.places import Places
from antgpu.places.readers.files import holds_places, is_solomons, places_in_table, stops_in_table
from antgpu.places.readers.objects import as_network, own_ids, places_from
from antgpu.places.readers.places_table import (
    names_coordinates,
    names_nodes,
    read_places_table,
    read_stop_list,
)
from antgpu.routing.dispatch.options import Sources, StopColumns
from antgpu.routing.dispatch.orders import Orders
from antgpu.routing.dispatch.readers.fleet_table import is_plainly_a_fleet
from antgpu.routing.dispatch.readers.formats import refuse_exchange_format
from antgpu.routing.dispatch.readers.vrplib import read_solomon, read_vrplib

VRPLIB_SUFFIXES = (".vrp", ".vrplib", ".vrptw", ".tsp", ".atsp")


class StopList(NamedTuple):
    places: Places
    delimiter: str = ","
    streets: Network | None = None  # on which the places have yet to be found


def _in_table(table: Table, sources: Sources, wanted: StopColumns, name: str) -> StopList:
    streets = None if sources.streets is None else as_network(sources.streets, wanted)
    if streets and (names_nodes(table) or not names_coordinates(table, wanted)):
        return StopList(stops_in_table(table, wanted, streets, name), table.delimiter)
    if streets is None and sources.matrix is None and sources.time_matrix is None:
        places = places_in_table(table, wanted, name)
    elif names_coordinates(table, wanted):
        places = read_places_table(
            table, wanted, name, on_streets=bool(streets) or sources.matrix is not None
        )
    else:
        stops = read_stop_list(table, wanted)
        places = Places(stops.ids, MATRIX, np.empty(0), name=name, columns=stops.columns, rows=stops.rows)
    return StopList(places, table.delimiter, streets)


def _test_of_sheets(sources: Sources, wanted: StopColumns) -> Callable[[Table], bool]:
    def has_positions(table: Table) -> bool:
        if sources.streets is not None and names_nodes(table):
            return True
        return holds_places(table, wanted)

    def is_a_list(table: Table) -> bool:
        has_rows = sum(len(row.cells) > 1 for row in table.rows) > 1
        return has_rows and (names_coordinates(table, wanted) or not holds_places(table, wanted))

    suits = has_positions if sources.matrix is None and sources.time_matrix is None else is_a_list
    return lambda table: suits(table) and not is_plainly_a_fleet(table)


def _in_file(path: Path, sources: Sources, wanted: StopColumns) -> Orders | StopList | None:
    suffix = path.suffix.lower()
    check_input(path)
    refuse_exchange_format(path, wanted.encoding)
    text = partial(read_text, path, wanted.encoding)
    if suffix == ".txt" and is_solomons(path, wanted.encoding):
        return read_solomon(text(), path.stem)
    if suffix in VRPLIB_SUFFIXES or (suffix == ".txt" and "DEMAND_SECTION" in text()):
        return read_vrplib(text(), path.stem)
    if suffix not in TABLE_SUFFIXES:
        return None
    table = load_table(
        path, wanted.encoding, wanted.sheet, wanted.hidden_rows, _test_of_sheets(sources, wanted)
    )
    return _in_table(table, sources, wanted, path.stem)


def load_stops(sources: Sources, wanted: StopColumns) -> Orders | StopList:
    """Whole orders, if the file's format has rules of its own."""
    stops = sources.stops
    if not hasattr(stops, "__geo_interface__") and (table := table_in_object(stops)):
        found = _in_table(table, sources, wanted, "plan")
        ids, skipped = (own_ids(stops, it) for it in (found.places.ids, found.places.skipped))
        return found._replace(places=replace(found.places, ids=ids, skipped=skipped))
    loaded = _in_file(Path(stops), sources, wanted) if isinstance(stops, str | PathLike) else None
    if isinstance(loaded, Orders) and sources.streets is not None:
        raise InputError(Option("streets"), " needs the stops as a table")
    return loaded or StopList(places_from(PlaceSources(points=stops, streets=sources.streets), wanted))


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

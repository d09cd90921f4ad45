"""One way in for every kind of file that `solve` and `tune` read."""

from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from antgpu.collector import collector_paused
from antgpu.errors import InputError, Option, blaming, warn
from antgpu.io.edge_layout import lists_edges
from antgpu.io.edge_list import read_edges
from antgpu.io.files import check_input, is_workbook, read_lines, read_text
from antgpu.io.graphs import GraphOptions, read_graph_file
from antgpu.io.lookalikes import likeness
from antgpu.io.network import Network
from antgpu.io.tabular.frames import is_frame, is_records, table_of
from antgpu.io.tabular.headers import HEADER_ROWS, has_columns
from antgpu.io.tabular.loading import TABLE_SUFFIXES, Suits, load_table
from antgpu.io.tabular.numbers import is_counting
from antgpu.io.tabular.table import Table
from antgpu.places.distances import PLANE
from antgpu.places.options import Columns
from antgpu.places.places import Places, places_at, places_in_matrix
from antgpu.places.readers.geojson import parse_json, read_geojson
from antgpu.places.readers.matrix_layout import Grid, find_grid
from antgpu.places.readers.matrix_table import read_matrix_table
from antgpu.places.readers.pairs import places_in_pairs
from antgpu.places.readers.places_table import names_coordinates, read_node_table, read_places_table
from antgpu.places.readers.tsplib import OTHER_KINDS, read_tsplib
from antgpu.places.storage import read_stored_places
from antgpu.places.streets import places_on_network, stops_by_node, stops_by_position
from antgpu.places.travel import as_travelled

REFUSED = {".vrp": "CVRP", ".sop": "SOP", ".hcp": "HCP", ".tour": "TOUR"}
STREET_SUFFIXES = (".graphml", ".gr")
GEOJSON_SUFFIXES = (".geojson", ".json")
TABLE_OPTIONS = ("id", "lat", "lon", "source", "target", "labels", "sheet", "hidden_rows")


def _refuse_options(wanted: Columns, names: tuple[str, ...], content: str) -> None:
    for name in names:
        if getattr(wanted, name) is not None:
            raise InputError(Option(name), f" does not apply to {content}")


def _is_square_by_chance(grid: Grid, table: Table, wanted: Columns) -> bool:
    """A few places, or a few pairs, can have as many rows as columns."""
    if grid.labels_match or wanted.labels is not None:
        return False
    if names_coordinates(table, wanted):
        return not (grid.is_hollow and len(grid.rows) > 3 and not grid.margin)
    if grid.is_hollow:
        return False
    three_numbered_rows = len(grid.rows) == 3 and is_counting([row.cell(0) for row in grid.rows])
    return len(grid.rows) == 2 or three_numbered_rows or lists_edges(table)


def places_in_table(table: Table, wanted: Columns, name: str) -> Places:
    """A matrix, a list of pairs, or a place to a row: whichever the table holds."""
    is_pairs = bool(wanted.source or wanted.target)
    grid = None if is_pairs or wanted.lat or wanted.lon else find_grid(table, wanted.labels)
    if grid and not _is_square_by_chance(grid, table, wanted):
        _refuse_options(wanted, ("weight",), "a matrix")
        return read_matrix_table(grid, table.delimiter, wanted.decimal, wanted.labels is not None, name)
    if is_pairs or (not names_coordinates(table, wanted) and lists_edges(table)):
        _refuse_options(wanted, ("id", "lat", "lon"), "a list of pairs")
        return places_in_pairs(read_edges(table, wanted), name, wanted.skip_unreachable)
    _refuse_options(wanted, ("weight",), "places with coordinates")
    return read_places_table(table, wanted, name)


def _has_chosen_columns(table: Table, wanted: Columns) -> bool:
    choices = (wanted.id, wanted.lat, wanted.lon, wanted.source, wanted.target)
    return any(has_columns(row, *choices) for row in table.rows[:HEADER_ROWS])


def holds_places(table: Table, wanted: Columns) -> bool:
    """Whether a sheet is plainly a matrix, a list of pairs or places. It may still have faults."""
    if len(table.rows) < 2 or not _has_chosen_columns(table, wanted):
        return False
    try:
        if wanted.source or names_coordinates(table, wanted) or lists_edges(table):
            return True
        grid = find_grid(table, None)
    except InputError:  # two columns of latitudes, or a matrix that is cut off
        return True
    return bool(grid and len(grid.rows) > 1 and (grid.labels_match or grid.is_hollow))


def _holds_stops(table: Table, wanted: Columns) -> bool:
    if not _has_chosen_columns(table, wanted):
        return False
    try:
        return names_coordinates(table, wanted) or bool(read_node_table(table, wanted))
    except InputError:
        return True


def table_in(
    source: Any, wanted: Columns, suits: Suits, sheet: str | None = None, sheet_option: str = "sheet"
) -> Table | None:
    """If the source is a table's path, a DataFrame or a list of dicts."""
    if isinstance(source, str | PathLike) and Path(source).suffix.lower() in TABLE_SUFFIXES:
        check_input(Path(source))
        return load_table(Path(source), wanted.encoding, sheet, wanted.hidden_rows, suits, sheet_option)
    return table_of(source) if is_frame(source) or is_records(source) else None


def _read_array(path: Path) -> Places:
    try:
        array = np.atleast_2d(np.load(path, allow_pickle=False))
    except (ValueError, EOFError):
        raise InputError("this is not a whole NumPy array of numbers") from None
    numbers = range(1, len(array) + 1)
    is_square = array.shape == (len(array),) * 2
    if is_square and (len(array) > 3 or not array.diagonal().any()):
        return places_in_matrix(array, numbers, copy=False, name=path.stem)
    return places_at(array, PLANE, numbers, name=path.stem)


def is_solomons(path: Path, encoding: str) -> bool:
    """Whether it has the layout of Solomon's vehicle routing problems."""
    if is_workbook(path):
        return False
    first_lines = islice(read_lines(path, encoding), HEADER_ROWS)
    return any(line.upper().split() == ["NUMBER", "CAPACITY"] for line in first_lines)


def _read_file(path: Path, wanted: Columns) -> Places:
    suffix = path.suffix.lower()
    if suffix in REFUSED:
        kind = OTHER_KINDS[REFUSED[suffix]]
        raise InputError(f"a {suffix} file is {kind}: only TSP and ATSP can be solved")
    check_input(path)
    if suffix == ".txt" and is_solomons(path, wanted.encoding):
        raise InputError(f"a Solomon file is {OTHER_KINDS['VRPTW']}")
    if table := table_in(path, wanted, partial(holds_places, wanted=wanted), wanted.sheet):
        return places_in_table(table, wanted, path.stem)
    if suffix in GEOJSON_SUFFIXES:
        _refuse_options(wanted, (*TABLE_OPTIONS[1:], "weight"), "GeoJSON")
        return read_geojson(parse_json(read_text(path, wanted.encoding)), wanted, path.stem)
    _refuse_options(wanted, TABLE_OPTIONS, f"a {suffix} file")
    if suffix in STREET_SUFFIXES:
        return places_on_network(read_streets(path, wanted), path.stem, wanted.skip_unreachable)
    _refuse_options(wanted, ("weight",), f"a {suffix} file")
    if suffix == ".npz":
        return read_stored_places(path)
    if suffix == ".npy":
        return _read_array(path)
    if suffix in (".tsp", ".atsp"):
        return read_tsplib(read_text(path, wanted.encoding), path.stem)
    raise InputError(
        f"cannot read {suffix or 'such'} files: give .tsp, .atsp, .csv, .xlsx, .ods, .geojson, .npy, "
        ".graphml or .gr"
    )


def read_places(path: Path, wanted: Columns) -> Places:
    with blaming(path), collector_paused():
        return _read_file(path, wanted)


def read_streets(path: Path, wanted: Columns) -> Network:
    """The options for edges go to the streets, since the stops have none."""
    how = GraphOptions.picked_from(wanted.model_dump(exclude={"sheet"}))
    network = read_graph_file(path, how, for_routes=True)
    with blaming(path):
        return as_travelled(network, wanted)


def stops_in_table(table: Table, wanted: Columns, streets: Network, name: str) -> Places:
    if not (wanted.lat or wanted.lon) and (stops := read_node_table(table, wanted)):
        known = {*map(str, streets.nodes), *streets.aliases}
        nodes = [node if node in known else likeness(str(node)) for node in stops.nodes]  # pandas writes 7.0
        if known.issuperset(nodes):
            stops = stops._replace(nodes=nodes)
        if known.issuperset(nodes) or not names_coordinates(table, wanted):
            return stops_by_node(stops, streets, name, wanted.skip_unreachable)
        stray = next(node for node in stops.nodes if node not in known)
        warn(f"the node {stray!r} is not in the streets, so all stops are matched by position")
    if len(table.rows[-1].cells) == 1:
        raise InputError("stops need a column called node, or columns of coordinates")
    points = read_places_table(table, wanted, name, on_streets=True)
    return stops_by_position(points, streets, wanted.skip_unreachable)


def read_stops(path: Path, wanted: Columns, streets: Network) -> Places:
    with blaming(path):
        if table := table_in(path, wanted, partial(_holds_stops, wanted=wanted), wanted.sheet):
            return stops_in_table(table, wanted, streets, path.stem)
        points = _read_file(path, wanted.model_copy(update=dict.fromkeys(("weight", "source", "target"))))
        return stops_by_position(points, streets, wanted.skip_unreachable)

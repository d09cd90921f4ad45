"""Places from what a Python program hands to `solve`."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from antgpu.errors import InputError, Option, warn
from antgpu.io.attributes import network_from_networkx
from antgpu.io.edge_layout import SAMPLE_ROWS, lists_edges
from antgpu.io.lookalikes import likeness
from antgpu.io.network import Network
from antgpu.io.tabular.frames import is_frame, is_records, own_objects, row_labels, table_of
from antgpu.io.tabular.headers import plain_name
from antgpu.io.tabular.totals import says_total
from antgpu.places.distances import GLOBE, PLANE
from antgpu.places.options import Columns, PlaceSources
from antgpu.places.places import Places, places_at, places_in_matrix
from antgpu.places.readers.files import (
    places_in_table,
    read_places,
    read_stops,
    read_streets,
    stops_in_table,
)
from antgpu.places.readers.geojson import read_geojson
from antgpu.places.readers.place_doubts import warn_of_degrees
from antgpu.places.readers.places_table import names_coordinates
from antgpu.places.streets import Stops, places_on_network, stops_by_node, stops_by_position
from antgpu.places.travel import as_travelled

NAME = "tour"
_ID_NAME = re.compile(".*(id|node)")


def _ends_in_totals(frame: Any) -> bool:
    return len(frame) > 1 and says_total(str(frame.index[-1]))


def _is_plain_array(frame: Any, wanted: Columns) -> bool:
    """Whether a DataFrame is two or three coordinates and says nothing more. It is then read as an array."""
    names = [str(name).lower() for name in frame.columns]
    is_numeric = all(dtype.kind in "iuf" for dtype in frame.dtypes)
    chooses_columns = wanted.id or wanted.lat or wanted.source or wanted.labels
    if not is_numeric or len(names) not in (2, 3) or chooses_columns or _ends_in_totals(frame):
        return False
    if {*names} <= {"x", "y", "z"}:
        return True
    sample = table_of(frame.head(SAMPLE_ROWS))
    is_labelled_matrix = frame.index.dtype.kind not in "iu" and {*frame.index} == {*frame.columns}
    has_ids = any(_ID_NAME.fullmatch(plain_name(name)) for name in names)
    return not (is_labelled_matrix or has_ids or names_coordinates(sample, wanted) or lists_edges(sample))


def _own_ids(frame: Any, ids: Sequence[Hashable]) -> list[Hashable]:
    """Where a file's places would go by row number, a frame's go by its index, and dicts by position."""
    if all(isinstance(id_, str) for id_ in ids):
        return own_objects(frame, ids)
    labels = row_labels(frame)
    return [labels[int(str(number)) - 1] for number in ids]


def with_own_ids(frame: Any, places: Places) -> Places:
    return replace(places, ids=_own_ids(frame, places.ids), skipped=_own_ids(frame, places.skipped))


def _in_array(points: Any) -> Places:
    places = places_at(points, PLANE)
    values = places.values
    names_axes = is_frame(points) and {str(name).lower() for name in points.columns} <= {"x", "y", "z"}
    if np.array_equal(values, values.T) and values.any() and not (values.diagonal().any() or names_axes):
        raise InputError(
            "the array could be points or distances: give distances as ",
            Option("matrix"),
            ", or points as a DataFrame or dicts with x and y",
        )
    if is_frame(points):
        warn_of_degrees(values, list(map(str, points.columns)))
    return places


def _on_globe(latlon: Any) -> Places:
    is_swapped = is_frame(latlon) and plain_name(str(latlon.columns[-1])).startswith("lat")
    return places_at(latlon.iloc[:, ::-1] if is_swapped else latlon, GLOBE)


def _in_matrix(matrix: Any) -> Places:
    """A DataFrame's columns go by their labels, but its places are still known by row."""
    if is_records(matrix):
        raise InputError(Option("matrix"), " takes an array: give a list of dicts as the first argument")
    if not is_frame(matrix) or len(matrix) != len(matrix.columns):
        return places_in_matrix(matrix)
    rows = [likeness(str(label)) for label in matrix.index]
    columns = {likeness(str(label)): column for column, label in enumerate(matrix.columns)}
    if len(columns) == len(rows) and columns.keys() == {*rows}:
        matrix = matrix.iloc[:, [columns[label] for label in rows]]
    if _ends_in_totals(matrix) and matrix.iloc[-1, -1] > max(0, matrix.iloc[0, 0]):
        warn("the row and the column of totals are left out")
        matrix = matrix.iloc[:-1, :-1]
    return places_in_matrix(matrix)


def as_network(graph: Any, wanted: Columns) -> Network:
    if isinstance(graph, str | PathLike):
        return read_streets(Path(graph), wanted)
    if not isinstance(graph, Network):
        graph = network_from_networkx(graph, wanted.weight, for_routes=True)
    return as_travelled(graph, wanted)


def _from_points(points: Any, wanted: Columns) -> Places:
    if hasattr(points, "is_directed") and len(points) < 2:
        return places_in_matrix(np.zeros((len(points),) * 2), list(points))
    if hasattr(points, "is_directed") or isinstance(points, Network):
        return places_on_network(as_network(points, wanted), NAME, wanted.skip_unreachable)
    if isinstance(document := getattr(points, "__geo_interface__", points), dict):
        return read_geojson(document, wanted, NAME)
    return _in_array(points)


def _is_list_of_nodes(points: Any, network: Network) -> bool:
    """Nodes may be pairs of numbers, as those of a grid are."""
    if not isinstance(points, list | tuple | np.ndarray):
        return False
    are_tuples = all(isinstance(point, tuple) for point in points)
    return all(map(np.isscalar, points)) or (are_tuples and {*points} <= {*network.nodes})


def places_from(sources: PlaceSources, wanted: Columns) -> Places:
    choices = sources.file, sources.points, sources.latlon, sources.matrix
    if sum(choice is not None for choice in choices) != 1:
        raise InputError("give one of points, a graph or a file; latlon; or matrix")
    points = sources.file or sources.points
    network = None if sources.streets is None else as_network(sources.streets, wanted)
    if isinstance(points, Places):
        return points
    if isinstance(points, str | PathLike):
        return read_stops(Path(points), wanted, network) if network else read_places(Path(points), wanted)
    is_table = is_records(points) or (is_frame(points) and not hasattr(points, "__geo_interface__"))
    if is_table and network:
        return with_own_ids(points, stops_in_table(table_of(points), wanted, network, NAME))
    if is_table and (is_records(points) or not _is_plain_array(points, wanted)):
        return with_own_ids(points, places_in_table(table_of(points), wanted, NAME))
    if network and _is_list_of_nodes(points, network):
        nodes = list(dict.fromkeys(points))
        return stops_by_node(Stops(nodes, nodes), network, NAME, wanted.skip_unreachable)
    if points is None:
        places = _in_matrix(sources.matrix) if sources.latlon is None else _on_globe(sources.latlon)
    else:
        places = _from_points(points, wanted)
    return stops_by_position(places, network, wanted.skip_unreachable) if network else places

"""Places from what a Python program hands to `solve`."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from antgpu.errors import InputError, Option, warn
from antgpu.formats.geojson import read_geojson
from antgpu.formats.places_table import Columns
from antgpu.formats.tabular.frames import is_frame, own_objects, table_of
from antgpu.formats.tabular.headers import plain_name
from antgpu.formats.tour_inputs import places_in_table, read_places, read_stops, read_streets, stops_in_table
from antgpu.problems.attributes import network_from_networkx
from antgpu.problems.network import Network
from antgpu.problems.tours.distances import GLOBE, PLANE
from antgpu.problems.tours.places import Places, places_at, places_in_matrix
from antgpu.problems.tours.streets import Stops, places_on_network, stops_by_node, stops_by_position

NAME = "tour"
_TELLING_NAME = re.compile(".*(lat|latitude|id|node)|from|source|origin|u")


def _is_plain_array(frame: Any, wanted: Columns) -> bool:
    """Whether a DataFrame is two or three coordinates and says nothing more. It is then read as an array."""
    names = [plain_name(str(name)) for name in frame.columns]
    is_numeric = all(dtype.kind in "iuf" for dtype in frame.dtypes)
    if (
        not is_numeric
        or len(names) not in (2, 3)
        or wanted.id
        or wanted.lat
        or wanted.source
        or wanted.labels
    ):
        return False
    if {"x", "y"} <= {*names}:
        return {*names} <= {"x", "y", "z"}
    is_labelled_matrix = frame.index.dtype.kind not in "iu" and {*frame.index} == {*frame.columns}
    return not (is_labelled_matrix or any(map(_TELLING_NAME.fullmatch, names)))


def _own_ids(frame: Any, ids: Sequence[Hashable]) -> list[Hashable]:
    """Where a file's places would go by row number, a frame's go by its index."""
    if all(isinstance(id_, str) for id_ in ids):
        return own_objects(frame, ids)
    labels = frame.index.tolist() if frame.index.is_unique else range(len(frame))
    return [labels[int(str(number)) - 1] for number in ids]


def _in_frame(frame: Any, wanted: Columns, streets: Network | None) -> Places:
    table = table_of(frame)
    places = stops_in_table(table, wanted, streets, NAME) if streets else places_in_table(table, wanted, NAME)
    return replace(places, ids=_own_ids(frame, places.ids), skipped=_own_ids(frame, places.skipped))


def _in_array(points: Any) -> Places:
    places = places_at(points, PLANE)
    values = places.values
    if np.array_equal(values, values.T) and values.any() and not values.diagonal().any():
        warn("the array is read as points; give distances as ", Option("matrix"))
    return places


def _on_globe(latlon: Any) -> Places:
    is_swapped = is_frame(latlon) and plain_name(str(latlon.columns[-1])).startswith("lat")
    return places_at(latlon.iloc[:, ::-1] if is_swapped else latlon, GLOBE)


def _in_matrix(matrix: Any) -> Places:
    has_labels = is_frame(matrix) and matrix.index.is_unique and {*matrix.index} == {*matrix.columns}
    return places_in_matrix(matrix[matrix.index] if has_labels else matrix)


def _as_network(graph: Any, wanted: Columns) -> Network:
    if isinstance(graph, str | PathLike):
        return read_streets(Path(graph), wanted)
    return graph if isinstance(graph, Network) else network_from_networkx(graph, wanted.weight)


def _from_points(points: Any, wanted: Columns) -> Places:
    if hasattr(points, "is_directed") and len(points) < 2:
        return places_in_matrix(np.zeros((len(points),) * 2), list(points))
    if hasattr(points, "is_directed") or isinstance(points, Network):
        return places_on_network(_as_network(points, wanted), NAME, wanted.skip_unreachable)
    if isinstance(document := getattr(points, "__geo_interface__", points), dict):
        return read_geojson(document, wanted, NAME)
    return _in_array(points)


def _is_list_of_nodes(points: Any) -> bool:
    return isinstance(points, list | tuple | np.ndarray) and all(map(np.isscalar, points))


def places_from(points: Any, latlon: Any, matrix: Any, streets: Any, wanted: Columns) -> Places:
    if sum(given is not None for given in (points, latlon, matrix)) != 1:
        raise InputError("give one of points, a graph or a path; latlon=; or matrix=")
    network = None if streets is None else _as_network(streets, wanted)
    if isinstance(points, str | PathLike):
        return read_stops(Path(points), wanted, network) if network else read_places(Path(points), wanted)
    if is_frame(points) and not hasattr(points, "__geo_interface__") and not _is_plain_array(points, wanted):
        return _in_frame(points, wanted, network)
    if network and _is_list_of_nodes(points):
        nodes = list(dict.fromkeys(points))
        return stops_by_node(Stops(nodes, nodes), network, NAME, wanted.skip_unreachable)
    if points is None:
        places = _in_matrix(matrix) if latlon is None else _on_globe(latlon)
    else:
        places = _from_points(points, wanted)
    return stops_by_position(places, network, wanted.skip_unreachable) if network else places

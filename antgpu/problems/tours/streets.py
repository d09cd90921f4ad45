"""Places on a graph, with its shortest paths as their distances."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from antgpu.errors import InputError, Option, warn
from antgpu.io.network import Network, find_nodes
from antgpu.problems.tours.distances import EARTH_KM, PLANE, unit_vectors
from antgpu.problems.tours.places import MOST_MATRIX_PLACES, Places, check_count, places_in_matrix
from antgpu.problems.tours.routing import distances_between
from antgpu.text import counted, listed

FAR_METRES = 250
FAR_EDGES = 3  # times the median edge, for a map whose nodes are sparse or whose units are unknown
MOST_LISTED = 20
OFFER_TO_SKIP = ("; ", Option("skip_unreachable", True), " leaves out such places, and lists them")


class Stops(NamedTuple):
    ids: Sequence[Hashable]
    nodes: Sequence[Hashable]  # as the graph names them
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()


def _in_main_part(network: Network, nodes: NDArray[np.intp]) -> NDArray[np.bool_]:
    """By node: whether it can be reached from, and can reach, the largest share of these nodes."""
    _, part = connected_components(network.matrix(), connection="strong")
    sizes = np.bincount(part)
    main = np.lexsort((sizes, np.bincount(part[nodes], minlength=len(sizes))))[-1]
    return np.asarray(part == main)


def _routed(stops: Places, network: Network, nodes: NDArray[np.intp], skip_unreachable: bool) -> Places:
    """The same places, each at its node, with distances along the graph."""
    check_count(len(nodes), MOST_MATRIX_PLACES)
    is_kept = _in_main_part(network, nodes)[nodes] if skip_unreachable else np.ones(len(nodes), bool)
    kept = np.flatnonzero(is_kept).tolist()
    if skipped := [stops.ids[place] for place in np.flatnonzero(~is_kept).tolist()]:
        names = listed(list(map(repr, skipped)), MOST_LISTED)
        warn(f"left out {counted(len(skipped), 'place')} that cannot be both reached and left: {names}")
    ids = [stops.ids[place] for place in kept]
    matrix = distances_between(network, nodes[kept])
    if (is_apart := np.isinf(matrix) & np.isinf(matrix.T)).any():
        first, second = (ids[place] for place in divmod(int(is_apart.argmax()), len(ids)))
        message = f"the graph is not connected: there is no way between {first!r} and {second!r}"
        raise InputError(message, *OFFER_TO_SKIP)
    return replace(
        places_in_matrix(matrix, ids, copy=False, name=stops.name, columns=stops.columns),
        rows=[stops.rows[place] for place in kept] if stops.rows else (),
        display=None if stops.display is None else stops.display[kept],
        network=network,
        nodes=nodes[kept],
        skipped=skipped,
    )


def _at_nodes(stops: Stops, network: Network, nodes: NDArray[np.intp], name: str, skip: bool) -> Places:
    display = None if network.xy is None else network.xy[nodes]
    unrouted = Places(stops.ids, PLANE, np.empty(0), (), name, display, stops.columns, stops.rows)
    return _routed(unrouted, network, nodes, skip)


def places_on_network(network: Network, name: str = "tour", skip_unreachable: bool = False) -> Places:
    """Every node is a place."""
    nodes = np.arange(len(network.nodes))
    return _at_nodes(Stops(network.nodes, network.nodes), network, nodes, name, skip_unreachable)


def stops_by_node(stops: Stops, network: Network, name: str, skip_unreachable: bool) -> Places:
    check_count(len(stops.ids), MOST_MATRIX_PLACES)
    nodes = np.array(find_nodes(network.nodes, stops.nodes, "node", network.aliases), np.intp)
    return _at_nodes(stops, network, nodes, name, skip_unreachable)


def _positions(points: Places, network: Network) -> tuple[Network, NDArray[np.float64]]:
    """The stops' x and y in the graph's own terms, and the graph, which they may show to be in degrees."""
    if network.xy is None:
        raise InputError("the streets have no coordinates, so the stops need a column called node")
    if points.latlon is None:
        if points.is_matrix:
            raise InputError("stops on streets need coordinates or nodes, not distances")
        if network.geographic and not (np.abs(points.values[:, :2]) <= 360).all():
            raise InputError(
                "the streets are in degrees, and the stops are not: give latitudes and longitudes"
            )
        return network, points.values[:, :2]
    if not (network.geographic or (np.abs(network.xy) <= (360, 90)).all()):
        raise InputError(
            "the stops are in degrees, and the streets are not: give x and y in the streets' units"
        )
    return replace(network, geographic=True), points.latlon[:, ::-1]


def _in_space(xy: NDArray[np.float64], geographic: bool) -> NDArray[np.float64]:
    """Points between which straight lines are true distances: on a globe, in metres."""
    return 1000 * EARTH_KM * unit_vectors(np.radians(xy[:, ::-1])) if geographic else xy


def _gap_text(gap: float, geographic: bool) -> str:
    return f"{gap / 1000:,.1f} km" if geographic else f"{gap:,.6g}"


def _nearest_nodes(ids: Sequence[Hashable], xy: NDArray[np.float64], network: Network) -> NDArray[np.intp]:
    """A stop beside a one-way trap, as a map's edge makes, goes to a node nearby that has a way out."""
    assert network.xy is not None
    stops = _in_space(xy, network.geographic)
    streets = _in_space(network.xy, network.geographic)
    usual_edge = float(np.median(np.linalg.norm(streets[network.tail] - streets[network.head], axis=1)))
    far = max(FAR_EDGES * usual_edge, FAR_METRES if network.geographic else 0)
    gaps, nodes = KDTree(streets, balanced_tree=False).query(stops)

    def named(is_named: NDArray[np.bool_]) -> str:
        places = np.flatnonzero(is_named).tolist()
        return listed([f"{ids[p]!r} ({_gap_text(gaps[p], network.geographic)})" for p in places], MOST_LISTED)

    if (is_off_map := gaps > max(far, np.linalg.norm(np.ptp(streets, axis=0)))).any():
        hint = "; are latitude and longitude swapped?" if network.geographic else ""
        raise InputError(f"stops lie far outside the streets' map: {named(is_off_map)}{hint}")
    if (gaps > far).any():
        warn(f"stops far from any street are visited at the nearest node: {named(gaps > far)}")
    is_main = _in_main_part(network, nodes)
    if 0.5 < is_main[nodes].mean() < 1:
        main_gaps, nearest = KDTree(streets[is_main], balanced_tree=False).query(stops)
        is_moved = ~is_main[nodes] & (main_gaps <= gaps + far)
        nodes = np.where(is_moved, np.flatnonzero(is_main)[nearest], nodes)
        gaps = main_gaps
        if is_moved.any():
            warn(f"the nearest node is a one-way trap, so the next one is taken for {named(is_moved)}")
    return np.asarray(nodes, np.intp)


def stops_by_position(points: Places, network: Network, skip_unreachable: bool) -> Places:
    check_count(len(points.ids), MOST_MATRIX_PLACES)
    network, xy = _positions(points, network)
    nodes = _nearest_nodes(points.ids, xy, network)
    return _routed(replace(points, display=xy), network, nodes, skip_unreachable)

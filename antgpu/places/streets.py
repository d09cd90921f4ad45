"""Places on a graph, with its shortest paths as their distances."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from antgpu.errors import InputError, Option, warn
from antgpu.io.measures import OSMNX_LENGTH, unit_named_by
from antgpu.io.network import Network, find_nodes
from antgpu.places.distances import EARTH_KM, MATRIX, PLANE, unit_vectors
from antgpu.places.places import MOST_MATRIX_PLACES, Places, check_count
from antgpu.places.shortest_paths import distances_and_times
from antgpu.text import counted, listed

FAR_METRES = 250
FAR_EDGES = 3  # times the median edge, for a map whose nodes are sparse or whose units are unknown
TOO_FAR_METRES = 1000
TOO_FAR_EDGES = 12  # likewise, where the units are unknown
LEAST_METRES_SHARE = 0.01  # of the straight lines: lengths that are shorter still are in some other unit
MOST_LISTED = 20
NO_NODE = -1
OFFER_TO_SKIP = ("; ", Option("skip_unreachable", True), " leaves out such places, and lists them")


class Stops(NamedTuple):
    ids: Sequence[Hashable]
    nodes: Sequence[Hashable]  # as the graph names them
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()


def _has_street(network: Network) -> NDArray[np.bool_]:
    """By node."""
    return np.bincount(np.concatenate([network.tail, network.head]), minlength=len(network.nodes)) > 0


def _strong_parts(network: Network) -> NDArray[np.int32]:
    """By node: a number that it shares with those that it can both reach and be reached from."""
    return np.asarray(connected_components(network.matrix(), connection="strong")[1])


def _main_part(parts: NDArray[np.int32], nodes: NDArray[np.intp]) -> int:
    """The part with the most of these nodes."""
    sizes = np.bincount(parts)
    return int(np.lexsort((sizes, np.bincount(parts[nodes], minlength=len(sizes))))[-1])


def _straight_lengths(network: Network) -> NDArray[np.float64]:
    assert network.xy is not None
    points = _in_space(network.xy, network.geographic)
    return np.asarray(np.linalg.norm(points[network.tail] - points[network.head], axis=1))


def _length_unit(network: Network) -> str | None:
    name = network.measure or network.weight
    if name != OSMNX_LENGTH:
        return unit_named_by(name) if name else None
    if not network.geographic:
        return "m" if network.is_metric else None
    lengths = network.length if network.distance is None else network.distance
    return "m" if lengths.sum() >= LEAST_METRES_SHARE * _straight_lengths(network).sum() else None


def _reachable(network: Network, nodes: NDArray[np.intp]) -> NDArray[np.bool_]:
    parts = _strong_parts(network)
    candidates = nodes[(nodes != NO_NODE) & _has_street(network)[nodes]]
    return np.asarray((nodes != NO_NODE) & (parts[nodes] == _main_part(parts, candidates)))


def _check_streets_lead_to(ids: Sequence[Hashable], nodes: NDArray[np.intp], network: Network) -> None:
    if network.travel and (cut_off := np.flatnonzero(~_has_street(network)[nodes]).tolist()):
        names = listed([f"{ids[p]!r} (node {network.nodes[nodes[p]]!r})" for p in cut_off], MOST_LISTED)
        raise InputError(
            f"there is no way{network.manner} to {names}: give another node, or another ",
            Option("travel"),
            *OFFER_TO_SKIP,
        )


def _routed(stops: Places, network: Network, nodes: NDArray[np.intp], skip_unreachable: bool) -> Places:
    """The same places, each at its node, with distances along the graph."""
    check_count(len(nodes), MOST_MATRIX_PLACES)
    is_kept = _reachable(network, nodes) if skip_unreachable else np.ones(len(nodes), bool)
    kept = np.flatnonzero(is_kept).tolist()
    if not kept:
        raise InputError(f"none of the places can be reached{network.manner}")
    if skipped := [stops.ids[place] for place in np.flatnonzero(~is_kept).tolist()]:
        names = listed(list(map(repr, skipped)), MOST_LISTED)
        count = counted(len(skipped), "place")
        warn(f"left out {count} that cannot be both reached and left{network.manner}: {names}")
    ids = [stops.ids[place] for place in kept]
    _check_streets_lead_to(ids, nodes[kept], network)
    matrix, times = distances_and_times(network, nodes[kept])
    if (is_apart := np.isinf(matrix) & np.isinf(matrix.T)).any():
        first, second = (ids[place] for place in divmod(int(is_apart.argmax()), len(ids)))
        raise InputError(
            f"the graph is not connected: there is no way{network.manner} between {first!r} and {second!r}",
            *OFFER_TO_SKIP,
        )
    return Places(
        ids,
        MATRIX,
        matrix,
        name=stops.name,
        columns=stops.columns,
        rows=[stops.rows[place] for place in kept] if stops.rows else (),
        display=None if stops.display is None else stops.display[kept],
        network=network,
        nodes=nodes[kept],
        skipped=skipped,
        skipped_rows=[stops.rows[place] for place in np.flatnonzero(~is_kept).tolist()] if stops.rows else (),
        length_unit=_length_unit(network),
        times=times,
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


@dataclass(frozen=True)
class _Matcher:
    """Finds the nodes at which stops are visited."""

    network: Network
    ids: Sequence[Hashable]
    stops: NDArray[np.float64]  # as `_in_space` gives them
    corners: NDArray[np.float64]  # the nodes, likewise

    @cached_property
    def _street_lengths(self) -> NDArray[np.float64]:
        return _straight_lengths(self.network)

    @cached_property
    def far(self) -> float:
        usual_edge = float(np.median(self._street_lengths))
        return max(FAR_EDGES * usual_edge, FAR_METRES if self.network.geographic else 0)

    def too_far_from(self, nodes: NDArray[np.intp]) -> NDArray[np.float64]:
        """A stop may well lie halfway along a country road."""
        longest = np.zeros(len(self.corners))
        for ends in self.network.tail, self.network.head:
            np.maximum.at(longest, ends, self._street_lengths)
        limit = TOO_FAR_METRES if self.network.geographic else self.far * TOO_FAR_EDGES / FAR_EDGES
        return np.maximum(longest[nodes] / 2, max(limit, self.far))

    def nearest(self, is_candidate: NDArray[np.bool_]) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        gaps, nearest = KDTree(self.corners[is_candidate], balanced_tree=False).query(self.stops)
        return gaps, np.flatnonzero(is_candidate)[nearest]

    def named(self, is_named: NDArray[np.bool_], gaps: NDArray[np.float64]) -> str:
        places = np.flatnonzero(is_named).tolist()
        texts = [f"{self.ids[p]!r} ({_gap_text(gaps[p], self.network.geographic)})" for p in places]
        return listed(texts, MOST_LISTED)

    def out_of_traps(self, gaps: NDArray[np.float64], nodes: NDArray[np.intp]) -> NDArray[np.intp]:
        """A stop beside a one-way trap, as a map's edge makes, or a yard with no road to it, goes nearby."""
        parts = _strong_parts(self.network)
        if (parts[nodes] == parts[nodes[0]]).all():
            return nodes
        matches = []
        for members in np.flatnonzero(_has_street(self.network)), nodes:  # most of the map, or of the stops
            is_main = parts == _main_part(parts, members)
            if is_main[members].mean() > 0.5:
                main_gaps, main_nodes = self.nearest(is_main)
                matches.append((main_gaps <= gaps + self.far, main_gaps, main_nodes))
        if not matches:
            return nodes
        is_near, main_gaps, main_nodes = max(matches, key=lambda match: match[0].sum())
        if (is_moved := is_near & (parts[nodes] != parts[main_nodes])).any():
            names = self.named(is_moved, main_gaps)
            warn(f"the nearest node is cut off or a one-way trap, so the next one is taken for {names}")
        return np.where(is_moved, main_nodes, nodes)


def _nearest_nodes(
    ids: Sequence[Hashable], xy: NDArray[np.float64], network: Network, skip_unreachable: bool
) -> NDArray[np.intp]:
    """With `NO_NODE` for a stop that is to be left out."""
    assert network.xy is not None
    matcher = _Matcher(
        network, ids, _in_space(xy, network.geographic), _in_space(network.xy, network.geographic)
    )
    gaps, nodes = matcher.nearest(_has_street(network))
    width = float(np.linalg.norm(np.ptp(matcher.corners, axis=0)))
    if (is_off_map := gaps > max(matcher.far, width)).any():
        hint = "; are latitude and longitude swapped?" if network.geographic else ""
        raise InputError(f"stops lie far outside the streets' map: {matcher.named(is_off_map, gaps)}{hint}")
    is_too_far = gaps > matcher.too_far_from(nodes)
    if is_too_far.any() and not skip_unreachable:
        raise InputError(
            f"stops are too far from any street to be reached{network.manner}: "
            f"{matcher.named(is_too_far, gaps)}; correct their positions, give a wider map, "
            "or give each stop's node in a column called node",
            *OFFER_TO_SKIP,
        )
    if (is_far := (gaps > matcher.far) & ~is_too_far).any():
        warn(f"stops far from any street are visited at the nearest node: {matcher.named(is_far, gaps)}")
    return np.where(is_too_far, NO_NODE, matcher.out_of_traps(gaps, nodes))


def stops_by_position(points: Places, network: Network, skip_unreachable: bool) -> Places:
    check_count(len(points.ids), MOST_MATRIX_PLACES)
    network, xy = _positions(points, network)
    nodes = _nearest_nodes(points.ids, xy, network, skip_unreachable)
    return _routed(replace(points, display=xy), network, nodes, skip_unreachable)

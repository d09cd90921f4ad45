"""A graph as one traveller uses it: which streets are open, and what is measured along them."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError, Option
from antgpu.io.access import TRAVELLERS, Travel
from antgpu.io.measures import (
    MINUTES_IN,
    OSMNX_LENGTH,
    OSMNX_TIME,
    names_a_length,
    names_a_time,
    unit_named_by,
)
from antgpu.io.network import Network, Ways, arcs_of
from antgpu.places.options import Columns

Floats = NDArray[np.float64]

TIE_BREAK = 1e-9  # the share of an arc's weight that goes to its other measure
MINUTES = "minutes"  # what a graph is measured by if it has only times


def _ways(network: Network) -> Ways:
    if network.ways is not None:
        return network.ways
    ends = np.column_stack([network.tail, network.head])
    return Ways(ends, network.length, {}, {}, network.geometries)


def _open_edges(ways: Ways, travel: Travel) -> NDArray[np.intp]:
    is_open = ways.is_open.get(travel, True) & (ways.ends[:, 0] != ways.ends[:, 1])
    if not is_open.any():
        raise InputError(
            f"none of the streets can be used {TRAVELLERS[travel].manner}: give other streets, or another ",
            Option("travel"),
        )
    return np.flatnonzero(is_open)


def _length_name(network: Network, ways: Ways) -> str | None:
    """The attribute that holds the lengths, where that is not the weight."""
    if network.weight is None or names_a_length(network.weight):
        return None
    if OSMNX_LENGTH in ways.measures:
        return OSMNX_LENGTH
    names = sorted(filter(names_a_length, ways.measures))
    if len(names) > 1:
        raise InputError(f"the lengths could be {names[0]!r} or {names[1]!r}: call one of them length")
    return names[0] if names else None


def _lengths(network: Network, ways: Ways, name: str, edges: NDArray[np.intp]) -> Floats:
    lengths = ways.measures[name][edges]
    if (faulty := edges[np.isnan(lengths)]).size:
        tail, head = (network.nodes[end] for end in ways.ends[faulty[0]])
        raise InputError(f"the edge from {tail!r} to {head!r} needs a {name} of 0 or more")
    return lengths


def _minutes(weight: str, ways: Ways, edges: NDArray[np.intp], travel: Travel) -> Floats | None:
    if names_a_time(weight):
        if (unit := unit_named_by(weight)) is None:
            raise InputError(
                f"the streets' {weight!r} has no unit: call it {weight + '_s'!r}, {weight + '_min'!r} "
                f"or {weight + '_h'!r}"
            )
        return ways.weights[edges] * MINUTES_IN[unit]
    if travel != "drive" or OSMNX_TIME not in ways.measures:
        return None
    seconds = ways.measures[OSMNX_TIME][edges]
    return None if np.isnan(seconds).any() else seconds * MINUTES_IN["s"]


def _with_ties_broken(weights: Floats, other: Floats) -> Floats:
    """Of two paths that weigh the same, every search then takes the one with less of the other measure."""
    return weights + other * (TIE_BREAK * (weights.sum() or 1.0) / (other.sum() or 1.0))


def _with_ways_back(ends: NDArray[np.int32], nodes: int) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
    """The edges, and the reverse of each that has none; and which edge each of those came from."""
    tail, head = ends.astype(np.int64).T
    lone = np.flatnonzero(~np.isin(head * nodes + tail, tail * nodes + head))
    return np.concatenate([ends, ends[lone, ::-1]]), np.concatenate([np.arange(len(ends)), lone])


def _on_edges(
    network: Network, ways: Ways, travel: Travel
) -> tuple[Network, NDArray[np.int32], NDArray[np.intp]]:
    """The graph with the traveller's sense of direction, the ends of its edges, and their rows in `ways`."""
    edges = _open_edges(ways, travel)
    ends = ways.ends[edges]
    if travel != "foot":
        return network, ends, edges
    if network.weight and names_a_time(network.weight):  # a hill takes longer one way
        ends, source = _with_ways_back(ends, len(network.nodes))
        return network, ends, edges[source]
    return replace(network, directed=False), ends, edges


def _check_weight(network: Network, travel: Travel, needs_lengths: bool) -> None:
    if needs_lengths and network.weight is None and network.grid is None and (network.length == 1).all():
        raise InputError(
            "the streets have no lengths: name their attribute or column with ", Option("weight")
        )
    if network.weight == OSMNX_TIME and travel != "drive":
        raise InputError(
            f"{OSMNX_TIME!r} is the time by car: leave out ",
            Option("weight"),
            f", or if it is the time {TRAVELLERS[travel].manner}, call it {travel + '_time_s'!r}",
        )


def as_travelled(network: Network, wanted: Columns) -> Network:
    """With only the streets that the traveller may use. For a fleet, with their distances and minutes too."""
    travel: Travel | None = wanted.travel or ("drive" if wanted.keeps_rules else None)
    if travel is None:
        return network
    _check_weight(network, travel, wanted.keeps_rules)
    ways = _ways(network)
    network, ends, edges = _on_edges(network, ways, travel)
    weights = ways.weights[edges]
    measure = distance = minutes = None
    if wanted.keeps_rules and network.weight:
        minutes = _minutes(network.weight, ways, edges, travel)
        if measure := _length_name(network, ways):
            distance = _lengths(network, ways, measure, edges)
            weights = _with_ties_broken(weights, distance)
        elif names_a_time(network.weight):
            measure = MINUTES
            distance = minutes
        elif minutes is not None:
            distance = weights
            weights = _with_ties_broken(weights, minutes)
    tail, head, chosen = arcs_of(ends, weights, network.directed)
    lines = ways.geometries
    return replace(
        network,
        tail=tail,
        head=head,
        length=weights[chosen],
        geometries={arc: lines[edge] for arc, edge in enumerate(edges[chosen].tolist()) if edge in lines},
        ways=None,
        travel=travel,
        measure=measure,
        distance=None if distance is None else distance[chosen],
        minutes=None if minutes is None else minutes[chosen],
    )

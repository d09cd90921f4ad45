"""Networks from nodes and edges with attributes, as networkx and GraphML hold them."""

import math
import re
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError, Option, warn
from antgpu.io.access import TAGS, open_edges
from antgpu.io.measures import is_a_measure, names_a_length, names_a_time, unit_named_by
from antgpu.io.network import Network, Ways, build_network
from antgpu.options import suggestion
from antgpu.progress import tracked

Attributes = Mapping[Any, Any]
Edge = tuple[Hashable, Hashable, Attributes]

LENGTH_NAMES = ("length", "distance", "weight", "cost", "dist", "len")
LONGEST = 1e300  # so that a path's length is finite too
LARGEST_COORDINATE = 1e100
# In the name of a coordinate reference system of longitudes and latitudes.
_DEGREES = re.compile(
    r"4326|4269|4258|4283|4612|4674|6668|7844|longlat|latlong|crs84|^wgs ?84$", re.IGNORECASE
)
# UTM's zones, a few national grids and the web's Mercator, or a unit that is spelled out.
_METRES = re.compile(
    r'utm|epsg:+(32[67]\d\d|258\d\d|269[012]\d|2154|27700|28992|3857)\b|units=m\b|unit\["met(re|er)"',
    re.IGNORECASE,
)


def checked_length(value: Any) -> float:
    """A length as a number. The ValueError says what is wrong with it."""
    if value is None or (isinstance(value, str) and not value.strip()):
        raise ValueError("is missing")
    try:
        length = float(value)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"is {value!r}, not a number") from None
    if length < 0:
        raise ValueError(f"is negative ({value})")
    if not length <= LONGEST:
        fault = f"is over {LONGEST}" if math.isfinite(length) else f"is {value}, not a finite number"
        raise ValueError(fault)
    return length


def warn_of_unit_lengths() -> None:
    warn(
        "the edges have no lengths, so each counts as 1; ", Option("weight"), " names the attribute or column"
    )


def _measures_among(present: set[str]) -> list[str]:
    """Any lengths, or else any times. One with no unit could be a date."""
    if lengths := sorted(filter(names_a_length, present)):
        return lengths
    times = sorted(filter(names_a_time, present))
    if times and not any(map(unit_named_by, times)):
        raise InputError("the edges have no lengths: give them some, or ", Option("weight", times[0]))
    return list(filter(unit_named_by, times))


def _length_attribute(present: set[str], weight: str | None, for_routes: bool) -> str | None:
    """A route takes any length or time that the edges have, before it counts each of them as 1."""
    if weight is not None:
        if weight not in present:
            raise InputError(f"no edge has the attribute {weight!r}{suggestion(weight, present)}")
        return weight
    usual = sorted(name for name in present if name.strip().lower() in LENGTH_NAMES)
    usual = [name for name in usual if name.lower() == "length"] or usual
    if for_routes and not usual:
        usual = _measures_among(present)
    if len(usual) > 1:
        raise InputError(
            f"edges have both {usual[0]!r} and {usual[1]!r}: choose the length with ", Option("weight")
        )
    return usual[0] if usual else None


def _lengths(edges: Sequence[Edge], name: str | None) -> list[float]:
    if name is None:
        if edges:
            warn_of_unit_lengths()
        return [1.0] * len(edges)
    with suppress(KeyError, TypeError, ValueError, OverflowError):  # the slow way names the faulty edge
        lengths = [float(edge[2][name]) for edge in edges]
        if min(lengths) >= 0 and sum(lengths) <= LONGEST:
            return lengths
    lengths = []
    for tail, head, attributes in edges:
        try:
            lengths.append(checked_length(attributes.get(name)))
        except ValueError as fault:
            raise InputError(f"the {name} of the edge from {tail!r} to {head!r} {fault}") from None
    return lengths


def _length_or_nan(value: Any) -> float:
    try:
        return checked_length(value)
    except ValueError:
        return math.nan


def _other_measures(edges: Sequence[Edge], names: set[str]) -> dict[str, NDArray[np.float64]]:
    return {
        name: np.array([_length_or_nan(edge[2].get(name)) for edge in edges])
        for name in names
        if is_a_measure(name)
    }


def _coordinates(nodes: Mapping[Hashable, Attributes], crs: str) -> tuple[NDArray[np.float64] | None, bool]:
    """Positions if every node has one, and whether they are degrees."""
    for names in ("x", "y"), ("lon", "lat"), ("longitude", "latitude"), ("Longitude", "Latitude"), ("pos",):
        try:
            values = [attributes[name] for attributes in nodes.values() for name in names]
            xy = np.array(values, float).reshape(len(nodes), 2)
        except (KeyError, TypeError, ValueError):
            continue
        if (np.abs(xy) < LARGEST_COORDINATE).all():
            in_degrees = names[0].lower().startswith("lon") or bool(_DEGREES.search(crs))
            return xy, in_degrees and bool((np.abs(xy) <= (360, 90)).all())
    return None, False


def network_from_attributes(
    nodes: Mapping[Hashable, Attributes],
    edges: Sequence[Edge],
    directed: bool,
    crs: Any,
    weight: str | None,
    for_routes: bool = False,
) -> Network:
    index = {node: position for position, node in enumerate(nodes)}
    present = {name for name in set().union(*(edge[2] for edge in edges)) if isinstance(name, str)}
    name = _length_attribute(present, weight, for_routes)
    xy, geographic = _coordinates(nodes, str(crs or ""))
    shapes = {at: edge[2]["geometry"] for at, edge in enumerate(edges) if "geometry" in edge[2]}
    geometries = {} if xy is None else shapes
    roles = {index[node]: str(a.get("role", "")).strip().lower() for node, a in nodes.items()}
    ends = np.column_stack(
        [np.array([index[edge[end]] for edge in edges], np.int32) for end in tracked((0, 1), "Building", 2)]
    )
    lengths = np.array(_lengths(edges, name))
    measures = _other_measures(edges, present - {name})
    tags = sorted(present & TAGS)
    is_open = open_edges([edge[2] for edge in edges], tags) if tags else {}
    return build_network(
        list(nodes),
        ends,
        lengths,
        directed,
        geometries,
        xy=xy,
        geographic=geographic,
        roles={node: role for node, role in roles.items() if role in ("nest", "food")},
        weight=name,
        is_metric="osmid" in present or bool(_METRES.search(str(crs))),
        ways=Ways(ends, lengths, measures, is_open, geometries) if measures or tags else None,
    )


def network_from_networkx(graph: Any, weight: str | None = None, for_routes: bool = False) -> Network:
    if not hasattr(graph, "is_directed"):
        raise InputError(f"expected a networkx graph, or what read_graph returns, not {type(graph).__name__}")
    nodes = dict(graph.nodes(data=True))
    edges = list(graph.edges(data=True))
    crs = graph.graph.get("crs")
    return network_from_attributes(nodes, edges, graph.is_directed(), crs, weight, for_routes)

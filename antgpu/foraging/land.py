"""The levels of a harvest, in the arrays that its kernel reads."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import dijkstra

from antgpu.errors import InputError
from antgpu.foraging.sites import Level
from antgpu.foraging.world import felt_lengths
from antgpu.io.network import Network
from antgpu.kernels.harvest.tables import LEVEL, Land
from antgpu.plotting.longitudes import unwrapped

FIXED_POINT = 2**32  # stands for the distance to all the foods, on the level where that is least
LONGEST_ARC = 2**56


def shortest_distances(level: Level) -> dict[int, float]:
    """From the nest to each food that can be reached, in the order of their nodes."""
    distances = dijkstra(level.network.matrix(), indices=level.sites.nest)
    reached = {
        food: float(distances[food]) for food in sorted(level.sites.foods) if distances[food] < math.inf
    }
    if not 0 < sum(reached.values()) < math.inf:
        raise InputError(
            "the foods are at no distance from the nest, so there is nothing to compare a harvest with"
        )
    return reached


def _positions(network: Network) -> NDArray[np.float64]:
    """Flat, and near 1 in size, for float32. With no coordinates all are zero, so there is no scent."""
    if network.xy is None:
        return np.zeros((len(network.nodes), 2))
    x, y = network.xy.T
    if network.geographic:
        x = unwrapped(x) * math.cos(math.radians(y.mean()))
    centred = np.column_stack([x - x.min(), y - y.min()])
    # By a power of two, so that a grid's ties stay ties.
    return np.ldexp(centred, -math.frexp(centred.max())[1])


def _arc_tables(network: Network, least: float, first_node: int, first_arc: int) -> dict[str, NDArray[Any]]:
    position = _positions(network)
    offsets = position[network.head] - position[network.tail]
    spans = np.hypot(*offsets.T)[:, None]
    length = felt_lengths(network)
    twins = network.twins()
    return {
        "tail": (network.tail + first_node).astype(np.uint32),
        "head": (network.head + first_node).astype(np.uint32),
        "twin": np.where(twins < 0, 0, twins + first_arc).astype(np.uint32),
        "heading": (offsets / np.where(spans > 0, spans, 1)).astype(np.float32),
        "length": length.astype(np.float32),
        "log_length": np.log2(length).astype(np.float32),
        "distance": np.rint(
            (network.length / least).clip(max=LONGEST_ARC / FIXED_POINT) * FIXED_POINT
        ).astype(np.int64),
    }


def lay_out_land(levels: Sequence[Level], food_units: int) -> Land:
    """Levels that have the same graph share its arrays."""
    networks = list(dict.fromkeys(level.network for level in levels))
    first_nodes = np.cumsum([0, *(len(network.nodes) for network in networks)]).tolist()
    first_arcs = np.cumsum([1, *(len(network.head) for network in networks)]).tolist()
    distances = list(map(shortest_distances, levels))
    totals = [sum(own.values()) for own in distances]
    least = [
        min(total for total, level in zip(totals, levels, strict=True) if level.network is it)
        for it in networks
    ]
    rows = []
    foods: list[int] = []
    for level, reached, total in zip(levels, distances, totals, strict=True):
        graph = networks.index(level.network)
        least_distance = food_units * FIXED_POINT * total / least[graph]
        nest = level.sites.nest + first_nodes[graph]
        rows.append((len(level.network.nodes), nest, len(foods), len(foods) + len(reached), least_distance))
        foods += [food + first_nodes[graph] for food in reached]
    tables = list(map(_arc_tables, networks, least, first_nodes, first_arcs))
    starts = [network.first_arc[:-1] + first for network, first in zip(networks, first_arcs, strict=False)]
    return Land(
        first_arc=np.concatenate([*starts, first_arcs[-1:]]).astype(np.uint32),
        position=np.concatenate(list(map(_positions, networks))).astype(np.float32),
        levels=np.array(rows, LEVEL),
        foods=np.array(foods, np.uint32),
        food_units=np.uint32(food_units),
        **{
            name: np.concatenate([np.zeros_like(first[:1]), *(table[name] for table in tables)])
            for name, first in tables[0].items()
        },
    )

"""The shortest distances between some nodes of a graph. scipy would take four times as long, on one core."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import reverse_cuthill_mckee

from antgpu.backends import Kernel, open_backend
from antgpu.io.network import Network
from antgpu.kernels.path_sums import AMOUNTS, PathSums, sum_row
from antgpu.kernels.shortest_paths import Frontier, Roads, measure_row
from antgpu.progress import tracked

MEASURE_ROW = Kernel(measure_row)
SUM_ROW = Kernel(sum_row)
MOST_ARCS_AT_ONCE = 50_000_000  # over all threads, each of which needs 12 bytes for an arc at worst


def _roads(network: Network, nodes: NDArray[np.intp]) -> tuple[Roads, NDArray[np.intp]]:
    """With the nodes renumbered so that neighbours lie close in memory; and the arcs' new order."""
    number = np.argsort(reverse_cuthill_mckee(network.matrix())).astype(np.int32)
    tails = number[network.tail]
    order = np.argsort(tails, kind="stable")
    roads = Roads(
        first_arc=np.searchsorted(tails[order], np.arange(len(number) + 1)).astype(np.int32),
        head=number[network.head[order]],
        length=network.length[order],
        stops=number[nodes],
    )
    return roads, order


def _launch_by_row(kernel: Kernel, roads: Roads, arguments_for: Callable[[int], tuple[Any, ...]]) -> None:
    """`arguments_for` gives the kernel's last arguments, for a number of threads."""
    arcs = len(roads.head)
    stops = len(roads.stops)
    with closing(open_backend("cpu")) as backend:
        threads = max(1, min(backend.most_workers(), MOST_ARCS_AT_ONCE // arcs))
        frontier = Frontier(
            reached=np.empty((threads, len(roads.first_arc) - 1)),
            heap_lengths=np.empty((threads, arcs + 1)),
            heap_nodes=np.empty((threads, arcs + 1), np.int32),
        )
        arguments = arguments_for(threads)
        first_rows = range(0, stops, threads)
        for first_row in tracked(first_rows, "Routing", len(first_rows)):
            rows = min(threads, stops - first_row)
            backend.launch(kernel, rows, np.int64(first_row), roads, frontier, *arguments, heavy=True)


def _evened(matrix: NDArray[np.float64], network: Network) -> NDArray[np.float64]:
    """Sums in opposite orders round differently."""
    return matrix if network.directed else np.minimum(matrix, matrix.T)


def distances_between(network: Network, nodes: NDArray[np.intp]) -> NDArray[np.float64]:
    """From the row's node to the column's. It is infinite where there is no way."""
    roads, _ = _roads(network, nodes)
    matrix = np.empty((len(nodes), len(nodes)))
    _launch_by_row(MEASURE_ROW, roads, lambda _: (matrix,))
    return _evened(matrix, network)


def distances_and_times(
    network: Network, nodes: NDArray[np.intp]
) -> tuple[NDArray[np.float64], NDArray[np.float64] | None]:
    """The sums of the graph's `distance` and `minutes`, where it has them, along the same paths."""
    if network.distance is None:
        return distances_between(network, nodes), None
    roads, order = _roads(network, nodes)
    minutes = np.zeros(len(order)) if network.minutes is None else network.minutes
    by_arc = np.column_stack([network.distance[order], minutes[order]])
    matrices = np.empty((AMOUNTS, len(nodes), len(nodes)))
    _launch_by_row(
        SUM_ROW,
        roads,
        lambda threads: (PathSums(by_arc, np.empty((threads, len(network.nodes), AMOUNTS))), matrices),
    )
    distances, times = (_evened(matrix, network) for matrix in matrices)
    return distances, None if network.minutes is None else times

"""The shortest distances between some nodes of a graph. scipy would take four times as long, on one core."""

from contextlib import closing

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import reverse_cuthill_mckee

from antgpu.backends import Kernel, open_backend
from antgpu.io.network import Network
from antgpu.kernels.shortest_paths import Frontier, Roads, measure_row
from antgpu.progress import tracked

MEASURE_ROW = Kernel(measure_row)
MOST_ARCS_AT_ONCE = 50_000_000  # over all threads, each of which needs 12 bytes for an arc at worst


def _roads(network: Network, nodes: NDArray[np.intp]) -> Roads:
    """With the nodes renumbered so that neighbours lie close in memory."""
    number = np.argsort(reverse_cuthill_mckee(network.matrix())).astype(np.int32)
    tails = number[network.tail]
    order = np.argsort(tails, kind="stable")
    return Roads(
        first_arc=np.searchsorted(tails[order], np.arange(len(number) + 1)).astype(np.int32),
        head=number[network.head[order]],
        length=network.length[order],
        stops=number[nodes],
    )


def distances_between(network: Network, nodes: NDArray[np.intp]) -> NDArray[np.float64]:
    """From the row's node to the column's. It is infinite where there is no way."""
    roads = _roads(network, nodes)
    arcs = len(roads.head)
    matrix = np.empty((len(nodes), len(nodes)))
    with closing(open_backend("cpu")) as backend:
        threads = max(1, min(backend.most_workers(), MOST_ARCS_AT_ONCE // arcs))
        frontier = Frontier(
            reached=np.empty((threads, len(network.nodes))),
            heap_lengths=np.empty((threads, arcs + 1)),
            heap_nodes=np.empty((threads, arcs + 1), np.int32),
        )
        first_rows = range(0, len(nodes), threads)
        for first_row in tracked(first_rows, "Routing", len(first_rows)):
            rows = min(threads, len(nodes) - first_row)
            backend.launch(MEASURE_ROW, rows, np.int64(first_row), roads, frontier, matrix, heavy=True)
    # Sums in opposite orders round differently.
    return matrix if network.directed else np.minimum(matrix, matrix.T)

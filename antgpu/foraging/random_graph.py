"""The paper's random graph."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import Delaunay, KDTree

from antgpu import progress
from antgpu.io.network import Network, build_network

LEAST_DEGREE = 3
SLOW_NODES = 50_000  # about a second's work


def _gabriel_edges(points: NDArray[np.float64], tree: KDTree) -> NDArray[np.intp]:
    """Delaunay edges with no third point in the circle that has the edge as its diameter."""
    if len(points) < 4:
        pairs = np.transpose(np.triu_indices(len(points), 1))
    else:
        starts, neighbours = Delaunay(points).vertex_neighbor_vertices
        pairs = np.column_stack([np.repeat(np.arange(len(points)), np.diff(starts)), neighbours])
        pairs = pairs[pairs[:, 0] < pairs[:, 1]]
    nearest = tree.query(points[pairs].mean(axis=1))[1]
    return pairs[(pairs == nearest[:, None]).any(axis=1)]


def _topped_up(edges: NDArray[np.intp], points: NDArray[np.float64], tree: KDTree) -> NDArray[np.intp]:
    """The edges, and more from each node of too low a degree to its nearest neighbours."""
    least = min(LEAST_DEGREE, len(points) - 1)
    degree = np.bincount(edges.ravel(), minlength=len(points))
    short = np.flatnonzero(degree < least)
    joined = {frozenset(edge) for edge in edges[np.isin(edges, short).any(axis=1)].tolist()}
    added = []
    for node, nearest in zip(short.tolist(), tree.query(points[short], least + 1)[1].tolist(), strict=True):
        for other in nearest[1:]:
            if degree[node] < least and frozenset((node, other)) not in joined:
                joined.add(frozenset((node, other)))
                added.append((node, other))
                degree[[node, other]] += 1
    return np.concatenate([edges, np.array(added, np.intp).reshape(-1, 2)])


def random_network(nodes: int, graph_seed: int) -> Network:
    """Uniform points in the unit square, joined by their Gabriel graph, which is always connected."""
    points = np.random.default_rng([graph_seed, 0]).random((nodes, 2))
    tree = KDTree(points)
    if is_slow := nodes >= SLOW_NODES:
        progress.advance("Building", 0, f"a random graph of {nodes:,} nodes")
    edges = _topped_up(_gabriel_edges(points, tree), points, tree)
    if is_slow:
        progress.advance("Building", 1)
    lengths = np.sqrt(((points[edges[:, 0]] - points[edges[:, 1]]) ** 2).sum(axis=1))
    return build_network(range(nodes), edges, lengths, directed=False, xy=points)

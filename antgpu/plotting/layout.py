"""Positions for a graph that has none, so that distances on the page follow those in the graph.

Pivot MDS (Brandes and Pich) gives a start, and stress majorisation over the edges and the pivots
refines it. Both take time in proportion to the graph's size.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from antgpu.io.network import Network

Points = NDArray[np.complex128]

PAIRS = 400_000  # of a node and a pivot
WORK = 30_000_000  # pairs, summed over the refining passes
MOST_PASSES = 300
FEWEST_PIVOTS = 8
STRAY_GAP = 4.0  # typical edges, between a stray piece and the main one


def _drawing_lengths(network: Network) -> csr_array:
    """Lengths within a range that a picture can show, with stray pieces tied on."""
    size = len(network.nodes)
    positive = network.length[network.length > 0]
    typical = np.median(positive) if positive.size else 1.0
    lengths = network.length.clip(typical / 10, typical * 30) / typical
    _, component = connected_components(network.matrix(), directed=False)
    anchors = np.unique(component, return_index=True)[1]
    main = anchors[np.bincount(component).argmax()]
    strays = anchors[anchors != main]
    tails = np.r_[network.tail, np.full(len(strays), main)]
    heads = np.r_[network.head, strays]
    matrix = csr_array((np.r_[lengths, np.full(len(strays), STRAY_GAP)], (tails, heads)), shape=(size, size))
    return matrix.maximum(matrix.T)


def _pivot_distances(lengths: csr_array) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Pivots that each lie farthest from those before, and their distances to all nodes."""
    size = lengths.shape[0]
    pivots = []
    rows = []
    nearest = np.full(size, np.inf)
    for _ in range(min(size, max(FEWEST_PIVOTS, PAIRS // size))):
        pivots.append(int(nearest.argmax()))
        rows.append(dijkstra(lengths, indices=pivots[-1]))
        nearest = np.minimum(nearest, rows[-1])
    return np.array(pivots), np.array(rows)


def pivot_mds(distances: NDArray[np.float64]) -> Points:
    squares = distances**2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    values, vectors = np.linalg.eigh(centred @ centred.T)
    axes = centred.T @ vectors[:, -2:] / np.maximum(values[-2:], 1e-12) ** 0.25
    return np.asarray(axes[:, 1] + 1j * axes[:, 0])


def _refined(
    points: Points,
    movers: NDArray[np.intp],
    anchors: NDArray[np.intp],
    wanted: NDArray[np.float64],
    weights: NDArray[np.float64],
) -> Points:
    totals = np.bincount(movers, weights)
    for _ in range(min(MOST_PASSES, WORK // len(movers))):
        offsets = points[movers] - points[anchors]
        pulls = weights * (points[anchors] + offsets * (wanted / (np.abs(offsets) + 1e-12)))
        targets = (np.bincount(movers, pulls.real) + 1j * np.bincount(movers, pulls.imag)) / totals
        points = 0.2 * points + 0.8 * targets
    return points


def lay_out(network: Network) -> NDArray[np.float64]:
    lengths = _drawing_lengths(network)
    pivots, distances = _pivot_distances(lengths)
    size = lengths.shape[0]
    points = pivot_mds(distances)
    points *= distances.sum() / np.abs(points - points[pivots, None]).sum()
    points += np.random.default_rng(0).normal(0, 0.05, (size, 2)) @ (1, 1j)  # parts nodes that coincide
    edges = lengths.tocoo()
    (pivot, node) = np.nonzero(distances)
    wanted = np.r_[edges.data, distances[pivot, node]]
    stands_for = np.r_[np.ones(edges.nnz), np.full(len(node), size / len(pivots))]
    points = _refined(
        points, np.r_[edges.row, node], np.r_[edges.col, pivots[pivot]], wanted, stands_for / wanted**2
    )
    return np.column_stack([points.real, points.imag])

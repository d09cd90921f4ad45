"""Tables with the distance between a pair of places in each row."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError, warn
from antgpu.io.edge_list import Edges
from antgpu.io.lookalikes import likeness, lookalikes
from antgpu.io.measures import unit_named_by
from antgpu.io.network import build_network
from antgpu.places.places import MOST_MATRIX_PLACES, Places, check_count, places_in_matrix
from antgpu.places.streets import places_on_network


def _matrix(edges: Edges) -> NDArray[np.float64]:
    """A pair that is given one way holds both ways. One that is not given at all is infinite."""
    tails, heads = np.reshape(edges.ends, (-1, 2)).T
    matrix = np.full((len(edges.nodes),) * 2, np.inf)
    np.minimum.at(matrix, (tails, heads), edges.lengths)
    is_given = np.isfinite(matrix) | np.eye(len(matrix), dtype=bool)
    if (longer := np.flatnonzero(matrix[tails, heads] < edges.lengths)).size:
        tail, head = (edges.nodes[ends[longer[0]]] for ends in (tails, heads))
        if (is_given | is_given.T).all():  # or else they are roads, which may run side by side
            raise InputError(f"{tail!r} to {head!r} has several lengths: keep one row for each pair")
        warn(f"some pairs have several lengths, such as {tail!r} to {head!r}: the shortest is used")
    np.fill_diagonal(matrix, 0)
    return np.where(np.isinf(matrix), matrix.T, matrix)


def places_in_pairs(edges: Edges, name: str, skip_unreachable: bool) -> Places:
    check_count(len(edges.nodes), MOST_MATRIX_PLACES)
    matrix = _matrix(edges)
    is_given = np.isfinite(matrix)
    if is_given.all():
        return places_in_matrix(matrix, edges.nodes, name=name, length_unit=unit_named_by(edges.weight or ""))
    # A name that is typed in two ways would be a further place to visit.
    for pair in lookalikes(edges.nodes, lambda name: likeness(name).rstrip(".")):
        raise InputError(f"{pair} may be one place: spell them alike, or name them further apart")
    first, second = (edges.nodes[place] for place in np.unravel_index(is_given.argmin(), matrix.shape))
    warn(
        f"some pairs have no row, such as {first!r} and {second!r}, so the rows are read as roads, "
        "and the way between two places is the shortest along them"
    )
    is_directed = not np.array_equal(matrix, matrix.T)
    network = build_network(edges.nodes, np.argwhere(is_given), matrix[is_given], is_directed)
    places = places_on_network(network, name, skip_unreachable)
    return replace(places, length_unit=unit_named_by(edges.weight or ""))

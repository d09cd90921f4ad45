"""Places in an archive, so that a run folder needs none of the files that they came from."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from antgpu.engine.problem import hash_arrays
from antgpu.io.archive import State, naming_damage, read_archive, write_archive
from antgpu.io.network import Network
from antgpu.places.places import Places

PLACES = "places.npz"
MOST_HASHED_ROWS = 500  # of a matrix, which would otherwise take a second


def for_json(ids: Sequence[Hashable]) -> list[int | str]:
    return [id_ if type(id_) is int else str(id_) for id_ in ids]


def fingerprint(places: Places) -> str:
    stride = 1 + len(places.ids) // MOST_HASHED_ROWS if places.is_matrix else 1
    return hash_arrays(
        places.values[::stride], np.array(places.fixed_edges, np.int64), places.metric.encode()
    )


def _network_state(network: Network) -> State:
    values = {
        "nodes": for_json(network.nodes),
        "directed": network.directed,
        "geographic": network.geographic,
        "weight": network.weight,
        "travel": network.travel,
        "measure": network.measure,
        "geometries": {arc: str(getattr(line, "wkt", line)) for arc, line in network.geometries.items()},
    }
    arrays: dict[str, Any] = {
        "tail": network.tail,
        "head": network.head,
        "length": network.length,
        "xy": network.xy,
        "distance": network.distance,
    }
    return State(values, {name: array for name, array in arrays.items() if array is not None})


def _network_from(state: State) -> Network:
    geometries = {int(arc): line for arc, line in state.values["geometries"].items()}
    return Network(**{**state.values, **state.arrays, "geometries": geometries})


def places_state(places: Places) -> State:
    values = {
        "ids": for_json(places.ids),
        "metric": places.metric,
        "fixed_edges": np.array(places.fixed_edges, np.int64).tolist(),
        "name": places.name,
        "columns": list(places.columns),
        "rows": places.rows,
        "skipped": for_json(places.skipped),
        "skipped_rows": places.skipped_rows,
        "period": places.period,
        "is_displayed_in_degrees": places.is_displayed_in_degrees,
        "length_unit": places.length_unit,
    }
    arrays = {"values": places.values, "nodes": places.nodes, "display": places.display}
    own = State(values, {name: array for name, array in arrays.items() if array is not None})
    network = _network_state(places.network) if places.network else State()
    return own.named("places") | network.named("network")


def places_from_state(state: State) -> Places:
    own = state.part("places")
    network = _network_from(state.part("network")) if state.values["network"] else None
    fixed_edges = list(map(tuple, own.values["fixed_edges"]))
    return Places(**{**own.values, **own.arrays, "fixed_edges": fixed_edges, "network": network})


def write_places(path: Path, places: Places) -> None:
    write_archive(path, places_state(places))


def read_stored_places(path: Path) -> Places:
    with naming_damage(path, "only the .npz files of places that antgpu wrote can be read"):
        return places_from_state(read_archive(path))

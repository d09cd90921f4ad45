"""Orders in an archive, so that a run folder needs none of the files that they came from."""

import json
from pathlib import Path

from antgpu.engine.problem import hash_arrays
from antgpu.io.archive import State, naming_damage, read_archive, write_archive
from antgpu.problems.dispatch.orders import Orders, Route, Vehicle
from antgpu.problems.tours.storage import fingerprint, places_from_state, places_state

ORDERS = "orders.npz"
VALUES = (
    "depots",
    "usual_depots",
    "fleet",
    "load_names",
    "pace",
    "rounding",
    "is_clock",
    "are_rows_numbers",
    "initial",
)
ARRAYS = ("demands", "ready", "due", "service", "times")


def _own_state(orders: Orders) -> State:
    arrays = {name: getattr(orders, name) for name in ARRAYS}
    values = {name: getattr(orders, name) for name in VALUES}
    return State(values, {name: array for name, array in arrays.items() if array is not None})


def identity_of(orders: Orders) -> str:
    own = _own_state(orders)
    return hash_arrays(
        fingerprint(orders.places).encode(), json.dumps(own.values).encode(), *own.arrays.values()
    )


def write_orders(path: Path, orders: Orders) -> None:
    write_archive(path, places_state(orders.places) | _own_state(orders).named("orders"))


def read_stored_orders(path: Path) -> Orders:
    with naming_damage(path, "only the .npz files of orders that antgpu wrote can be read"):
        state = read_archive(path)
        own = state.part("orders")
        fleet = [Vehicle(*fields) for fields in own.values["fleet"]]
        initial = [Route(*fields) for fields in own.values["initial"]]
        return Orders(
            places_from_state(state), **{**own.values, **own.arrays, "fleet": fleet, "initial": initial}
        )

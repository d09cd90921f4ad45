"""Orders in an archive, so that a run folder needs none of the files that they came from."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from antgpu.engine.problem import hash_arrays
from antgpu.io.archive import State, naming_damage, read_archive, write_archive
from antgpu.places.storage import fingerprint, places_from_state, places_state
from antgpu.routing.dispatch.orders import GivenPlan, IndexedRoute, InputNotes, Orders, Vehicle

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
# Most orders have none of these, so they are stored, and count in the identity, only where they are set.
FURTHER_RULES = {"detour": 1.0, "counts_loading": False, "given": None}
WORDING = ("load_units", "notes")
ARRAYS = ("demands", "ready", "due", "service", "times")


def _own_state(orders: Orders) -> State:
    arrays = {name: getattr(orders, name) for name in ARRAYS}
    values = {name: getattr(orders, name) for name in VALUES}
    values |= {
        name: value for name, usual in FURTHER_RULES.items() if (value := getattr(orders, name)) != usual
    }
    return State(values, {name: array for name, array in arrays.items() if array is not None})


def identity_of(orders: Orders) -> str:
    own = _own_state(orders)
    return hash_arrays(
        fingerprint(orders.places).encode(), json.dumps(own.values).encode(), *own.arrays.values()
    )


def write_orders(path: Path, orders: Orders) -> None:
    own = _own_state(orders) | State({name: getattr(orders, name) for name in WORDING})
    write_archive(path, places_state(orders.places) | own.named("orders"))


def _routes(stored: Sequence[Any]) -> list[IndexedRoute]:
    return [IndexedRoute(*fields) for fields in stored]


def read_stored_orders(path: Path) -> Orders:
    with naming_damage(path, "only the .npz files of orders that antgpu wrote can be read"):
        state = read_archive(path)
        own = state.part("orders")
        given = own.values.get("given")
        records = {
            "fleet": [Vehicle(*fields) for fields in own.values["fleet"]],
            "initial": _routes(own.values["initial"]),
            "given": given and GivenPlan(_routes(given[0]), *given[1:]),
            "notes": InputNotes(*own.values.get("notes", ())),
        }
        return Orders(places_from_state(state), **{**own.values, **own.arrays, **records})

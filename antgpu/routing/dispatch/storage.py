"""Orders in an archive, so that a run folder needs none of the files that they came from."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from antgpu.engine.problem import hash_arrays
from antgpu.io.archive import State, naming_damage, read_archive, write_archive
from antgpu.places.storage import fingerprint, places_from_state, places_state
from antgpu.routing.dispatch.orders import GivenPlan, IndexedRoute, InputNotes, Orders
from antgpu.routing.dispatch.vehicles import FURTHER_FIELDS, Break, UnderWay, Vehicle, Visit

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
RARE_VALUES: dict[str, Any] = {
    "detour": 1.0,
    "counts_loading": False,
    "given": None,
    "shipments": (),
    "has_backhauls": False,
    "skills": (),
    "is_balanced": False,
    "now": None,
    "request": None,
}
WORDING = ("load_units", "notes")
ARRAYS = (
    "demands",
    "ready",
    "due",
    "service",
    "times",
    "pickups",
    "windows",
    "releases",
    "priorities",
    "prizes",
    "setups",
    "sites",
)


def _own_state(orders: Orders) -> State:
    arrays = {name: getattr(orders, name) for name in ARRAYS}
    values = {name: getattr(orders, name) for name in VALUES}
    values |= {
        name: value for name, usual in RARE_VALUES.items() if (value := getattr(orders, name)) != usual
    }
    values["fleet"] = [it if it.has_further_rules else it[: -len(FURTHER_FIELDS)] for it in orders.fleet]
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


def _as_tuples(stored: Any) -> Any:
    return tuple(map(_as_tuples, stored)) if isinstance(stored, list) else stored


def _vehicle(stored: list[Any]) -> Vehicle:
    vehicle = Vehicle(*_as_tuples(stored))
    vehicle = vehicle._replace(breaks=tuple(Break(*it) for it in vehicle.breaks))
    if not vehicle.under_way:
        return vehicle
    under_way = UnderWay(*vehicle.under_way)
    return vehicle._replace(under_way=under_way._replace(visits=tuple(Visit(*it) for it in under_way.visits)))


def read_stored_orders(path: Path) -> Orders:
    with naming_damage(path, "only the .npz files of orders that antgpu wrote can be read"):
        state = read_archive(path)
        own = state.part("orders")
        given = own.values.get("given")
        records = {
            "fleet": list(map(_vehicle, own.values["fleet"])),
            "skills": _as_tuples(own.values.get("skills", [])),
            "initial": _routes(own.values["initial"]),
            "given": given and GivenPlan(_routes(given[0]), *given[1:]),
            "notes": InputNotes(*own.values.get("notes", ())),
        }
        return Orders(places_from_state(state), **{**own.values, **own.arrays, **records})

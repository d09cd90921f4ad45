"""The few operations that each compiler supplies in its own way.

The bodies here define their meaning, and let a kernel run uncompiled under a debugger.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy import float32 as f32
from numpy import uint32 as u32
from numpy.typing import NDArray

T = TypeVar("T")
Array = NDArray[Any]
Record = Any  # one element of a structured array, with its fields as attributes
Lanes = Any  # a float32 for each member of the gang, held in registers

MOST_LANE_ROWS = 8


def in_caller(function: T) -> T:
    """Mark a helper to be pasted into its callers: a call cannot return a view or a record."""
    vars(function)["in_caller"] = True
    return function


def rarely_called(function: T) -> T:
    """Mark a helper that need not be inlined. A copy for each of many callers is slow to compile."""
    vars(function)["rarely_called"] = True
    return function


def gang_size() -> int:
    """How many individuals one thread may advance in lockstep: 1 on CUDA, several on the CPU."""
    return 1


def lane_array(dtype: Any) -> Array:
    """Uninitialised room for one value per member of the gang, valid until the caller returns."""
    return np.empty(gang_size(), dtype)


def lane_rows(dtype: Any) -> Array:
    """Like `lane_array`, with a few rows: as many, up to MOST_LANE_ROWS, as suit the device."""
    return np.empty((2, gang_size()), dtype)


def cell(slot: Any, item: Any) -> Any:
    """The index of an item of the thread's own slot in a scratch table: `[tile, item, lane]` on CUDA."""
    return slot, item


@in_caller
def column(table: Array, slot: Any) -> Array:
    """All the items of the thread's own slot in a scratch table."""
    return table[slot]


def fetch_rows(rows: Array, items: Array, firsts: Array) -> None:
    """Give each lane of a float32 `lane_rows` the items from its own first one on."""
    for lane in range(gang_size()):
        for row in range(rows.shape[0]):
            rows[row, lane] = items[firsts[lane] + row]


def fetch_own_rows(rows: Array, table: Array, first_slot: u32, firsts: Array) -> None:
    """Likewise, from each lane's own slot in a scratch table."""
    for lane in range(gang_size()):
        for row in range(rows.shape[0]):
            rows[row, lane] = table[cell(u32(first_slot + lane), firsts[lane] + row)]


def fetch_and_add(counters: Array, index: int, amount: int) -> int:
    """Atomically add to an int64 counter, and return its old value."""
    counters[index] += amount
    return int(counters[index]) - amount


def raises(function: Callable[..., None], arguments: tuple) -> bool:
    """Call a function, and say whether it raised an exception, which then goes no further."""
    try:
        function(*arguments)
    except Exception:
        return True
    return False


def select(condition: Any, if_true: T, if_false: T) -> T:
    """A choice between two values of one type that never becomes a branch."""
    return if_true if condition else if_false


def keep_scalar() -> None:
    """Keep the enclosing loop as it is written.

    A CPU's gathers are slower than plain loads, and a short loop, unrolled, has more branches to mispredict.
    """


def keep_branch() -> None:
    """Keep the enclosing `if` from becoming a `select`, so that a CPU may guess its outcome and go on."""


def bits_of(value: f32) -> u32:
    return f32(value).view(u32)


def float_from(bits: u32) -> f32:
    return u32(bits).view(f32)


def spread(value: f32) -> Lanes:
    return np.full(gang_size(), value)


def lanes_at(cells: Array, first: Any) -> Lanes:
    """Neighbouring items of a float32 `column`."""
    return cells[first:][: gang_size()].copy()


def set_lanes(cells: Array, first: Any, lanes: Lanes) -> None:
    cells[first:][: gang_size()] = lanes


def add_product(total: Lanes, left: Lanes, right: Lanes) -> Lanes:
    """Rounded twice: never fused."""
    return total + left * right

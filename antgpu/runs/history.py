"""The history of a run: the rows of `history.csv`, and the time that they took."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from antgpu.io.archive import State
from antgpu.runs.clock import Stopwatch

FEWEST_ROWS = 64  # for which there is room


class History:
    def __init__(self, columns: DTypeLike) -> None:
        """`columns` is a structured type of numbers."""
        self.clock = Stopwatch()
        self._room = np.empty(0, columns)  # the rows, then spare ones
        self._count = 0

    def __len__(self) -> int:
        return self._count

    @property
    def columns(self) -> tuple[str, ...]:
        return self._room.dtype.names or ()

    @property
    def rows(self) -> NDArray[Any]:
        """A view, which a result must copy."""
        return self._room[: self._count]

    def append(self, *values: Any) -> None:
        if self._count == len(self._room):
            self._room = np.resize(self._room, max(FEWEST_ROWS, 2 * self._count))
        self._room[self._count] = values
        self._count += 1

    def truncate(self, rows: int) -> None:
        self._count = min(rows, self._count)

    def state(self) -> State:
        return State({"seconds": self.clock.seconds}, {"history": self.rows.copy()})

    def restore(self, state: State) -> None:
        self.clock.set(state.values["seconds"])
        self._room = state.arrays["history"].astype(self._room.dtype)
        self._count = len(self._room)

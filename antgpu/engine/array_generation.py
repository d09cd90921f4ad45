"""A generation that the caller's array code scores, in the memory of any backend."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from antgpu.backends import Backend, Kernel
from antgpu.backends.base import DeviceArray, map_arrays
from antgpu.engine.generation import Draw, Generation, Proposal, Space
from antgpu.engine.measurements import Floats, Measurements
from antgpu.engine.space import SearchSpace
from antgpu.kernels.search import decoding, scoring
from antgpu.kernels.search.tables import Canvas, Pool

DECODE_ROW = Kernel(decoding.decode_row)
TAKE_VALUES = Kernel(scoring.take_values)
ADD_VIOLATION = Kernel(scoring.add_violation)
PRICE_STRIPE = Kernel(scoring.price_stripe)
JOIN_STRIPES = Kernel(scoring.join_stripes)
COPY_FIRST_COSTS = Kernel(scoring.copy_first_costs)


class Limited(NamedTuple):
    """What a constraint gave, and the range in which it holds. All are float64, on the backend."""

    values: DeviceArray  # [row, column]
    lowest: DeviceArray  # [column]
    highest: DeviceArray


class Scoreboard:
    """The measurements and the costs of one generation, on its backend."""

    def __init__(self, backend: Backend, size: int, signs: Floats) -> None:
        objectives = len(signs)
        self._backend = backend
        self._signs = backend.upload(signs)
        self.table = backend.zeros((size, objectives + 1), np.float64)
        self.costs = backend.zeros((size, objectives), np.float64)
        self._stripes = backend.zeros((math.isqrt(size), objectives, scoring.COLUMNS), np.float64)
        self._summary = backend.zeros((objectives, scoring.COLUMNS), np.float64)

    def _rows(self, first: int, count: int) -> scoring.ScoredRows:
        return scoring.ScoredRows(self.table, self.costs, np.int64(first), np.int64(count))

    def enter(self, first: int, values: DeviceArray, constraints: Sequence[Limited]) -> Floats:
        """Score some rows. Return their summary, as `kernels/search/scoring.py` lays it out."""
        count = values.shape[0]
        rows = self._rows(first, count)
        self._backend.run(TAKE_VALUES, count, values, self._signs, rows)
        for constraint in constraints:
            self._backend.run(ADD_VIOLATION, count, *constraint, rows)
        return self.price(first, count)

    def price(self, first: int, count: int) -> Floats:
        self._backend.run(PRICE_STRIPE, self._stripes.shape[0], self._rows(first, count), self._stripes)
        self._backend.run(JOIN_STRIPES, self._summary.shape[0], self._stripes, self._summary)
        return self._backend.read(self._summary)


def decoding_on(backend: Backend, space: SearchSpace) -> decoding.Decoding:
    """For a space with no permutation."""
    return map_arrays(backend.upload, decoding.Decoding(space.cube, space.scale, np.zeros(1, np.int64)))


class ArrayGeneration(Generation):
    """It never holds the numbers that the caller gets, but can `write` any rows of them again."""

    def __init__(
        self, space: Space, number: int, scoreboard: Scoreboard, decoder: decoding.Decoding, is_plain: bool
    ) -> None:
        super().__init__(space, number, scoreboard.costs.shape[0])
        self._backend = space.backend
        self._scoreboard = scoreboard
        self._decoder = decoder
        self._is_plain = is_plain
        self._draw: Draw | None = None
        self._points: DeviceArray | None = None

    @property
    def is_resident(self) -> bool:
        """Whether kernels filled it, in a way that they can repeat."""
        return bool(self._trials or self._draw)

    def take_trials(self, trials: Pool, notes: DeviceArray, rows: int) -> None:
        self._trials = trials, notes
        self._points = trials.points
        self.size = rows

    def draw_with(self, draw: Draw) -> None:
        if self._is_plain:
            self._draw = draw
        else:
            super().draw_with(draw)

    def write(self, numbers: DeviceArray, first: int) -> None:
        """The coordinates of the rows from `first` on, in the array's own float type."""
        scale = self._decoder.scale
        if self._draw:
            self._draw(Canvas(numbers, np.int64(first), scale.start, scale.length, scale.least, scale.most))
            return
        if self._points is None:
            self._points = self._backend.copy_of(np.asarray(self.proposal().points, np.float64))
        arguments = self._decoder, self._points, np.int64(first), numbers
        self._backend.run(
            DECODE_ROW, numbers.shape[0], *arguments, heavy=self.space.is_heavy(numbers.shape[0])
        )

    def return_costs(self, costs: DeviceArray) -> None:
        self._backend.run(COPY_FIRST_COSTS, self.size, self._scoreboard.costs, costs)

    def measured(self) -> Measurements:
        return Measurements.of(self._backend.read(self._scoreboard.table, self.size), self.space.objectives)

    def behaviour(self) -> DeviceArray:
        return self._scoreboard.table

    def measured_on_backend(self) -> tuple[Any, Any]:
        return self._scoreboard.costs, self._scoreboard.table

    def host_copy(self) -> Generation:
        """Once it is scored, for an optimizer that filled it there."""
        proposal = Proposal(*map(np.array, self.proposal()))
        return Generation.scored(self.space, self.number, proposal, self.measured())

"""Ranking by several objectives: exactly on the host, or in parallel on a large population's backend."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from antgpu.backends import Backend, Kernel
from antgpu.backends.base import DeviceArray
from antgpu.backends.host import HostBackend
from antgpu.engine.measurements import Floats
from antgpu.kernels.search import domination, pareto
from antgpu.optimizers.directions import FEWEST_OBJECTIVES, survivors_of

RANK_FRONTS = Kernel(pareto.rank_fronts)
KEY_BY_COST = Kernel(domination.key_by_cost)
NOTE_RANK = Kernel(domination.note_rank)
KEY_BY_NEARNESS = Kernel(domination.key_by_nearness)
FILL_BLOCK = Kernel(domination.fill_block)
COUNT_DOMINATORS = Kernel(domination.count_dominators)
KEY_BY_LAYER = Kernel(domination.key_by_layer)
LINK_LAYERS = Kernel(domination.link_layers)
KEY_BY_CROWDING = Kernel(domination.key_by_crowding)
THIN_OUT = Kernel(domination.thin_out)

MOST_EXACT_ROWS = 1024  # the exact ranking takes quadratic time, and the other some dozens of launches
LARGEST_COST = 2.0**1000  # so that differences are finite
THINNING_ROUNDS = 6
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


class ParallelRanking:
    """Of the rows of `costs`, as `kernels/search/domination.py` explains."""

    def __init__(self, backend: Backend, costs: DeviceArray) -> None:
        rows, objectives = costs.shape
        self._backend = backend
        self._rows = rows
        self._objectives = list(np.arange(objectives, dtype=np.int64))
        self._in_row_order = backend.copy_of(np.arange(rows, dtype=np.int64))
        self.counts = backend.zeros((rows,), np.int64)
        self._standings = domination.Standings(
            costs,
            backend.empty((objectives, rows), np.int32),
            self.counts,
            backend.empty((rows,), np.float64),
        )
        size = 2 * math.isqrt(rows)
        self._blocks = domination.Blocks(
            ranks=backend.empty((objectives, rows), np.int32),
            lowest=backend.empty((math.ceil(rows / size), objectives), np.int32),
            highest=backend.empty((math.ceil(rows / size), objectives), np.int32),
            size=np.int64(size),
        )
        self._layers = domination.Layers(
            below=backend.empty((objectives, rows), np.int64),
            above=backend.empty((objectives, rows), np.int64),
            ends=backend.empty((objectives, 2), np.float64),
            is_removed=backend.empty((rows,), np.int64),
        )

    def _launch(self, kernel: Kernel, threads: int, *arguments: Any) -> None:
        self._backend.run(kernel, threads, self._standings, *arguments, heavy=kernel is COUNT_DOMINATORS)

    def _sorted_by(self, key_kernel: Kernel, *arguments: Any) -> DeviceArray:
        self._launch(key_kernel, self._rows, *arguments)
        return self._backend.argsort(self._standings.keys, self._rows)

    def _rank_each_objective(self) -> None:
        """Stable sorts give the lexicographic order first, which then settles every tie."""
        rows = self._in_row_order
        for objective in [*reversed(self._objectives), *self._objectives[1:]]:
            order = self._sorted_by(KEY_BY_COST, rows, objective)
            self._launch(NOTE_RANK, self._rows, rows, objective, order)
            rows = order

    def order(self, survivors: int) -> DeviceArray:
        """The rows from best to worst."""
        self._rank_each_objective()
        order = self._sorted_by(KEY_BY_NEARNESS)
        self._launch(FILL_BLOCK, self._blocks.lowest.shape[0], order, self._blocks)
        self._launch(COUNT_DOMINATORS, self._rows, order, self._blocks)
        for objective in self._objectives:
            order = self._sorted_by(KEY_BY_LAYER, objective)
            self._launch(LINK_LAYERS, self._rows, order, objective, self._layers)
        order = self._sorted_by(KEY_BY_CROWDING, self._layers)
        for _ in range(THINNING_ROUNDS if survivors < self._rows else 0):
            self._launch(THIN_OUT, self._rows - survivors, order, np.int64(survivors), self._layers)
            order = self._sorted_by(KEY_BY_CROWDING, self._layers)
        return order


def pareto_order(costs: Floats, survivors: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """The rows from best to worst, and the front or the layer of each in that order. The first is 0."""
    rows, objectives = costs.shape
    host = HostBackend("serial", 1)
    if rows > MOST_EXACT_ROWS and objectives > 1:
        parallel = ParallelRanking(host, np.ascontiguousarray(costs))
        order = parallel.order(survivors)
        return order, parallel.counts[order]
    lexicographic = np.lexsort(costs.T[::-1])
    ordered = costs[lexicographic].clip(-LARGEST_COST, LARGEST_COST)
    field = pareto.SortedCosts(ordered, np.ascontiguousarray(ordered.argsort(axis=0, kind="stable").T))
    ranking = pareto.Ranking(
        fronts=np.zeros(rows, np.int64),
        crowding=np.zeros(rows),
        below=np.zeros((objectives, rows), np.int64),
        above=np.zeros((objectives, rows), np.int64),
        extent=np.zeros(objectives),
    )
    by_directions = objectives >= FEWEST_OBJECTIVES and survivors < rows
    host.launch(RANK_FRONTS, 1, field, np.int64(0 if by_directions else survivors), ranking)
    if by_directions:
        # In a scrambled order, or tournaments would favour a low first objective.
        kept = survivors_of(ordered, ranking.fronts, survivors)
        ranking.crowding[kept] = 1 + kept * GOLDEN_RATIO % 1
    best_first = np.lexsort((-ranking.crowding, ranking.fronts))
    return lexicographic[best_first], ranking.fronts[best_first]

"""The cells of a map of behaviours: a grid for up to three measures, and centroids beyond."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from antgpu.backends import Kernel
from antgpu.backends.host import HostBackend
from antgpu.engine.measurements import Floats
from antgpu.errors import InputError, Option
from antgpu.kernels.elites import filling
from antgpu.kernels.elites.tables import Cells
from antgpu.options import Count, WholeNumbers
from antgpu.text import counted

LOCATE_MEASURES = Kernel(filling.locate_measures)

MOST_GRID_MEASURES = 3
MOST_MEASURES = 16
MOST_CELLS = 10**6
MOST_CENTROIDS = 10_000  # each point is compared with them all
SAMPLES_PER_CENTROID = 16
MOST_SAMPLES = 40_000
LLOYD_ROUNDS = 8

Range = tuple[float, float]
CellCounts = Annotated[list[Count], WholeNumbers, Field(min_length=1)]


def _centroids(count: int, measures: int) -> Floats:
    """A centroidal Voronoi tessellation of the unit cube (Vassiliades and others, 2018), by k-means."""
    from scipy.cluster.vq import kmeans2
    from scipy.stats.qmc import Halton

    samples = Halton(measures, seed=0).random(min(MOST_SAMPLES, SAMPLES_PER_CENTROID * count))
    return kmeans2(samples, samples[:count], LLOYD_ROUNDS, minit="matrix")[0]


def cell_count(sizes: Sequence[int], measures: int) -> int:
    """Too many are refused."""
    if len(sizes) not in (1, measures):
        raise InputError(Option("cells"), f" has {len(sizes)} numbers, for {counted(measures, 'measure')}")
    is_grid = measures <= MOST_GRID_MEASURES
    count = math.prod(sizes) ** (measures if is_grid and len(sizes) == 1 else 1)
    if count > (most := MOST_CELLS if is_grid else MOST_CENTROIDS):
        cause = f"a map of {counted(measures, 'measure')} has at most {most:,} cells, not {count:,}: lower "
        raise InputError(cause, Option("cells"))
    return count


def cells_for(ranges: Sequence[Range], sizes: Sequence[int], columns: Sequence[int]) -> Cells:
    """`sizes` has a number for each measure. A single one is each side of a grid, or all the centroids."""
    measures = len(ranges)
    count = cell_count(sizes, measures)
    if measures <= MOST_GRID_MEASURES:
        sides = np.resize(np.array(sizes, np.int64), measures)
        centroids = np.empty((0, measures))
    else:
        sides = np.zeros(measures, np.int64)
        centroids = _centroids(count, measures)
    low, high = np.array(ranges, np.float64).T.copy()
    return Cells(np.array(columns, np.int64), low, high, sides, centroids, np.int64(count))


def located(cells: Cells, measures: Floats) -> NDArray[np.int64]:
    """The cell of each row, or -1 if it is outside the ranges."""
    found = np.empty(len(measures), np.int64)
    HostBackend("serial", 1).run(LOCATE_MEASURES, len(found), cells, np.array(measures, order="C"), found)
    return found

"""The working memory of one thread of the tour kernels."""

import numpy as np

from antgpu.engine.problem import spec
from antgpu.kernels.tours import subtours
from antgpu.kernels.tours.colony import TourScratch
from antgpu.kernels.tours.construction import Construction
from antgpu.kernels.tours.crossover import Cycles
from antgpu.kernels.tours.tour import COUNTERS, JOURNAL_ITEMS, WorkingTour

CACHE_LINE = 16  # floats of padding, so that two threads' short tables never share one


def tour_scratch(size: int) -> WorkingTour:
    return WorkingTour(
        order=spec(np.int32, size),
        position=spec(np.int32, size),
        queue=spec(np.int32, size),
        queued=spec(np.int32, size),
        accepted=spec(np.int32, 2 * size),
        journal=spec(np.int32, JOURNAL_ITEMS),
        counters=spec(COUNTERS),
    )


def construction_scratch(size: int, width: int) -> Construction:
    return Construction(
        is_open=spec(np.float32, size),
        following=spec(np.int32, size),
        preceding=spec(np.int32, size),
        sums=spec(np.float32, width + CACHE_LINE),
        hints=spec(np.int32, 2 * size),
    )


def _child_scratch(size: int) -> subtours.Child:
    return subtours.Child(
        links=spec(np.int32, 2 * size),
        changes=spec(np.int32, subtours.CHANGE_ITEMS),
        cuts=spec(np.int32, subtours.MOST_CUTS),
        subtour=spec(np.int32, subtours.MOST_CUTS),
        sizes=spec(np.int32, subtours.MOST_CUTS),
        stamps=spec(np.int64, size),
        counters=spec(subtours.CHILD_COUNTERS),
    )


def _cycle_scratch(size: int) -> Cycles:
    return Cycles(
        unshared=spec(np.int32, 4 * size),
        starts=spec(np.int32, size),
        path=spec(np.int32, 2 * size + 1),
        step_of=spec(np.int32, 2 * size),
        best_changes=spec(np.int32, subtours.CHANGE_ITEMS),
    )


def colony_scratch(size: int, width: int) -> TourScratch:
    return TourScratch(
        tour=tour_scratch(size),
        construction=construction_scratch(size, width),
        child=_child_scratch(size),
        cycles=_cycle_scratch(size),
    )

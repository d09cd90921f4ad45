"""Projection onto a polytope: the shortest step that meets linear constraints, for many points at once."""

import numpy as np

from antgpu.backends import Kernel
from antgpu.backends.host import prepared_call
from antgpu.engine.measurements import Floats
from antgpu.kernels.search.projection import ActiveSet, Polytope, find_shortest_step

FIND_SHORTEST_STEP = Kernel(find_shortest_step)


def lengths(vectors: Floats) -> Floats:
    """Along the last axis, with no overflow. A vector of zeros counts as 1 long, so one can divide by it."""
    found = np.hypot.reduce(vectors, axis=-1, initial=0)
    return np.where(found > 0, found, 1)


def active_set_for(polytope: Polytope) -> ActiveSet:
    points, constraints, axes = polytope.normals.shape
    equalities = np.count_nonzero(polytope.least == polytope.most, axis=1).max(initial=0)
    slots = min(constraints, equalities + axes + 1)
    return ActiveSet(
        constraints=np.empty((points, slots), np.int64),
        sides=np.empty((points, slots)),
        multipliers=np.empty((points, slots)),
        residuals=np.empty((points, slots)),
        direction=np.empty((points, slots)),
        factor=np.empty((points, slots, slots)),
        unclipped=np.empty((points, axes)),
        change=np.empty((points, axes)),
    )


def shortest_steps(slopes: Floats, least: Floats, most: Floats, lowest: Floats, highest: Floats) -> Floats:
    """For each point, the shortest with `least <= slopes @ step <= most` and `lowest <= step <= highest`.

    Args:
        slopes: As [point, constraint, axis].
        least: As [point, constraint], like `most`.
        lowest: As [point, axis], like `highest`.
    """
    sizes = lengths(slopes)
    arrays = slopes / sizes[..., None], least / sizes, most / sizes, lowest, highest
    polytope = Polytope(*map(np.ascontiguousarray, arrays))
    steps = np.empty(lowest.shape)
    prepared_call(FIND_SHORTEST_STEP, polytope, active_set_for(polytope), steps, threads=len(steps))()
    return steps

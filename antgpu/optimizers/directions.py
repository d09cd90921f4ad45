"""Choosing survivors by *reference directions*, for three objectives or more.

Crowding distances then say little, and nearly every point is undominated. So, as in NSGA-III (Deb and Jain,
2014), evenly spread rays leave the ideal point, and each point belongs to its nearest. Each ray keeps the
point that is best by its penalized distance, as in θ-DEA (Yuan and others, 2016). A front may miss many rays,
so the remaining places go to the points that are furthest from all those kept.
"""

import math
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from antgpu.engine.measurements import Floats

FEWEST_OBJECTIVES = 3
PENALTY = 3.0  # on the distance from a ray, beside the distance along it
AXIS_PENALTY = 1e6  # so that the front keeps its corners
INNER_SHRINKING = 0.5
OFF_AXIS_WEIGHT = 1e6
NEGLIGIBLE = 1e-3  # of an objective's range: a corner need be no nearer to its axis
LOST_END = 0.01  # likewise: an objective's best point is kept, unless another that is so near it is
TINY = 1e-300


def _lattice(objectives: int, most: int) -> Floats:
    """Das and Dennis's even points on the simplex: the finest such lattice that has at most so many."""
    if most < objectives:
        return np.empty((0, objectives))
    divisions = 1
    while math.comb(divisions + objectives, objectives - 1) <= most:
        divisions += 1
    bars = np.array(list(combinations(range(divisions + objectives - 1), objectives - 1)))
    return (np.diff(bars, prepend=-1, append=divisions + objectives - 1) - 1) / divisions


@cache
def rays(objectives: int, most: int) -> Floats:
    """Of length 1. A coarse lattice lies all on the simplex's edge, so it gets a second, inside."""
    weights = _lattice(objectives, max(objectives, most))
    if not weights.all(axis=1).any():
        inner = _lattice(objectives, most - len(weights))
        weights = np.vstack([weights, INNER_SHRINKING * inner + (1 - INNER_SHRINKING) / objectives])
    return weights / np.linalg.norm(weights, axis=1, keepdims=True)


def _extents(offsets: Floats) -> Floats:
    """How far the front reaches along each axis: to the plane through its corners, which no outlier moves."""
    largest = np.maximum(offsets.max(axis=0), TINY)
    shares = offsets / np.maximum(np.median(offsets, axis=0), NEGLIGIBLE * largest)
    weights = np.where(np.eye(len(largest)), 1, OFF_AXIS_WEIGHT)
    corners = (np.where(shares < NEGLIGIBLE, 0, shares) * weights[:, None]).max(axis=2).argmin(axis=1)
    try:
        slopes = np.linalg.solve(offsets[corners] / largest, np.ones(len(largest)))
    except np.linalg.LinAlgError:
        return largest
    return largest / np.maximum(slopes, 1) if (slopes > 0).all() else largest


def _furthest_apart(units: Floats, kept: list[int], candidates: NDArray[Any], count: int) -> list[int]:
    """One after another, each the candidate with the widest angle to all before it."""
    cosines = units[candidates] @ units.T
    nearest = cosines[:, kept].max(axis=1, initial=-1)
    chosen = []
    for _ in range(count):
        best = int(nearest.argmin())
        chosen.append(int(candidates[best]))
        np.maximum(nearest, cosines[:, candidates[best]], out=nearest)
        nearest[best] = np.inf
    return chosen


def survivors_of(costs: Floats, fronts: NDArray[Any], count: int) -> NDArray[Any]:
    """So many rows, given the number of each one's front. Only the last front that is needed is thinned."""
    last = np.sort(fronts)[count - 1]
    offsets = costs - costs.min(axis=0)
    with np.errstate(all="ignore"):
        scaled = np.nan_to_num(offsets / _extents(offsets[fronts == 0])).clip(max=1 / math.sqrt(TINY))
    lengths = np.linalg.norm(scaled, axis=1)
    directions = rays(costs.shape[1], count)
    along = scaled @ directions.T
    ray = along.argmax(axis=1)
    distance = along[np.arange(len(costs)), ray]
    penalty = np.where(directions.max(axis=1) == 1, AXIS_PENALTY, PENALTY)[ray]
    badness = distance + penalty * np.sqrt(np.maximum(0, lengths**2 - distance**2))
    order = np.lexsort((badness, fronts))
    leaders = order[np.sort(np.unique(ray[order], return_index=True)[1])]
    kept = [*np.flatnonzero(fronts < last).tolist(), *leaders[fronts[leaders] == last].tolist()]
    ends = np.where(fronts[:, None] == 0, scaled, np.inf).argmin(axis=0)[scaled[kept].min(axis=0) > LOST_END]
    kept = list(dict.fromkeys([*ends.tolist(), *kept]))[:count]
    is_candidate = fronts == last
    is_candidate[kept] = False
    candidates = np.flatnonzero(is_candidate)
    units = scaled / np.maximum(lengths, TINY)[:, None]
    return np.array(kept + _furthest_apart(units, kept, candidates, count - len(kept)))

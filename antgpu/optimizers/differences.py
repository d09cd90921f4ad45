"""Slopes by finite differences, for the quasi-Newton descent."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from antgpu.engine.measurements import Floats
from antgpu.engine.projection import lengths, shortest_steps
from antgpu.engine.region import Tangent
from antgpu.engine.space import Window

# In cubes. The first suits float64, and the others a function with fewer digits: float32, or printed text.
FORWARD_STEPS = (1e-9, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3)
LEAST_CENTRAL_STEP = 2e-7
CENTRAL_OVER_FORWARD = 10
UNEVEN_DISTANCES = np.array([0.382, 0.731, 1])  # so that values in equal steps do not look smooth
MOST_NOISE = 1e-3  # as a share of the change over a step
CLEARANCE = 2  # steps, between a probe's origin and any inequality
FURTHEST_ORIGIN = 1000  # steps
LEAST_REACH = 1e-3  # as a share of a step: a direction in which probes got less far is closed


class Probed(NamedTuple):
    places: Floats  # [row, axis]: where they were evaluated, after any repair
    table: Floats  # [row, value or constraint]


Probe = Callable[[Floats], Probed]


def _are_smooth(changes: Floats) -> Any:
    """For each column, whether its changes along a line are there, and lie on a parabola."""
    powers = UNEVEN_DISTANCES[:-1, None] ** [1, 2]
    predicted = np.linalg.solve(powers, changes[:-1]).sum(axis=0)
    sizes = np.abs(changes).max(axis=0)
    return (sizes > 0) & (np.abs(predicted - changes[-1]) <= MOST_NOISE * sizes)


def shortest_clear_step(probe: Probe, at: Floats, measurement: Floats, rng: np.random.Generator) -> float:
    """The shortest over which changes in the function and the constraints stand out from rounding."""
    inwards = np.where(at > 0.5, -1, 1) * rng.uniform(0.5, 1.5, len(at)) / np.sqrt(len(at))

    def changes_over(step: float) -> Floats:
        return probe(at + step * UNEVEN_DISTANCES[:, None] * inwards).table - measurement

    @cache
    def are_constant() -> Any:
        return ~changes_over(FORWARD_STEPS[-1]).any(axis=0)

    suiting_the_function = []
    for step in FORWARD_STEPS:
        are_smooth = _are_smooth(changes_over(step))
        if are_smooth[0]:
            if are_smooth.all() or (are_smooth | are_constant()).all():
                return step
            suiting_the_function.append(step)
    return min(suiting_the_function, default=FORWARD_STEPS[0])


def central_step(forward_step: float) -> float:
    return max(LEAST_CENTRAL_STEP, CENTRAL_OVER_FORWARD * forward_step)


def along_each_axis(at: Floats, targets: Floats) -> Floats:
    places = np.tile(at, (len(targets), 1))
    np.fill_diagonal(places, targets)
    return places


def forward_slopes(probe: Probe, window: Window, at: Floats, measurement: Floats, step: float) -> Floats:
    """As [value or constraint, axis], like the next two."""
    ahead = at + np.where(at + step <= window.upper, step, -step)
    return (probe(along_each_axis(at, ahead)).table - measurement).T / (ahead - at)


def central_slopes(probe: Probe, window: Window, at: Floats, step: float) -> Floats:
    ahead = np.minimum(at + step, window.upper)
    behind = np.maximum(at - step, window.lower)
    table = probe(np.vstack([along_each_axis(at, ahead), along_each_axis(at, behind)])).table
    return (table[: len(at)] - table[len(at) :]).T / (ahead - behind)


def _clear_of_limits(tangent: Tangent, window: Window, at: Floats, step: float) -> Floats:
    """A place nearby, from which a step in any direction breaks no inequality and no bound."""
    table, lowest, highest = tangent.values
    clearance = CLEARANCE * step
    margins = np.minimum(clearance * lengths(tangent.slopes), (highest - lowest) / 2)
    is_equality = lowest == highest
    (move,) = shortest_steps(
        tangent.slopes[None],
        np.where(is_equality, 0, lowest - table + margins),
        np.where(is_equality, 0, highest - table - margins),
        window.lower + clearance - at[None],
        window.upper - clearance - at[None],
    )
    return at + move if np.abs(move).max() < FURTHEST_ORIGIN * step else at


def slopes_in_region(
    probe: Probe, tangent: Tangent, window: Window, at: Floats, step: float, is_central: bool
) -> Any:
    """Only along the equalities, since the function cannot be called beside them."""
    from scipy.linalg import null_space

    directions = null_space(tangent.normals()).T
    origin = _clear_of_limits(tangent, window, at, step)
    behind = origin - step * directions if is_central else origin[None]
    places, table = probe(np.vstack([origin + step * directions, behind]).clip(*window))
    count = len(directions)
    moves = (places[:count] - places[count:]) @ directions.T
    return (np.linalg.pinv(moves, LEAST_REACH) @ (table[:count] - table[count:])).T @ directions

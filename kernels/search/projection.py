"""The shortest step that meets linear constraints and keeps within bounds. One thread finds one point's.

This is a dual active-set method, after Goldfarb and Idnani (1983). Each *active* constraint pushes the step
along its normal, by its multiplier, and the bounds clip the sum. So bounds cost nothing, however many bind.
"""

import math
from typing import NamedTuple

from numpy import float64 as f64
from numpy import uint32 as u32

from ..primitives import Array

NONE = -1
# The side of its range at which an active constraint is held.
UPPER = 1.0
LOWER = -1.0
EQUALITY = 0.0

PRECISION = 1e-11  # as a share of the terms in a constraint's sum
LEAST_PIVOT = 1e-12  # as a share of its diagonal entry, for constraints that depend on each other
LINE_PRECISION = 1e-3
MOST_BISECTIONS = 80
LEAST_ITERATIONS = 30
ITERATIONS_PER_SLOT = 6


class Polytope(NamedTuple):
    """Steps with `least <= normals @ step <= most` and `lowest <= step <= highest`. All are float64."""

    normals: Array  # [point, constraint, axis], each of length 1 or 0
    least: Array  # [point, constraint]
    most: Array
    lowest: Array  # [point, axis]
    highest: Array


class ActiveSet(NamedTuple):
    """Working memory. Each active constraint has a slot."""

    constraints: Array  # int64 [point, slot]
    sides: Array  # float64 [point, slot], like the next three
    multipliers: Array
    residuals: Array
    direction: Array  # in which the multipliers move
    factor: Array  # float64 [point, slot, slot]
    unclipped: Array  # float64 [point, axis]: the step, before the bounds clip it
    change: Array  # float64 [point, axis]: of that, along the direction


def clipped(polytope: Polytope, point: int, axis: int, step: float) -> float:
    return min(polytope.highest[point, axis], max(polytope.lowest[point, axis], step))


def overshoot(normal: Array, step: Array, limit: float) -> float:
    """By how much `normal @ step` is above the limit, or 0 if that could be rounding."""
    total = f64(0)
    size = f64(0)
    for axis in range(step.size):
        total += normal[axis] * step[axis]
        size += abs(normal[axis] * step[axis])
    return total - limit if abs(total - limit) > PRECISION * size else f64(0)


def activate(active: ActiveSet, point: int, slot: int, constraint: int, side: float) -> None:
    active.constraints[point, slot] = constraint
    active.sides[point, slot] = side
    active.multipliers[point, slot] = 0


def activate_most_violated(polytope: Polytope, active: ActiveSet, point: int, slot: int, step: Array) -> bool:
    """Return whether any constraint is violated."""
    worst = 0.0
    for constraint in range(polytope.least.shape[1]):
        normal = polytope.normals[point, constraint]
        above = overshoot(normal, step, polytope.most[point, constraint])
        below = -overshoot(normal, step, polytope.least[point, constraint])
        if max(above, below) > worst:
            worst = max(above, below)
            activate(active, point, slot, constraint, UPPER if above > below else LOWER)
    return bool(worst > 0)


def measure_residuals(polytope: Polytope, active: ActiveSet, point: int, count: int, step: Array) -> bool:
    """Return whether every active constraint is at its limit."""
    are_met = True
    for slot in range(count):
        constraint = active.constraints[point, slot]
        is_lower = active.sides[point, slot] == LOWER
        limit = polytope.least[point, constraint] if is_lower else polytope.most[point, constraint]
        active.residuals[point, slot] = overshoot(polytope.normals[point, constraint], step, limit)
        are_met &= active.residuals[point, slot] == 0
    return are_met


def free_product(polytope: Polytope, active: ActiveSet, point: int, first: int, second: int) -> float:
    """Of two active constraints' normals, over the axes that no bound holds."""
    left = polytope.normals[point, active.constraints[point, first]]
    right = polytope.normals[point, active.constraints[point, second]]
    total = f64(0)
    for axis in range(left.size):
        lowest = polytope.lowest[point, axis]
        highest = polytope.highest[point, axis]
        if lowest < highest and lowest <= active.unclipped[point, axis] <= highest:
            total += left[axis] * right[axis]
    return total


def factorize(polytope: Polytope, active: ActiveSet, point: int, count: int) -> None:
    """Cholesky's factor of all those products."""
    factor = active.factor[point]
    for row in range(count):
        for column in range(row + 1):
            product = free_product(polytope, active, point, row, column)
            rest = product
            for earlier in range(column):
                rest -= factor[row, earlier] * factor[column, earlier]
            if column < row:
                factor[row, column] = rest / factor[column, column]
            else:
                factor[row, row] = math.sqrt(max(rest, LEAST_PIVOT * (product if product > 0 else 1.0)))


def find_direction(polytope: Polytope, active: ActiveSet, point: int, count: int) -> float:
    """Newton's, which would remove every residual. Return the dual function's slope along it."""
    factorize(polytope, active, point, count)
    factor = active.factor[point]
    direction = active.direction[point]
    for row in range(count):
        rest = active.residuals[point, row]
        for column in range(row):
            rest -= factor[row, column] * direction[column]
        direction[row] = rest / factor[row, row]
    for row in range(count - 1, -1, -1):
        rest = direction[row]
        for column in range(row + 1, count):
            rest -= factor[column, row] * direction[column]
        direction[row] = rest / factor[row, row]
    for axis in range(active.change.shape[1]):
        active.change[point, axis] = 0
    slope = f64(0)
    for slot in range(count):
        slope += direction[slot] * active.residuals[point, slot]
        normal = polytope.normals[point, active.constraints[point, slot]]
        for axis in range(normal.size):
            active.change[point, axis] -= direction[slot] * normal[axis]
    return slope


def slope_lost(polytope: Polytope, active: ActiveSet, point: int, step: Array, length: float) -> float:
    """By the dual function, so far along the direction."""
    lost = f64(0)
    for axis in range(step.size):
        change = active.change[point, axis]
        moved = clipped(polytope, point, axis, active.unclipped[point, axis] + length * change)
        lost += change * (moved - step[axis])
    return lost


def search_line(
    polytope: Polytope, active: ActiveSet, point: int, step: Array, slope: float, longest: float
) -> float:
    """The length at which the dual function stops rising."""
    short = 0.0
    length = longest
    for _ in range(MOST_BISECTIONS):
        left = slope - slope_lost(polytope, active, point, step, length)
        if left < -LINE_PRECISION * slope:
            longest = length
        elif left > LINE_PRECISION * slope and length < longest:
            short = length
        else:
            break
        length = 0.5 * (short + longest)
    return length


def advance(polytope: Polytope, active: ActiveSet, point: int, count: int, step: Array) -> int:
    """One Newton step. An inequality that would pull instead of push is dropped. Return the new count."""
    slope = find_direction(polytope, active, point, count)
    longest = f64(1)
    blocking = NONE
    for slot in range(count):
        direction = active.direction[point, slot]
        if (
            active.sides[point, slot] * direction < 0
            and -active.multipliers[point, slot] / direction < longest
        ):
            longest = -active.multipliers[point, slot] / direction
            blocking = slot
    length = search_line(polytope, active, point, step, slope, longest)
    for slot in range(count):
        active.multipliers[point, slot] += length * active.direction[point, slot]
    for axis in range(step.size):
        active.unclipped[point, axis] += length * active.change[point, axis]
        step[axis] = clipped(polytope, point, axis, active.unclipped[point, axis])
    if blocking == NONE or length < longest:
        return count
    last = count - 1
    active.constraints[point, blocking] = active.constraints[point, last]
    active.sides[point, blocking] = active.sides[point, last]
    active.multipliers[point, blocking] = active.multipliers[point, last]
    return last


def find_shortest_step(thread: u32, polytope: Polytope, active: ActiveSet, steps: Array) -> None:
    """Where there is no such step, it gives one within the bounds that comes near."""
    point = int(thread)
    step = steps[point]
    slots = active.constraints.shape[1]
    for axis in range(step.size):
        active.unclipped[point, axis] = 0
        step[axis] = clipped(polytope, point, axis, f64(0))
    count = 0
    for constraint in range(polytope.least.shape[1]):
        if polytope.least[point, constraint] == polytope.most[point, constraint] and count < slots:
            activate(active, point, count, constraint, EQUALITY)
            count += 1
    for _ in range(LEAST_ITERATIONS + ITERATIONS_PER_SLOT * (slots - count)):
        if not measure_residuals(polytope, active, point, count, step):
            count = advance(polytope, active, point, count, step)
        elif count < slots and activate_most_violated(polytope, active, point, count, step):
            count += 1
        else:
            return

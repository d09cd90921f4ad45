"""Moving integer genes so that constraints hold, as far as their slopes foretell it."""

from functools import cache
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from antgpu.engine.measurements import Floats
from antgpu.engine.projection import lengths, shortest_steps

WHOLE = 1e-9  # how near a whole number counts as one
LONGEST_MOVE = 3  # of one gene, in mending what rounding has left
MOST_MOVES = 3000
MOST_MENDING_ROUNDS = 4


class Linearized(NamedTuple):
    """Constraints around some points. They hold after a step with `least <= slopes @ step <= most`."""

    slopes: Floats  # [point, constraint, coordinate]
    least: Floats  # [point, constraint]
    most: Floats
    lowest_steps: Floats  # [point, coordinate]: to the bounds of the space
    highest_steps: Floats

    def after(self, steps: Floats) -> "Linearized":
        change = np.vecdot(self.slopes, steps[:, None])
        return Linearized(
            self.slopes,
            self.least - change,
            self.most - change,
            self.lowest_steps - steps,
            self.highest_steps - steps,
        )

    def rows(self, which: Any) -> "Linearized":
        return Linearized(*(array[which] for array in self))


def rounded_steps(around: Linearized, rates: Floats, is_real: Any, is_integer: Any) -> Floats:
    """Project as if integers were real, round the half that needs it least, and project again."""
    rates = np.where(rates > 0, rates, 1)
    is_free = np.tile(is_real | is_integer, (len(rates), 1))
    steps = np.zeros_like(rates)
    rows = np.arange(len(rates))
    while rows.size:
        slopes, least, most, lowest, highest = around.rows(rows).after(steps[rows])
        units = rates[rows]
        in_cube = shortest_steps(
            slopes * (units * is_free[rows])[:, None], least, most, lowest / units, highest / units
        )
        exact = steps[rows] + units * np.nan_to_num(in_cube)
        fractions = np.abs(exact - exact.round()) * is_integer
        is_fractional = fractions > WHOLE
        ranks = np.where(is_fractional, fractions, 1).argsort(kind="stable").argsort()
        is_rounded = is_fractional & (2 * ranks < is_fractional.sum(axis=1, keepdims=True))
        steps[rows] = np.where(is_rounded, exact.round(), exact)
        is_free[rows] &= ~is_rounded
        rows = rows[is_fractional.any(axis=1)]
    return np.where(is_integer, steps.round(), steps)


@cache
def _small_moves(genes: int) -> tuple[Any, Floats]:
    """As [move, 2]: two genes, and a step for each. The shortest come first, from staying put."""
    moves: list[tuple[tuple[int, ...], ...]] = [((0, 0), (0, 0))]
    moves += [((gene, gene), (step, 0)) for gene in range(genes) for step in (1, -1)]
    for reach in range(1, LONGEST_MOVE + 1):
        steps = [it for it in product(range(-reach, reach + 1), repeat=2) if max(map(abs, it)) == reach]
        if len(moves) + len(steps) * genes * (genes - 1) / 2 <= MOST_MOVES:
            moves += product(combinations(range(genes), 2), steps)
    pairs, steps_of_pairs = zip(*moves, strict=True)
    return np.array(pairs), np.array(steps_of_pairs, float)


def mending_step(around: Linearized, is_integer: Any) -> Floats:
    """For one point: small moves of one or two integers, such as an equation like 6a + 9b = 51 needs."""
    pairs, sizes = _small_moves(int(is_integer.sum()))
    columns = np.flatnonzero(is_integer)[pairs]
    changes = np.vecdot(around.slopes[0][:, columns], sizes).T
    steepness = lengths(around.slopes[0])
    step = np.zeros(len(is_integer))
    for _ in range(MOST_MENDING_ROUNDS):
        _, least, most, (lowest,), (highest,) = around.after(step[None])
        distances = (np.maximum(least - changes, changes - most).clip(min=0) / steepness).sum(axis=1)
        is_inside = ((lowest[columns] <= sizes) & (sizes <= highest[columns])).all(axis=1)
        best = np.where(is_inside, distances + WHOLE * np.abs(sizes).sum(axis=1), np.inf).argmin()
        np.add.at(step, columns[best], sizes[best])
        if best == 0 or distances[best] < WHOLE:
            break
    return step

"""A genetic algorithm's children, with a crossover and a mutation for each kind of gene.

Reals and integers get simulated binary crossover and polynomial mutation (Deb and Agrawal, 1995).
Choices get uniform crossover, and are drawn afresh. Permutations get order crossover (Davis, 1985),
and an inversion, a swap or an insertion.
"""

import math
from typing import NamedTuple

from numpy import float32 as f32
from numpy import float64 as f64
from numpy import int64 as i64
from numpy import uint32 as u32
from numpy import uint64 as u64

from .. import portable
from ..primitives import Array, lane_array
from ..rng import derive
from .tables import CHOICE, PERMUTATION, REAL, Cube, Pool, copy_individual, copy_point

CROSSOVER_CHANCE = f32(0.9)
ORDER_CROSSOVER_CHANCE = f32(0.5)  # of a crossed child's permutation, since that crossover is disruptive
# One over the "distribution index" plus one. The smaller, the nearer a child stays to its parent.
CROSSOVER_POWER = f32(1 / 16)
MUTATION_POWER = f32(1 / 21)
MOST_MUTATION_CHANCE = 0.5
# Some steps are shrunk, by up to a few powers of ten, since polynomial mutation alone is slow to refine.
FINE_STEP_CHANCE = f32(0.25)
FINE_STEP_POWER = f32(4)
MOST_SHRINKING = f32(35)  # in a vast space, half of all steps shrink by up to e to this power

# The mutations of a permutation.
INVERSION = 0
SWAP = 1
MOVES = 3


class Mating(NamedTuple):
    order: Array  # int64 [rank]: slots, best first. The first `size` are the parents
    size: i64
    generation: i64
    key: u64
    is_vast: i64


def toss(rng: Array) -> bool:
    return bool(portable.uniform(rng) < f32(0.5))


def tournament(rng: Array, mating: Mating) -> int:
    return mating.order[min(portable.integer(rng, mating.size), portable.integer(rng, mating.size))]


def root_of_uniform(rng: Array, power: f32) -> float:
    return f64(portable.exp(power * portable.log(f32(1) - portable.uniform(rng))))


def level_of(value: float, levels: int) -> int:
    return min(int(value * f64(levels)), levels - 1)


def middle_of(level: int, levels: int) -> float:
    return (f64(level) + 0.5) / f64(levels)


def cross_numbers(rng: Array, own: float, mate: float) -> float:
    spread = root_of_uniform(rng, CROSSOVER_POWER)
    if toss(rng):
        spread = 1 / spread
    half_gap = 0.5 * (own - mate)
    return 0.5 * (own + mate) + spread * (half_gap if toss(rng) else -half_gap)


def mutate_number(rng: Array, value: float, reach: float, levels: int, is_vast: i64) -> float:
    """An integer moves by one level at least, and turns back at a bound."""
    step = 1 - root_of_uniform(rng, MUTATION_POWER)
    if portable.uniform(rng) < FINE_STEP_CHANCE:
        step *= root_of_uniform(rng, FINE_STEP_POWER)
    if is_vast and toss(rng):
        step *= f64(portable.exp(-MOST_SHRINKING * portable.uniform(rng)))
    step *= reach
    if levels:
        step = max(step, 1 / f64(levels))
    if toss(rng):
        step = -step
    return value - step if levels and not 0 <= value + step <= 1 else value + step


def other_choice(rng: Array, value: float, levels: int) -> float:
    return middle_of((level_of(value, levels) + 1 + portable.integer(rng, levels - 1)) % levels, levels)


def scalar_gene(
    rng: Array, cube: Cube, axis: int, own: float, mate: float, mutates: bool, is_vast: i64
) -> float:
    levels = cube.levels[axis]
    is_choice = cube.kinds[axis] == CHOICE
    value = own
    if own != mate and toss(rng):
        value = mate if is_choice else cross_numbers(rng, own, mate)
    if mutates and is_choice:
        value = other_choice(rng, value, levels)
    elif mutates:
        reach = max(1.0, abs(2 * own - 1))  # more than 1 only far along an open axis
        value = mutate_number(rng, value, reach, levels, is_vast)
    value = min(cube.upper[axis], max(cube.lower[axis], value))
    return value if cube.kinds[axis] == REAL else middle_of(level_of(value, levels), levels)


def cross_orders(rng: Array, child: Array, mate: Array, kept: Array) -> None:
    """A stretch of the child stays, and the other items fill the other places in the mate's order."""
    items = child.size
    first = portable.integer(rng, items)
    last = portable.integer(rng, items)
    first, last = min(first, last), max(first, last)
    for place in range(items):
        kept[level_of(child[place], items)] = first <= place <= last
    place = 0
    for source in range(items):
        if place == first:
            place = last + 1
        if not kept[level_of(mate[source], items)]:
            child[place] = mate[source]
            place += 1


def swap(order: Array, first: int, second: int) -> None:
    order[first], order[second] = order[second], order[first]


def mutate_order(rng: Array, order: Array) -> None:
    start = int(portable.integer(rng, order.size))
    end = (start + 1 + portable.integer(rng, order.size - 1)) % order.size
    direction = 1 if end > start else -1
    move = portable.integer(rng, MOVES)
    if move == INVERSION:
        for step in range((abs(end - start) + 1) // 2):
            swap(order, start + direction * step, end - direction * step)
    elif move == SWAP:
        swap(order, start, end)
    else:
        for step in range(abs(end - start)):
            swap(order, start + direction * step, start + direction * (step + 1))


def axes_of_gene(cube: Cube, axis: int) -> int:
    return cube.levels[axis] if cube.kinds[axis] == PERMUTATION else 1


def vary(
    rng: Array, cube: Cube, genes: int, child: Array, mate: Array, kept: Array, is_crossed: bool, is_vast: i64
) -> None:
    """`child` starts as a copy of its own parent. One that is not crossed mutates for certain."""
    surely_mutated = -1 if is_crossed else portable.integer(rng, genes)
    chance = f32(min(MOST_MUTATION_CHANCE, 1 / f64(genes)))
    axis = 0
    for gene in range(genes):
        end = axis + axes_of_gene(cube, axis)
        mutates = gene == surely_mutated or bool(portable.uniform(rng) < chance)
        if cube.kinds[axis] != PERMUTATION:
            other = mate[axis] if is_crossed else child[axis]
            child[axis] = scalar_gene(rng, cube, axis, child[axis], other, mutates, is_vast)
        else:
            if is_crossed and portable.uniform(rng) < ORDER_CROSSOVER_CHANCE:
                cross_orders(rng, child[axis:end], mate[axis:end], kept[axis:end])
            if mutates:
                mutate_order(rng, child[axis:end])
        axis = end


def make_offspring(
    row: u32, cube: Cube, genes: int, pool: Pool, mating: Mating, children: Pool, kept: Array
) -> None:
    """The first generation is the pool itself, which has no costs yet."""
    if mating.generation == 0:
        copy_point(pool.points, int(row), children.points, int(row))
        return
    rng = lane_array(u64)
    rng[0] = derive(mating.key, row)
    own = tournament(rng, mating)
    mate = tournament(rng, mating)
    is_crossed = own != mate and bool(portable.uniform(rng) < CROSSOVER_CHANCE)
    copy_point(pool.points, own, children.points, int(row))
    vary(rng, cube, genes, children.points[row], pool.points[mate], kept[row], is_crossed, mating.is_vast)


def admit_offspring(row: u32, children: Pool, mating: Mating, pool: Pool) -> None:
    """The pool has twice as many slots as parents, and children take those of the worse half."""
    copy_individual(children, int(row), pool, mating.order[int(mating.size) + int(row)])


def admit_row(row: u32, rows: Array, order: Array, size: i64, by_slot: Array) -> None:
    """Likewise, for a child's row of some other table. One that is too short is filled up with NaN."""
    for column in range(by_slot.shape[1]):
        by_slot[order[size + i64(row)], column] = rows[row, column] if column < rows.shape[1] else math.nan

"""Success-history differential evolution: one thread makes, or judges, one trial.

After Tanabe and Fukunaga's L-SHADE (2014). A success is weighed by the distance that it moved (Viktorin
and others, 2019) and not by its gain, so only the order of the costs matters.
"""

import math
from typing import NamedTuple

from numpy import float32 as f32
from numpy import float64 as f64
from numpy import int64 as i64
from numpy import uint32 as u32
from numpy import uint64 as u64

from .. import portable
from ..primitives import Array, lane_array, select
from ..rng import derive, roll, unit
from .tables import Cube, Pool, copy_individual, copy_point

# The columns of the memory, and of the notes on a trial.
SCALE = 0  # the papers' F
CROSSOVER = 1  # the papers' CR
TARGET = 2  # the slot of the member that a trial competes with
NOTES = 3

SPREAD = 0.1  # of a trial's scale and crossover rate, around the remembered ones
MOST_SUCCESSES_READ = 1024  # one thread adds them up, so it samples a larger population


class Members(NamedTuple):
    pool: Pool
    archive: Array  # float64 [slot, axis]: the point that each slot held before
    memory: Array  # float64 [entry, 2]: the scales and crossover rates that did well lately


class Round(NamedTuple):
    order: Array  # int64 [rank]: slots, best first. Those past `size` have retired
    size: i64
    elites: i64
    generation: i64
    key: u64


class Donors(NamedTuple):
    """Slots: a trial moves from the target towards the elite, and along `plus` less `minus`."""

    target: int
    elite: int
    plus: int
    minus: int
    minus_is_archived: bool


def draw_scale(rng: Array, centre: float) -> float:
    """From a Cauchy distribution, again until it is positive."""
    scale = 0.0
    while not scale > 0:
        angle = f32(math.pi) * (portable.uniform(rng) - f32(0.5))
        scale = centre + SPREAD * f64(portable.sin(angle)) / f64(portable.cos(angle))
    return min(scale, 1.0)


def draw_other_rank(rng: Array, size: i64, first: int, second: int) -> int:
    rank = first
    while rank == first or rank == second:  # noqa: SIM109
        rank = int(portable.integer(rng, size))
    return rank


def draw_donors(rng: Array, rank: int, round_: Round) -> Donors:
    plus = draw_other_rank(rng, round_.size, rank, rank)
    minus = draw_other_rank(rng, round_.size, rank, plus)
    elite = portable.integer(rng, round_.elites)
    is_archived = bool(portable.uniform(rng) < f32(0.5))
    order = round_.order
    return Donors(order[rank], order[elite], order[plus], order[minus], is_archived)


def mutant(members: Members, cube: Cube, donors: Donors, scale: float, axis: int) -> float:
    """One that would leave the space goes halfway to its edge."""
    points = members.pool.points
    own = points[donors.target, axis]
    minus = members.archive[donors.minus, axis] if donors.minus_is_archived else points[donors.minus, axis]
    value = own + scale * ((points[donors.elite, axis] - own) + (points[donors.plus, axis] - minus))
    lower = cube.lower[axis]
    upper = cube.upper[axis]
    value = select(value < lower, (own + lower) * 0.5, value)
    return select(value > upper, (own + upper) * 0.5, value)


def make_trial(rank: u32, members: Members, cube: Cube, round_: Round, trials: Pool, notes: Array) -> None:
    """The first generation is the members themselves, which have no costs yet."""
    rng = lane_array(u64)
    rng[0] = derive(round_.key, rank)
    entry = portable.integer(rng, members.memory.shape[0])
    scale = draw_scale(rng, members.memory[entry, SCALE]) if round_.generation else 0.0
    crossover = min(1.0, max(0.0, members.memory[entry, CROSSOVER] + SPREAD * f64(portable.normal(rng))))
    donors = draw_donors(rng, int(rank), round_)
    axes = trials.points.shape[1]
    surely_crossed = portable.integer(rng, axes)
    mask_key = u32(derive(rng[0], 1))
    for axis in range(axes):
        is_crossed = (f64(unit(roll(mask_key, axis))) < crossover) | (axis == surely_crossed)
        own = members.pool.points[donors.target, axis]
        trials.points[rank, axis] = select(is_crossed, mutant(members, cube, donors, scale, axis), own)
    notes[rank, SCALE] = scale
    notes[rank, CROSSOVER] = crossover
    notes[rank, TARGET] = donors.target


def distance(trials: Pool, row: u32, pool: Pool, slot: int) -> float:
    squares = 0.0
    for axis in range(pool.points.shape[1]):
        step = trials.points[row, axis] - pool.points[slot, axis]
        squares += step * step
    return math.sqrt(squares)


def judge_trial(row: u32, members: Members, trials: Pool, notes: Array, weights: Array) -> None:
    """A trial that is no worse takes its target's place. One that is better is a success."""
    pool = members.pool
    slot = int(notes[row, TARGET])
    weights[row] = 0.0
    if trials.costs[row] < pool.costs[slot]:
        weights[row] = distance(trials, row, pool, slot)
        copy_point(pool.points, slot, members.archive, slot)
    if trials.costs[row] <= pool.costs[slot]:
        copy_individual(trials, int(row), pool, slot)


def remember_successes(
    column: u32, notes: Array, weights: Array, rows: int, memory: Array, entry: int
) -> None:
    """Their weighted Lehmer mean, which leans towards the larger values."""
    total = 0.0
    squares = 0.0
    for row in range(0, rows, 1 + rows // MOST_SUCCESSES_READ):
        weighted = weights[row] * notes[row, column]
        total += weighted
        squares += weighted * notes[row, column]
    if total > 0:
        memory[entry, column] = squares / total

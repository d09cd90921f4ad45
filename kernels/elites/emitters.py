"""Choosing parents among the entries, and varying them.

Line mutation is Vassiliades and Mouret's (2018). It and the strategies move the numbers, and leave choices
and permutations as their parent has them. The genetic emitter varies genes of every kind.
"""

from typing import NamedTuple

from numpy import float64 as f64
from numpy import int64 as i64
from numpy import uint32 as u32
from numpy import uint64 as u64

from .. import portable
from ..indices import wide
from ..primitives import Array, lane_array
from ..rng import derive, rough_normal
from ..search.tables import INTEGER, Cube, copy_point
from ..search.variation import toss, vary
from .filling import is_answer
from .tables import (
    GENETIC,
    LINE,
    LOG_STEP,
    OCCUPIED,
    ORIGIN,
    STRATEGY,
    Census,
    Entries,
    Mix,
    Offspring,
    Strategies,
)

LINE_SPREAD = 0.2  # in shares of the way to the mate
LOG_STEP_SPREAD = 1.0


class Genome(NamedTuple):
    cube: Cube
    genes: i64  # a permutation is one
    kept: Array  # uint8 [row, axis]: room for crossing permutations


def is_number(cube: Cube, axis: int) -> bool:
    return cube.kinds[axis] <= INTEGER


def within(cube: Cube, axis: int, value: float) -> float:
    return min(cube.upper[axis], max(cube.lower[axis], value))


def any_entry(rng: Array, census: Census) -> int:
    return census.occupied[portable.integer(rng, int(census.figures[OCCUPIED]))]


def choose_parent(rng: Array, entries: Entries, census: Census) -> int:
    """Every answer has the same chance. A stepping stone has to beat a rival."""
    slot = any_entry(rng, census)
    if is_answer(entries.costs[slot]):
        return slot
    rival = any_entry(rng, census)
    return rival if entries.costs[rival] < entries.costs[slot] else slot


def mutate_along_line(rng: Array, cube: Cube, child: Array, mate: Array, log_step: float) -> None:
    along = LINE_SPREAD * f64(portable.normal(rng))
    step = f64(portable.exp(log_step))
    key = u32(derive(rng[0], 1))
    for axis in range(child.size):
        move = along * (mate[axis] - child[axis]) + step * f64(rough_normal(key, axis))
        child[axis] = within(cube, axis, child[axis] + (move if is_number(cube, axis) else 0.0))


def sample_strategy(key: u32, cube: Cube, strategies: Strategies, strategy: int, child: Array) -> None:
    sigma = strategies.sigmas[strategy]
    mean = strategies.means[strategy]
    spreads = strategies.spreads[strategy]
    for axis in range(child.size):
        child[axis] = within(cube, axis, mean[axis] + sigma * spreads[axis] * f64(rough_normal(key, axis)))


def emit(
    thread: u32,
    genome: Genome,
    entries: Entries,
    census: Census,
    strategies: Strategies,
    mix: Mix,
    offspring: Offspring,
) -> None:
    row = wide(thread)
    child = offspring.points[row]
    notes = offspring.notes[row]
    rng = lane_array(u64)
    rng[0] = derive(mix.key, row)
    strategy = row // strategies.ranking.shape[1]
    if strategy < mix.strategies:
        notes[ORIGIN] = STRATEGY
        sample_strategy(u32(rng[0]), genome.cube, strategies, strategy, child)
        return
    copy_point(entries.points, choose_parent(rng, entries, census), offspring.points, row)
    mate = entries.points[choose_parent(rng, entries, census)]
    if f64(portable.uniform(rng)) < mix.line_chance:
        notes[ORIGIN] = LINE
        notes[LOG_STEP] = mix.log_step + LOG_STEP_SPREAD * f64(portable.normal(rng))
        mutate_along_line(rng, genome.cube, child, mate, notes[LOG_STEP])
    else:
        notes[ORIGIN] = GENETIC
        vary(rng, genome.cube, wide(genome.genes), child, mate, genome.kept[row], toss(rng), i64(0))

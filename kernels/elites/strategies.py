"""CMA-MAE's emitters (Fontaine and Nikolaidis, 2023): evolution strategies that seek what improves the map.

Each learns a spread for each axis and no correlations (Ros and Hansen, 2008). That takes linear time, so a
thread can run a whole strategy.
"""

import math

from numpy import float64 as f64
from numpy import uint32 as u32
from numpy import uint64 as u64

from .. import portable
from ..indices import wide
from ..primitives import Array, lane_array
from ..rng import derive
from ..search.tables import Cube, copy_point
from .emitters import choose_parent, is_number
from .tables import Census, Entries, LearningRates, Mix, Offspring, Strategies

NARROWEST = 1e-3  # of its first sigma: a strategy that has shrunk so far has settled on one point
WIDEST = 1e3
LEAST_SPREAD = 1e-9


def restart_strategy(
    thread: u32, cube: Cube, entries: Entries, census: Census, strategies: Strategies, mix: Mix
) -> None:
    """One that has ended begins again at some entry."""
    strategy = wide(thread)
    if strategies.sigmas[strategy] > 0:
        return
    rng = lane_array(u64)
    rng[0] = derive(derive(mix.key, strategy), strategy + 1)
    copy_point(entries.points, choose_parent(rng, entries, census), strategies.means, strategy)
    strategies.sigmas[strategy] = mix.first_sigma
    for axis in range(strategies.means.shape[1]):
        strategies.spreads[strategy, axis] = 1.0 if is_number(cube, axis) else 0.0
        strategies.sigma_paths[strategy, axis] = 0
        strategies.spread_paths[strategy, axis] = 0


def rank_block(ranking: Array, first_row: int, promise: Array) -> None:
    """An insertion sort, which keeps ties in the order of their rows."""
    for ranked in range(ranking.size):
        row = first_row + ranked
        place = ranked
        while place > 0 and promise[ranking[place - 1]] < promise[row]:
            ranking[place] = ranking[place - 1]
            place -= 1
        ranking[place] = row


def adapt_axis(
    strategies: Strategies, strategy: int, axis: int, points: Array, rates: LearningRates
) -> float:
    """Return the axis's part of the path by which sigma adapts."""
    mean = strategies.means[strategy, axis]
    spread = strategies.spreads[strategy, axis]
    shift = square = f64(0)
    for parent in range(rates.weights.size):
        offset = points[strategies.ranking[strategy, parent], axis] - mean
        shift += rates.weights[parent] * offset
        square += rates.weights[parent] * offset * offset
    strategies.means[strategy, axis] = mean + shift
    sigma = strategies.sigmas[strategy]
    step = shift / sigma
    sigma_path = followed(strategies.sigma_paths[strategy, axis], step / spread, rates.sigma_path, rates.mass)
    spread_path = followed(strategies.spread_paths[strategy, axis], step, rates.spread_path, rates.mass)
    variance = (1 - rates.rank_one - rates.rank_mu) * spread * spread
    variance += rates.rank_one * spread_path * spread_path + rates.rank_mu * square / (sigma * sigma)
    strategies.spreads[strategy, axis] = max(LEAST_SPREAD, math.sqrt(variance))
    strategies.sigma_paths[strategy, axis] = sigma_path
    strategies.spread_paths[strategy, axis] = spread_path
    return sigma_path


def followed(path: float, step: float, rate: float, mass: float) -> float:
    """An evolution path, one step on."""
    return (1 - rate) * path + math.sqrt(rate * (2 - rate) * mass) * step


def adapt_strategy(
    thread: u32, cube: Cube, offspring: Offspring, strategies: Strategies, rates: LearningRates, mix: Mix
) -> None:
    strategy = wide(thread)
    ranking = strategies.ranking[strategy]
    rank_block(ranking, strategy * ranking.size, offspring.promise)
    path_square = widest = f64(0)
    numbers = 0
    for axis in range(offspring.points.shape[1]):
        if is_number(cube, axis):
            path = adapt_axis(strategies, strategy, axis, offspring.points, rates)
            path_square += path * path
            widest = max(widest, strategies.spreads[strategy, axis])
            numbers += 1
    growth = rates.sigma_path / rates.damping * (path_square / f64(numbers) - 1) / 2
    sigma = strategies.sigmas[strategy] * f64(portable.exp(min(1.0, growth)))
    is_flat = offspring.promise[ranking[0]] == offspring.promise[ranking[ranking.size - 1]]
    has_ended = is_flat or not NARROWEST < sigma * widest / mix.first_sigma < WIDEST
    strategies.sigmas[strategy] = 0.0 if has_ended else sigma

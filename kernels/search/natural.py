"""The natural evolution strategy that `optimizers/natural.py` explains.

No noise is stored. Each number of it is a hash of the generation's key, its pair and its axis, and is made
again wherever it is needed.
"""

from typing import NamedTuple

from numpy import float32 as f32
from numpy import float64 as f64
from numpy import int64 as i64
from numpy import uint32 as u32
from numpy import uint64 as u64

from .. import portable
from ..primitives import Array
from ..rng import derive, rough_normal
from .tables import Canvas
from .tiles import tile_at, tile_count

# The first rows of a generation. Mirrored pairs follow, after a second mean if a row is left over.
MEAN_ROW = 0
AVERAGE_ROW = 1
UNPAIRED_ROWS = 2
ROWS_PER_THREAD = 16

LEAD = 0.5  # the share of the last step that each pair also tries, forwards and backwards
AVERAGING = 0.2  # the weight of the newest mean in their running average
LARGEST_COST = 1e300  # so that differences are finite
MOST_SCALES_READ = 1024
LEAST_SCALE = 1e-8
LARGEST_SCALE = 1e8

# What `Pairs.figures` holds. A spread is half the distance between the quartiles.
SLOPE = 0  # the median of the slopes
SLOPE_SPREAD = 1
BEND = 2  # the median of the bends
BEND_SPREAD = 3
MEAN_LOG_SCALE = 4
UNPAIRED_GAP = 5  # between the costs of the mean and of the average
UNPAIRED_COST = 6  # the lower of those two
FIGURES = 7


class Gaussian(NamedTuple):
    """All are float64 [axis]."""

    mean: Array
    average: Array  # of the recent means
    scales: Array  # by which each axis multiplies sigma, and the learning rate
    velocity: Array
    last_step: Array


class Placed(NamedTuple):
    """The same on a canvas's scale, and in its float type. All are [axis]."""

    mean: Array
    average: Array
    spread: Array
    lead: Array
    least: Array
    most: Array


class Pairs(NamedTuple):
    slopes: Array  # float64 [pair]: how much better its first row is than its second, halved
    bends: Array  # float64 [pair]: how much worse the two are than the mean, on average
    slope_weights: Array  # float32 [pair]
    bend_weights: Array
    figures: Array  # float64 [FIGURES]


class Gradients(NamedTuple):
    """Both are float32 [axis]."""

    of_mean: Array
    of_scales: Array


class Update(NamedTuple):
    key: u64
    learning_rate: f64
    momentum: f64
    braking: f64  # the share of the velocity that is kept at all
    scale_rate: f64
    mean_log_scale: f64


def place_gaussian(tile: u32, gaussian: Gaussian, sigma: f64, canvas: Canvas, placed: Placed) -> None:
    first, end = tile_at(tile, gaussian.mean.size)
    for axis in range(first, end):
        length = canvas.length[axis]
        placed.mean[axis] = canvas.start[axis] + length * gaussian.mean[axis]
        placed.average[axis] = canvas.start[axis] + length * gaussian.average[axis]
        placed.spread[axis] = length * sigma * gaussian.scales[axis]
        placed.lead[axis] = length * LEAD * gaussian.last_step[axis]
        placed.least[axis] = canvas.least[axis]
        placed.most[axis] = canvas.most[axis]


def within(number: float, least: float, most: float) -> float:
    number = number if number > least else least
    return number if number < most else most


def draw_stretch(
    ahead: Array, behind: Array, placed: Placed, centres: Array, first: i64, pair_key: u32, sign: f32
) -> None:
    """A row and its mirror image, from the axis `first` on. If both are one array, it gets the row."""
    centre = centres[first:]
    spread = placed.spread[first:]
    lead = placed.lead[first:]
    least = placed.least[first:]
    most = placed.most[first:]
    for index in range(ahead.size):
        offset = sign * (spread[index] * rough_normal(pair_key, first + index) + lead[index])
        behind[index] = within(centre[index] - offset, least[index], most[index])
        ahead[index] = within(centre[index] + offset, least[index], most[index])


def draw_individuals(thread: u32, placed: Placed, key: u64, first_paired: i64, canvas: Canvas) -> None:
    """A thread has one tile of the axes, in a few rows. It makes a pair's noise once, if it has both rows."""
    rows, axes = canvas.numbers.shape
    tiles = tile_count(axes)
    first, end = tile_at(i64(thread) % tiles, axes)
    row = i64(thread) // tiles * ROWS_PER_THREAD
    end_row = min(rows, row + ROWS_PER_THREAD)
    while row < end_row:
        individual = canvas.first + row
        paired = individual - first_paired
        sign = f32(0) if paired < 0 else f32(-1) if paired & 1 else f32(1)
        centres = placed.average if individual == AVERAGE_ROW else placed.mean
        mirror = row + 1 if sign > 0 and row + 1 < end_row else row
        ahead = canvas.numbers[row, first:end]
        behind = canvas.numbers[mirror, first:end]
        draw_stretch(ahead, behind, placed, centres, first, u32(derive(key, paired >> 1)), sign)
        row = mirror + 1


def finite(cost: float) -> float:
    return max(-LARGEST_COST, min(LARGEST_COST, cost))


def compare_pair(pair: u32, costs: Array, pairs: Pairs) -> None:
    row = costs.size - 2 * (pairs.slopes.size - i64(pair))
    ahead = finite(costs[row])
    behind = finite(costs[row + 1])
    pairs.slopes[pair] = (behind - ahead) * 0.5 + 0.0  # adding zero turns -0 into +0, so that they tie
    pairs.bends[pair] = (behind + ahead) * 0.5 - finite(costs[MEAN_ROW]) + 0.0
    if pair == 0:
        pairs.figures[UNPAIRED_GAP] = abs(finite(costs[MEAN_ROW]) - finite(costs[AVERAGE_ROW]))
        pairs.figures[UNPAIRED_COST] = min(finite(costs[MEAN_ROW]), finite(costs[AVERAGE_ROW]))


def note_quartiles(values: Array, order: Array, figures: Array, place: int) -> None:
    quarter = order.size // 4
    figures[place] = (values[order[(order.size - 1) // 2]] + values[order[order.size // 2]]) * 0.5
    figures[place + 1] = (values[order[order.size - 1 - quarter]] - values[order[quarter]]) * 0.5


def mean_log(scales: Array) -> f64:
    """Of a sample of them, since one thread adds it up."""
    total = f64(0)
    count = 0
    for axis in range(0, scales.size, 1 + 2 * (scales.size // (2 * MOST_SCALES_READ))):
        total += f64(portable.log(scales[axis]))
        count += 1
    return total / count


def weigh_pair(rank: u32, by_slope: Array, by_bend: Array, unit: f64, scales: Array, pairs: Pairs) -> None:
    """Weights are centred ranks, so they add up to zero, and no outlier swamps the rest."""
    weight = unit * (f64(rank) - (by_slope.size - 1) * 0.5)
    pairs.slope_weights[by_slope[rank]] = weight
    pairs.bend_weights[by_bend[rank]] = -weight
    if rank == 0:
        note_quartiles(pairs.slopes, by_slope, pairs.figures, SLOPE)
        note_quartiles(pairs.bends, by_bend, pairs.figures, BEND)
        pairs.figures[MEAN_LOG_SCALE] = mean_log(scales)


def sum_gradients(first: i64, end: i64, pairs: Pairs, key: u64, gradients: Gradients) -> None:
    of_mean = gradients.of_mean[first:end]
    of_scales = gradients.of_scales[first:end]
    for index in range(of_mean.size):
        of_mean[index] = of_scales[index] = 0
    for pair in range(pairs.slopes.size):
        pair_key = u32(derive(key, pair))
        slope_weight = pairs.slope_weights[pair]
        bend_weight = pairs.bend_weights[pair]
        for index in range(of_mean.size):
            normal = rough_normal(pair_key, first + index)
            of_mean[index] += slope_weight * normal
            of_scales[index] += bend_weight * normal * normal


def update_gaussian(
    tile: u32,
    gaussian: Gaussian,
    lower: Array,
    upper: Array,
    pairs: Pairs,
    update: Update,
    gradients: Gradients,
) -> None:
    first, end = tile_at(tile, gaussian.mean.size)
    sum_gradients(first, end, pairs, update.key, gradients)
    for axis in range(first, end):
        change = update.scale_rate * f64(gradients.of_scales[axis]) - update.mean_log_scale
        scale = min(LARGEST_SCALE, max(LEAST_SCALE, gaussian.scales[axis] * f64(portable.exp(change))))
        gradient = f64(gradients.of_mean[axis])
        velocity = update.momentum * update.braking * gaussian.velocity[axis] + gradient
        step = update.learning_rate * scale * (update.momentum * velocity + gradient)  # Nesterov's
        mean = min(upper[axis], max(lower[axis], gaussian.mean[axis] + step))
        gaussian.scales[axis] = scale
        gaussian.velocity[axis] = velocity
        gaussian.last_step[axis] = mean - gaussian.mean[axis]
        gaussian.mean[axis] = mean
        gaussian.average[axis] += AVERAGING * (mean - gaussian.average[axis])

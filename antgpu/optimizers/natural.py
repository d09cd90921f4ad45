"""A natural evolution strategy for many genes, whose memory is a few vectors.

Samples come in *mirrored pairs* about the mean. A pair's difference is a *slope*, and its average a *bend*.
As in PGPE (Sehnke and others, 2010), the slopes move the mean, here with Nesterov's momentum, and the bends
teach each axis its scale. Every pair also leans a little along the last step. So the median slope says
whether that step was too short or too long, much as in Hansen's two-point adaptation (2008), but for the
function as the samples smooth it. That steers the learning rate, and sigma follows.
"""

import math
from typing import NamedTuple

import numpy as np

from antgpu.backends import Kernel
from antgpu.backends.base import DeviceArray, leaves
from antgpu.engine.generation import Generation, Space
from antgpu.engine.measurements import Floats
from antgpu.io.archive import State
from antgpu.kernels.search import natural as kernels
from antgpu.kernels.search.tables import FARTHEST, HIGHEST_FEASIBLE_COST, Canvas
from antgpu.optimizers.base import Optimizer
from antgpu.options import Options

PLACE_GAUSSIAN = Kernel(kernels.place_gaussian)
DRAW_INDIVIDUALS = Kernel(kernels.draw_individuals)
COMPARE_PAIR = Kernel(kernels.compare_pair)
WEIGH_PAIR = Kernel(kernels.weigh_pair)
UPDATE_GAUSSIAN = Kernel(kernels.update_gaussian)

LEAST_SIZE = 8
LEAST_USUAL_SIZE = 16
MOST_USUAL_SIZE = 256
MOST_USUAL_NUMBERS = 2**28  # in a population
VECTOR_BYTES = 100  # for each axis, in all

MOMENTUM = 0.87
BRAKING = 0.8  # of the velocity, once the last step has clearly gone too far
SCALE_RATE = 0.05  # times the root of the pairs for each axis, up to 1

# The learning rate, as a share of sigma. A short search cannot afford a timid start.
USUAL_RATE = 0.05
BOLDEST_FIRST_RATE = 0.3
LEAST_TOTAL_OF_RATES = 2.0  # over all the generations

# The *signal* is the median slope, in standard errors.
CLEAR_SIGNAL = 2.0
MEDIAN_ERROR = 1.25  # of normal numbers, in standard deviations, times the root of their count
SPREAD_OF_A_NORMAL = 0.674
UNDELIVERED = 5.0  # gradients' worth of descent that a step should leave, of the 7.7 that momentum can hold
BOLDNESS = 1.2  # how far below zero the signal may be, where roughness hides the slopes
PATIENCE = 60  # generations without a gain, in all, after which no boldness is left
CAUTION = 1.0  # how far above zero it must be in the end

# Changes in one generation, as logarithms.
RATE_CHANGE = 0.07
RETREAT = 2  # times that, at most, when it falls
HASTE = 3  # likewise, after a run of signals to grow
HASTY_RUN = 10  # generations
SHRINKING = 0.05  # of sigma, as a share of its distance from where it should be
GROWING = 0.1
DROWNED_GROWTH = 1.3  # how much larger sigma should be, while the slopes are drowned
DROWNED_CLARITY = 0.8
ANNEALING = 3.5  # by which sigma falls in the second half of the budget, since it smooths the function

# Bends, as shares of the slopes.
STRAIGHT_BEND = 0.5  # below it sigma may grow
NEGLIGIBLE_BEND = 0.01
ROUGH_BEND = 2.0
ROUGH_BEND_SPREAD = 0.6
NOISY_BEND = 6.0  # under noise a smaller sigma would only drown the slopes
BEND_PER_SPREAD = 2.5  # a bend counts for no more, since one that all pairs share hides no slope

# The first generations only look for a sigma at which bends begin to rival slopes.
MOST_TRIES = 10
TRY_FACTOR = 2.5
FLAT_FACTOR = 1.5  # by which it grows on a plateau, or shrinks from a wall of failures
NARROWEST_SIGMA = 1e-15
WIDEST_SIGMA = 0.3  # of an axis


class Terrain(NamedTuple):
    """What a generation's pairs show, as `kernels.Pairs.figures` has it."""

    slope: float
    slope_spread: float
    bend: float
    bend_spread: float
    mean_log_scale: float
    unpaired_gap: float
    unpaired_cost: float

    @property
    def steepness(self) -> float:
        return max(abs(self.slope), self.slope_spread)

    @property
    def is_flat(self) -> bool:
        return not (self.steepness or self.bend or self.bend_spread)

    @property
    def is_walled(self) -> bool:
        """Whether the mean is sound, but most pairs fail or break a constraint."""
        return self.bend > HIGHEST_FEASIBLE_COST

    def is_rough(self, is_noisy: bool) -> bool:
        is_bent = self.bend > (NOISY_BEND if is_noisy else ROUGH_BEND) * self.steepness
        return is_bent and self.bend_spread >= ROUGH_BEND_SPREAD * self.steepness

    @property
    def clarity(self) -> float:
        """The share of the slopes' spread that is no noise. Noise would spread the bends just as much."""
        is_clear = self.bend_spread < self.slope_spread
        return math.sqrt(1 - (self.bend_spread / self.slope_spread) ** 2) if is_clear else 0

    def is_drowned(self, is_noisy: bool) -> bool:
        """Whether noise or steps hide the slopes, and a larger sigma would bring them out."""
        return self.clarity < DROWNED_CLARITY and self.bend < (NOISY_BEND if is_noisy else 1) * self.steepness

    def is_straight(self, tolerance: float) -> bool:
        return min(abs(self.bend), BEND_PER_SPREAD * self.bend_spread) <= tolerance * self.steepness

    def signal(self, pairs: int) -> float:
        """In standard errors. It is positive if the last step could have gone further."""
        error = MEDIAN_ERROR * self.slope_spread / SPREAD_OF_A_NORMAL / math.sqrt(pairs)
        return self.slope / error if error else CLEAR_SIGNAL * float(np.sign(self.slope))


class NaturalEvolutionStrategy(Optimizer):
    title = "the natural evolution strategy"
    heeds_start = True
    saved = ("generation", "sigma", "rate", "tries_left", "growing_run", "is_noisy", "best_cost", "idle")

    def __init__(self, space: Space, options: Options) -> None:
        super().__init__(space, options)
        self.size = max(LEAST_SIZE, self.size)
        self.backend = backend = space.backend
        axes = space.axes
        backend.require_memory(VECTOR_BYTES * axes)
        start = np.full(axes, 0.5) if space.stage.start is None else np.asarray(space.stage.start, np.float64)
        self._gaussian = kernels.Gaussian(
            mean=backend.copy_of(start),
            average=backend.copy_of(start),
            scales=backend.copy_of(np.ones(axes)),
            velocity=backend.zeros((axes,), np.float64),
            last_step=backend.zeros((axes,), np.float64),
        )
        self._pair_count = pairs = (self.size - kernels.UNPAIRED_ROWS) // 2
        self._pairs = kernels.Pairs(
            slopes=backend.zeros((pairs,), np.float64),
            bends=backend.zeros((pairs,), np.float64),
            slope_weights=backend.zeros((pairs,), np.float32),
            bend_weights=backend.zeros((pairs,), np.float32),
            figures=backend.zeros((kernels.FIGURES,), np.float64),
        )
        self._gradients = kernels.Gradients(*(backend.zeros((axes,), np.float32) for _ in range(2)))
        self._costs = backend.zeros((self.size,), np.float64)
        self._limits = backend.upload(space.cube.lower), backend.upload(space.cube.upper)
        self._placed: kernels.Placed | None = None
        self._placed_for = -1  # the generation
        self._widest_sigma = WIDEST_SIGMA * min(FARTHEST, float((space.cube.upper - space.cube.lower).max()))
        self.generation = 0
        self.sigma = space.stage.spread
        self.rate = self._first_rate()
        self.tries_left = 0 if space.knows_spread and not space.stage.number else MOST_TRIES
        self.growing_run = 0
        self.is_noisy = space.is_noisy
        self.best_cost = math.inf  # of its means
        self.idle = 0  # generations that have not lowered it

    @staticmethod
    def usual_size(space: Space) -> int:
        wanted = min(
            MOST_USUAL_SIZE, math.isqrt(2 * space.stage.evaluations), MOST_USUAL_NUMBERS // space.axes
        )
        return max(LEAST_USUAL_SIZE, wanted // 2 * 2)

    def _first_rate(self) -> float:
        bold = min(BOLDEST_FIRST_RATE, LEAST_TOTAL_OF_RATES * self.size / self.evaluations)
        return self.sigma * max(USUAL_RATE, bold)

    def _key(self) -> np.uint64:
        return self.key_of(self.generation)

    def _draw(self, canvas: Canvas) -> None:
        backend = self.backend
        rows, axes = canvas.numbers.shape
        if self._placed is None:
            vectors = (backend.empty((axes,), canvas.numbers.dtype) for _ in kernels.Placed._fields)
            self._placed = kernels.Placed(*vectors)
        if self._placed_for != self.generation:
            self.launch(
                PLACE_GAUSSIAN,
                backend.tiles(axes),
                self._gaussian,
                np.float64(self.sigma),
                canvas,
                self._placed,
            )
            self._placed_for = self.generation
        threads = math.ceil(rows / kernels.ROWS_PER_THREAD) * backend.tiles(axes)
        first_paired = np.int64(self.size - 2 * self._pair_count)
        self.launch(DRAW_INDIVIDUALS, threads, self._placed, self._key(), first_paired, canvas)

    def ask(self, generation: Generation) -> None:
        generation.draw_with(self._draw)

    def _survey(self, generation: Generation) -> Terrain:
        backend = self.backend
        pairs = self._pairs
        count = self._pair_count
        generation.return_costs(self._costs)
        backend.run(COMPARE_PAIR, count, self._costs, pairs)
        orders = backend.argsort(pairs.slopes, count), backend.argsort(pairs.bends, count)
        # So that a gradient's numbers are about 1 in size, whether they are mostly noise or mostly signal.
        unit = np.float64((count * (count**2 - 1) / 12 * (1 + count / self.space.axes)) ** -0.5)
        backend.run(WEIGH_PAIR, count, *orders, unit, self._gaussian.scales, pairs)
        return Terrain(*backend.read(pairs.figures).tolist())

    def _rescale(self, factor: float) -> None:
        factor = min(factor, self._widest_sigma / self.sigma)
        self.sigma *= factor
        self.rate *= factor

    def _tries_another_sigma(self, terrain: Terrain) -> bool:
        """Once it has turned one way it does not turn back."""
        first = self.space.stage.spread
        if self.tries_left and terrain.is_rough(self.is_noisy) and self.sigma <= first:
            self._rescale(1 / TRY_FACTOR)
        elif (
            self.tries_left
            and terrain.is_straight(NEGLIGIBLE_BEND)
            and first <= self.sigma < self._widest_sigma / TRY_FACTOR
        ):
            self._rescale(TRY_FACTOR)
        else:
            self.tries_left = 0
            return False
        self.tries_left -= 1
        return True

    @property
    def _spent(self) -> float:
        """Of its budget."""
        return min(1, self.generation * self.size / self.evaluations)

    def _boldness(self) -> float:
        """Bold steps cross rough ground. Under noise, or at the bottom of a bowl, they only wander."""
        if self.is_noisy:
            return -self._spent
        return max(-CAUTION, BOLDNESS * (1 - self.idle / PATIENCE))

    def _wanted_signal(self, terrain: Terrain) -> float:
        """Momentum has yet to deliver much of each gradient, so a step that ends level has gone too far."""
        pairs = self._pair_count
        one_gradient = self.rate * pairs / math.sqrt(1 + pairs / self.space.axes)
        fresh_signal = kernels.LEAD * one_gradient / self.sigma / MEDIAN_ERROR
        return terrain.clarity * UNDELIVERED * fresh_signal - (1 - terrain.clarity) * self._boldness()

    def _adapt_steps(self, terrain: Terrain, signal: float) -> None:
        if terrain.is_flat or terrain.is_walled:
            self._rescale(FLAT_FACTOR if terrain.is_flat else 1 / FLAT_FACTOR)
            return
        signal -= self._wanted_signal(terrain)
        self.growing_run = self.growing_run + 1 if signal >= CLEAR_SIGNAL / 2 else 0
        haste = HASTE if self.growing_run > HASTY_RUN else 1
        self.rate *= math.exp(haste * RATE_CHANGE * max(-RETREAT, min(1, signal / CLEAR_SIGNAL)))
        self.rate = min(self.rate, self._widest_sigma)
        self._adapt_sigma(terrain)

    def _adapt_sigma(self, terrain: Terrain) -> None:
        annealing = ANNEALING * max(0, 2 * self._spent - 1)
        wanted = self.rate / USUAL_RATE * math.exp(-annealing)
        is_drowned = terrain.is_drowned(self.is_noisy)
        is_settling = annealing > 0 or self.idle > PATIENCE
        if is_drowned and (self.is_noisy or not is_settling):
            wanted = max(wanted, self.sigma * DROWNED_GROWTH)
        if wanted < self.sigma:
            self.sigma *= (wanted / self.sigma) ** SHRINKING
        elif is_drowned or terrain.is_straight(STRAIGHT_BEND):
            self.sigma = min(self._widest_sigma, self.sigma * (wanted / self.sigma) ** GROWING)

    def tell(self, generation: Generation) -> None:
        terrain = self._survey(generation)
        if self.generation == 0:  # whose two unpaired rows are the same point
            self.is_noisy |= terrain.unpaired_gap > NEGLIGIBLE_BEND * terrain.steepness
        self.idle += terrain.unpaired_cost >= self.best_cost
        self.best_cost = min(self.best_cost, terrain.unpaired_cost)
        if not self._tries_another_sigma(terrain):
            signal = terrain.signal(self._pair_count)
            self._adapt_steps(terrain, signal)
            update = kernels.Update(
                key=self._key(),
                learning_rate=np.float64(self.rate),
                momentum=np.float64(MOMENTUM),
                braking=np.float64(BRAKING if signal < -CLEAR_SIGNAL else 1),
                scale_rate=np.float64(SCALE_RATE * min(1, math.sqrt(self._pair_count / self.space.axes))),
                mean_log_scale=np.float64(terrain.mean_log_scale),
            )
            arguments = self._gaussian, *self._limits, self._pairs, update, self._gradients
            self.launch(UPDATE_GAUSSIAN, self.backend.tiles(self.space.axes), *arguments)
        self.generation += 1
        self.is_done = self.sigma < NARROWEST_SIGMA

    def favourites(self) -> Floats:
        return np.vstack([self.backend.read(it) for it in (self._gaussian.average, self._gaussian.mean)])

    def lasting_arrays(self) -> list[DeviceArray]:
        return list(leaves(self._gaussian))

    def restore_host_state(self, state: State) -> None:
        super().restore_host_state(state)
        self._placed_for = -1

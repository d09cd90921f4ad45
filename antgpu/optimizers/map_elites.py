"""MAP-Elites (Mouret and Clune, 2015): an archive keeps the best individual in each cell of behaviour.

Three *emitters* make offspring of its entries: CMA-MAE's evolution strategies, line mutation, and the genetic
algorithm's variation. Each gets a share of a generation by how much it has lately improved the archive. Under
noise, half a generation runs entries again: see `kernels/elites/ladder.py`.

Kernels do all that is per row or per cell. The host reads a few figures, and settles the next `Mix`.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from antgpu.backends import Kernel
from antgpu.backends.base import DeviceArray, leaves, map_arrays
from antgpu.engine.generation import Generation, Proposal, Space
from antgpu.engine.measurements import Floats, Measurements
from antgpu.engine.space import clipped, middle, permutation_spans, random_points, snapped
from antgpu.errors import InputError
from antgpu.kernels.elites import census, emitters, filling, ladder, strategies, tables
from antgpu.kernels.elites.tables import EMITTERS, GAINS, GENETIC, LINE, ROWS, STRATEGY, Cells, Mix
from antgpu.kernels.search.tables import HIGHEST_PLAIN_COST, INTEGER, PERMUTATION, Pool
from antgpu.optimizers.base import Optimizer
from antgpu.options import Options

RESTART_STRATEGY = Kernel(strategies.restart_strategy)
EMIT = Kernel(emitters.emit)
RATE_URGENCY = Kernel(ladder.rate_urgency)
CALL_FOR_RETEST = Kernel(ladder.call_for_retest)
TAKE_BEHAVIOUR = Kernel(filling.take_behaviour)
FIND_SLOT = Kernel(ladder.find_slot)
FILL_SLOT = Kernel(filling.fill_slot)
ADAPT_STRATEGY = Kernel(strategies.adapt_strategy)
COUNT_STRIPE = Kernel(census.count_stripe)
LIST_OCCUPIED = Kernel(census.list_occupied)
SUM_UP_CENSUS = Kernel(census.sum_up_census)

GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
BLOCK = 32  # the rows of one strategy
USUAL_GENERATIONS = 600
MOST_USUAL_SIZE = 2**15
COPIES_IN_MEMORY = 4  # of the archive's points and of a generation's
FIRST_SIGMA = 0.05  # in shares of the cube
LEAST_SHARE = 0.05  # of an emitter, so that it can show when it gains again
GAIN_MEMORY = 0.9  # from one generation to the next
SHARE_POWER = 2  # of the gains
STEP_RATE = 0.1  # at which the line mutation's step moves to those that gained
LOG_STEPS = math.log(1e-6), math.log(0.3)  # from, to
SAMPLED_COSTS = 64
FLOOR_MARGIN = 2.0  # beyond the worse entries, in ranges of the entries' costs
FLOOR_MEMORY = 0.998  # it sinks slowly, or an empty cell would soon be worth nothing
GAIN_WEIGHTS = 3, 1, 1  # of the emitters: a strategy gains only once it has learnt its way
LEARNING_RATE = 0.05  # of the thresholds
NEAREST_START = 0.05  # the least share of its way from the start that a first point goes
RUNS_BY_RUNG = 1, 4, 16, 64
RETEST_SHARE = 0.5  # of a noisy generation


class Elites(NamedTuple):
    """Entries that are answers, on the host."""

    slots: NDArray[np.int64]
    points: Floats
    costs: Floats
    measures: Floats


def _rates(numbers: int) -> tables.LearningRates:
    """Hansen's usual ones, with those of the spreads raised as Ros and Hansen do."""
    parents = BLOCK // 2
    weights = math.log(parents + 0.5) - np.log(np.arange(1, parents + 1))
    weights /= weights.sum()
    mass = 1 / (weights**2).sum()
    sigma_path = (mass + 2) / (numbers + mass + 5)
    speed_up = (numbers + 2) / 3
    rank_one = speed_up * 2 / ((numbers + 1.3) ** 2 + mass)
    return tables.LearningRates(
        weights=weights,
        sigma_path=sigma_path,
        spread_path=(4 + mass / numbers) / (numbers + 4 + 2 * mass / numbers),
        rank_one=rank_one,
        rank_mu=min(1 - rank_one, speed_up * 2 * (mass - 2 + 1 / mass) / ((numbers + 2) ** 2 + mass)),
        damping=1 + sigma_path + 2 * max(0, math.sqrt((mass - 1) / (numbers + 1)) - 1),
        mass=mass,
    )


def size_for(evaluations: int) -> int:
    blocks = round(evaluations / USUAL_GENERATIONS / BLOCK)
    return min(MOST_USUAL_SIZE, BLOCK * max(2, blocks))


def rungs_for(size: int, is_noisy: bool) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The runs behind each rung, and its first row. A small population has fewer rungs."""
    runs = list(RUNS_BY_RUNG if is_noisy else RUNS_BY_RUNG[:1])
    while (len(runs) - 1) * runs[-1] > RETEST_SHARE * size:
        runs.pop()
    rows = [int(RETEST_SHARE * size / (len(runs) - 1)) // own * own for own in runs[1:]]
    return np.array(runs), np.cumsum([0, size - sum(rows), *rows])


class MapElites(Optimizer):
    """Its space must have `cells`, and its generations a `behaviour`.

    Attributes:
        figures: Of the archive and of the last generation, as `kernels/elites/tables.py` lays them out.
        failures: The rows that have failed so far.
        outsiders: Those that had a measure outside its range.
    """

    title = "MAP-Elites"
    saved = ("figures", "failures", "outsiders", "_gains", "_log_step", "_floor", "_has_floor")
    needs_cells = True
    heeds_start = True

    def __init__(self, space: Space, options: Options) -> None:
        super().__init__(space, options)
        if space.cells is None:
            raise InputError("map-elites needs measures of behaviour, which `evolve` and `illuminate` take")
        self._backend = space.backend
        self._numbers = int(np.count_nonzero(space.cube.kinds <= INTEGER))
        self.figures = np.zeros(tables.FIGURES)
        self.failures = 0
        self.outsiders = 0
        self._gains = np.zeros(EMITTERS)  # for each row, lately
        self._first_sigma = space.stage.spread if space.knows_spread else FIRST_SIGMA
        self._log_step = math.log(self._first_sigma / 2)
        self._floor = 0.0
        self._has_floor = False
        self._run: Callable[..., None] = space.backend.run
        self._allocate(space.cells)

    @staticmethod
    def usual_size(space: Space) -> int:
        return size_for(space.stage.evaluations)

    def _allocate(self, cells: Cells) -> None:
        backend = self._backend
        cube = self.space.cube
        size = self.size
        axes = self.space.axes
        measures = len(cells.columns)
        runs, first_rows = rungs_for(size, self.space.is_noisy)
        slots = len(runs) * int(cells.total)
        blocks = max(1, size // BLOCK)
        orderings = len(list(permutation_spans(cube)))
        backend.require_memory(COPIES_IN_MEMORY * (slots + size) * axes * np.dtype(np.float64).itemsize)

        def floats(*shape: int) -> DeviceArray:
            return backend.zeros(shape, np.float64)

        self._emitted_rows = int(first_rows[1])
        self._cells = map_arrays(backend.copy_of, cells)
        self._genome = emitters.Genome(
            cube=map_arrays(backend.upload, cube),
            genes=np.int64(np.count_nonzero(cube.kinds != PERMUTATION) + orderings),
            kept=backend.zeros((size, axes if orderings else 1), np.uint8),
        )
        self._entries = tables.Entries(
            points=floats(slots, axes),
            costs=backend.copy_of(np.full(slots, np.inf)),
            measures=floats(slots, measures),
            floor_weight=backend.copy_of(np.ones(slots)),
            recent_costs=floats(slots),
        )
        self._offspring = tables.Offspring(
            points=floats(size, axes),
            notes=floats(size, tables.NOTES),
            costs=floats(size),
            measures=floats(size, measures),
            slots=floats(size),
            promise=floats(size),
            gains=floats(size),
        )
        self._trials = Pool(self._offspring.points, self._offspring.costs)
        self._census = tables.Census(
            stripes=floats(math.isqrt(max(slots, size)), tables.FIGURES),
            figures=floats(tables.FIGURES),
            occupied=backend.zeros((slots,), np.int64),
            sample=floats(SAMPLED_COSTS),
        )
        self._strategies = tables.Strategies(
            means=floats(blocks, axes),
            spreads=floats(blocks, axes),
            sigma_paths=floats(blocks, axes),
            spread_paths=floats(blocks, axes),
            sigmas=floats(blocks),
            ranking=backend.zeros((blocks, BLOCK), np.int64),
        )
        self._rates = map_arrays(backend.upload, _rates(max(1, self._numbers)))
        self._ladder = tables.Ladder(backend.upload(runs), backend.upload(first_rows), floats(slots))

    def lasting_arrays(self) -> list[DeviceArray]:
        return list(leaves((self._entries, self._census, self._strategies, self._cells.centroids)))

    def compile(self, example: Generation) -> None:
        """It goes through a generation's launches, with each only compiled."""
        example.compile_for(self._trials)
        self._run = lambda kernel, _, *arguments, heavy=False: self._backend.compile(kernel, *arguments)
        mix = self._mix(example)._replace(strategies=np.int64(1))
        self._emit(mix)
        self._call_for_retests(mix.key)
        self._learn(example.behaviour(), mix)
        self._run = self._backend.run

    # The mix

    def _shares(self) -> Floats:
        """Of the emitters. Only the genetic one can vary a space that has no numbers."""
        if not self._numbers:
            return np.eye(EMITTERS)[GENETIC]
        gains = self._gains * GAIN_WEIGHTS
        weights = (gains / gains.max()) ** SHARE_POWER if gains.any() else np.ones(EMITTERS)
        return LEAST_SHARE + (1 - EMITTERS * LEAST_SHARE) * weights / weights.sum()

    def _mix(self, generation: Generation) -> Mix:
        shares = self._shares()
        most = (self._emitted_rows - 1) // BLOCK if self._numbers and not self._is_starting else 0
        dither = generation.number * GOLDEN_RATIO % 1  # so that part of a block is a block now and then
        blocks = min(most, int(shares[STRATEGY] * self._emitted_rows / BLOCK + dither))
        return Mix(
            key=self.key(generation),
            strategies=np.int64(blocks),
            line_chance=shares[LINE] / (shares[LINE] + shares[GENETIC]),
            log_step=np.float64(self._log_step),
            first_sigma=np.float64(self._first_sigma),
            floor=np.float64(self._floor),
            learning_rate=np.float64(LEARNING_RATE),
        )

    def _follow_gains(self) -> None:
        rows = self.figures[ROWS : ROWS + EMITTERS]
        gains = self.figures[GAINS : GAINS + EMITTERS]
        latest = np.where(rows > 0, gains / np.maximum(1, rows), self._gains)
        self._gains = GAIN_MEMORY * self._gains + (1 - GAIN_MEMORY) * latest
        if gains[LINE] > 0:
            gainful_step = float(self.figures[tables.LOG_STEP_SUM] / gains[LINE])
            moved = self._log_step + STEP_RATE * (gainful_step - self._log_step)
            self._log_step = float(np.clip(moved, *LOG_STEPS))

    def _follow_costs(self) -> None:
        """CMA-MAE asks its user for the floor. This one lies well above nearly all the entries' costs."""
        sample = self._backend.read(self._census.sample)
        costs = np.sort(sample[np.abs(sample) < HIGHEST_PLAIN_COST]).tolist()
        if costs:
            outliers = len(costs) // 16
            low = costs[outliers]
            high = costs[-1 - outliers]
            least = high + FLOOR_MARGIN * (high - low or abs(high) or 1)
            self._floor = least + FLOOR_MEMORY * max(0, self._floor - least) if self._has_floor else least
            self._has_floor = True

    # Asking

    @property
    def _is_starting(self) -> bool:
        return not self.figures[tables.OCCUPIED]

    def _first_points(self, generation: Generation) -> Floats:
        """Random ones. Among many genes those are all alike, so half are drawn in toward the start."""
        cube = self.space.cube
        rng = self.rng(generation)
        points = random_points(cube, self.size, rng)
        if not self.space.is_noisy:
            start = middle(cube) if self.space.stage.start is None else np.array([self.space.stage.start])
            shares = NEAREST_START ** rng.random((self.size // 2, 1))
            drawn_in = snapped(cube, clipped(cube, start + shares * (points[1::2] - 0.5)))
            points[1::2] = np.where(cube.kinds <= INTEGER, drawn_in, points[1::2])
            points[0] = start if generation.number == 1 else points[0]
        return points

    def _emit(self, mix: Mix) -> None:
        parents = self._entries, self._census, self._strategies
        if mix.strategies:
            self._run(RESTART_STRATEGY, int(mix.strategies), self._genome.cube, *parents, mix)
        is_heavy = self.space.is_heavy(self.size)
        self._run(EMIT, self.size, self._genome, *parents, mix, self._offspring, heavy=is_heavy)

    def _call_for_retests(self, key: np.uint64) -> None:
        slots = self._entries.costs.shape[0]
        archive = self._entries, self._cells, self._ladder
        self._run(RATE_URGENCY, slots, *archive, key)
        by_urgency = self._backend.argsort(self._ladder.urgency, slots)
        self._run(CALL_FOR_RETEST, self.size - self._emitted_rows, *archive, by_urgency, self._offspring)

    def ask(self, generation: Generation) -> None:
        """It may be asked again for the same generation, and then gives the same."""
        if self._is_starting:
            self._backend.write(self._offspring.points, self._first_points(generation))
            self._backend.write(
                self._offspring.notes, np.full((self.size, tables.NOTES), float(tables.GIVEN))
            )
        else:
            mix = self._mix(generation)
            self._emit(mix)
            if self._emitted_rows < self.size:
                self._call_for_retests(mix.key)
        generation.take_trials(self._trials, self._offspring.notes, self.size)

    # Telling

    def _learn(self, behaviour: DeviceArray, mix: Mix) -> None:
        rows = self.size
        offspring = self._offspring
        entries = self._entries
        self._run(TAKE_BEHAVIOUR, rows, self._cells, behaviour, offspring)
        self._run(FIND_SLOT, rows, self._cells, self._ladder, offspring, entries)
        by_slot = self._backend.argsort(offspring.slots, rows)
        self._run(FILL_SLOT, rows, offspring, by_slot, entries, mix)
        if mix.strategies:
            learners = self._strategies, self._rates, mix
            self._run(ADAPT_STRATEGY, int(mix.strategies), self._genome.cube, offspring, *learners)
        stripes = self._census.stripes.shape[0]
        self._run(COUNT_STRIPE, stripes, entries, self._cells, offspring, self._census)
        self._run(LIST_OCCUPIED, stripes, entries, self._census)
        self._run(SUM_UP_CENSUS, 1, entries, self._census)

    def _take_in(self, generation: Generation, mix: Mix) -> None:
        generation.return_trials(self._trials, self._offspring.notes)
        self._learn(generation.behaviour(), mix)
        self.figures = self._backend.read(self._census.figures)
        self._follow_costs()

    def tell(self, generation: Generation) -> None:
        self._take_in(generation, self._mix(generation))
        self.failures += int(self.figures[tables.FAILURES])
        self.outsiders += int(self.figures[tables.OUTSIDERS])
        self._follow_gains()

    def admit(self, points: Floats, measured: Measurements) -> None:
        """Points that it did not ask for. The last generation of them is filled up with repeats."""
        notes = np.full((self.size, tables.NOTES), float(tables.GIVEN))
        for first in range(0, len(points), self.size):
            rows = np.arange(first, first + self.size).clip(max=len(points) - 1)
            generation = Generation.scored(self.space, 0, Proposal(points[rows], notes), measured.rows(rows))
            self._take_in(generation, self._mix(generation)._replace(strategies=np.int64(0)))

    # What it has found

    def current_cells(self) -> Cells:
        """With the centroids that the run began with."""
        return cast(Cells, self.space.cells)._replace(centroids=self._backend.read(self._cells.centroids))

    def elites(self) -> Elites:
        entries: Any = map_arrays(self._backend.read, self._entries)
        slots = np.flatnonzero(entries.costs < HIGHEST_PLAIN_COST)
        return Elites(slots, entries.points[slots], entries.costs[slots], entries.measures[slots])

"""The population on its backend: created, scored, ranked and bred without leaving it."""

import math
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.backends import Kernel
from antgpu.backends.base import map_arrays
from antgpu.engine.problem import Problem, Scores, hash_arrays
from antgpu.engine.scorer import Scorer, Sheet
from antgpu.engine.settings import Settings
from antgpu.engine.streams import Purpose, stream
from antgpu.kernels import evolution, statistics
from antgpu.progress import Tick

CREATE, BREED = Kernel(evolution.create), Kernel(evolution.breed)
TALLY, SUMMARISE = Kernel(statistics.tally), Kernel(statistics.summarise)

MOST_LEADERS = 20


class Census(NamedTuple):
    """The little that comes back from a generation."""

    fitness: NDArray[np.float32]  # best, the three quartiles, mean, and the re-scored leader
    gene_means: NDArray[np.float64]
    histograms: NDArray[np.int64]  # [gene, bin]
    rank_sums: NDArray[np.int64]  # [gene, bin]
    leaders: NDArray[np.float32]  # [rank, gene]
    work: int
    scoring_seconds: float


class Snapshot(NamedTuple):
    """A scored generation on the host: with the settings, all that later generations depend on."""

    genes: NDArray[np.float32]
    fitness: NDArray[np.float32]
    state: tuple[NDArray[Any], ...]

    @property
    def digest(self) -> str:
        return hash_arrays(self.genes, self.fitness, *self.state)


def population_rows(problem: Problem, settings: Settings) -> int:
    """The colonies, and then the copies of the leader: about 1.5% more, within bounds."""
    copies = min(64, max(4, settings.colonies // 64)) if problem.noisy else 1
    return settings.colonies + copies


class Population:
    """Two sheets that take turns, so a generation stays whole while the next is made."""

    def __init__(self, scorer: Scorer, settings: Settings) -> None:
        self._scorer, self._backend, self._settings = scorer, scorer.backend, settings
        self._rows = population_rows(scorer.problem, settings)
        self._sheets = scorer.new_sheet(self._rows), scorer.new_sheet(self._rows)
        self._ranges = np.array([(gene.low, gene.high) for gene in scorer.problem.genes], np.float32)
        self._breeding = evolution.Breeding(
            ranges=self._backend.upload(self._ranges),
            colonies=np.uint32(settings.colonies),
            elites=np.uint32(settings.elites),
            parents=np.uint32(settings.parents),
            crossover=np.float32(settings.crossover),
            mutation=np.float32(settings.mutation),
        )
        self._tallies = self._allocate_tallies(genes=len(self._ranges))
        self._order: Any = None

    def _allocate_tallies(self, genes: int) -> statistics.Tallies:
        empty, stripes = self._backend.empty, math.isqrt(self._settings.colonies)
        tallies = statistics.FIRST_GENE + genes * statistics.PER_GENE
        leaders = min(MOST_LEADERS, math.ceil(self._settings.colonies / 10))
        return statistics.Tallies(
            stripes=empty((tallies, stripes), np.int64),
            fitness_sums=empty((stripes,), np.float32),
            totals=empty((tallies,), np.int64),
            figures=empty((statistics.FIRST_LEADER_GENE + leaders * genes,), np.float32),
        )

    def compile(self) -> None:
        batch, key = self._sheets[0].batch, np.uint64(0)
        order = batch.ids  # any array of the order's type
        self._scorer.compile()
        self._backend.compile(CREATE, self._breeding, key, batch)
        self._backend.compile(BREED, self._breeding, key, order, batch.genes, batch)
        self._backend.compile(TALLY, batch, order, self._breeding.ranges, self._tallies)
        self._backend.compile(SUMMARISE, batch, order, self._tallies)

    def _sheet(self, generation: int) -> Sheet:
        return self._sheets[generation % 2]

    def make(self, generation: int) -> None:
        """Create the first generation, or breed a later one from the last that was scored or restored."""
        key, batch = stream(self._settings.seed, Purpose.BREEDING, generation), self._sheet(generation).batch
        if generation == 1:
            self._backend.launch(CREATE, self._rows, self._breeding, key, batch)
        else:
            parents = self._sheet(generation - 1).batch.genes
            self._backend.launch(BREED, self._rows, self._breeding, key, self._order, parents, batch)

    def score(self, generation: int, tick: Tick | None = None) -> Census:
        sheet = self._sheet(generation)
        key = stream(self._settings.seed, Purpose.SCORING, generation)
        batch = sheet.batch._replace(trials=np.int64(self._settings.trials), stream=key)
        self._backend.synchronize()
        started = perf_counter()
        self._scorer.score(sheet._replace(batch=batch), self._sheet(generation - 1).state, tick)
        seconds = perf_counter() - started
        self._rank(generation)
        return self._take_census(generation, seconds)

    def _rank(self, generation: int) -> None:
        self._order = None  # freed first, so that the device never holds two
        self._order = self._backend.argsort(self._sheet(generation).batch.fitness, self._settings.colonies)

    def _take_census(self, generation: int, scoring_seconds: float) -> Census:
        batch, tallies, launch = self._sheet(generation).batch, self._tallies, self._backend.launch
        launch(TALLY, tallies.stripes.shape[1], batch, self._order, self._breeding.ranges, tallies)
        launch(SUMMARISE, tallies.totals.shape[0] + tallies.figures.shape[0], batch, self._order, tallies)
        totals, figures = self._backend.read(tallies.totals), self._backend.read(tallies.figures)
        per_gene = totals[statistics.FIRST_GENE :].reshape(-1, statistics.PER_GENE)
        position = per_gene[:, statistics.POSITION] / (statistics.FIXED_POINT * self._settings.colonies)
        low, high = self._ranges.T
        return Census(
            fitness=figures[: statistics.FIRST_LEADER_GENE],
            gene_means=low + position * (high - low),
            histograms=per_gene[:, statistics.COUNTS : statistics.RANKS],
            rank_sums=per_gene[:, statistics.RANKS :],
            leaders=figures[statistics.FIRST_LEADER_GENE :].reshape(-1, len(low)),
            work=int(totals[statistics.WORK]),
            scoring_seconds=scoring_seconds,
        )

    def scores(self, generation: int, rows: int) -> Scores:
        return self._scorer.read(self._sheet(generation), min(rows, self._settings.colonies))

    def work(self, generation: int) -> NDArray[np.int64]:
        return self._backend.read(self._sheet(generation).batch.work, self._settings.colonies)

    def snapshot(self, generation: int) -> Snapshot:
        sheet = self._sheet(generation)
        arrays = sheet.batch.genes, sheet.batch.fitness, sheet.state
        return Snapshot(*map_arrays(lambda array: self._backend.read(array, self._settings.colonies), arrays))

    def restore(self, generation: int, snapshot: Snapshot) -> None:
        sheet = self._sheet(generation)
        targets = sheet.batch.genes, sheet.batch.fitness, *sheet.state
        for target, rows in zip(targets, (snapshot.genes, snapshot.fitness, *snapshot.state), strict=True):
            self._backend.write(target, rows)
        self._rank(generation)

"""A generation's statistics, worked out where it lives so that little has to come back."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.backends import Backend, Kernel
from antgpu.backends.base import DeviceArray
from antgpu.engine.problem import Gene, gene_ranges
from antgpu.kernels import statistics as kernels
from antgpu.kernels.batch import Batch

TALLY = Kernel(kernels.tally)
SUMMARISE = Kernel(kernels.summarise)

MOST_LEADERS = 20
INDIVIDUALS_PER_LEADER = 10


class Statistics(NamedTuple):
    fitness: NDArray[np.float32]  # best, the three quartiles, mean, and the last leader on fresh seeds
    gene_means: NDArray[np.float64]
    histograms: NDArray[np.int64]  # [gene, bin]
    rank_sums: NDArray[np.int64]  # [gene, bin]
    leaders: NDArray[np.float32]  # [rank, gene]
    work: int
    scoring_seconds: float


class Summariser:
    def __init__(self, backend: Backend, genes: Sequence[Gene], size: int) -> None:
        self._backend = backend
        self._size = size
        self._low, self._high = gene_ranges(genes).T
        self.ranges = backend.upload(gene_ranges(genes))
        stripes = math.isqrt(size)
        tallies = kernels.FIRST_GENE + len(genes) * kernels.PER_GENE
        leaders = min(MOST_LEADERS, math.ceil(size / INDIVIDUALS_PER_LEADER))
        self._tallies = kernels.Tallies(
            stripes=backend.empty((tallies, stripes), np.int64),
            fitness_sums=backend.empty((stripes,), np.float32),
            results=backend.empty((tallies + kernels.FIRST_LEADER_GENE + leaders * len(genes),), np.int64),
        )

    def compile(self, batch: Batch) -> None:
        order = batch.ids  # any array of the order's type
        self._backend.compile(TALLY, batch, order, self.ranges, self._tallies)
        self._backend.compile(SUMMARISE, batch, order, self._tallies)

    def sum_up(self, batch: Batch, order: DeviceArray, scoring_seconds: float) -> Statistics:
        tallies = self._tallies
        self._backend.launch(TALLY, tallies.stripes.shape[1], batch, order, self.ranges, tallies)
        self._backend.launch(SUMMARISE, tallies.results.shape[0], batch, order, tallies)
        results = self._backend.read(tallies.results)
        totals = results[: tallies.stripes.shape[0]]
        figures = results[len(totals) :].astype(np.uint32).view(np.float32)
        per_gene = totals[kernels.FIRST_GENE :].reshape(-1, kernels.PER_GENE)
        position = per_gene[:, kernels.POSITION] / (kernels.FIXED_POINT * self._size)
        return Statistics(
            fitness=figures[: kernels.FIRST_LEADER_GENE],
            gene_means=self._low + position * (self._high - self._low),
            histograms=per_gene[:, kernels.COUNTS : kernels.RANKS],
            rank_sums=per_gene[:, kernels.RANKS :],
            leaders=figures[kernels.FIRST_LEADER_GENE :].reshape(-1, len(self._low)),
            work=int(totals[kernels.WORK]),
            scoring_seconds=scoring_seconds,
        )

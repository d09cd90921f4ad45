"""A generation's statistics, reduced where the population lives.

Stripes of the ranking are tallied, then merged. The stripes depend on the population's size alone,
so the sums round alike on every backend.
"""

from typing import NamedTuple

from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint32 as u32

from .batch import WORST, Batch
from .primitives import Array, bits_of

MARGIN_ERRORS = 3  # standard errors by which a policy must beat the target, for training to stop

BINS = 16  # of each gene's histogram
FIXED_POINT = 2**24  # a gene's position in its range is summed as a multiple of 1 / FIXED_POINT
BIN_WIDTH = FIXED_POINT // BINS

# The tallies: two for the whole generation, then a block for each gene.
WORK = 0
FINITE = 1  # how many individuals have a finite fitness
FIRST_GENE = 2

# A gene's block: the sum of its positions, a count for each bin, then a sum of ranks for each bin.
POSITION = 0
COUNTS = 1
RANKS = COUNTS + BINS
PER_GENE = RANKS + BINS

# The figures: four quantiles from the best to the upper quartile, two means, then the leaders' genes.
MEAN = 4
LEADER = 5  # the mean fitness of the leader's copies
FIRST_LEADER_GENE = 6


class Tallies(NamedTuple):
    stripes: Array  # int64 [tally, stripe]
    fitness_sums: Array  # float32 [stripe]: of the finite values
    results: Array  # int64: each tally's total, then each figure's float32 bits. One array is one wait


def tally_genes(stripe: u32, genes: Array, rank: int, ranges: Array, stripes: Array) -> None:
    for gene in range(genes.size):
        share = (genes[gene] - ranges[gene, 0]) / (ranges[gene, 1] - ranges[gene, 0])
        position = u32(i32(share * f32(FIXED_POINT)))
        block = FIRST_GENE + gene * PER_GENE
        bin_ = min(position // u32(BIN_WIDTH), u32(BINS - 1))
        stripes[u32(block + POSITION), stripe] += position
        stripes[u32(block + COUNTS + bin_), stripe] += 1
        stripes[u32(block + RANKS + bin_), stripe] += rank


def tally(stripe: u32, batch: Batch, order: Array, ranges: Array, tallies: Tallies) -> None:
    """One thread sums one stripe: with `n` stripes, every `n`th individual of the ranking."""
    stripes = tallies.stripes
    for row in range(stripes.shape[0]):
        stripes[row, stripe] = 0
    fitness_sum = f32(0)
    for rank in range(stripe, order.size, stripes.shape[1]):
        individual = u32(order[u32(rank)])
        stripes[WORK, stripe] += batch.work[individual]
        if abs(batch.fitness[individual]) < WORST:
            stripes[FINITE, stripe] += 1
            fitness_sum += batch.fitness[individual]
        tally_genes(stripe, batch.genes[individual], rank, ranges, stripes)
    tallies.fitness_sums[stripe] = fitness_sum


def quantile(fitness: Array, order: Array, quarters: int) -> f32:
    """Linear interpolation between ranks, as in NumPy; an infinite neighbour is not blended in."""
    position = (order.size - 1) * quarters  # in quarters of a rank
    low = fitness[order[position >> 2]]
    high = fitness[order[(position + 3) >> 2]]
    return low + (high - low) * f32(position & 3) * f32(0.25) if high - low < WORST else high


def total_of(values: Array, start: int) -> f32:
    total = f32(0)
    for index in range(start, values.size):
        total += values[index]
    return total


def merged(stripes: Array, row: int) -> int:
    total = 0
    for stripe in range(stripes.shape[1]):
        total += stripes[row, stripe]
    return total


def figure(index: int, batch: Batch, order: Array, tallies: Tallies) -> f32:
    if index < MEAN:
        return quantile(batch.fitness, order, index)
    if index == MEAN:
        finite = merged(tallies.stripes, FINITE)
        return total_of(tallies.fitness_sums, 0) / f32(finite) if finite else WORST
    if index == LEADER:
        return total_of(batch.fitness, order.size) / f32(batch.fitness.size - order.size)
    place = u32(index - FIRST_LEADER_GENE)
    genes = u32(batch.genes.shape[1])
    return batch.genes[order[place // genes], place % genes]


def summarise(thread: u32, batch: Batch, order: Array, tallies: Tallies) -> None:
    """One thread for each total, and one for each figure. The first few also rewind the batch's counters."""
    index = int(thread)
    totals = tallies.stripes.shape[0]
    if index < batch.progress.size:
        batch.progress[index] = 0
    if index < totals:
        tallies.results[index] = merged(tallies.stripes, index)
    else:
        tallies.results[index] = bits_of(figure(index - totals, batch, order, tallies))

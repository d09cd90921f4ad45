"""The genetic algorithm: one thread makes one individual.

Rows past `Breeding.size` are copies of the leader. They are scored with the generation, on
seeds of their own, and take no part in ranking.
"""

from typing import Any, NamedTuple

from numpy import float32 as f32
from numpy import uint32 as u32
from numpy import uint64 as u64

from .batch import Batch
from .primitives import Array, select
from .rng import below, derive, roll, unit

# The random streams of a generation.
COUPLES = 0
MUTATIONS = 1

# A couple's draws. Draws 0 and 1 pick its two parents.
CROSSOVER_DRAW = 2
MASK_DRAW = 3


class Breeding(NamedTuple):
    """The settings of the genetic algorithm."""

    ranges: Array  # float [gene, 2]: lowest and highest
    size: u32
    elites: u32
    parents: u32
    crossover: f32
    mutation: f32


def draw_gene(ranges: Array, gene: int, bits: Any) -> f32:
    """A uniform value in the gene's range, which rounding cannot push past the top."""
    low, high = ranges[gene, 0], ranges[gene, 1]
    value = low + unit(bits) * (high - low)
    return value if value < high else high


def record_lineage(batch: Batch, place: u32, first_parent: Any, second_parent: Any) -> None:
    batch.ids[place] = place
    batch.parents[place, 0] = first_parent
    batch.parents[place, 1] = second_parent


def create(place: u32, breeding: Breeding, stream: u64, batch: Batch) -> None:
    """A random individual. Nothing is ranked yet, so the leader is the first."""
    individual = place if place < breeding.size else u32(0)
    key = derive(stream, individual)
    for gene in range(batch.genes.shape[1]):
        batch.genes[place, gene] = draw_gene(breeding.ranges, gene, derive(key, gene))
    record_lineage(batch, place, individual, individual)


def keep(place: u32, parent: Any, genes: Array, children: Batch) -> None:
    """Copy a parent into the next generation unchanged."""
    for gene in range(genes.shape[1]):
        children.genes[place, gene] = genes[parent, gene]
    record_lineage(children, place, parent, parent)


def make_child(
    place: u32, breeding: Breeding, stream: u64, order: Array, genes: Array, children: Batch
) -> None:
    """Uniform crossover, then mutation.

    Both children of a couple draw the same parents and mask, and take opposite sides.
    """
    child = u32(place - breeding.elites)
    couple_key = derive(derive(stream, COUPLES), child >> u32(1))
    side = child & u32(1)
    crossed = unit(derive(couple_key, CROSSOVER_DRAW)) < breeding.crossover
    own = order[below(derive(couple_key, side), breeding.parents)]
    mate = order[below(derive(couple_key, side ^ u32(1)), breeding.parents)]
    other = select(crossed, mate, own)
    mask_key = u32(derive(couple_key, MASK_DRAW))
    mutation_key = derive(derive(stream, MUTATIONS), child)
    for gene in range(genes.shape[1]):
        from_other = roll(mask_key, gene) >> u32(31) != 0
        value = genes[select(from_other, other, own), gene]
        # The low half of the bits decides whether to mutate, and the high half gives the new value.
        bits = derive(mutation_key, gene)
        if unit(bits) < breeding.mutation:
            value = draw_gene(breeding.ranges, gene, bits >> u64(32))
        children.genes[place, gene] = value
    record_lineage(children, place, own, other)


def breed(place: u32, breeding: Breeding, stream: u64, order: Array, genes: Array, children: Batch) -> None:
    """Fill one place of the next generation from `genes`, whose rows `order` ranks best first."""
    if place >= breeding.size:
        keep(place, order[0], genes, children)
    elif place < breeding.elites:
        keep(place, order[place], genes, children)
    else:
        make_child(place, breeding, stream, order, genes, children)

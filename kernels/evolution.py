"""The genetic algorithm: one thread makes one individual.

Rows past `Breeding.colonies` are copies of the leader. They are scored with the generation, on
seeds of their own, and take no part in ranking.
"""

from typing import Any, NamedTuple

from numpy import float32 as f32
from numpy import uint32 as u32
from numpy import uint64 as u64

from .batch import Batch
from .primitives import Array, select
from .rng import below, derive, roll, unit

COUPLES, MUTATIONS = 0, 1


class Breeding(NamedTuple):
    ranges: Array  # float32 [gene, 2]: lowest and highest
    colonies: u32
    elites: u32
    parents: u32
    crossover: f32
    mutation: f32


def draw_gene(ranges: Array, gene: int, bits: Any) -> f32:
    low, high = ranges[gene, 0], ranges[gene, 1]
    value = low + unit(bits) * (high - low)
    return value if value < high else high


def name_individual(batch: Batch, place: u32, first_parent: Any, second_parent: Any) -> None:
    batch.ids[place] = place
    batch.parents[place, 0] = first_parent
    batch.parents[place, 1] = second_parent


def create(place: u32, breeding: Breeding, stream: u64, batch: Batch) -> None:
    """A random individual. Nothing is ranked yet, so the leader is the first."""
    individual = place if place < breeding.colonies else u32(0)
    key = derive(stream, individual)
    for gene in range(batch.genes.shape[1]):
        batch.genes[place, gene] = draw_gene(breeding.ranges, gene, derive(key, gene))
    name_individual(batch, place, individual, individual)


def keep(place: u32, parent: Any, genes: Array, children: Batch) -> None:
    for gene in range(genes.shape[1]):
        children.genes[place, gene] = genes[parent, gene]
    name_individual(children, place, parent, parent)


def make_child(
    place: u32, breeding: Breeding, stream: u64, order: Array, genes: Array, children: Batch
) -> None:
    """Both children of a couple draw the same parents and cuts, and take opposite sides."""
    child = u32(place - breeding.elites)
    couple, side = derive(derive(stream, COUPLES), child >> u32(1)), child & u32(1)
    crossed = unit(derive(couple, 2)) < breeding.crossover
    own = order[below(derive(couple, side), breeding.parents)]
    other = select(crossed, order[below(derive(couple, side ^ u32(1)), breeding.parents)], own)
    cuts, mutations = u32(derive(couple, 3)), derive(derive(stream, MUTATIONS), child)
    for gene in range(genes.shape[1]):
        value = genes[select(roll(cuts, gene) >> u32(31) != 0, other, own), gene]
        bits = derive(mutations, gene)
        if unit(bits) < breeding.mutation:
            value = draw_gene(breeding.ranges, gene, bits >> u64(32))
        children.genes[place, gene] = value
    name_individual(children, place, own, other)


def breed(place: u32, breeding: Breeding, stream: u64, order: Array, genes: Array, children: Batch) -> None:
    """Fill one place of the next generation from `genes`, whose rows `order` ranks best first."""
    if place >= breeding.colonies:
        keep(place, order[0], genes, children)
    elif place < breeding.elites:
        keep(place, order[place], genes, children)
    else:
        make_child(place, breeding, stream, order, genes, children)

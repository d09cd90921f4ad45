"""Ranking a large population by several objectives, with a thread for each individual.

Fronts can only be peeled one after another. So an individual ranks by how many others dominate it (Fonseca
and Fleming, 1993), which needs one pass. Those with equal counts do not dominate each other, and are a
*layer*. The first layer is the first front. Within a layer, the less crowded rank first, as in `pareto`.
"""

import math
from typing import Any, NamedTuple

from numpy import float64 as f64
from numpy import int32 as i32
from numpy import int64 as i64
from numpy import uint32 as u32

from ..primitives import Array

NOBODY = -1
KEY_BITS = 52  # that a float64 holds exactly
MOST_BITS_PER_OBJECTIVE = 16
# A key is a count plus a fraction, which is up to the first for crowding, and the second once removed.
MOST_CROWDED = 0.5
REMOVED = 0.75


class Standings(NamedTuple):
    costs: Array  # float64 [row, objective]
    ranks: Array  # int32 [objective, row]: no two alike. A row dominates one whose ranks are all higher
    counts: Array  # int64 [row]: of the rows that dominate it
    keys: Array  # float64 [row]: for the next sort


class Blocks(NamedTuple):
    """Rows that lie close together, so that a comparison with a block's corners often settles them all."""

    ranks: Array  # int32 [objective, place]
    lowest: Array  # int32 [block, objective]
    highest: Array
    size: Any


class Layers(NamedTuple):
    below: Array  # int64 [objective, row]: its neighbour in its layer, or NOBODY
    above: Array
    ends: Array  # float64 [objective, 2]: of the first front
    is_removed: Array  # int64 [row]


def key_by_cost(place: u32, standings: Standings, rows: Array, objective: i64) -> None:
    standings.keys[place] = standings.costs[rows[place], objective]


def note_rank(place: u32, standings: Standings, rows: Array, objective: i64, order: Array) -> None:
    """`order` sorts `rows`, and becomes the sorted rows."""
    row = rows[order[place]]
    order[place] = row
    standings.ranks[objective, row] = place


def key_by_nearness(row: u32, standings: Standings) -> None:
    """Its place on Morton's curve, which interleaves the bits of its ranks."""
    objectives, rows = standings.ranks.shape
    bits = min(MOST_BITS_PER_OBJECTIVE, KEY_BITS // objectives)
    key = i64(0)
    for objective in range(objectives):
        share = (i64(standings.ranks[objective, row]) << bits) // rows
        for bit in range(bits):
            key |= (share >> bit & 1) << (bit * objectives + objective)
    standings.keys[row] = key


def fill_block(block: u32, standings: Standings, order: Array, blocks: Blocks) -> None:
    first = int(block) * blocks.size
    for objective in range(blocks.ranks.shape[0]):
        lowest = highest = standings.ranks[objective, order[first]]
        for place in range(first, min(order.size, first + blocks.size)):
            rank = standings.ranks[objective, order[place]]
            blocks.ranks[objective, place] = rank
            lowest = min(lowest, rank)
            highest = max(highest, rank)
        blocks.lowest[block, objective] = lowest
        blocks.highest[block, objective] = highest


def is_all_lower(ranks: Array, blocks: Blocks, place: u32) -> bool:
    is_lower = True
    for objective in range(ranks.size):
        is_lower &= ranks[objective] < blocks.ranks[objective, place]
    return is_lower


def dominators_among(blocks: Blocks, first: int, end: int, place: u32) -> i64:
    """Up to three objectives have a loop of their own, which a CPU vectorizes."""
    ranks = blocks.ranks
    last = ranks.shape[0] - 1
    count = i32(0)
    if last > 2:
        for other in range(first, end):
            count = i32(count + is_all_lower(ranks[:, other], blocks, place))
        return i64(count)
    middle = last // 2
    xs, ys, zs = ranks[0, first:end], ranks[middle, first:end], ranks[last, first:end]
    x, y, z = ranks[0, place], ranks[middle, place], ranks[last, place]
    for other in range(xs.size):
        count = i32(count + ((xs[other] < x) & (ys[other] < y) & (zs[other] < z)))
    return i64(count)


def count_dominators(place: u32, standings: Standings, order: Array, blocks: Blocks) -> None:
    count = i64(0)
    for block in range(blocks.lowest.shape[0]):
        first = block * blocks.size
        end = min(order.size, first + blocks.size)
        if is_all_lower(blocks.highest[block], blocks, place):
            count += end - first
        elif is_all_lower(blocks.lowest[block], blocks, place):
            count += dominators_among(blocks, first, end, place)
    standings.counts[order[place]] = count


def key_by_layer(row: u32, standings: Standings, objective: i64) -> None:
    standings.keys[row] = standings.counts[row] * standings.counts.size + standings.ranks[objective, row]


def neighbour_at(place: i64, standings: Standings, order: Array, row: i64) -> i64:
    if 0 <= place < order.size and standings.counts[order[place]] == standings.counts[row]:
        return order[place]
    return i64(NOBODY)


def link_layers(place: u32, standings: Standings, order: Array, objective: i64, layers: Layers) -> None:
    row = order[place]
    layers.is_removed[row] = 0
    layers.below[objective, row] = neighbour_at(i64(place) - 1, standings, order, row)
    layers.above[objective, row] = neighbour_at(i64(place) + 1, standings, order, row)
    if place == 0:
        layers.ends[objective, 0] = standings.costs[row, objective]
    if standings.counts[row] == 0 and layers.above[objective, row] == NOBODY:
        layers.ends[objective, 1] = standings.costs[row, objective]


def relinked(links: Array, is_removed: Array, row: u32) -> i64:
    """A removed row's own links stay as they are, so other threads can follow them."""
    other = links[row]
    while other != NOBODY and is_removed[other]:
        other = links[other]
    links[row] = other
    return other


def key_by_crowding(row: u32, standings: Standings, layers: Layers) -> None:
    if layers.is_removed[row]:
        standings.keys[row] = standings.counts[row] + REMOVED
        return
    costs = standings.costs
    room = f64(0)
    for objective in range(costs.shape[1]):
        below = relinked(layers.below[objective], layers.is_removed, row)
        above = relinked(layers.above[objective], layers.is_removed, row)
        extent = layers.ends[objective, 1] - layers.ends[objective, 0]
        if extent > 0:
            is_end = below == NOBODY or above == NOBODY
            gap = math.inf if is_end else (costs[above, objective] - costs[below, objective]) / extent
            room += gap if gap > 0 else 0.0  # which is NaN between infinite costs
    standings.keys[row] = standings.counts[row] + MOST_CROWDED / (1 + room)


def outranks(other: i64, row: i64, keys: Array) -> bool:
    return bool(other == NOBODY or keys[other] < keys[row] or (keys[other] == keys[row] and other < row))


def thin_out(thread: u32, standings: Standings, order: Array, survivors: i64, layers: Layers) -> None:
    """Remove a row that misses the cut, unless a neighbour is more crowded and may leave it room."""
    row = order[survivors + i64(thread)]
    is_most_crowded = standings.counts[row] == standings.counts[order[survivors - 1]]
    for objective in range(layers.below.shape[0]):
        is_most_crowded &= outranks(layers.below[objective, row], row, standings.keys)
        is_most_crowded &= outranks(layers.above[objective, row], row, standings.keys)
    if is_most_crowded:
        layers.is_removed[row] = 1

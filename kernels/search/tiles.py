"""Sharing out a long loop, such as one over a million genes.

A CPU thread takes a *tile* of neighbouring items, which it can vectorize. A GPU thread takes one, so that
its warp reads neighbouring memory. No sum may run across a tile, or the two would give other bits.
"""

from typing import Any

from numpy import int64 as i64

from ..primitives import gang_size

CPU_TILE = 512


def tile_size() -> i64:
    return i64(CPU_TILE if gang_size() > 1 else 1)


def tile_count(items: Any) -> i64:
    return (i64(items) + tile_size() - 1) // tile_size()


def tile_at(tile: Any, items: Any) -> tuple[i64, i64]:
    """Its first item, and the one past its last."""
    first = i64(tile) * tile_size()
    return first, min(i64(items), first + tile_size())

"""A tile layer, as the Tiled editor exports it to CSV: each cell is a tile's id or name, or -1 for none.

It does not say which tiles can be walked on. If neither its name nor its shape does, that is an error.
"""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError, Option
from antgpu.io.grid_map import check_cells
from antgpu.io.tabular.table import Table
from antgpu.io.units import words_of
from antgpu.progress import note
from antgpu.text import listed

EMPTY = "-1"
ID_BITS = 2**28 - 1  # the bits above these say how a tile is flipped
NARROWEST = 4  # columns
WIDEST_EDGE_LIST = 8  # likewise, as they usually are
SAMPLE_ROWS = 200
WALL_LAYERS = {"wall", "walls", "collision", "collisions", "obstacle", "obstacles", "blocked", "solid"}
FLOOR_LAYERS = {"floor", "floors", "ground", "path", "paths", "road", "roads", "walkable"}
_INTEGER = re.compile(r"-?\d{1,10}")

Mask = NDArray[np.bool_]


def is_tile_layer(table: Table) -> bool:
    """An edge list's rows mostly begin with pairs of two nodes, and each pair is another."""
    rows = [list(row.cells) for row in table.rows[:SAMPLE_ROWS]]
    if len(rows) < NARROWEST or min(map(len, rows)) < NARROWEST:
        return False
    below = {cell for row in rows[1:] for cell in row}
    has_header = not all(_INTEGER.fullmatch(cell) or cell in below for cell in rows[0])
    pairs = {
        (first, second) for first, second, *_ in rows if first != second and EMPTY not in (first, second)
    }
    are_tiles = EMPTY in below or all(map(_INTEGER.fullmatch, below))
    is_matrix = len(table.rows) == len(rows[0]) and all(
        row[at : at + 1] == ["0"] for at, row in enumerate(rows)
    )
    most_pairs = len(rows) // (2 if len(rows[0]) > WIDEST_EDGE_LIST else 4)
    return are_tiles and not (has_header or is_matrix) and len(pairs) <= most_pairs


def _tile(cell: str) -> str:
    if cell.lower() == "empty":
        return EMPTY
    return str(int(cell) & ID_BITS) if cell != EMPTY and _INTEGER.fullmatch(cell) else cell


def _tiles(table: Table) -> tuple[list[str], NDArray[np.int32]]:
    """The kinds of tile, and the kind in each cell."""
    width = len(table.rows[0].cells)
    check_cells(width, len(table.rows))
    spellings: dict[str, int] = {}
    rows = []
    for row in table.rows:
        if len(row.cells) != width or "" in row.cells:
            raise InputError(
                f"the layer is {width} tiles wide, but this row has gaps or another width", line=row.line
            )
        rows.append(np.array([spellings.setdefault(cell, len(spellings)) for cell in row.cells], np.int32))
    kinds, kind_of = np.unique(list(map(_tile, spellings)), return_inverse=True)
    return kinds.tolist(), kind_of.astype(np.int32)[np.array(rows)]


def _is_one_region(cells: Mask) -> bool:
    """Whether most of them are joined."""
    from scipy.ndimage import label

    return bool(2 * np.bincount(label(cells)[0][cells]).max() > cells.sum())


def _likely_floor(kinds: list[str], grid: NDArray[np.int32], name: str) -> list[str] | None:
    """By the layer's name, which ends its file's. Or else it is what a wall surrounds, or obstacles dot."""
    layer = set(words_of(name.rpartition("_")[2]))
    if EMPTY in kinds and bool(layer & WALL_LAYERS) != bool(layer & FLOOR_LAYERS):
        return [it for it in kinds if (it == EMPTY) == bool(layer & WALL_LAYERS)]
    border = {kinds[it] for it in np.unique(np.concatenate([grid[0], grid[-1], grid[:, 0], grid[:, -1]]))}
    inner = [EMPTY] if EMPTY in kinds else [it for it in kinds if it not in border]
    if len(kinds) == 1 or len(inner) != 1:
        return kinds if len(kinds) == 1 else None
    is_open = grid == kinds.index(inner[0])
    is_plain = _is_one_region(is_open) and (inner[0] not in border or not _is_one_region(~is_open))
    return inner if is_plain else None


def passable_tiles(table: Table, floor: Sequence[str], name: str) -> Mask:
    """`name` is the file's."""
    if not table.rows:
        raise InputError("the layer has no tiles")
    kinds, grid = _tiles(table)
    open_kinds = list(map(_tile, floor)) or _likely_floor(kinds, grid, name)
    if not open_kinds or not set(open_kinds) <= set(kinds):
        raise InputError(
            f"this tile layer has the tiles {listed(kinds)}: say which of those can be walked on, as with ",
            Option("floor", kinds[0]),
            *(". If it is an edge list, give ", Option("source"), " and ", Option("target")),
        )
    if not floor:
        note(f"The tiles {listed(open_kinds)} are taken to be floor, and any others walls (-1 is no tile)")
    return np.isin(grid, list(map(kinds.index, open_kinds)))

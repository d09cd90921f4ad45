"""The game maps of the Moving AI benchmarks (Sturtevant, 2012): a header, then a character for each cell."""

import math
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError
from antgpu.io.network import MOST_NODES, Network, build_network, check_size

PASSABLE = ".GS"
BLOCKED = "@OTW"
MOST_CELLS = 4 * MOST_NODES
ONWARD_STEPS = (1, 0), (0, 1), (1, 1), (-1, 1)  # with their opposites, the eight neighbours

Lines = Iterator[tuple[int, str]]


def _size(lines: Lines) -> tuple[int, int]:
    """The height and the width."""
    stated: dict[str, int] = {}
    for number, line in lines:
        match line.lower().split():
            case ["map"] if len(stated) == 2:
                return stated["height"], stated["width"]
            case ["height" | "width" as name, digits] if digits.isdecimal() and len(digits) < 10:
                stated[name] = int(digits)
            case ["type", "octile"] | []:
                pass
            case _:
                expected = "`type octile`, `height N`, `width N` and then `map`"
                raise InputError(f"expected {expected}, not {line[:40]!r}", line=number)
    raise InputError("there is no `map` line; is the file cut off?")


def check_cells(width: int, height: int) -> None:
    if height * width > MOST_CELLS:
        raise InputError(f"a map has at most {MOST_CELLS:,} cells, not {width:,} by {height:,}")


def _passable_cells(lines: Lines) -> NDArray[np.bool_]:
    height, width = _size(lines)
    check_cells(width, height)
    rows = []
    for number, line in lines:
        if not line:
            continue
        if len(line) != width:
            raise InputError(f"the width is {width}, but this row has {len(line)} cells", line=number)
        if strays := set(line).difference(PASSABLE, BLOCKED):
            known = f"{' '.join(PASSABLE)} are passable, and {' '.join(BLOCKED)} are not"
            raise InputError(f"{min(strays)!r} is no kind of cell: {known}", line=number)
        rows.append(np.isin(np.frombuffer(line.encode(), np.uint8), list(PASSABLE.encode())))
    if len(rows) != height or not rows:
        raise InputError(f"the height is {height}, but there are {len(rows)} rows")
    return np.array(rows)


def read_grid_map(lines: Iterable[str]) -> Network:
    return grid_network(_passable_cells((number, line.strip()) for number, line in enumerate(lines, 1)))


def grid_network(grid: NDArray[np.bool_]) -> Network:
    """A node is called `X,Y`, from 0 at the top left. A diagonal step may not cut a corner."""
    y, x = np.nonzero(grid)
    check_size(len(x))
    is_open = np.pad(grid, (0, 1))  # index -1 wraps round to this border too
    node_at = np.zeros(is_open.shape, np.int32)
    node_at[y, x] = np.arange(len(x))
    ends = []
    lengths = []
    for right, down in ONWARD_STEPS:
        tails = np.flatnonzero(is_open[y + down, x + right] & is_open[y + down, x] & is_open[y, x + right])
        ends.append(np.column_stack([tails, node_at[y[tails] + down, x[tails] + right]]))
        lengths.append(np.full(len(tails), math.hypot(right, down)))
    names = [f"{column},{row}" for column, row in zip(x.tolist(), y.tolist(), strict=True)]
    xy = np.column_stack([x, y]).astype(np.float64)
    return build_network(
        names, np.concatenate(ends), np.concatenate(lengths), directed=False, xy=xy, grid=grid
    )


def write_grid_map(file: IO[str], grid: NDArray[np.bool_]) -> None:
    file.write("type octile\nheight {}\nwidth {}\nmap\n".format(*grid.shape))
    for row in np.where(grid, PASSABLE[0], BLOCKED[0]):
        file.write("".join(row) + "\n")

"""A map of behaviours, as `illuminate` and `evolve` both end with one."""

import csv
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.engine.cells import Range
from antgpu.engine.measurements import Floats
from antgpu.errors import InputError
from antgpu.io.csv_writer import write_rows
from antgpu.io.files import read_lines, replacing
from antgpu.kernels.elites.tables import Cells
from antgpu.runs.folder import naming_lost_results
from antgpu.text import counted, listed, numbered, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ARCHIVE_TABLE = "archive.csv"
ARCHIVE_PICTURE = "archive.png"
PICTURE_SIZE = (6.6, 5.2)  # inches


class Elite(NamedTuple):
    """The best that was found for one cell. Its fields are one row of an `EliteMap`'s."""

    x: Any
    fun: float
    measures: tuple[float, ...]
    cell: tuple[int, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class EliteMap:
    """The best point in each cell that has one. `x`, `fun`, `measures` and `cells` have a row for each.

    Attributes:
        x: The points. Where the function takes an array they are stacked, and else they are a list.
        fun: Their values.
        measures: A column for each measure.
        cells: A column for each of `shape`, counting from 0.
        names: Of the measures.
        ranges: Likewise, each as `(low, high)`.
        shape: The cells along each measure; or, beyond three measures, the number of centroids.
        centroids: In that case the measures at each, of which an elite's cell is the nearest. Else None.
        value_name: What the pictures and the tables call `fun`.
        maximize: Whether a higher `fun` is better.
        point_at: Gives one row of `x`. It is not part of the stable interface.
    """

    x: Any = field(repr=False)
    fun: Floats = field(repr=False)
    measures: Floats = field(repr=False)
    cells: NDArray[np.int64] = field(repr=False)
    names: list[str]
    ranges: list[Range]
    shape: tuple[int, ...]
    centroids: Floats | None = field(repr=False)
    value_name: str = "value"
    maximize: bool = False
    point_at: Callable[[int], Any] = field(repr=False)

    def __len__(self) -> int:
        return len(self.fun)

    @property
    def coverage(self) -> float:
        """The share of the cells that are filled."""
        return len(self) / math.prod(self.shape)

    def _elite_with_least(self, scores: Floats) -> Elite:
        if not len(self):
            raise InputError("no cell is filled")
        row = int(scores.argmin())
        measures, cell = (tuple(table[row].tolist()) for table in (self.measures, self.cells))
        return Elite(self.point_at(row), float(self.fun[row]), measures, cell)

    @property
    def best(self) -> Elite:
        """Of all cells."""
        return self._elite_with_least(-self.fun if self.maximize else self.fun)

    def nearest(self, measures: Sequence[float] | Mapping[str, float] | float) -> Elite:
        """The elite whose measures are nearest to these, each counted in shares of its range."""
        in_order: Any = list(map(measures.get, self.names)) if isinstance(measures, Mapping) else measures
        wanted = np.array(in_order, np.float64, ndmin=1)
        if wanted.shape != (len(self.names),) or not np.isfinite(wanted).all():
            raise InputError(
                f"give {counted(len(self.names), 'number')}, for {listed(self.names)}, not {measures!r:.60}"
            )
        return self._elite_with_least((((self.measures - wanted) / np.ptp(self.ranges, axis=1)) ** 2).sum(1))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the heat map on `ax`, or on a new pyplot figure, and return the axes."""
        from antgpu.plotting.heat_map import HeatMap
        from antgpu.plotting.style import axes_or_new

        axes = self.names, self.ranges, self.shape, self.value_name, self.maximize
        return HeatMap(*axes, self.cells, self.measures, self.fun).draw(axes_or_new(ax))


def layout_of(cells: Cells, filled: NDArray[np.int64]) -> dict[str, Any]:
    """Those fields of an `EliteMap`."""
    shape = (int(cells.total),) if len(cells.centroids) else tuple(cells.sides.tolist())
    return {
        "cells": np.column_stack(np.unravel_index(filled, shape)),
        "ranges": list(zip(cells.low.tolist(), cells.high.tolist(), strict=True)),
        "shape": shape,
        "centroids": cells.low + cells.centroids * (cells.high - cells.low) if len(cells.centroids) else None,
    }


def map_summary(elites: EliteMap) -> dict[str, Any]:
    names = "names", "ranges", "shape", "value_name", "maximize", "coverage"
    return {name: getattr(elites, name) for name in names} | {"filled": len(elites)}


def write_map(
    folder: Path, elites: EliteMap, header: Sequence[str], rows: Iterable[Sequence[Any]], figure_format: str
) -> None:
    """`header` and `rows` are the columns after the cell, the value and the measures."""
    from antgpu.plotting.style import save_plot

    names = [*numbered("cell", len(elites.shape)), elites.value_name]
    for prefix, own in ("measure_", elites.names), ("gene_", header):
        names += [printable(prefix * (name in names) + name) for name in own]
    columns = elites.cells.tolist(), elites.fun.tolist(), elites.measures.tolist(), rows
    lines = ([*cell, value, *measures, *rest] for cell, value, measures, rest in zip(*columns, strict=True))
    with replacing(folder / ARCHIVE_TABLE) as file:
        write_rows(file, chain([names], lines))
    save_plot(elites.plot, folder / ARCHIVE_PICTURE, figure_format, PICTURE_SIZE)


def stored_elite(folder: Path, described: Mapping[str, Any], cell: list[int]) -> dict[str, float]:
    """A row of a table that holds only numbers. `described` is the summary's `archive`."""
    shape = described["shape"]
    if len(cell) != len(shape) or not all(0 <= index < side for index, side in zip(cell, shape, strict=True)):
        last = cell_text([side - 1 for side in shape])
        raise InputError(
            f"the map's cells are {cell_text([0] * len(shape))} to {last}, not {cell_text(cell)}"
        )
    with naming_lost_results(folder / ARCHIVE_TABLE):
        rows = [
            {name: float(it) for name, it in row.items()}
            for row in csv.DictReader(read_lines(folder / ARCHIVE_TABLE, "utf-8"))
        ]
        places = [[int(row[name]) for name in numbered("cell", len(shape))] for row in rows]
    if cell not in places:
        nearest = min(places, key=lambda place: math.dist(place, cell), default=None)
        advice = f": the nearest that is not is {cell_text(nearest)}" if nearest and shape[1:] else ""
        raise InputError(f"the cell {cell_text(cell)} is empty{advice}")
    return rows[places.index(cell)]


def cell_text(cell: Sequence[Any]) -> str:
    return ",".join(map(str, cell))

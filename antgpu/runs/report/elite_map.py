"""A run's map of behaviours, for a page on which its cells can be clicked."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import to_hex

from antgpu.plotting.heat_map import EMPTY, HeatMap
from antgpu.runs.elite_map import ARCHIVE_TABLE, cell_text
from antgpu.runs.folder import naming_lost_results
from antgpu.runs.report.page import csv_rows

MOST_COLUMNS = 24  # that a cell shows
LEGEND_STOPS = 9
SHOWN_DIGITS = 5
_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]+(e[-+][0-9]+)?")


class Square(NamedTuple):
    column: int
    row: int  # from the top
    colour: str
    cell: str
    texts: list[str]


class ClickableMap(NamedTuple):
    heat: HeatMap
    size: tuple[int, int]
    header: list[str]
    has_more_columns: bool
    squares: list[Square]  # the best first
    legend: list[str]  # colours, from the lowest value up
    legend_ends: tuple[float, float]


def _shown(cell: str) -> str:
    return f"{float(cell):.{SHOWN_DIGITS}g}" if _DECIMAL.fullmatch(cell) else cell


def clickable_map(folder: Path, described: Mapping[str, Any]) -> ClickableMap | None:
    """`described` is the summary's `archive`. It is None if no cell is filled."""
    if not described["filled"]:
        return None
    with naming_lost_results(folder / ARCHIVE_TABLE):
        table = csv_rows(folder / ARCHIVE_TABLE)
        header = list(table[0])
        rows = [list(row.values()) for row in table]
        sides = len(described["shape"])
        numbers = np.array([row[: sides + 1 + len(described["names"])] for row in rows], np.float64)
    axes = (described[name] for name in ("names", "ranges", "shape", "value_name", "maximize"))
    cells, values, measures = np.hsplit(numbers, [sides, sides + 1])
    heat = HeatMap._make([*axes, cells.astype(np.int64), measures, values[:, 0]])
    shown = heat.squares()[::-1]
    colours = heat.colours()
    fills = colours.to_rgba(heat.values)
    places = sorted(np.argwhere(shown != EMPTY).tolist(), key=lambda at: heat.values[shown[*at]])
    squares = []
    for row, column in reversed(places) if heat.is_higher_better else places:
        elite = rows[shown[row, column]]
        texts = list(map(_shown, elite[sides : sides + MOST_COLUMNS]))
        squares.append(
            Square(column, row, to_hex(fills[shown[row, column]]), cell_text(elite[:sides]), texts)
        )
    return ClickableMap(
        heat=heat,
        size=(shown.shape[1], shown.shape[0]),
        header=header[sides : sides + MOST_COLUMNS],
        has_more_columns=len(header) > sides + MOST_COLUMNS,
        squares=squares,
        legend=list(map(to_hex, colours.cmap(np.linspace(0, 1, LEGEND_STOPS)))),
        legend_ends=colours.get_clim(),
    )

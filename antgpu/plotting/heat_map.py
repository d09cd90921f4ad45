"""A map of behaviours as a picture. Beyond two measures, a square shows the best of the cells behind it."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from numpy.typing import NDArray

from antgpu.plotting.style import BLUE, GREY, literal, tidy

EMPTY = -1
EMPTY_COLOUR = "#f1f1f1"
MOST_SQUARES = 128  # along a side
MOST_NUMBERED = 16  # cells along a side
WORST_SHARE = 0.05  # of the elites: these share the darkest colour, or a few would use up the scale


class HeatMap(NamedTuple):
    names: Sequence[str]  # of the measures
    ranges: Sequence[Sequence[float]]
    sides: Sequence[int]  # of the grid, or the number of centroids
    value_name: str
    is_higher_better: bool
    cells: NDArray[np.int64]  # [elite, side]
    measures: NDArray[np.float64]  # [elite, measure]
    values: NDArray[np.float64]

    @property
    def value_label(self) -> str:
        return f"{self.value_name} ({'higher' if self.is_higher_better else 'lower'} is better)"

    def _places(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each elite's column and row, and how many there are of those."""
        if len(self.sides) < len(self.names):
            counts = np.full(2, math.isqrt(self.sides[0]) + 1)
            low, high = np.transpose(self.ranges[:2])
            places = ((self.measures[:, :2] - low) / (high - low) * counts).astype(np.int64)
            return places.clip(0, counts - 1), counts
        sides = np.array([*self.sides, 1][:2])
        counts = np.minimum(sides, MOST_SQUARES)
        return np.pad(self.cells, [(0, 0), (0, 1)])[:, :2] * counts // sides, counts

    def squares(self) -> NDArray[np.int64]:
        """The elite that each shows, or EMPTY, as [row, column]."""
        places, (columns, rows) = self._places()
        best_first = np.argsort(-self.values if self.is_higher_better else self.values, kind="stable")
        taken, first = np.unique((places[:, 1] * columns + places[:, 0])[best_first], return_index=True)
        squares = np.full(rows * columns, EMPTY)
        squares[taken] = best_first[first]
        return squares.reshape(rows, columns)

    def colours(self) -> ScalarMappable:
        """The better, the brighter."""
        finite = self.values[np.isfinite(self.values)]
        shares = (WORST_SHARE, 1) if self.is_higher_better else (0, 1 - WORST_SHARE)
        ends = np.quantile(finite, shares, method="nearest") if len(finite) else (0, 1)
        scale = colormaps["viridis" if self.is_higher_better else "viridis_r"]
        return ScalarMappable(Normalize(*ends), scale.with_extremes(bad=EMPTY_COLOUR))

    def _number_cells(self, ax: Axes) -> None:
        """Along the top and the right, as a replay takes them."""
        for twin, (low, high), side in zip(
            (ax.secondary_xaxis("top"), ax.secondary_yaxis("right")), self.ranges, self.sides, strict=True
        ):
            numbers = np.arange(0, side, math.ceil(side / MOST_NUMBERED))
            twin.set_ticks(low + (numbers + 0.5) * (high - low) / side, list(map(str, numbers)))
            twin.tick_params(length=0, labelsize=7, labelcolor=GREY)

    def draw(self, ax: Axes) -> Axes:
        ax.set(xlabel=literal(self.names[0]), xlim=self.ranges[0])
        label = self.value_label.replace("$", r"\$")
        if len(self.names) == 1:
            ax.plot(self.measures[:, 0], self.values, "o", color=BLUE, markersize=4)
            ax.set_ylabel(label)
            tidy(ax)
            return ax
        colours = self.colours()
        extent: Any = (*self.ranges[0], *self.ranges[1])
        shown = np.append(self.values, np.nan)[self.squares()]
        ax.imshow(
            shown,
            colours.cmap,
            Normalize(*colours.get_clim()),
            aspect="auto",
            interpolation="nearest",
            origin="lower",
            extent=extent,
        )
        ax.set_ylabel(literal(self.names[1]))
        if len(self.sides) == 2:
            self._number_cells(ax)
        if len(self.names) > 2:
            ax.set_title("The best over the other measures", loc="left", fontsize=9)
        ax.figure.colorbar(colours, ax=ax, label=label, extend="min" if self.is_higher_better else "max")
        return ax

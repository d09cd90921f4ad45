"""The result of `illuminate`."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from antgpu.runs.elite_map import EliteMap, cell_text, map_summary
from antgpu.runs.result import RunResult
from antgpu.text import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

HISTORY_COLUMNS = np.dtype(
    [
        ("generation", "i8"),
        ("evaluations", "i8"),
        ("filled", "i8"),
        ("best", "f8"),
        ("mean", "f8"),
        ("seconds", "f8"),
    ]
)


def draw_filling(ax: "Axes", history: NDArray[Any]) -> "Axes":
    from antgpu.plotting.style import BLUE, GREEN, ORANGE, marker_if, tidy

    marker = marker_if(len(history) == 1)
    evaluations = history["evaluations"]
    lines = ax.plot(evaluations, history["filled"], color=BLUE, marker=marker, label="Filled cells")
    ax.set(xlabel="Evaluations", ylabel="Filled cells", ylim=(0, None))
    ax.locator_params("x", nbins=4)
    values = ax.twinx()
    for name, colour in ("mean", ORANGE), ("best", GREEN):
        lines += values.plot(
            evaluations, history[name], color=colour, marker=marker, label=f"The {name} elite"
        )
    values.set_ylabel("Value")
    values.spines["top"].set_visible(False)
    values.legend(handles=lines, loc="center right")
    tidy(ax)
    return ax


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Archive(EliteMap, RunResult):
    """What `illuminate` returns: an `EliteMap`, whose elites are all feasible and inside the ranges.

    Attributes:
        nfev: The number of evaluations.
        failed: How many of those gave NaN, or raised an exception that was skipped.
        outside: How many had a measure outside its range. They are in no cell.
        function: Its name.
        identity: A hash of its code, by which a report tells functions apart.
        usable: Whether any cell is filled, and the function worked to the end.
        stopped_by: `evaluations`, `time`, `callback`, `interrupt`, `outage` or `exhaustion`.
    """

    command = "illuminate"

    nfev: int
    failed: int
    outside: int
    function: str
    identity: str

    def sentences(self) -> list[str]:
        filled = f"{len(self):,} of {counted(math.prod(self.shape), 'cell')} are filled ({self.coverage:.1%})"
        lines = [f"{filled}, after {counted(self.nfev, 'evaluation')}."]
        if len(self):
            best = self.best
            lines.append(f"The best value is {best.fun:.6g}, in cell {cell_text(best.cell)}.")
        if self.outside:
            lines.append(f"{counted(self.outside, 'point')} lay outside the measures' ranges.")
        if self.failed:
            lines.append(f"{counted(self.failed, 'evaluation')} failed.")
        return lines

    def __repr__(self) -> str:
        return f"<Archive: {' '.join(self.sentences())}>"

    def _own_summary(self) -> dict[str, Any]:
        best = self.best if len(self) else None
        return {
            name: getattr(self, name) for name in ("nfev", "failed", "outside", "function", "identity")
        } | {
            "archive": map_summary(self),
            "best": best and {"fun": best.fun, "measures": best.measures, "cell": best.cell},
            "mean": float(self.fun.mean()) if best else None,
            "generations": len(self.history),
            "explanation": self.sentences(),
        }

    def _draw_convergence(self, ax: "Axes") -> "Axes":
        return draw_filling(ax, self.history)

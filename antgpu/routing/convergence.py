"""The picture of how a search came to its tour or plan."""

from typing import Any

from matplotlib.axes import Axes
from numpy.typing import NDArray

from antgpu.places.writing import length_text
from antgpu.plotting.style import BLUE, ORANGE, marker_if, tidy

SMALLEST_GAP = 0.01  # percent, below which the scale of lengths is linear


def optimum_of(length: float, gap: float | None) -> float | None:
    return None if gap is None or not length else length / (1 + gap)


def draw_lengths(
    ax: Axes,
    history: NDArray[Any],
    length: float,
    unit: str,
    gap: float | None,
    mean_label: str = "Mean of the colonies",
) -> Axes:
    """In percent above the optimum, or else above the final tour, on a scale that shows both ends."""
    optimum = optimum_of(length, gap)
    base = optimum or length or 1
    marker = marker_if(len(history) == 1)
    for column, colour, label in ("mean", ORANGE, mean_label), ("best", BLUE, "Best so far"):
        above = 100 * (history[column] / base - 1)
        ax.plot(
            history["seconds"],
            above,
            color=colour,
            linewidth=1.8 if column == "best" else 1,
            marker=marker,
            label=label,
        )
    ax.set_yscale("symlog", linthresh=SMALLEST_GAP, linscale=0.5)
    ax.yaxis.set_major_formatter("{x:g}%")
    standard = "optimum" if optimum else "final length"
    reference = f"the {standard} of {length_text(base, unit)}"
    ax.set(
        xlabel="Seconds",
        ylabel=f"Above {reference}",
        xlim=(0, None),
        ylim=(min(-0.002, 110 * (length / base - 1) if length else 0), None),
    )
    ax.set_ylim(top=max(ax.get_ylim()[1], SMALLEST_GAP))  # or a flat curve would be scaled to its rounding
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False, fontsize=9)
    tidy(ax)
    return ax

"""The look of every picture. No global matplotlib state is touched."""

import math
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from antgpu.io.files import replacing
from antgpu.text import printable

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
INK = "#222222"
GREY = "#777777"
FAINT = "#c4c4c4"
PALETTE = (BLUE, RED, GREEN, PURPLE, ORANGE, SKY, INK, GREY)
PLOT_SIZE = (7.2, 4.4)  # inches
PHONE_WIDTH = 3.6  # inches. On a screen of 390 pixels, text of 8 points is then 11 pixels high
WIDE_RANGE = 100  # values that span more than this factor get a log scale
MOST_MARKERS = 100  # on a line
LONGEST_LABEL = 28
PNG_COMPRESSION = 3  # zlib's usual 6 takes twice as long


def literal(text: object) -> str:
    """Users' text as a label: on one line, not too long, and never read as mathematics."""
    line = printable(" ".join(str(text).split()))
    return (line if len(line) <= LONGEST_LABEL else f"{line[: LONGEST_LABEL - 1]}…").replace("$", r"\$")


def marker_if(is_wanted: bool, marker: str = "o") -> str:
    return marker if is_wanted else ""


def new_figure(width: float, height: float) -> Figure:
    return Figure((width, height), layout="constrained")


def is_narrow(ax: Axes) -> bool:
    """Whether it is in a figure for a phone."""
    return math.isclose(ax.figure.bbox.width / ax.figure.dpi, PHONE_WIDTH)


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=(7.2, 4.8), layout="constrained").add_subplot()


def tidy(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", color="#e8e8e8", linewidth=0.7)
    ax.set_axisbelow(True)


def scale_to_span(ax: Axes, values: NDArray[Any]) -> None:
    """Give the y axis a log scale, if its values span decades."""
    values = values[np.isfinite(values)]
    sizes = np.abs(values[values != 0])
    if len(sizes) and sizes.max() > WIDE_RANGE * sizes.min():
        if values.min() > 0:
            ax.set_yscale("log")
        else:
            smallest = max(sizes.min(), sizes.max() * 1e-30)
            ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(smallest)), linscale=2)
            ax.yaxis.get_major_locator().set_params(numticks=8)  # type: ignore[call-arg]


def map_aspect(xy: NDArray[Any], geographic: bool) -> float:
    """A degree of longitude shrinks towards the poles."""
    return 1 / max(math.cos(math.radians(xy[:, 1].mean())), 0.01) if geographic else 1


def frame_map(ax: Axes, geographic: bool) -> None:
    ax.spines[:].set_color(FAINT)
    if geographic and not is_narrow(ax):  # a phone has no room for degrees
        ax.set(xlabel="Longitude (°)", ylabel="Latitude (°)")
        ax.ticklabel_format(useOffset=False)
        ax.tick_params(labelsize=8)
        for axis in ax.xaxis, ax.yaxis:
            axis.set_major_locator(MaxNLocator(4))
        ax.xaxis.set_major_formatter(lambda x, _: f"{(x + 180) % 360 - 180:.9g}".replace("-", "\u2212"))
    else:
        ax.set(xticks=[], yticks=[])


def render(figure: Figure, file: IO[Any], file_format: str, dpi: int = 200) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a box in a label is no reason for alarm
        options: Any = {"pil_kwargs": {"compress_level": PNG_COMPRESSION}} if file_format == "png" else {}
        figure.savefig(file, format=file_format, dpi=dpi, **options)


def save_plot(
    draw: Callable[[Axes], object], stem: Path, extra_format: str, size: tuple[float, float] = PLOT_SIZE
) -> None:
    figure = new_figure(*size)
    draw(figure.subplots())
    save_figure(figure, stem, extra_format)


def save_figure(figure: Figure, stem: Path, extra_format: str = "png") -> None:
    for file_format in dict.fromkeys(("png", extra_format)):
        with replacing(stem.with_suffix(f".{file_format}"), "wb") as file:
            render(figure, file, file_format)

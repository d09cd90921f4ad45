"""A page's pictures. Each is embedded twice: for a wide screen, and for a phone."""

import base64
import io
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from antgpu.plotting.phone import fit_to_phone, phone_figure
from antgpu.plotting.style import render

WIDE_DPI = 150
PHONE_DPI = 200  # two dots to each of a phone's pixels
PLOT_HEIGHT = 3.2  # inches, on a phone
MAP_HEIGHT = 3.9


class Picture(NamedTuple):
    """For when a phone needs a figure of its own. Any other figure is laid out again."""

    wide: Figure | Path
    narrow: Callable[[], Figure] | None  # None if a stored picture cannot be drawn again


class Embedded(NamedTuple):
    wide: Markup
    narrow: Markup | None


def redrawn(path: Path, draw: Callable[[Axes], object], height: float = PLOT_HEIGHT) -> Picture:
    """One that the run stored, and how to draw it again."""

    def narrow() -> Figure:
        figure = phone_figure(height)
        draw(figure.subplots())
        return figure

    return Picture(path, narrow)


def _uri(png: bytes) -> Markup:
    return Markup(f"data:image/png;base64,{base64.b64encode(png).decode()}")


def _png(figure: Figure, dpi: int) -> bytes:
    render(figure, buffer := io.BytesIO(), "png", dpi)
    return buffer.getvalue()


def _for_phone(figure: Figure) -> Markup:
    fit_to_phone(figure)
    return _uri(_png(figure, PHONE_DPI))


def embedded(picture: Picture | Figure | Path) -> Embedded:
    if isinstance(picture, Figure):
        return Embedded(_uri(_png(picture, WIDE_DPI)), _for_phone(picture))
    wide, narrow = picture if isinstance(picture, Picture) else (picture, None)
    png = wide.read_bytes() if isinstance(wide, Path) else _png(wide, WIDE_DPI)
    try:
        figure = narrow() if narrow else None
    except (LookupError, OSError, ValueError):  # the folder has lost what the picture was drawn from
        figure = None
    return Embedded(_uri(png), _for_phone(figure) if figure else None)

"""Arrows along a line on a map, and names beside its points."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray

from antgpu.plotting.style import is_narrow, literal

FONT_SIZE = 7.5
CHARACTER_WIDTH = 0.58 * FONT_SIZE  # in points, like the next three
MAP_SIDE = 400.0  # roughly, since the layout is not settled yet
PHONE_MAP_SIDE = 215.0
GAP = 4.0
MOST_COVERED = 0.05  # of a name on a phone, or it is left out
SIDES = (1, 1), (-1, 1), (1, -1), (-1, -1), (1, 0), (-1, 0)


def draw_arrows(ax: Axes, line: NDArray[Any], aspect: float, colour: Any, count: int) -> None:
    """Each sits in the middle of the longest piece in its part of the line."""
    steps = np.diff(line, axis=0) * (1, aspect)
    lengths = np.hypot(*steps.T)
    if not lengths.sum():
        return
    part_of = ((np.cumsum(lengths) - lengths / 2) / lengths.sum() * count).astype(int)
    for part in np.unique(part_of[lengths > 0]):
        piece = np.where(part_of == part, lengths, 0).argmax()
        x, y = steps[piece] / lengths[piece]
        head = np.array([(1, 0), (-0.8, 0.7), (-0.4, 0), (-0.8, -0.7), (1, 0)]) @ [(x, y), (-y, x)]
        middle = line[piece : piece + 2].mean(axis=0)
        ax.plot(
            *middle, marker=head, markersize=11, color=colour, markeredgecolor="white", markeredgewidth=0.5
        )


def _overlap(box: NDArray[Any], others: NDArray[Any]) -> float:
    """A box is its lower left corner and its upper right."""
    sides = np.minimum(box[1], others[:, 1]) - np.maximum(box[0], others[:, 0])
    return float(sides.clip(0).prod(axis=1).sum())


def name_points(ax: Axes, xy: NDArray[Any], names: Sequence[object], aspect: float) -> None:
    """Each name goes on the side where it covers least of the others, and of the points."""
    side = PHONE_MAP_SIDE if is_narrow(ax) else MAP_SIDE
    flat = xy * (1, aspect)
    on_page = (flat - flat.min(axis=0)) * side / (np.ptp(flat, axis=0).max() or 1)
    taken = np.stack([on_page - GAP / 2, on_page + GAP / 2], axis=1)
    if is_narrow(ax):  # a name that stuck out would shrink the map
        beyond = np.array(
            [[(-side, -side), (-2 * GAP, 2 * side)], [(side + 2 * GAP, -side), (2 * side, 2 * side)]]
        )
        centring = (side - on_page[:, 0].max()) / 2
        taken = np.concatenate([taken, beyond - (centring, 0)])
    halo = [withStroke(linewidth=2, foreground="white")]
    for point, spot, name in zip(xy, on_page, map(literal, names), strict=True):
        half = np.array([CHARACTER_WIDTH * len(name), FONT_SIZE]) / 2
        inward = 1 if spot[0] <= on_page[:, 0].max() / 2 else -1
        offsets = np.array(SIDES) * (inward, 1) * (half + GAP)
        boxes = np.stack([spot + offsets - half, spot + offsets + half], axis=1)
        best = np.argmin([_overlap(box, taken) for box in boxes])
        if is_narrow(ax) and _overlap(boxes[best], taken) > MOST_COVERED * (2 * half).prod():
            continue
        taken = np.concatenate([taken, boxes[best][None]])
        style: Any = {"ha": "center", "va": "center", "fontsize": FONT_SIZE, "path_effects": halo}
        ax.annotate(name, tuple(point), tuple(offsets[best]), textcoords="offset points", **style)

"""Longitudes wrap round, and a flat map has to be cut somewhere."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray


def unwrapped(longitudes: NDArray[Any]) -> NDArray[Any]:
    """Longitudes cut at their widest gap, so that places around the date line lie together."""
    ordered = np.sort(longitudes % 360)
    west = ordered[(np.diff(ordered, append=ordered[0] + 360).argmax() + 1) % len(ordered)]
    shifted = (longitudes - west) % 360 + west
    return np.asarray(shifted - 360 * (shifted.mean() > 180))


def cut_at_the_date_line(points: list[list[float]]) -> list[list[list[float]]]:
    """A line of longitudes and latitudes, in pieces that each go the short way round."""
    lines = [points[:1]]
    for (x, y), (next_x, next_y) in pairwise(points):
        if abs(next_x - x) > 180:
            edge = 180.0 if x > 0 else -180.0
            run = 360 - abs(next_x - x)
            crossing = y + (next_y - y) * abs(edge - x) / (run or 1)
            lines[-1].append([edge, crossing])
            lines.append([[-edge, crossing]])
        lines[-1].append([next_x, next_y])
    return lines

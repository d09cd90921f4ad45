"""A graph and its sites, in the arrays that the kernel reads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import warn
from antgpu.foraging.sites import Sites
from antgpu.io.network import Network
from antgpu.kernels.foraging.tables import World
from antgpu.kernels.primitives import MOST_LANE_ROWS

# Relative to the median length.
SHORTEST = 0.001
LONGEST = 1000.0
LONGEST_REPORTED = 1e30  # so that a route's sum stays finite in float32
NOTABLE_SHARE = 0.01


def _relative_lengths(lengths: NDArray[np.float64]) -> NDArray[np.float64]:
    positive = lengths[lengths > 0]
    with np.errstate(over="ignore"):
        return lengths / np.median(positive) if positive.size else np.ones_like(lengths)


def _per_arc(values: NDArray[Any], dtype: type, filler: float) -> NDArray[Any]:
    """With the imaginary arc 0 before them, and padding after."""
    return np.pad(values.astype(dtype), (1, MOST_LANE_ROWS), constant_values=filler)


def felt_lengths(network: Network) -> NDArray[np.float64]:
    """The model's `len`."""
    relative = _relative_lengths(network.length)
    length = relative.clip(SHORTEST, LONGEST)
    if (clamped := float(np.mean(length != relative))) > NOTABLE_SHARE:
        warn(f"{clamped:.0%} of the lengths are clamped to within {LONGEST:g} times the median for the ants")
    return length


def lay_out_world(network: Network, sites: Sites) -> World:
    """The rules are left at zero."""
    relative = _relative_lengths(network.length)
    length = felt_lengths(network)
    is_food = np.zeros(len(network.nodes), np.uint8)
    is_food[list(sites.foods)] = 1
    return World(
        first_arc=(network.first_arc + 1).astype(np.uint32),
        is_food=is_food,
        head=_per_arc(network.head, np.uint32, sites.nest),
        length=_per_arc(length, np.float32, 1),
        log_length=_per_arc(np.log2(length), np.float32, 0),
        distance=_per_arc(relative.clip(max=LONGEST_REPORTED), np.float32, 0),
        foods=np.uint32(len(sites.foods)),
        ants=np.uint32(0),
        missed_food_penalty=np.float32(0),
        backtrack=np.uint32(0),
    )

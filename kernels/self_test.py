"""The least that shows that a device runs our code."""

from numpy import uint32 as u32

from .primitives import Array


def negate(thread: u32, values: Array) -> None:
    values[thread] = -values[thread]

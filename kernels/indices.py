"""Indices as the routing kernels handle them."""

from typing import Any

from numpy import int64 as i64


def wide(stored: Any) -> int:
    """Cities and stops are stored in 32 bits and handled in 64, so that every tuple of them has one type."""
    return i64(stored)  # type: ignore[return-value]

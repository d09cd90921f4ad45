"""A kernel's arguments as both compilers see them: their types, and the words that pass them."""

import math
from collections.abc import Hashable
from functools import lru_cache
from typing import Any

import numpy as np

from antgpu.backends.base import Kernel, map_arrays
from antgpu.backends.bind import fingerprint


def type_of(value: Any) -> Hashable:
    if isinstance(value, tuple):
        return getattr(value, "_fields", ()), *map(type_of, value)
    return value.dtype, len(value.shape), value.flags.writeable


@lru_cache(maxsize=64)
def source_hash(kernel: Kernel) -> str:
    return fingerprint(kernel.function)


def examples_of(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """Arguments of the same types, with empty NumPy arrays."""

    def example(array: Any) -> Any:
        empty = np.empty((0,) * len(array.shape), array.dtype)
        empty.flags.writeable = array.flags.writeable
        return empty

    return tuple(map_arrays(example, arguments))


@lru_cache(maxsize=1024)
def _strides(shape: tuple[int, ...], item_size: int) -> tuple[int, ...]:
    return tuple(item_size * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def array_words(address: int, shape: tuple[int, ...], item_size: int) -> tuple[int, ...]:
    """numba's layout of a C-ordered array: owner, parent, size, item size, data, shape, strides."""
    return 0, 0, math.prod(shape), item_size, address, *shape, *_strides(shape, item_size)

"""A kernel's arguments, laid out for its machine code. A short search does this hundreds of times."""

import weakref
from array import array
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.backends.signatures import array_words, type_of

WORD_BYTES = 8


class Packed(NamedTuple):
    types: Hashable  # equal for arguments that the same machine code can take
    words: bytes


_packed_arrays: dict[int, Packed] = {}  # by `id`, while the array lives


def _pack_array(values: NDArray[Any]) -> Packed:
    if not values.flags.c_contiguous:
        raise TypeError("a kernel's arrays must be contiguous")
    words = array("Q", array_words(values.ctypes.data, values.shape, values.itemsize))
    packed = Packed(type_of(values), words.tobytes())
    _packed_arrays[id(values)] = packed
    weakref.finalize(values, _packed_arrays.pop, id(values), None)
    return packed


def _pack_group(group: tuple[Any, ...], types: list[Hashable], words: list[bytes]) -> None:
    types += len(group), getattr(group, "_fields", ())
    for member in group:
        if isinstance(member, np.ndarray):
            packed = _packed_arrays.get(id(member)) or _pack_array(member)
            types.append(packed.types)
            words.append(packed.words)
        elif isinstance(member, tuple):
            _pack_group(member, types, words)
        else:
            types.append(member.dtype)
            words.append(member.tobytes().ljust(WORD_BYTES, b"\0"))


def pack(arguments: tuple[Any, ...]) -> Packed:
    """An array is laid out only once, so it must not be resized or reshaped in place."""
    types: list[Hashable] = []
    words: list[bytes] = []
    _pack_group(arguments, types, words)
    return Packed(tuple(types), b"".join(words))

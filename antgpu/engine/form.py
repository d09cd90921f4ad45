"""The *form* of a caller's `x0`: one array, or arrays in dicts and lists, with their shapes and types.

A search sees the same numbers as one flat vector.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from antgpu.engine.arrays import Library, dtype_name, is_array, is_foreign, on_host
from antgpu.engine.measurements import Floats
from antgpu.errors import InputError
from antgpu.text import listed

# The distance from 1 to the next number of each type.
EPSILONS = {"float64": 2.0**-52, "float32": 2.0**-23, "float16": 2.0**-10, "bfloat16": 2.0**-7}
LEAF = "leaf"
CONTAINERS: dict[str, Callable[[Any], Any]] = {"dict": dict, "list": list, "tuple": tuple}


class Leaf(NamedTuple):
    """One array of a form."""

    name: str  # its keys and indexes, joined by dots
    shape: tuple[int, ...]
    dtype: str
    first: int  # of its numbers, in the flat vector

    @property
    def span(self) -> slice:
        return slice(self.first, self.first + math.prod(self.shape))


def _members(tree: Any) -> list[tuple[Any, Any]] | None:
    """By key or index. A list of plain numbers is one array, and has none."""
    if isinstance(tree, Mapping):
        return list(tree.items())
    is_container = isinstance(tree, list | tuple) and any(map(holds_arrays, tree))
    return list(enumerate(tree)) if is_container else None


def holds_arrays(tree: Any) -> bool:
    if isinstance(tree, Mapping | list | tuple):
        return any(map(holds_arrays, tree.values() if isinstance(tree, Mapping) else tree))
    return is_array(tree)


def named_arrays(tree: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if (members := _members(tree)) is None:
        yield name, tree
    for key, member in members or ():
        yield from named_arrays(member, f"{name}.{key}" if name else str(key))


def _outline(tree: Any) -> Any:
    """Its containers alone, as JSON can hold them."""
    if (members := _members(tree)) is None:
        return LEAF
    if strays := [key for key, _ in members if not isinstance(key, str | int)]:
        raise InputError(f"a key must be text or an integer, not {strays[0]!r}")
    if hasattr(tree, "_asdict"):
        raise InputError(f"a {type(tree).__name__} cannot be stored: give its _asdict()")
    kind = "dict" if isinstance(tree, Mapping) else "list" if isinstance(tree, list) else "tuple"
    return [kind, [[key, _outline(member)] for key, member in members]]


def _filled(outline: Any, arrays: Iterator[Any]) -> Any:
    if outline == LEAF:
        return next(arrays)
    kind, members = outline
    filled = {key: _filled(member, arrays) for key, member in members}
    return CONTAINERS[kind](filled.items() if kind == "dict" else filled.values())


def _as_floats(given: Any, name: str) -> Floats:
    try:
        numbers = on_host(given)
        if numbers.dtype.kind not in "iuf":
            raise TypeError
        return numbers.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        is_a_model = hasattr(given, "named_parameters") or isinstance(given, Iterator)
        hint = ": for a network, give dict(model.named_parameters())" * is_a_model
        raise InputError(f"{name or 'it'} must be real numbers, not {given!r:.60}{hint}") from None


def _float_type(name: str, array: Any, usual: str) -> str:
    """Plain numbers, and NumPy's integers, take the usual one."""
    if is_array(array) and dtype_name(array) in EPSILONS:
        return dtype_name(array)
    if is_foreign(array):
        raise InputError(f"{name or 'it'} must hold floats, not {dtype_name(array)}")
    return usual


def _shared_library(arrays: list[Any]) -> Library:
    """NumPy's arrays may stand among another library's, and become that one's."""
    libraries = {str(library): library for library in map(Library.of, filter(is_foreign, arrays))}
    if len(libraries) > 1:
        raise InputError(f"its arrays must share one library and device, not {' and '.join(libraries)}")
    return next(iter(libraries.values()), Library.of(np.zeros(1)))


@dataclass(frozen=True, eq=False)
class Form:
    library: Library
    outline: Any
    leaves: tuple[Leaf, ...]

    @classmethod
    def of(cls, tree: Any) -> Self:
        named = list(named_arrays(tree))
        if len(dict(named)) < len(named):
            raise InputError("two of its arrays have one name, since keys are joined by dots")
        arrays = [array for _, array in named]
        types = [dtype_name(it) for it in sorted(filter(is_array, arrays), key=is_foreign, reverse=True)]
        usual = next(filter(EPSILONS.__contains__, types), "float64")
        leaves: list[Leaf] = []
        for name, array in named:
            shape = tuple(array.shape) if is_array(array) else _as_floats(array, name).shape
            first = leaves[-1].span.stop if leaves else 0
            leaves.append(Leaf(name, shape, _float_type(name, array, usual), first))
        if not (leaves and leaves[-1].span.stop):
            raise InputError("it holds no numbers")
        return cls(_shared_library(arrays), _outline(tree), tuple(leaves))

    def like(self, other: "Form") -> Self:
        """In the library, on the device and of the type of the other's first array."""
        leaves = tuple(leaf._replace(dtype=other.leaves[0].dtype) for leaf in self.leaves)
        return replace(self, library=other.library, leaves=leaves)

    @property
    def size(self) -> int:
        return self.leaves[-1].span.stop

    @property
    def is_vector(self) -> bool:
        return self.outline == LEAF and len(self.leaves[0].shape) == 1

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """What kernels write. A narrower type is made from float32, by the library."""
        return np.dtype(np.float64 if any(leaf.dtype == "float64" for leaf in self.leaves) else np.float32)

    def name_of(self, index: int) -> str:
        """Of a number in the flat vector."""
        leaf = next(leaf for leaf in self.leaves if index < leaf.span.stop)
        if not leaf.name:
            return f"x{index}"
        place = " ".join(map(str, np.unravel_index(index - leaf.first, leaf.shape)))
        return f"{leaf.name}[{place}]" if place else leaf.name

    # From the caller's arrays to numbers

    def numbers_of(self, tree: Any, broadcasts: bool = False) -> Floats:
        """The flat vector. If it `broadcasts`, a number may stand for an array, or for all those below it."""
        given = dict(named_arrays(tree))
        numbers = np.empty(self.size)
        used = set()
        for leaf in self.leaves:
            name = leaf.name
            while broadcasts and name and name not in given:
                name = name.rpartition(".")[0]
            if name not in given:
                missing = f"it must cover every array, and has {listed(list(given))} but not {leaf.name}"
                raise InputError(missing if leaf.name else "it must be one array")
            used.add(name)
            numbers[leaf.span] = self._fitted(_as_floats(given[name], name), leaf, broadcasts).ravel()
        if strays := [name for name in given if name not in used]:
            raise InputError(f"{strays[0]} is not one of {listed([leaf.name for leaf in self.leaves])}")
        return numbers

    @staticmethod
    def _fitted(numbers: Floats, leaf: Leaf, broadcasts: bool) -> Floats:
        try:
            return np.broadcast_to(numbers, leaf.shape) if broadcasts else numbers.reshape(leaf.shape)
        except ValueError:
            fault = f"must have the shape {leaf.shape}, not {numbers.shape}"
            raise InputError(f"{leaf.name or 'it'} {fault}") from None

    # From numbers to the caller's arrays

    def split(self, flat: Any) -> Any:
        """Views of an array of the library, whose last axis is the flat vector."""
        library = self.library
        xp = library.xp
        parts = (flat[..., leaf.span] if len(self.leaves) > 1 else flat for leaf in self.leaves)
        arrays = (
            library.cast(xp.reshape(part, (*flat.shape[:-1], *leaf.shape)), leaf.dtype)
            for part, leaf in zip(parts, self.leaves, strict=True)
        )
        return _filled(self.outline, arrays)

    def filled_with(self, numbers: NDArray[Any]) -> Any:
        """A copy of one flat vector, or of a row of them for each point."""
        return self.split(self.library.view_of(numbers.astype(self.dtype)))

    def by_name(self, numbers: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """The same as NumPy's arrays, for a file."""
        return {name or "x": on_host(array) for name, array in named_arrays(self.filled_with(numbers))}

    def rounded_towards(self, bounds: Floats, side: int) -> Floats:
        """Bounds that the arrays' types can hold. `side` is 1 for lower ones, which may only rise."""
        if not np.isfinite(bounds).any():
            return bounds
        with np.errstate(over="ignore", invalid="ignore"):
            rounded = self.numbers_of(self.filled_with(bounds))
            for leaf in self.leaves:
                part = rounded[leaf.span]
                is_outside = side * (part - bounds[leaf.span]) < 0
                nudged = np.where(np.isfinite(part), part + side * np.abs(part) * EPSILONS[leaf.dtype], part)
                part[:] = np.where(is_outside, nudged, part)
            return self.numbers_of(self.filled_with(rounded))

    # In a file

    def written(self) -> dict[str, Any]:
        library = self.library
        return {
            "library": library.name,
            "device": library.device_name,
            "outline": self.outline,
            "leaves": self.leaves,
        }

    @classmethod
    def read(cls, written: Mapping[str, Any], like: Any = None) -> Self:
        """`like` has the library and the device, in place of the stored ones."""
        if like is None:
            library = Library.named(written["library"], written["device"])
        else:
            library = cls.of(like).library
        leaves = tuple(Leaf(name, tuple(shape), *rest) for name, shape, *rest in written["leaves"])
        if not all(leaf.dtype in EPSILONS for leaf in leaves):
            raise ValueError("an array's type is unknown")
        return cls(library, written["outline"], leaves)

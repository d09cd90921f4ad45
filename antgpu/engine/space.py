"""A user's search space, in the three forms that a point of it takes.

- A *point* lies in the unit cube, whatever the genes are. Optimizers see only these.
- Its *coordinates* are the genes as numbers: a choice as its index, a permutation as several indexes.
- Its `x` is what the user's function gets: an array, a list or a dict.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.engine.genes import MOST_DIMENSIONS, AnyGene, Choice, Integer, Permutation, Real
from antgpu.engine.measurements import Floats
from antgpu.errors import InputError, blaming
from antgpu.kernels.search.tables import CHOICE, INTEGER, PERMUTATION, REAL, Cube, Scale
from antgpu.text import listed

# A bound this many times a gene's smallest size stands for no bound. An even scale counts from the lower
# bound, so a far one would lose nine digits, while a far upper bound only slows the search.
FAR_LOWER_BOUND = 1e9
FAR_UPPER_BOUND = 1e15
VAST_RANGE = 1e5


class _Column(NamedTuple):
    kind: int
    least: float
    most: float
    is_log: bool = False


def _columns_of(gene: AnyGene) -> list[_Column]:
    if isinstance(gene, Permutation):
        return [_Column(PERMUTATION, 0, len(gene.items) - 1)] * len(gene.items)
    if isinstance(gene, Choice):
        return [_Column(CHOICE, 0, len(gene.choices) - 1)]
    return [_Column(INTEGER if isinstance(gene, Integer) else REAL, gene.low, gene.high, bool(gene.log))]


def _has_far_bound(least: Floats, most: Floats) -> NDArray[np.bool_]:
    smallest_size = np.maximum(1, np.maximum(least, -most))
    return (-least / smallest_size >= FAR_LOWER_BOUND) | (most / smallest_size >= FAR_UPPER_BOUND)


def _as_gene(name: str, given: Any) -> AnyGene:
    if isinstance(given, AnyGene):
        return given
    with blaming(name):
        is_pair = isinstance(given, list | tuple | np.ndarray) and len(given) == 2
        if not is_pair or any(isinstance(bound, str | bool) for bound in given):
            raise InputError(
                f"give (low, high), a Real, an Integer, a Choice or a Permutation, not {given!r}"
            )
        return Real(*given)


def _named_entries(space: Any) -> dict[str, Any]:
    if isinstance(space, Mapping):
        if strays := [name for name in space if not (isinstance(name, str) and name)]:
            raise InputError(f"a gene's name must be text, not {strays[0]!r}")
        return dict(space)
    if hasattr(space, "lb") and hasattr(space, "ub"):  # scipy's Bounds
        space = np.column_stack(np.broadcast_arrays(space.lb, space.ub))
    if not isinstance(space, list | tuple | np.ndarray | Iterator):
        raise InputError(f"the space must be a list or a dict of genes, not {type(space).__name__}")
    return {f"x{index}": entry for index, entry in enumerate(space)}


def _index_of(value: Any, objects: Sequence[Any], taken: Sequence[int] = ()) -> int:
    """The same object counts first, and then one of the same type, because 1 == 1.0 == True."""
    matches = []
    for index, other in enumerate(objects):
        with suppress(TypeError, ValueError):  # arrays do not say whether they are equal
            if (other is value or other == value) and index not in taken:
                matches.append((other is not value, type(other) is not type(value), index))
    if not matches:
        raise InputError(f"{value!r} is not one of {listed(list(map(repr, objects)))}, or is there too often")
    return min(matches)[-1]


def _numbers_of(gene: AnyGene, value: Any) -> Sequence[float]:
    if isinstance(gene, Choice):
        return [_index_of(value, gene.choices)]
    if isinstance(gene, Permutation):
        if not hasattr(value, "__len__") or len(value) != len(gene.items):
            raise InputError(f"it must be an ordering of {len(gene.items)} items, not {value!r}")
        if gene.items == tuple(sorted(set(range(len(value))).intersection(filter(np.isscalar, value)))):
            return list(value)
        order: list[int] = []
        for item in value:
            order.append(_index_of(item, gene.items, order))
        return order
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise InputError(f"{value!r} is not a number") from None
    if not gene.low <= number <= gene.high:
        raise InputError(f"{value} is outside its bounds, {gene.low} to {gene.high}")
    if isinstance(gene, Integer) and not number.is_integer():
        raise InputError(f"{value} is not a whole number")
    return [number]


def _value_of(gene: AnyGene, numbers: Sequence[float]) -> Any:
    if isinstance(gene, Permutation):
        return [gene.items[int(index)] for index in numbers]
    if isinstance(gene, Choice):
        return gene.choices[int(numbers[0])]
    return int(numbers[0]) if isinstance(gene, Integer) else numbers[0]


class SearchSpace:
    """Made from a list of genes or of bounds, a dict of them by name, or scipy's `Bounds`.

    Attributes:
        genes: By name. Those of a list are called x0, x1 and so on.
        spans: Where each gene lies among the coordinates.
        cube: What an optimizer knows of it. A gene that has one possible value is left out.
        scale: How a point becomes coordinates.
        is_vast: Whether a real gene's range is so long that its bounds may say little about its size.
    """

    def __init__(self, space: Any) -> None:
        self.genes = {name: _as_gene(name, given) for name, given in _named_entries(space).items()}
        self.is_named = isinstance(space, Mapping)
        self.is_array = not self.is_named and all(
            isinstance(it, Real | Integer) for it in self.genes.values()
        )
        self.spans: dict[str, slice] = {}
        columns: list[_Column] = []
        for name, gene in self.genes.items():
            first = len(columns)
            columns += _columns_of(gene)
            self.spans[name] = slice(first, len(columns))
        if not 1 <= len(columns) <= MOST_DIMENSIONS:
            raise InputError(f"a space has 1 to {MOST_DIMENSIONS:,} dimensions, not {len(columns):,}")
        self._lay_out(columns)

    def _lay_out(self, columns: Sequence[_Column]) -> None:
        kinds, least, most, is_log = map(np.array, zip(*columns, strict=True))
        least = least.astype(np.float64)
        most = most.astype(np.float64)
        free = np.flatnonzero(least < most) if (least < most).any() else np.arange(1)
        is_whole = kinds != REAL
        start = least.copy()
        end = most + is_whole  # each whole number owns the stretch up to the next
        start[is_log] = np.log(start[is_log])
        end[is_log] = np.log(end[is_log])
        is_wide = _has_far_bound(least, most) & ~(is_log | is_whole)
        start[is_wide] = np.arcsinh(start[is_wide])
        end[is_wide] = np.arcsinh(end[is_wide])
        self.scale = Scale(
            columns=free,
            start=start[free],
            length=(end - start)[free],
            is_log=is_log[free],
            is_wide=is_wide[free],
            is_whole=is_whole[free],
            least=least,
            most=most,
        )
        # The steps of a log-scaled integer are uneven, so optimizers take it for a real.
        kinds = np.where(is_log, REAL, kinds)[free]
        levels = np.where(kinds == REAL, 0, self.scale.length.clip(max=2**62))
        self.cube = Cube(kinds=kinds.astype(np.int64), levels=levels.astype(np.int64))
        self.is_vast = bool((self.scale.length[kinds == REAL] > VAST_RANGE).any())
        self._orderings = list(permutation_spans(self.cube))
        self._is_plain = len(free) == len(columns) and not (is_log | is_wide | is_whole).any()

    def decode(self, points: Floats) -> Floats:
        scale = self.scale
        numbers = scale.start + points * scale.length
        if self._is_plain:
            return np.minimum(numbers, scale.most, out=numbers)
        np.exp(numbers, out=numbers, where=scale.is_log)
        np.sinh(numbers, out=numbers, where=scale.is_wide)
        np.floor(numbers, out=numbers, where=scale.is_whole)
        for span in self._orderings:
            numbers[:, span] = points[:, span].argsort(kind="stable").argsort()
        coordinates = np.tile(scale.least, (len(points), 1))
        coordinates[:, scale.columns] = numbers
        return coordinates.clip(scale.least, scale.most)

    def encode(self, coordinates: Floats) -> Floats:
        scale = self.scale
        numbers = coordinates[:, scale.columns] + 0.5 * scale.is_whole
        np.log(numbers, out=numbers, where=scale.is_log)
        np.arcsinh(numbers, out=numbers, where=scale.is_wide)
        return ((numbers - scale.start) / np.where(scale.length > 0, scale.length, 1)).clip(0, 1)

    def rates(self, coordinates: Floats) -> Floats:
        """How fast each coordinate changes along its axis of the cube. It is 0 for one that is pinned."""
        scale = self.scale
        numbers = coordinates[:, scale.columns]
        growth = np.where(scale.is_log, numbers, np.where(scale.is_wide, np.hypot(1, numbers), 1))
        rates = np.zeros_like(coordinates)
        rates[:, scale.columns] = scale.length * growth
        return rates

    def values_at(self, coordinates: Floats) -> dict[str, Any]:
        numbers = coordinates.tolist()
        return {name: _value_of(gene, numbers[self.spans[name]]) for name, gene in self.genes.items()}

    def x_at(self, coordinates: Floats) -> Any:
        """It is a copy, so a function may change it."""
        if self.is_array:
            return coordinates.copy()
        values = self.values_at(coordinates)
        return values if self.is_named else list(values.values())

    def stacked_x_at(self, coordinates: Floats) -> Any:
        """Many points at once: an array with a row for each, or an array for each gene."""
        if self.is_array:
            return coordinates.copy()
        stacks = {name: _stack(gene, coordinates[:, self.spans[name]]) for name, gene in self.genes.items()}
        return stacks if self.is_named else list(stacks.values())

    def coordinates_of(self, x: Any) -> Floats:
        """Raises an InputError if `x` is not in the space."""
        if self.is_named:
            if not isinstance(x, Mapping) or x.keys() != self.genes.keys():
                raise InputError(f"a point must be a dict with the keys {listed(list(self.genes))}")
            x = [x[name] for name in self.genes]
        elif isinstance(x, str | Mapping) or not hasattr(x, "__len__") or len(x) != len(self.genes):
            raise InputError(f"a point must be a list of {len(self.genes):,} values")
        numbers: list[float] = []
        for (name, gene), value in zip(self.genes.items(), x, strict=True):
            try:
                numbers += _numbers_of(gene, value)
            except InputError as error:
                raise InputError(f"{name}: ", *error.parts) from None
        return np.array(numbers, np.float64) + 0.0  # so that -0 is 0


def _stack(gene: AnyGene, numbers: Floats) -> NDArray[Any]:
    if isinstance(gene, Real | Integer):
        return numbers[:, 0].astype(np.float64 if isinstance(gene, Real) else np.int64)
    objects = gene.choices if isinstance(gene, Choice) else gene.items
    are_alike = len(set(map(type, objects))) == 1 and np.isscalar(objects[0])
    table = np.array(objects) if are_alike else np.fromiter(objects, object)
    chosen = table[numbers.astype(np.int64)]
    return chosen[:, 0] if isinstance(gene, Choice) else chosen


def permutation_spans(cube: Cube) -> Iterator[slice]:
    axis = 0
    while axis < len(cube.kinds):
        if cube.kinds[axis] == PERMUTATION:
            yield slice(axis, axis + int(cube.levels[axis]))
            axis += int(cube.levels[axis])
        else:
            axis += 1


def real_cube(dimensions: int) -> Cube:
    return Cube(kinds=np.full(dimensions, REAL), levels=np.zeros(dimensions, np.int64))


def snapped(cube: Cube, points: Floats) -> Floats:
    """The points, with each discrete gene in the middle of its level's stretch."""
    levels = np.maximum(cube.levels, 1)
    level = np.minimum(np.floor(points * levels), levels - 1)
    for span in permutation_spans(cube):
        level[:, span] = points[:, span].argsort(kind="stable").argsort()
    return np.where(cube.levels > 0, (level + 0.5) / levels, points)


def random_points(cube: Cube, count: int, rng: np.random.Generator) -> Floats:
    return snapped(cube, rng.random((count, len(cube.kinds))))


def middle(cube: Cube) -> Floats:
    """As an array of one point."""
    return snapped(cube, np.full((1, len(cube.kinds)), 0.5))

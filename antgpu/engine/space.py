"""A user's search space, in the three forms that a point of it takes.

- A *point* lies in the unit cube, whatever the genes are. Optimizers see only these.
- Its *coordinates* are the genes as numbers: a choice as its index, a permutation as several indexes.
- Its `x` is what the user's function gets: an array, a list or a dict.

Where a gene has no bound, or has a first step size, the cube is only where the search begins.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from antgpu.engine.conditions import GeneTree
from antgpu.engine.form import Form
from antgpu.engine.gene_values import numbers_of, stacked_values, steps_to, value_of
from antgpu.engine.genes import (
    MOST_DIMENSIONS,
    AnyGene,
    Choice,
    Integer,
    Permutation,
    Real,
    named_genes,
    step_of,
)
from antgpu.engine.measurements import Floats
from antgpu.errors import InputError, Option
from antgpu.kernels.search.tables import CHOICE, FARTHEST, INTEGER, PERMUTATION, REAL, Cube, Scale
from antgpu.text import listed

# A bound this many times a gene's smallest size stands for no bound. An even scale counts from the lower
# bound, so a far one would lose nine digits, while a far upper bound only slows the search.
FAR_LOWER_BOUND = 1e9
FAR_UPPER_BOUND = 1e15
VAST_RANGE = 1e5
FIRST_SPREAD = 0.2  # the first step size, as a share of the cube
USUAL_STEP = 0.3  # of an unbounded gene, as a share of its size in `x0`
FEW_GENES = 8
TINY = 1e-3
ROUNDED_ZERO = 1e-14
# More genes are taken for a network's weights, whose first values say nothing of each one's own size.
MOST_SEPARATE_SIZES = 150
WEIGHTS_STEP = 0.7
STEP_FROM_ZEROS = 0.15


class Box(NamedTuple):
    """Real genes by their bounds alone, of which there may be millions."""

    low: Floats
    high: Floats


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
    if gene.step:
        return [_Column(INTEGER, 0, math.floor(steps_to(gene, gene.high)))]
    return [_Column(INTEGER if isinstance(gene, Integer) else REAL, gene.low, gene.high, bool(gene.log))]


def _has_far_bound(least: Floats, most: Floats) -> NDArray[np.bool_]:
    smallest_size = np.maximum(1, np.maximum(least, -most))
    return (-least / smallest_size >= FAR_LOWER_BOUND) | (most / smallest_size >= FAR_UPPER_BOUND)


def _usual_steps(start: Floats) -> Floats:
    sizes = np.abs(start)
    if len(sizes) > MOST_SEPARATE_SIZES:
        return np.full(len(sizes), WEIGHTS_STEP * np.sqrt(np.mean(sizes**2)) or STEP_FROM_ZEROS)
    usual = min(1, sizes.max()) or 1
    # Among many genes, one may be small by chance.
    is_telling = (sizes > ROUNDED_ZERO * usual) & ((len(sizes) <= FEW_GENES) | (sizes < TINY * usual))
    return USUAL_STEP * np.where(is_telling, sizes, np.maximum(sizes, usual))


def _named_entries(space: Any) -> Mapping[Any, Any]:
    if isinstance(space, Mapping):
        return space
    if hasattr(space, "lb") and hasattr(space, "ub"):  # scipy's Bounds
        space = np.column_stack(np.broadcast_arrays(space.lb, space.ub))
    if not isinstance(space, list | tuple | np.ndarray | Iterator):
        hint = ("; a point to start from is ", Option("x0")) if hasattr(space, "shape") else ()
        raise InputError(f"the space must be a list or a dict of genes, not {type(space).__name__}", *hint)
    return {f"x{index}": entry for index, entry in enumerate(space)}


class SearchSpace:
    """Made from a list of genes or of bounds, a dict of them by name, scipy's `Bounds`, or a `Box`.

    Attributes:
        genes: All of them, by key. A key is the gene's name, unless several branches have one of that name.
        form: Of the arrays that the function takes, if they are the caller's own.
        cube: What an optimizer knows of it. A gene that has one possible value is left out.
        scale: How a point becomes coordinates.
        is_vast: Whether a real gene's range is so long that its bounds may say little about its size.
        is_plain: Whether each coordinate is a point's number, stretched and shifted.
        steps: The first step size that was given for each coordinate, if any.
    """

    def __init__(self, space: Any, form: Form | None = None) -> None:
        self.form = form
        self.steps: Floats | None = None
        self.is_named = isinstance(space, Mapping)
        self.box = space if isinstance(space, Box) else None
        self._columns: tuple[NDArray[Any], ...]
        if self.box:
            count = len(self.box.low)
            self._columns = np.full(count, REAL, np.int8), *self.box, np.zeros(count, bool)
        else:
            self.tree = GeneTree(named_genes(_named_entries(space)))
            self.genes = self.tree.genes
            if self.is_conditional and not self.is_named:
                raise InputError("conditional genes go by name, so the space must be a dict")
            columns = [column for gene in self.genes.values() for column in _columns_of(gene)]
            if not 1 <= len(columns) <= MOST_DIMENSIONS:
                raise InputError(f"a space has 1 to {MOST_DIMENSIONS:,} dimensions, not {len(columns):,}")
            self._columns = tuple(map(np.array, zip(*columns, strict=True)))
        self.is_numeric = bool(np.isin(self._columns[0], (REAL, INTEGER)).all())
        self.is_array = self.is_numeric and not self.is_named
        self.stepped: dict[str, Any] = (
            {} if self.box else {key: it for key, it in self.genes.items() if step_of(it)}
        )
        if not self.box:  # which may be too large to lay out twice
            self.centre_on(None, None)

    @cached_property
    def genes(self) -> dict[str, AnyGene]:
        """By name. Those of a list are called x0, x1 and so on."""
        bounds = zip(self.scale.least.tolist(), self.scale.most.tolist(), strict=True)
        return {self.name_of(index): Real(*pair) for index, pair in enumerate(bounds)}

    def name_of(self, index: int) -> str:
        """Of a gene in a `Box`."""
        return self.form.name_of(index) if self.form else f"x{index}"

    @cached_property
    def tree(self) -> GeneTree:
        return GeneTree(self.genes)

    @property
    def is_conditional(self) -> bool:
        return not self.box and bool(self.tree.conditions)

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Where each gene lies among the coordinates."""
        ends = np.cumsum([len(_columns_of(gene)) for gene in self.genes.values()]).tolist()
        return dict(zip(self.genes, map(slice, [0, *ends], ends), strict=False))

    def centre_on(self, x0: Floats | None, steps: Floats | None) -> None:
        """Lay the cube around `x0`, along each real gene that has a first step size or lacks a bound."""
        self.steps = steps
        kinds, least, most, is_log = self._columns
        least = least.astype(np.float64, copy=False)
        most = most.astype(np.float64, copy=False)
        is_whole = kinds != REAL
        is_even = ~(is_log | is_whole)
        is_unbounded = np.isinf(least) | np.isinf(most)
        are_open = is_even & (is_unbounded if steps is None else is_unbounded | (steps > 0))
        start = least.copy()
        end = most + is_whole  # each whole number owns the stretch up to the next
        start[is_log] = np.log(start[is_log])
        end[is_log] = np.log(end[is_log])
        with np.errstate(invalid="ignore"):
            is_wide = _has_far_bound(least, most) & is_even & ~are_open
        start[is_wide] = np.arcsinh(start[is_wide])
        end[is_wide] = np.arcsinh(end[is_wide])
        length = end - start
        if are_open.any():
            own = (None if it is None else it[are_open] for it in (x0, steps))
            start[are_open], length[are_open] = _first_stretch(least[are_open], most[are_open], *own)
        self._lay_out(
            Scale(np.arange(len(least)), start, length, is_log, is_wide, is_whole, least, most), are_open
        )

    def _lay_out(self, scale: Scale, are_open: NDArray[np.bool_]) -> None:
        """From a scale that has the pinned genes too."""
        least = scale.least
        most = scale.most
        free = np.flatnonzero(least < most) if (least < most).any() else np.arange(1)
        scale = self.scale = Scale._make([*(it[free] for it in scale[:-2]), least, most])
        # The steps of a log-scaled integer are uneven, so optimizers take it for a real.
        is_discrete = (self._columns[0][free] != REAL) & ~scale.is_log
        kinds, levels = np.zeros((2, len(free)), np.int64)  # REAL is 0, and zeros take no memory
        kinds[is_discrete] = self._columns[0][free][is_discrete]
        levels[is_discrete] = scale.length[is_discrete].clip(max=2**62)
        are_open = are_open[free] & (scale.length > 0)
        with np.errstate(all="ignore"):
            lower = np.where(are_open, (least[free] - scale.start) / scale.length, 0).clip(-FARTHEST, 0)
            upper = np.where(are_open, (most[free] - scale.start) / scale.length, 1).clip(1, FARTHEST)
        self.cube = Cube(kinds, levels, lower, upper)
        self.is_vast = bool((scale.length[(kinds == REAL) & ~are_open] > VAST_RANGE).any())
        self._orderings = list(permutation_spans(self.cube))
        self.is_plain = len(free) == len(least) and not (scale.is_log | scale.is_wide | scale.is_whole).any()
        self._is_closed = not are_open.any()

    def decode(self, points: Floats) -> Floats:
        scale = self.scale
        numbers = scale.start + points * scale.length
        if self.is_plain:
            np.minimum(numbers, scale.most, out=numbers)
            return numbers if self._is_closed else np.maximum(numbers, scale.least, out=numbers)
        np.exp(numbers, out=numbers, where=scale.is_log)
        np.sinh(numbers, out=numbers, where=scale.is_wide)
        np.floor(numbers, out=numbers, where=scale.is_whole)
        for span in self._orderings:
            numbers[:, span] = points[:, span].argsort(kind="stable").argsort()
        coordinates = np.tile(scale.least, (len(points), 1))
        coordinates[:, scale.columns] = numbers
        coordinates = coordinates.clip(scale.least, scale.most)
        # So that points are equal if only their inactive genes differ.
        return (
            np.where(self.active(coordinates), coordinates, scale.least)
            if self.is_conditional
            else coordinates
        )

    def active(self, coordinates: Floats) -> NDArray[np.bool_]:
        """Which of the coordinates belong to genes that the function gets."""
        are_active = np.ones(coordinates.shape, bool)
        for key, (parent, index) in self.tree.conditions.items():  # parents come first
            column = self.spans[parent].start
            are_active[:, self.spans[key]] = (are_active[:, column] & (coordinates[:, column] == index))[
                :, None
            ]
        return are_active

    def active_keys(self, coordinates: Floats) -> Iterable[str]:
        """At one point."""
        if not self.is_conditional:
            return self.genes
        (are_active,) = self.active(coordinates[None])
        return [key for key, span in self.spans.items() if are_active[span.start]]

    def active_axes(self, points: Floats) -> NDArray[np.bool_]:
        return self.active(self.decode(points))[:, self.scale.columns]

    def encode(self, coordinates: Floats) -> Floats:
        scale = self.scale
        numbers = coordinates[:, scale.columns] + 0.5 * scale.is_whole
        np.log(numbers, out=numbers, where=scale.is_log)
        np.arcsinh(numbers, out=numbers, where=scale.is_wide)
        return clipped(self.cube, (numbers - scale.start) / np.where(scale.length > 0, scale.length, 1))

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
        keys = self.active_keys(coordinates)
        return {self.tree.names[key]: value_of(self.genes[key], numbers[self.spans[key]]) for key in keys}

    def _as_array(self, coordinates: Floats) -> Floats:
        numbers = coordinates.copy()
        for key, gene in self.stepped.items():
            numbers[:, self.spans[key].start] = stacked_values(gene, coordinates[:, self.spans[key]])
        return numbers

    def rounded(self, coordinates: Floats) -> Floats:
        """Of one point, as the caller's float type holds them."""
        return self.form.numbers_of(self.form.filled_with(coordinates)) if self.form else coordinates

    def x_at(self, coordinates: Floats) -> Any:
        """It is a copy, so a function may change it."""
        if self.is_array and self.stepped:
            return self._as_array(coordinates[None])[0]
        if self.is_array:
            return self.form.filled_with(coordinates) if self.form else coordinates.copy()
        values = self.values_at(self.rounded(coordinates))
        return values if self.is_named else list(values.values())

    def stacked_x_at(self, coordinates: Floats) -> Any:
        """Many points at once: an array with a row for each, or an array for each gene."""
        if self.form:
            return self.form.filled_with(coordinates)
        if self.is_array:
            return self._as_array(coordinates)
        stacks = {
            name: stacked_values(gene, coordinates[:, self.spans[name]]) for name, gene in self.genes.items()
        }
        return stacks if self.is_named else list(stacks.values())

    def checked(self, numbers: Floats) -> Floats:
        """Like the next, for a flat vector of numbers."""
        if not (box := self.box):
            return self.coordinates_of(numbers)
        is_inside = (box.low <= numbers) & (numbers <= box.high) & np.isfinite(numbers)
        for at in np.flatnonzero(~is_inside)[:1]:
            bounds = f"{box.low[at]} to {box.high[at]}"
            raise InputError(f"the gene {self.name_of(at)} is {numbers[at]}, outside its bounds, {bounds}")
        return numbers + 0.0  # so that -0 is 0

    def coordinates_of(self, x: Any) -> Floats:
        """Raises an InputError if `x` is not in the space. A gene that is inactive there may be left out."""
        names = self.tree.names
        if self.is_named:
            if not isinstance(x, Mapping) or not self.tree.top.keys() <= x.keys() <= set(names.values()):
                raise InputError(f"a point must be a dict with the keys {listed(self.tree.distinct_names)}")
        elif isinstance(x, str | Mapping) or not hasattr(x, "__len__") or len(x) != len(self.genes):
            raise InputError(f"a point must be a list of {len(self.genes):,} values")
        else:
            x = dict(zip(self.genes, x, strict=True))
        return self.coordinates_by(lambda key: self._given_numbers(key, x))

    def _given_numbers(self, key: str, x: Mapping[str, Any]) -> Sequence[float]:
        name = self.tree.names[key]
        if name not in x:
            raise InputError(f"the point lacks {name}, which its choice needs")
        try:
            return numbers_of(self.genes[key], x[name])
        except InputError as error:
            raise InputError(f"{name}: ", *error.parts) from None

    def coordinates_by(self, numbers_for: Callable[[str], Sequence[float]]) -> Floats:
        """`numbers_for` is asked about the key of each active gene."""
        coordinates = self.scale.least.tolist()
        taken = set()  # each a choice's key and index
        for key, span in self.spans.items():
            if key not in self.tree.conditions or self.tree.conditions[key] in taken:
                coordinates[span] = numbers_for(key)
                taken.add((key, coordinates[span.start]))
        return np.array(coordinates, np.float64) + 0.0  # so that -0 is 0


def _first_stretch(
    least: Floats, most: Floats, x0: Floats | None, steps: Floats | None
) -> tuple[Floats, Floats]:
    """The start and the length of the part of each range that the cube stands for."""
    with np.errstate(invalid="ignore"):
        middles = np.where(np.isfinite(most - least), (least + most) / 2, np.clip(0, least, most))
    centre = middles if x0 is None else x0
    steps = _usual_steps(centre) if steps is None else np.where(steps > 0, steps, _usual_steps(centre))
    length = np.minimum(steps / FIRST_SPREAD, most - least)
    return np.maximum(least, np.minimum(centre - length / 2, most - length)), length


def permutation_spans(cube: Cube) -> Iterator[slice]:
    end = 0
    for axis in np.flatnonzero(cube.kinds == PERMUTATION).tolist():
        if axis >= end:
            end = axis + int(cube.levels[axis])
            yield slice(axis, end)


def real_cube(dimensions: int) -> Cube:
    zeros = np.zeros(dimensions)
    return Cube(kinds=np.full(dimensions, REAL), levels=zeros.astype(np.int64), lower=zeros, upper=zeros + 1)


def is_open(cube: Cube) -> bool:
    return bool((cube.upper - cube.lower > 1).any())


def clipped(cube: Cube, points: Floats) -> Floats:
    return points.clip(cube.lower, cube.upper)


class Window(NamedTuple):
    """A part of the space, for a method that needs both ends of each axis."""

    lower: Floats
    upper: Floats

    @classmethod
    def around(cls, cube: Cube, point: Floats, reach: Floats | float) -> "Window":
        """The cube, and along open axes all that lies within `reach` of the point."""
        return cls(clipped(cube, np.minimum(0, point - reach)), clipped(cube, np.maximum(1, point + reach)))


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

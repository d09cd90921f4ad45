"""The trade-offs between several objectives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Real as Number
from typing import Any, NamedTuple, Self

import numpy as np

from antgpu.engine.measurements import Floats
from antgpu.engine.space import SearchSpace
from antgpu.errors import InputError
from antgpu.functions.incumbent import Incumbent
from antgpu.functions.options import SearchSettings
from antgpu.options import suggestion

TIE_BREAK = 1e-6  # the weight of the sum of the shortfalls, beside the largest


class Point(NamedTuple):
    """A point as the function takes it, and its value or its values."""

    x: Any
    fun: Any


def balanced_row(costs: Floats, weights: Floats | float = 1) -> int:
    """A *shortfall* is a share of an objective's range. This row's largest, once weighted, is the least."""
    with np.errstate(all="ignore"):
        shortfalls = np.nan_to_num((costs - costs.min(axis=0)) / np.ptp(costs, axis=0))
    return int(((weights * shortfalls).max(axis=1) + TIE_BREAK * shortfalls.sum(axis=1)).argmin())


def front_order(costs: Floats, signs: Floats) -> Any:
    """By the first objective's own value, and then by the others'."""
    return np.lexsort((signs * costs).T[::-1])


@dataclass(frozen=True, eq=False)
class Front:
    """The points of which none is better than another in every objective, in order of the first.

    Attributes:
        x: An array with a row for each, or a list of dicts if the genes have names. Your own arrays have the
            form of a batch.
        fun: Their values, with a row for each.
        names: Of the objectives.
    """

    x: Any
    fun: Floats
    names: list[str]
    _signs: Floats = field(repr=False)
    _space: SearchSpace = field(repr=False)
    _coordinates: Floats = field(repr=False)

    @classmethod
    def of(cls, space: SearchSpace, incumbent: Incumbent, settings: SearchSettings) -> Self:
        signs = settings.signs
        order = front_order(incumbent.values, signs)
        coordinates = incumbent.coordinates[order]
        x = space.stacked_x_at(coordinates) if space.is_array else list(map(space.x_at, coordinates))
        return cls(x, signs * incumbent.values[order], settings.names, signs, space, coordinates)

    def _weights(self, in_order: Sequence[Any], by_name: dict[str, Any]) -> Floats:
        if strays := [name for name in by_name if name not in self.names]:
            known = ", ".join(self.names)
            raise InputError(f"{strays[0]!r} is not one of {known}{suggestion(strays[0], self.names)}")
        if in_order and (by_name or len(in_order) != len(self.names)):
            raise InputError(f"give weights by name, or all {len(self.names)} in order")
        weights = in_order or [by_name.get(name, 0 if by_name else 1) for name in self.names]
        if not (all(isinstance(it, Number) and 0 <= float(it) < np.inf for it in weights) and any(weights)):
            raise InputError(f"weights must be numbers, 0 or more and not all 0, not {list(weights)}")
        return np.array(weights, float) / max(weights)

    def pick(self, /, *weights: float, **named_weights: float) -> Point:
        """The point that suits some weights: `pick(cost=2, life=1)` minds a loss in cost twice as much.

        Losses are shares of each objective's range on the front, so units do not matter. An objective that
        is left out has no weight. With no weights at all, this is the result's own `x`.
        """
        if not len(self.fun):
            raise InputError("the front is empty, since no evaluation gave a value")
        row = balanced_row(self._signs * self.fun, self._weights(weights, named_weights))
        return Point(self._space.x_at(self._coordinates[row]), self.fun[row].copy())

"""Between one gene's value, as a function gets it, and its coordinates.

Those of a choice or a permutation are indexes, and that of a gene with a step counts its steps.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from antgpu.engine.genes import AnyGene, Choice, Integer, Permutation, Real
from antgpu.engine.measurements import Floats
from antgpu.errors import InputError
from antgpu.text import listed

STEP_DECIMALS = 9  # of a count of steps. Any further ones are rounding


def steps_to(gene: Real | Integer, number: float) -> float:
    return round((number - gene.low) / (gene.step or 1), STEP_DECIMALS)


def _after_steps(gene: Real | Integer, steps: float) -> float:
    """In decimal arithmetic, so that three steps of 0.1 are 0.3."""
    number = Decimal(repr(gene.low)) + Decimal(repr(steps)) * Decimal(repr(gene.step))
    if not steps.is_integer():  # it was told, and lies between two steps
        number = round(number, STEP_DECIMALS - 2 - math.floor(math.log10(gene.step or 1)))
    return float(number)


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


def numbers_of(gene: AnyGene, value: Any) -> Sequence[float]:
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
    if not (gene.low <= number <= gene.high and np.isfinite(number)):
        raise InputError(f"{value} is outside its bounds, {gene.low} to {gene.high}")
    if isinstance(gene, Integer) and not number.is_integer():
        raise InputError(f"{value} is not a whole number")
    return [steps_to(gene, number) if gene.step else number]


def value_of(gene: AnyGene, numbers: Sequence[float]) -> Any:
    if isinstance(gene, Permutation):
        return [gene.items[int(index)] for index in numbers]
    if isinstance(gene, Choice):
        return gene.choices[int(numbers[0])]
    number = _after_steps(gene, numbers[0]) if gene.step else numbers[0]
    return int(number) if isinstance(gene, Integer) else number


def stacked_values(gene: AnyGene, numbers: Floats) -> NDArray[Any]:
    """Of many points, with a row of `numbers` for each."""
    if isinstance(gene, Real | Integer):
        values = (
            np.array([_after_steps(gene, it) for it in numbers[:, 0].tolist()])
            if gene.step
            else numbers[:, 0]
        )
        return values.astype(np.float64 if isinstance(gene, Real) else np.int64)
    objects = gene.choices if isinstance(gene, Choice) else gene.items
    are_alike = len(set(map(type, objects))) == 1 and np.isscalar(objects[0])
    table = np.array(objects) if are_alike else np.fromiter(objects, object)
    chosen = table[numbers.astype(np.int64)]
    return chosen[:, 0] if isinstance(gene, Choice) else chosen

"""The kinds of gene that a user's function can take."""

import math
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from antgpu.errors import InputError

LARGEST_REAL = 1e300  # so that the width of a range is finite
LARGEST_INTEGER = 2**52  # so that a float64 holds it, and the half step beside it
MOST_CHOICES = 100_000
MOST_DIMENSIONS = 10_000


def _checked_range(low: Any, high: Any, log: bool, largest: float) -> tuple[float, float]:
    try:
        bounds = -math.inf if low is None else float(low), math.inf if high is None else float(high)
    except (OverflowError, TypeError, ValueError):
        raise InputError(f"bounds must be two numbers, not {low!r} and {high!r}") from None
    may_be_open = largest == LARGEST_REAL and not log
    for bound, open_end in zip(bounds, (-math.inf, math.inf), strict=True):
        if not (abs(bound) <= largest or (may_be_open and bound == open_end)):
            others = "None or " if may_be_open else ""
            raise InputError(
                f"bounds must be {others}finite, and within ±{largest:.3g}, not {low} and {high}"
            )
    if bounds[0] > bounds[1]:
        raise InputError(f"the lower bound {low} is above the upper bound {high}")
    if log and bounds[0] <= 0:
        raise InputError(f"a log scale needs bounds above 0, not {low}")
    return bounds


def _checked_items(items: Any, what: str, most: int) -> tuple[Any, ...]:
    # A set's order changes between runs of Python, and a seed's result would change with it.
    if isinstance(items, str | bytes | Set | Mapping) or not isinstance(items, Iterable):
        raise InputError(f"{what} must be a list, not {type(items).__name__}")
    if not hasattr(items, "__len__"):
        items = list(items)
    if not 1 <= len(items) <= most:
        raise InputError(f"there must be 1 to {most:,} {what}, not {len(items):,}")
    return tuple(items)


@dataclass(frozen=True, init=False)
class Real:
    """Any number from `low` to `high`, each of which may be None or infinite.

    With `log`, each power of ten gets the same attention.
    """

    low: float
    high: float
    log: bool

    def __init__(self, low: float | None = None, high: float | None = None, log: bool = False) -> None:
        low, high = _checked_range(low, high, log, LARGEST_REAL)
        vars(self).update(low=low, high=high, log=log)


@dataclass(frozen=True)
class Integer:
    """A whole number from `low` to `high`, both included. `log` is as for `Real`."""

    low: int
    high: int
    log: bool = False

    def __post_init__(self) -> None:
        low, high = _checked_range(self.low, self.high, self.log, LARGEST_INTEGER)
        if not (low.is_integer() and high.is_integer()):
            raise InputError(f"an integer's bounds must be whole numbers, not {self.low} and {self.high}")
        vars(self).update(low=int(low), high=int(high))


@dataclass(frozen=True, init=False)
class Choice:
    """One of some objects, which have no order."""

    choices: tuple[Any, ...]

    def __init__(self, choices: Iterable[Any]) -> None:
        vars(self).update(choices=_checked_items(choices, "choices", MOST_CHOICES))


@dataclass(frozen=True, init=False)
class Permutation:
    """An ordering, as a list: of the numbers from 0 to `items` - 1, or of a list of objects."""

    items: tuple[Any, ...]

    def __init__(self, items: int | Iterable[Any]) -> None:
        if isinstance(items, Integral):
            items = range(int(items))
        vars(self).update(items=_checked_items(items, "items to order", MOST_DIMENSIONS))


AnyGene = Real | Integer | Choice | Permutation

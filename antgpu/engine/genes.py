"""The kinds of gene that a user's function can take."""

import math
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from numbers import Integral
from numbers import Real as Number
from typing import Any

import numpy as np

from antgpu.errors import InputError, blaming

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


def _checked_step(step: Any, low: float, high: float, log: bool) -> Any:
    if step is None:
        return None
    if isinstance(step, bool) or not isinstance(step, Number) or not 0 < float(step) <= LARGEST_REAL:
        raise InputError(f"a step must be a number above 0, not {step!r}")
    if log or not (high - low) / float(step) <= LARGEST_INTEGER:
        raise InputError("a gene with a step needs two bounds, not too many steps apart, and no log scale")
    return float(step)


@dataclass(frozen=True, init=False)
class Real:
    """Any number from `low` to `high`, each of which may be None or infinite.

    With `log`, each power of ten gets the same attention. With `step`, it goes in steps from `low`.
    """

    low: float
    high: float
    log: bool
    step: float | None

    def __init__(
        self,
        low: float | None = None,
        high: float | None = None,
        log: bool = False,
        step: float | None = None,
    ) -> None:
        low, high = _checked_range(low, high, log, LARGEST_REAL)
        vars(self).update(low=low, high=high, log=log, step=_checked_step(step, low, high, log))


@dataclass(frozen=True)
class Integer:
    """A whole number from `low` to `high`, both included. `log` and `step` are as for `Real`."""

    low: int
    high: int
    log: bool = False
    step: int | None = None

    def __post_init__(self) -> None:
        low, high = _checked_range(self.low, self.high, self.log, LARGEST_INTEGER)
        if not (low.is_integer() and high.is_integer()):
            raise InputError(f"an integer's bounds must be whole numbers, not {self.low} and {self.high}")
        step = _checked_step(None if self.step == 1 else self.step, low, high, self.log)
        if step and not step.is_integer():
            raise InputError(f"an integer's step must be a whole number, not {step}")
        vars(self).update(low=int(low), high=int(high), step=step and int(step))


@dataclass(frozen=True, init=False)
class Choice:
    """One of some objects, which have no order.

    In a dict, each object has its *branch*: the genes, by name, that are passed only with it.
    """

    choices: tuple[Any, ...]
    branches: tuple[dict[str, "AnyGene"], ...] = field(hash=False)

    def __init__(self, choices: Iterable[Any] | Mapping[Any, Mapping[str, Any] | None]) -> None:
        branches = []
        if isinstance(choices, Mapping):
            for choice, branch in choices.items():
                if not isinstance(branch, Mapping | None):
                    raise InputError(
                        f"the choice {choice!r} needs a dict of its own genes, which may be {{}}"
                    )
                branches.append(named_genes(branch or {}))
            choices = list(choices)
        checked = _checked_items(choices, "choices", MOST_CHOICES)
        vars(self).update(choices=checked, branches=tuple(branches) if any(branches) else ())


@dataclass(frozen=True, init=False)
class Permutation:
    """An ordering, as a list: of the numbers from 0 to `items` - 1, or of a list of objects."""

    items: tuple[Any, ...]

    def __init__(self, items: int | Iterable[Any]) -> None:
        if isinstance(items, Integral):
            items = range(int(items))
        vars(self).update(items=_checked_items(items, "items to order", MOST_DIMENSIONS))


AnyGene = Real | Integer | Choice | Permutation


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


def named_genes(entries: Mapping[Any, Any]) -> dict[str, AnyGene]:
    """A pair of bounds stands for a `Real`."""
    if strays := [name for name in entries if not (isinstance(name, str) and name)]:
        raise InputError(f"a gene's name must be text, not {strays[0]!r}")
    return {name: _as_gene(name, given) for name, given in entries.items()}


def step_of(gene: AnyGene) -> float | None:
    return gene.step if isinstance(gene, Real | Integer) else None

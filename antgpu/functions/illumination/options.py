"""The options of `illuminate`, beside those that it shares with `minimize`."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from numbers import Real
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, model_validator

from antgpu.engine.cells import MOST_MEASURES, CellCounts, Range
from antgpu.engine.measurements import Floats
from antgpu.errors import InputError, Option
from antgpu.functions.options import SearchSettings, Study
from antgpu.functions.values import WrongCount, as_numbers
from antgpu.options import Count, Help, Options, Positive
from antgpu.text import listed, numbered

USUAL_SIDES = {1: 100, 2: 32, 3: 10}  # by the number of measures
USUAL_CENTROIDS = 1000
USUAL_EVALUATIONS_PER_CELL = 100
VALUE = "value"
NOT_FOR_A_MAP = ("earlier", "earlier_results", "usual_budget", "first_budget")


def _range(name: str, given: Any) -> list[float]:
    ends: Any = (
        [given.get("low"), given.get("high")] if isinstance(given, Mapping) and len(given) == 2 else given
    )
    ends = ends.tolist() if isinstance(ends, np.ndarray) else ends
    is_pair = isinstance(ends, list | tuple) and len(ends) == 2 and all(isinstance(it, Real) for it in ends)
    if not (is_pair and 0 < ends[1] - ends[0] < math.inf):
        raise ValueError(f"{name} needs a finite range (low, high) with low below high, not {given!r:.60}")
    return list(map(float, ends))


def _named_ranges(given: Any) -> Any:
    if isinstance(given, list | tuple | np.ndarray):
        given = dict(zip(numbered("measure", len(given)), given, strict=True))
    if not (isinstance(given, Mapping) and 1 <= len(given) <= MOST_MEASURES):
        raise ValueError(f"measures must be a list or a dict of 1 to {MOST_MEASURES} ranges, like [(0, 1)]")
    if not all(isinstance(name, str) and name not in ("", VALUE) for name in given):
        raise ValueError(f"each measure needs a name, other than {VALUE!r}")
    return {name: _range(name, ends) for name, ends in given.items()}


class MapOptions(Options):
    measures: Annotated[
        Annotated[Any, BeforeValidator(_named_ranges)],
        Help("The range of each, as a list or by name.", is_flag=False),
    ] = None
    cells: Annotated[
        CellCounts | None,
        Help(
            "Along each measure, like 64,64. Beyond three measures, in all.",
            "N,N",
            default="about 1000 in all",
            flag_type=str,
        ),
    ] = None

    @model_validator(mode="after")
    def _go_together(self) -> Self:
        if self.measures is None:
            raise ValueError("a map needs measures, with the range of each, like [(0, 1), (-5, 5)]")
        return self

    @property
    def ranges(self) -> list[Range]:
        return [(low, high) for low, high in self.measures.values()]

    @property
    def sizes(self) -> list[int]:
        return self.cells or [USUAL_SIDES.get(len(self.measures), USUAL_CENTROIDS)]


class MapBudget(Options):
    evaluations: Annotated[
        Count | None,
        Help("The most calls of the function.", default="100 for each cell, or no limit if a time is given"),
    ] = None
    time: Annotated[Positive | None, Help("Start no evaluation after this long.", "SECONDS")] = None

    def settled(self, cells: int) -> Self:
        if self.evaluations or self.time:
            return self
        return self.model_copy(update={"evaluations": USUAL_EVALUATIONS_PER_CELL * cells})


MapSearch = SearchSettings.only("population", "maximize", "seed")
MapStudy = Study.only(*(name for name in Study.model_fields if name not in NOT_FOR_A_MAP))


class MapSettings(SearchSettings):
    """To the code that calls the function, its measures are further objectives, which keep their signs."""

    @classmethod
    def of(cls, names: list[str], search: Mapping[str, Any]) -> Self:
        directions: Any = dict.fromkeys([VALUE, *names], "min") | {
            VALUE: "max" if search["maximize"] else "min"
        }
        return cls.model_construct(objectives=len(directions), directions=directions, **search)

    @cached_property
    def signs(self) -> Floats:
        return np.array([self.sign] + [1.0] * (self.objectives - 1))

    def _by_labels(self, returned: Any) -> Any:
        """A named tuple, a Series or a DataFrame that has the measures' names is read by those."""
        labelled = returned._asdict() if hasattr(returned, "_asdict") else returned
        labels = list(labelled.keys()) if hasattr(labelled, "keys") else []
        _, *measures = self.names
        others = [label for label in labels if label not in measures]
        if not (set(measures) <= set(labels) and (len(others) == 1 or VALUE in others)):
            return super().in_order(returned)
        return tuple(labelled[label] for label in (VALUE if VALUE in others else others[0], *measures))

    def in_order(self, returned: Any) -> Any:
        """The measures may also come together, as in `(value, [first, second])`."""
        if isinstance(returned, float) and returned == self.sign * math.inf:  # a penalty, with no measures
            return math.nan
        if hasattr(returned, "keys") or hasattr(returned, "_asdict"):
            returned = self._by_labels(returned)
        if isinstance(returned, tuple) and returned and isinstance(returned[0], list):  # a batch, in lists
            returned = tuple(as_numbers(part, "the function") for part in returned)
        is_pair = isinstance(returned, tuple | list) and len(returned) == 2
        if not is_pair or (isinstance(returned, list) and np.ndim(returned[0])):  # which has two points' rows
            return returned
        values, measures = returned
        if isinstance(measures, list | tuple):
            return values, *measures
        values = values[:, 0] if getattr(values, "shape", ())[1:] == (1,) else values
        if getattr(measures, "ndim", 0) > getattr(values, "ndim", 0):
            return values, *(measures[..., column] for column in range(measures.shape[-1]))
        return values, measures

    @contextmanager
    def naming_measures(self) -> Iterator[None]:
        """A wrong number of values would otherwise be blamed on `objectives`, which a map has not."""
        try:
            yield
        except WrongCount as error:
            raise InputError(
                f"the function gave {error.given} for a point, and must give {self.objectives} numbers: ",
                f"{listed(self.names, self.objectives)}. See ",
                Option("measures"),
            ) from None

"""How `Optimizer` hands points out and takes their results: as lists, or as a batch of arrays."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from typing import Any

import array_api_compat
import numpy as np

from antgpu.engine.form import named_arrays
from antgpu.engine.measurements import Measurement
from antgpu.errors import InputError, Option
from antgpu.functions.array_search import ArraySearch
from antgpu.functions.array_values import ValueReader
from antgpu.functions.constraints import Constraint
from antgpu.functions.pending import keys_of
from antgpu.functions.result import UNFINISHED
from antgpu.functions.search import Search
from antgpu.functions.values import Key, as_constraint_values, as_objectives
from antgpu.runs.job import EXHAUSTION

AT_MOST_ZERO = Constraint(lambda values: values)


class PointExchange:
    """Results may come late, in part, or in any order."""

    backend_name = "serial"

    def __init__(self, search: Search) -> None:
        self.search = search

    def ask(self, n: int | None) -> list[Any]:
        search = self.search
        if n == 0 or search.has_reached_target():
            return []
        candidates = search.ask(n or search.settings.population)
        while candidates and len(candidates) < (n or 0) and (more := search.ask((n or 0) - len(candidates))):
            candidates += more
        return [search.space.x_at(candidate.coordinates) for candidate in candidates]

    def pending(self) -> list[Any]:
        return [
            self.search.space.x_at(candidate.coordinates) for candidate in self.search.handed_out.values()
        ]

    def _keys(self, candidates: list[Any]) -> list[Key]:
        open_keys: dict[Key, deque[Key]] = defaultdict(deque)
        for key, coordinates in self.search.handed_out.values():
            # Under noise one point may be out several times, each under a key of its own.
            point = keys_of(coordinates[None])[0] if self.search.settings.noisy else key
            open_keys[point].append(key)
        keys = []
        for x in candidates:
            (point,) = keys_of(self.search.space.coordinates_of(x)[None])
            if not open_keys[point]:
                raise InputError(
                    f"{x!r} is not pending: it was told already, or never asked for, or has been rounded"
                )
            keys.append(open_keys[point].popleft())
        return keys

    def _measurement(self, value: Any, constraints: Any) -> Measurement:
        measurement = as_objectives(np.nan if value is None else value, self.search.settings.objectives)
        if np.isnan(measurement[0]) or constraints is None:
            return measurement
        return (*measurement, *as_constraint_values(constraints).tolist())

    def tell(self, candidates: Any, values: Any, constraints: Any) -> None:
        if isinstance(candidates, Mapping) or not isinstance(values, Iterable):
            raise InputError("tell takes a list of points and a list of values, even for one point")
        candidates = list(candidates)
        values = list(values)
        limits = [None] * len(values) if constraints is None else list(constraints)
        if not len(candidates) == len(values) == len(limits):
            other = (
                f"{len(values)} values" if len(values) != len(candidates) else f"{len(limits)} constraints"
            )
            raise InputError(f"there are {len(candidates)} points, but {other}")
        self.search.tell(
            dict(zip(self._keys(candidates), map(self._measurement, values, limits), strict=True))
        )

    def stop_reason(self) -> str:
        search = self.search
        if search.progress.evaluations >= search.budget:
            return "evaluations"
        return EXHAUSTION if search.is_exhausted and not search.handed_out else UNFINISHED


def _are_equal(batch: Any, other: Any) -> bool:
    arrays = dict(named_arrays(batch))
    others = dict(named_arrays(other))

    def match(array: Any, another: Any) -> bool:
        is_alike = type(array) is type(another) or isinstance(another, type(array))
        if not (is_alike and array.shape == another.shape):
            return False
        is_beside = array_api_compat.device(array) == array_api_compat.device(another)
        return is_beside and bool(array_api_compat.array_namespace(array).all(array == another))

    return arrays.keys() == others.keys() and all(match(arrays[name], others[name]) for name in arrays)


class BatchExchange:
    """One batch is out at a time, and is told whole."""

    def __init__(self, search: ArraySearch) -> None:
        self.search = search
        self.backend_name = search.backend.name
        self._reader = ValueReader(search.backend)
        self._handed_out: Any = None

    def drop_batch(self) -> None:
        """So that its memory can be used again."""
        self._handed_out = None

    def ask(self, n: int | None) -> Any:
        search = self.search
        if n not in (None, search.size):
            raise InputError(f"a batch has {search.size} points: for {n}, give ", Option("population", n))
        if self.stop_reason() != UNFINISHED:
            raise InputError("there are too few evaluations left for a batch: ask only until `done` is true")
        search.ask()
        self.drop_batch()
        self._handed_out = search.batch(search.size)
        return self._handed_out

    def pending(self) -> Any:
        return self.ask(None) if self.search.is_pending and self.stop_reason() == UNFINISHED else None

    def tell(self, batch: Any, values: Any, constraints: Any) -> None:
        search = self.search
        size = search.size
        is_the_same = self._handed_out is not None and batch is self._handed_out
        if not search.is_pending:
            raise InputError("no batch is pending: each is told once, after `ask`")
        if not (is_the_same or _are_equal(search.batch(size), batch)):
            raise InputError(
                "the first argument is not the pending batch. Tell the one that ask gave, with a value for "
                "each row in order, also if you evaluated a rounded or clamped copy"
            )
        if isinstance(values, list):
            values = [np.nan if value is None else value for value in values]
        if constraints is not None and search.settings.noisy:
            raise InputError("a search in batches cannot judge constraints under noise: use `minimize`")
        table = self._reader.objectives(values, size, search.settings.objectives)
        limits = [] if constraints is None else [self._reader.limited(AT_MOST_ZERO, 1, constraints, size)]
        search.enter(table, limits)
        search.conclude()
        self.drop_batch()

    def stop_reason(self) -> str:
        search = self.search
        return "evaluations" if search.progress.evaluations + search.size > search.horizon else UNFINISHED

"""How `Optimizer` hands points out and takes their results: as lists, or as a batch of arrays."""

from collections import defaultdict, deque
from collections.abc import Mapping
from typing import Any

import array_api_compat
import numpy as np

from antgpu.engine.form import named_arrays
from antgpu.engine.measurements import Floats, Measurement
from antgpu.errors import InputError, Option, blaming
from antgpu.functions.array_search import ArraySearch
from antgpu.functions.array_values import ValueReader
from antgpu.functions.constraints import Constraint
from antgpu.functions.pending import keys_of
from antgpu.functions.result import UNFINISHED
from antgpu.functions.search import Search
from antgpu.functions.values import Key, as_constraint_values, as_objectives
from antgpu.io.tabular.frames import is_frame
from antgpu.kernels.search.tables import INTEGER, REAL
from antgpu.runs.job import EXHAUSTION

ADJUSTMENT = 0.06  # of each gene's range: a result that is so near to a pending point stands for it
AT_MOST_ZERO = Constraint(lambda values: values)


class PointExchange:
    """Results may come late, in part, or in any order."""

    backend_name = "serial"

    def __init__(self, search: Search) -> None:
        self.search = search
        self.unasked = 0  # results that it was told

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

    def _open_points(self) -> dict[Key, deque[Key]]:
        """Under noise one point may be out several times, each under a key of its own."""
        open_keys: dict[Key, deque[Key]] = defaultdict(deque)
        for key, coordinates, _ in self.search.handed_out.values():
            open_keys[keys_of(coordinates[None])[0]].append(key)
        return open_keys

    def _nearest(self, coordinates: Floats, keys: list[Key]) -> Key | None:
        """The pending point that this one may be a rounded or an adjusted copy of."""
        if not keys:
            return None
        space = self.search.space
        pending = np.array([self.search.handed_out[key].coordinates for key in keys])
        gaps = np.abs(space.encode(pending) - space.encode(coordinates[None]))
        is_ordered = np.isin(space.cube.kinds, (REAL, INTEGER))
        widest = np.where(is_ordered | (gaps == 0), gaps, np.inf).max(axis=1)
        return keys[widest.argmin()] if widest.min() <= ADJUSTMENT else None

    def _matches(self, told: Floats) -> tuple[dict[Key, int], dict[Key, int]]:
        """By key, the rows that are pending points exactly, and those that are nearly."""
        open_keys = self._open_points()
        exact = {open_keys[it].popleft(): row for row, it in enumerate(keys_of(told)) if open_keys[it]}
        left = [key for key in self.search.handed_out if key not in exact]
        near = {}
        for row in sorted(set(range(len(told))) - set(exact.values())):
            if (key := self._nearest(told[row], left)) is not None:
                near[key] = row
                left.remove(key)
        return exact, near

    def _rows_of(self, frame: Any) -> list[Any]:
        """Objectives that have names go by them."""
        return frame.to_dict("records") if self.search.settings.directions else frame.to_numpy().tolist()

    def _coordinates(self, candidates: list[Any]) -> Floats:
        rows = []
        for number, x in enumerate(candidates, 1):
            with blaming(f"point {number}"):
                rows.append(self.search.space.coordinates_of(x))
        return np.reshape(rows, (-1, len(self.search.space.scale.least)))

    def _take(self, told: Floats, measurements: list[Measurement]) -> None:
        search = self.search
        exact, near = self._matches(told)
        search.check_all([measurements[row] for row in (exact | near).values()])
        for key, row in near.items():
            search.amend(key, told[row])
        asked = exact | near
        search.tell({key: measurements[row] for key, row in asked.items()})
        for key, row in near.items():
            search.refile(key, told[row])
        others = sorted(set(range(len(told))) - set(asked.values()))
        search.learn(told[others], [measurements[row] for row in others])
        self.unasked += len(others)
        if near:
            search.average_repeats()

    def _measurement(self, value: Any, constraints: Any) -> Measurement:
        settings = self.search.settings
        measurement = as_objectives(
            np.nan if value is None else settings.in_order(value), settings.objectives
        )
        if np.isnan(measurement[0]) or constraints is None:
            return measurement
        return (*measurement, *as_constraint_values(constraints).tolist())

    def tell(self, candidates: Any, values: Any, constraints: Any) -> None:
        if isinstance(candidates, Mapping) or not hasattr(values, "__iter__"):
            raise InputError("tell takes a list of points and a list of values, even for one point")
        candidates = candidates.to_dict("records") if is_frame(candidates) else list(candidates)
        values = self._rows_of(values) if is_frame(values) else list(values)
        limits = [None] * len(values) if constraints is None else list(constraints)
        if not len(candidates) == len(values) == len(limits):
            other = (
                f"{len(values)} values" if len(values) != len(candidates) else f"{len(limits)} constraints"
            )
            raise InputError(f"there are {len(candidates)} points, but {other}")
        self._take(self._coordinates(candidates), list(map(self._measurement, values, limits)))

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

    unasked = 0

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
        table = self._reader.objectives(search.settings.in_order(values), size, search.settings.objectives)
        limits = [] if constraints is None else [self._reader.limited(AT_MOST_ZERO, 1, constraints, size)]
        search.enter(table, limits)
        search.conclude()
        self.drop_batch()

    def stop_reason(self) -> str:
        search = self.search
        return "evaluations" if search.progress.evaluations + search.size > search.horizon else UNFINISHED

"""`antgpu.Optimizer`: a search whose evaluations somebody else runs."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from antgpu.engine.measurements import Floats, Measurement
from antgpu.engine.space import SearchSpace
from antgpu.errors import InputError, blaming
from antgpu.float_errors import own_float_errors
from antgpu.functions.admission import Admission
from antgpu.functions.definition import start_coordinates
from antgpu.functions.incumbent import Progress
from antgpu.functions.options import Budget, SearchSettings
from antgpu.functions.pending import keys_of
from antgpu.functions.result import TARGET, UNFINISHED, Ending, Minimum, minimum_of
from antgpu.functions.search import Search
from antgpu.functions.storage import same_space, written_space
from antgpu.functions.values import Key, as_constraint_values, as_objectives
from antgpu.io.archive import State, naming_damage, read_archive, write_archive
from antgpu.runs.job import EXHAUSTION
from antgpu.runs.migrations import migrated_optimizer

KIND = "optimizer"
MOST_BY_HAND = 300  # experiments. A larger budget is taken to be a program's


class Optimizer:
    """Proposes points with `ask`, and learns their values from `tell`: late, in part, or in any order.

    The arguments are as for `minimize`. `evaluations` is the most points that it hands out, and what it
    plans on.
    """

    @own_float_errors()
    def __init__(
        self,
        space: Any,
        *,
        evaluations: int | None = None,
        x0: Any = None,
        algorithm: str = "auto",
        population: int | None = None,
        objectives: int = 1,
        maximize: bool = False,
        noisy: bool = False,
        target: float | None = None,
        seed: int = 0,
        **others: Any,
    ) -> None:
        settings = {
            "algorithm": algorithm,
            "population": population,
            "objectives": objectives,
            "maximize": maximize,
            "noisy": noisy,
            "target": target,
            "seed": seed,
            **others,
        }
        own_space = SearchSpace(space)
        self._begin(own_space, settings, evaluations, start_coordinates(own_space, x0))

    def _begin(
        self, space: SearchSpace, settings: Mapping[str, Any], evaluations: int | None, x0: Floats | None
    ) -> None:
        budget = int(
            Budget.parse({"evaluations": evaluations}).settled(len(space.cube.kinds)).evaluations or 0
        )
        parsed = SearchSettings.parse(settings)
        is_by_hand = budget <= MOST_BY_HAND if evaluations else parsed.algorithm == "auto"
        admission = Admission(space, x0, experiments=MOST_BY_HAND if is_by_hand else 0)
        self._x0 = x0
        self._evaluations = evaluations and budget
        self._search = Search(admission, parsed, budget, Progress(parsed.objectives))

    @own_float_errors()
    def ask(self, n: int | None = None) -> list[Any]:
        """New points: as many as the algorithm wants next, or `n`.

        There are fewer, or none, when the budget is handed out or the target is reached, and while a noisy
        search's race waits for its results.
        """
        if n is not None and (isinstance(n, bool) or not isinstance(n, Integral) or n < 0):
            raise InputError(f"n must be a whole number, 0 or more, not {n!r}")
        search = self._search
        if n == 0 or search.has_reached_target():
            return []
        candidates = search.ask(n or search.settings.population)
        while candidates and len(candidates) < (n or 0) and (more := search.ask((n or 0) - len(candidates))):
            candidates += more
        return [search.space.x_at(candidate.coordinates) for candidate in candidates]

    @property
    def pending(self) -> list[Any]:
        """The points that were asked for, and have not been told."""
        return [
            self._search.space.x_at(candidate.coordinates) for candidate in self._search.handed_out.values()
        ]

    def _keys(self, candidates: list[Any]) -> list[Key]:
        open_keys: dict[Key, deque[Key]] = defaultdict(deque)
        for key, coordinates in self._search.handed_out.values():
            # Under noise one point may be out several times, each under a key of its own.
            point = keys_of(coordinates[None])[0] if self._search.settings.noisy else key
            open_keys[point].append(key)
        keys = []
        for x in candidates:
            (point,) = keys_of(self._search.space.coordinates_of(x)[None])
            if not open_keys[point]:
                raise InputError(
                    f"{x!r} is not pending: it was told already, or never asked for, or has been rounded"
                )
            keys.append(open_keys[point].popleft())
        return keys

    def _measurement(self, value: Any, constraints: Any) -> Measurement:
        measurement = as_objectives(np.nan if value is None else value, self._search.settings.objectives)
        if np.isnan(measurement[0]) or constraints is None:
            return measurement
        return (*measurement, *as_constraint_values(constraints).tolist())

    @own_float_errors()
    def tell(
        self, candidates: Iterable[Any], values: Iterable[Any], constraints: Iterable[Any] | None = None
    ) -> None:
        """Give the values of some pending points. If it raises an error, none of them has been taken.

        Args:
            candidates: A list of points, as `ask` gave them or equal to those.
            values: For each, a number, or a row of them for several objectives. NaN or None is a failure.
            constraints: For each, a number or a row of them, which are at most 0 where the point is feasible.
        """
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
        self._search.tell(
            dict(zip(self._keys(candidates), map(self._measurement, values, limits), strict=True))
        )

    def _stop_reason(self) -> str:
        search = self._search
        if search.has_reached_target():
            return TARGET
        if search.progress.evaluations >= search.budget:
            return "evaluations"
        return EXHAUSTION if search.is_exhausted and not search.handed_out else UNFINISHED

    @property
    def done(self) -> bool:
        """Whether it has nothing more to ask, and waits for nothing."""
        return self._stop_reason() != UNFINISHED

    @property
    @own_float_errors()
    def result(self) -> Minimum:
        """The best so far."""
        search = self._search
        ending = Ending(self._stop_reason(), "serial")
        return minimum_of(search.space, search.settings, search.incumbent(), search.progress, ending)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, with the pending points too. It replaces an earlier one only once it is whole."""
        search = self._search
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        values = {
            "kind": KIND,
            "space": written_space(search.space),
            "settings": search.settings.model_dump(),
            "evaluations": self._evaluations,
            "x0": None if self._x0 is None else self._x0.tolist(),
        }
        write_archive(Path(path), State(values) | search.state().named("search"))

    @classmethod
    @own_float_errors()
    def load(cls, path: str | PathLike[str], space: Any = None, *, evaluations: int | None = None) -> Self:
        """Carry on from a saved one.

        Args:
            space: The same space again. It is needed only if it has choices that are not plain values.
            evaluations: A new total.
        """
        with blaming(path):
            Path(path).stat()
        with naming_damage(Path(path), "it is not a whole file from Optimizer.save"):
            state = read_archive(Path(path))
            stored = state.values
            if stored["kind"] != KIND:
                raise KeyError(KIND)
            optimizer = cls.__new__(cls)
            x0 = None if stored["x0"] is None else np.array(stored["x0"])
            budget = stored["evaluations"] if evaluations is None else evaluations
            optimizer._begin(same_space(stored["space"], space), stored["settings"], budget, x0)  # noqa: SLF001
            optimizer._search.restore(migrated_optimizer(state).part("search"))  # noqa: SLF001
        return optimizer

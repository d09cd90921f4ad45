"""`antgpu.Optimizer`: a search whose evaluations somebody else runs."""

import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from antgpu.errors import InputError, Option, blaming
from antgpu.float_errors import own_float_errors
from antgpu.functions.admission import Admission
from antgpu.functions.array_search import ArraySearch
from antgpu.functions.exchanges import BatchExchange, PointExchange
from antgpu.functions.experiments import earlier_results
from antgpu.functions.incumbent import Progress
from antgpu.functions.options import Budget, SearchSettings, TableReading, check_patience
from antgpu.functions.residence import backend_for
from antgpu.functions.result import TARGET, UNFINISHED, Ending, Minimum, minimum_of
from antgpu.functions.search import Search
from antgpu.functions.spaces import Start, centred, start_of
from antgpu.functions.storage import arrays_state, read_arrays, same_space, written_sigma, written_space
from antgpu.io.archive import State, naming_damage, read_archive, write_archive
from antgpu.options import MOST_COUNT, Hardware, TextEncoding
from antgpu.runs.migrations import migrated_optimizer

KIND = "optimizer"
MOST_BY_HAND = 300  # experiments. A larger budget is taken to be a program's


class Optimizer:
    """Proposes points with `ask`, and learns their values from `tell`: late, in part, or in any order.

    The arguments are as for `minimize`. `evaluations` is the most points that it hands out, and what it
    plans on.

    With your own arrays, as `x0` or `like`, it hands out one batch at a time, as a vectorized function would
    get it. That is told whole, and with no `evaluations` there is no end.
    """

    @own_float_errors()
    def __init__(
        self,
        space: Any = None,
        *,
        evaluations: int | None = None,
        x0: Any = None,
        like: Any = None,
        sigma: Any = None,
        earlier: Any = None,
        patience: int | None = None,
        algorithm: str = "auto",
        population: int | None = None,
        objectives: int | Mapping[str, str] | Sequence[str] = 1,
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
        reading = TableReading.among(settings) | TextEncoding.among(settings)
        own = {name: value for name, value in settings.items() if name not in reading}
        self._begin(start_of(space, x0, like, sigma), own, evaluations, patience)
        if earlier is not None:
            if not isinstance(search := self._exchange.search, Search):
                raise InputError(
                    "a search in batches takes no earlier results: give the best as ", Option("x0")
                )
            experiments = earlier_results(earlier, search.space, search.settings, reading)
            search.learn(experiments.coordinates, experiments.measurements)

    def _begin(
        self, start: Start, settings: Mapping[str, Any], evaluations: int | None, patience: int | None
    ) -> None:
        space, x0 = self._start = start
        given = Budget.parse({"evaluations": evaluations, "patience": patience})
        self._evaluations = given.evaluations
        parsed = SearchSettings.parse(settings)
        check_patience(parsed, given.patience)
        self._patience = given.patience
        progress = Progress(parsed.objectives)
        self._exchange: BatchExchange | PointExchange
        if space.form:
            stack = ExitStack()
            weakref.finalize(self, stack.close)
            backend = backend_for(space.form.library, Hardware(), stack)
            self._exchange = BatchExchange(
                ArraySearch(start, parsed, given.evaluations or MOST_COUNT, progress, backend)
            )
            stack.callback(self._exchange.drop_batch)
            return
        budget = int(given.settled(len(space.cube.kinds)).evaluations or 0)
        is_by_hand = budget <= MOST_BY_HAND if evaluations else parsed.algorithm == "auto"
        admission = Admission(space, x0, experiments=MOST_BY_HAND if is_by_hand else 0)
        self._exchange = PointExchange(Search(admission, parsed, budget, progress))

    @own_float_errors()
    def ask(self, n: int | None = None) -> Any:
        """A list of new points: as many as the algorithm wants next, or `n`. With your own arrays, a batch.

        A list is shorter, or empty, when the budget is handed out or the target is reached, and while a noisy
        search's race waits for its results. A batch comes again until it is told.
        """
        if n is not None and (isinstance(n, bool) or not isinstance(n, Integral) or n < 0):
            raise InputError(f"n must be a whole number, 0 or more, not {n!r}")
        is_over = self._is_out_of_patience and isinstance(self._exchange, PointExchange)
        return [] if is_over else self._exchange.ask(n)

    @property
    @own_float_errors()
    def pending(self) -> Any:
        """The points that were asked for, and have not been told. With your own arrays, a batch or None."""
        return self._exchange.pending()

    @own_float_errors()
    def tell(self, candidates: Any, values: Any, constraints: Any = None) -> None:
        """Give the values of any points of the space. If it raises an error, none of them has been taken.

        One that is at or near a pending point stands for it. Any other is extra, and costs no evaluation.

        Args:
            candidates: A list or a DataFrame of points, as they were really run. Or the batch from `ask`.
            values: For each, a number, or a row of them for several objectives. NaN or None is a failure.
            constraints: For each, a number or a row of them, which are at most 0 where the point is feasible.
        """
        self._exchange.tell(candidates, values, constraints)

    @property
    def _is_out_of_patience(self) -> bool:
        return self._patience is not None and self._exchange.search.progress.idle >= self._patience

    def _stop_reason(self) -> str:
        if self._exchange.search.has_reached_target():
            return TARGET
        return "patience" if self._is_out_of_patience else self._exchange.stop_reason()

    @property
    def done(self) -> bool:
        """Whether it has nothing more to ask, and waits for nothing."""
        return self._stop_reason() != UNFINISHED

    @property
    @own_float_errors()
    def result(self) -> Minimum:
        """The best so far."""
        search = self._exchange.search
        ending = Ending(self._stop_reason(), self._exchange.backend_name)
        result = minimum_of(search.space, search.settings, search.incumbent(), search.progress, ending)
        return replace(result, nfev=result.nfev + self._exchange.unasked)

    def _start_state(self) -> State:
        space, x0 = self._start
        if space.form:
            return arrays_state(self._start).named("arrays")
        x0_list = None if x0 is None else x0.tolist()
        return State({"space": written_space(space), "x0": x0_list, "sigma": written_sigma(space)})

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, with the pending points too. It replaces an earlier one only once it is whole."""
        search = self._exchange.search
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        values = {"kind": KIND, "settings": search.settings.model_dump(), "evaluations": self._evaluations}
        state = State(values | {"patience": self._patience, "unasked": self._exchange.unasked})
        if isinstance(search, Search):
            state |= search.trials.state().named("trials")
        write_archive(Path(path), state | self._start_state() | search.state().named("search"))

    @classmethod
    @own_float_errors()
    def load(
        cls, path: str | PathLike[str], space: Any = None, *, evaluations: int | None = None, like: Any = None
    ) -> Self:
        """Carry on from a saved one.

        Args:
            space: The same space again. It is needed only if it has choices that are not plain values.
            evaluations: A new total.
            like: An array of the library and on the device to go on with, if not those that it had.
        """
        with blaming(path):
            Path(path).stat()
        with naming_damage(Path(path), "it is not a whole file from Optimizer.save"):
            state = read_archive(Path(path))
            if state.values["kind"] != KIND:
                raise KeyError(KIND)
            state = migrated_optimizer(state)
            optimizer = cls.__new__(cls)
            optimizer._restore(state, _stored_start(state, space, like), evaluations)  # noqa: SLF001
        return optimizer

    def _restore(self, state: State, start: Start, evaluations: int | None) -> None:
        stored = state.values
        self._begin(start, stored["settings"], evaluations or stored["evaluations"], stored["patience"])
        self._exchange.unasked = stored["unasked"]
        search = self._exchange.search
        search.restore(state.part("search"))
        if isinstance(search, Search):
            search.trials.restore(state.part("trials"))


def _stored_start(state: State, space: Any, like: Any) -> Start:
    stored = state.values
    if "arrays" in stored:
        return read_arrays(state.part("arrays"), like)
    x0 = None if stored["x0"] is None else np.array(stored["x0"])
    return centred(same_space(stored["space"], space), x0, stored.get("sigma"))

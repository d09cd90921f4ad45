"""Scoring a whole generation in one go: by a vectorized function, by the caller's arrays, or by a kernel."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any, cast

import numpy as np

from antgpu.backends import Backend
from antgpu.backends.base import map_arrays
from antgpu.backends.host import HostBackend
from antgpu.engine.array_generation import DECODE_ROW, ArrayGeneration, Scoreboard, decoding_on
from antgpu.engine.form import Form
from antgpu.engine.generation import Generation, Space
from antgpu.engine.measurements import Floats
from antgpu.engine.population import ResidentGeneration
from antgpu.engine.streams import Purpose, stream
from antgpu.functions.admission import Admission
from antgpu.functions.array_values import ValueReader
from antgpu.functions.compiled_objective import CompiledObjective, compiled_scorer
from antgpu.functions.constraints import Constraint
from antgpu.functions.illumination.pending import measurements_of
from antgpu.functions.objective import Objective
from antgpu.functions.values import Failure
from antgpu.interrupts import interruptible, raise_if_received
from antgpu.kernels.search.decoding import Decoding
from antgpu.progress import Tick
from antgpu.text import counted


def decoded_by_kernel(decoding: Decoding, points: Floats) -> Floats:
    """The very numbers that the function got. NumPy's `exp` may differ in the last digit."""
    coordinates = np.empty((len(points), len(decoding.scale.least)))
    HostBackend("serial", 1).run(DECODE_ROW, len(points), decoding, points.copy(), np.int64(0), coordinates)
    return coordinates


class WholeScorer(ABC):
    def __init__(self, objective: Objective, admission: Admission) -> None:
        self._objective = objective
        self._admission = admission

    @property
    def is_ready(self) -> bool:
        """It is not until a few points have shown which way round the function's arrays are."""
        constraints = len(self._objective.constraints.measured)
        return not self._objective.is_unclear(self._objective.settings.population or 0, constraints)

    @abstractmethod
    def blank(self, space: Space, number: int, size: int) -> Generation:
        """For the optimizer to fill."""

    @abstractmethod
    def scored(self, generation: Any, tick: Tick) -> Generation | None:
        """None if an exception is to be skipped. It must then be traced to its points."""

    def decode(self, points: Floats) -> Floats:
        return self._admission.decode(points)


class VectorizedScorer(WholeScorer):
    def blank(self, space: Space, number: int, size: int) -> Generation:
        return Generation(space, number, size)

    def scored(self, generation: Generation, tick: Tick) -> Generation | None:
        proposal = generation.proposal()
        with np.errstate(**self._objective.float_errors):
            table = interruptible(self._objective.table_at, self.decode(proposal.points), b"")
        if isinstance(table, Failure):
            return None
        measured = measurements_of(table, self._objective.settings)
        return Generation.scored(generation.space, generation.number, proposal, measured)


class ArrayScorer(WholeScorer):
    """The points are written into the memory of the caller's arrays, and the values are read from there."""

    def __init__(self, objective: Objective, admission: Admission, backend: Backend, size: int) -> None:
        super().__init__(objective, admission)
        self._backend = backend
        self._form = cast(Form, objective.space.form)
        self._scoreboard = Scoreboard(backend, size, objective.settings.signs)
        self._decoding = decoding_on(backend, objective.space)
        self._reader = ValueReader(backend)

    def blank(self, space: Space, number: int, size: int) -> Generation:
        return ArrayGeneration(space, number, self._scoreboard, self._decoding, is_plain=False)

    def _call(self, constraint: Constraint, generation: ArrayGeneration) -> Any:
        """Each call gets a batch of its own, since an earlier one may have changed its argument."""
        form = self._form
        shared = self._backend.lend(
            (generation.size, form.size), form.dtype, partial(generation.write, first=0)
        )
        try:
            with np.errstate(**self._objective.float_errors):
                returned = interruptible(
                    self._objective.call, constraint, form.split(form.library.view_of(shared))
                )
        except (Exception, SystemExit) as error:
            return self._objective.failure(
                error, f"given a row for each of {counted(generation.size, 'point')}"
            )
        raise_if_received()
        return returned

    def scored(self, generation: ArrayGeneration, tick: Tick) -> Generation | None:
        settings = self._objective.settings
        if isinstance(returned := self._call(self._objective.own, generation), Failure):
            return None
        values = self._reader.objectives(settings.in_order(returned), generation.size, settings.objectives)
        limits = []
        for slot, constraint in enumerate(self._objective.constraints.measured, 1):
            if isinstance(returned := self._call(constraint, generation), Failure):
                return None
            limits.append(self._reader.limited(constraint, slot, returned, generation.size))
        self._scoreboard.enter(0, values, limits)
        return generation

    def decode(self, points: Floats) -> Floats:
        return decoded_by_kernel(map_arrays(self._backend.read, self._decoding), points)


class KernelScorer(WholeScorer):
    is_ready = True

    def __init__(self, function: CompiledObjective, backend: Backend, size: int) -> None:
        self._function = function
        self._scorer = compiled_scorer(function, backend, size, probe_rows=1)
        self._generation: ResidentGeneration | None = None

    def blank(self, space: Space, number: int, size: int) -> Generation:
        if not self._generation:
            self._generation = ResidentGeneration(space, self._scorer, size, size)
            space.backend.write(self._generation.batch.ids, np.arange(size))
        self._generation.begin(number, size)
        return self._generation

    def scored(self, generation: ResidentGeneration, tick: Tick) -> Generation:
        batch = generation.batch._replace(stream=stream(generation.space.seed, Purpose.SCORING))
        self._scorer.score(generation.buffers._replace(batch=batch), tick=lambda _: tick(0))
        return generation

    def decode(self, points: Floats) -> Floats:
        return decoded_by_kernel(self._function.constants().decoding, points)

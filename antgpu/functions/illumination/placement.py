"""Where a map's archive lies, and what evaluates its points."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import cache
from typing import Any, NamedTuple

from antgpu import progress
from antgpu.backends import Backend
from antgpu.backends.host import HostBackend
from antgpu.engine.timed_scoring import scoring_workload
from antgpu.functions.admission import Admission
from antgpu.functions.command import check_compiled, check_uncompiled
from antgpu.functions.compiled_objective import CompiledCalls, CompiledObjective, compiled_scorer
from antgpu.functions.definition import Definition
from antgpu.functions.evaluators import Evaluator, InProcess, PointSource, Record, evaluator_for
from antgpu.functions.illumination.scoring import ArrayScorer, KernelScorer, VectorizedScorer, WholeScorer
from antgpu.functions.residence import backend_for
from antgpu.options import Hardware
from antgpu.runs.placement import announced_backend


class MapPlacement(NamedTuple):
    backend: Backend  # of the archive
    backend_name: str
    scorer: WholeScorer | None
    evaluator: Callable[[], Evaluator]  # a compiled run may never need it


def _compiled(
    definition: Definition, source: PointSource, record: Record, options: Mapping[str, Any], stack: ExitStack
) -> MapPlacement:
    check_compiled(definition, options)
    objective = definition.objective
    hardware = Hardware.picked_from(options)
    size = options["population"]
    function = CompiledObjective(objective, in_cube=True)
    function.check_count()
    if hardware.backend != "cuda":  # so that a fault in the function is not taken for one of a backend
        compiled_scorer(function, HostBackend("serial", 1), probe_rows=1)
    generations = options["evaluations"] and max(1, options["evaluations"] // size)
    backend = announced_backend(
        hardware, stack, scoring_workload(function, size, generations, options["time"])
    )
    scorer = None if objective.constraints.have_region else KernelScorer(function, backend, size)
    evaluator = cache(lambda: InProcess(source, objective, record, CompiledCalls(objective, backend)))
    return MapPlacement(backend, backend.name, scorer, evaluator)


def place(
    definition: Definition,
    admission: Admission,
    source: PointSource,
    record: Record,
    options: Mapping[str, Any],
    stack: ExitStack,
) -> MapPlacement:
    objective = definition.objective
    if objective.calling.compiled:
        return _compiled(definition, source, record, options, stack)
    evaluator = evaluator_for(source, definition, record, options, stack)
    is_here = isinstance(evaluator, InProcess)
    takes_generations = is_here and objective.calling.vectorized and not objective.constraints.have_region
    if takes_generations and (form := objective.space.form):
        backend = backend_for(form.library, Hardware.picked_from(options), stack)
        arrays = ArrayScorer(objective, admission, backend, options["population"])
        return MapPlacement(backend, backend.name, arrays, lambda: evaluator)
    check_uncompiled(options)
    progress.note(f"Evaluating on: {evaluator.description}")
    scorer = VectorizedScorer(objective, admission) if takes_generations else None
    return MapPlacement(HostBackend("serial", 1), evaluator.backend_name, scorer, lambda: evaluator)

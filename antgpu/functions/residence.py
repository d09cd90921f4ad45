"""Where a search of the caller's arrays runs."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from typing import Any

from antgpu.backends import Backend, DeviceUnusable, announce, open_backend
from antgpu.backends.cuda import CudaBackend
from antgpu.engine.arrays import Library
from antgpu.engine.genes import MOST_DIMENSIONS
from antgpu.errors import InputError, Option, warn
from antgpu.functions.objective import Objective
from antgpu.optimizers.cmaes import MOST_CORRELATED_AXES
from antgpu.options import Hardware

MOST_LOGGED_GENES = 1000  # of a plain function. With more, a row for each evaluation would fill a disk


def _obstacles(objective: Objective, options: Mapping[str, Any], has_earlier: bool) -> Iterator[str | Option]:
    """What only the search on the host can do."""
    settings = objective.settings
    if objective.constraints.have_region:
        yield "a linear constraint, an equality or keep_feasible"
    if settings.noisy and objective.constraints.measured:
        yield "a constraint under noise"
    if settings.objectives > 1 and settings.algorithm not in ("auto", "nsga2"):
        yield Option("algorithm", settings.algorithm)
    if objective.yields:
        yield "a function that yields"
    if has_earlier:
        yield Option("earlier")
    for name in "compiled", "workers", "scheduler", "timeout":
        if options.get(name) and (name, options[name]) != ("workers", 1):
            yield Option(name)


def is_resident(objective: Objective, options: Mapping[str, Any], has_earlier: bool) -> bool:
    """Whether it is an `ArraySearch`. With few genes on the CPU, the host's portfolio does better."""
    if (form := objective.space.form) is None:
        return False
    obstacle = next(_obstacles(objective, options, has_earlier), None)
    if obstacle and (options.get("resident") or form.size > MOST_DIMENSIONS):
        cause = "a search that keeps its population in the function's arrays cannot have "
        raise InputError(
            cause, obstacle, f". One of up to {MOST_DIMENSIONS:,} genes can, if it begins with it"
        )
    if "resident" in options:
        return options["resident"]
    if not objective.calling.vectorized:
        return form.size > MOST_LOGGED_GENES and not obstacle
    if obstacle and not form.library.is_on_host:
        warn("with ", obstacle, f" the search runs on the CPU, and each batch is copied to {form.library}")
    has_many_genes = form.size > MOST_CORRELATED_AXES
    return not obstacle and bool(
        has_many_genes or objective.settings.population or not form.library.is_on_host
    )


def _on_the_device(library: Library, hardware: Hardware) -> Backend | None:
    if hardware.backend in ("cpu", "serial"):
        return None
    try:
        if library.cuda_ordinal is not None:
            return CudaBackend(library.cuda_ordinal)
        cause = "antgpu has no kernels for that device"
    except DeviceUnusable as error:
        if hardware.backend == "cuda":
            raise
        cause = f"{error.cause} ({error.fix})"
    if hardware.backend == "cuda":
        raise InputError(f"the arrays are {library}: for a GPU, give an x0 that lies on it")
    if not library.is_on_host:
        warn(f"the search runs on the CPU, and each batch is copied to {library}: {cause}")
    return None


def backend_for(library: Library, hardware: Hardware, stack: ExitStack) -> Backend:
    """The one in whose memory the arrays lie, if it can be used."""
    backend = _on_the_device(library, hardware)
    backend = backend or open_backend("serial" if hardware.backend == "serial" else "cpu", hardware.threads)
    stack.enter_context(closing(backend))
    announce(backend.name, backend.describe(), f"the arrays are {library}" * (hardware.backend == "auto"))
    return backend

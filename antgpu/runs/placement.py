"""Opening the backend that a run's options ask for."""

from collections.abc import Callable
from contextlib import ExitStack, closing

from antgpu.backends import Backend, Workload, announce, open_backend, open_for_few_threads
from antgpu.options import Hardware

BackendFor = Callable[[Workload], Backend]  # for a job that knows its workload only once it has begun


def _announced(backend: Backend, stack: ExitStack) -> Backend:
    stack.enter_context(closing(backend))
    announce(backend.name, backend.describe(), backend.reason)
    return backend


def announced_backend(hardware: Hardware, stack: ExitStack, workload: Workload) -> Backend:
    return _announced(open_backend(hardware.backend, hardware.threads, workload), stack)


def backend_for_searches(hardware: Hardware, stack: ExitStack) -> Backend:
    """A search has a few long threads, so it is on the CPU unless `cuda` is asked for."""
    return _announced(open_for_few_threads(hardware.backend, hardware.threads), stack)

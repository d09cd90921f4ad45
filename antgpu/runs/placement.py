"""Opening the backend that a run's options ask for."""

from collections.abc import Callable
from contextlib import ExitStack, closing

from antgpu.backends import Backend, Workload, announce, open_backend
from antgpu.options import Hardware

BackendFor = Callable[[Workload], Backend]  # for a job that knows its workload only once it has begun


def announced_backend(hardware: Hardware, stack: ExitStack, workload: Workload) -> Backend:
    backend = stack.enter_context(closing(open_backend(hardware.backend, hardware.threads, workload)))
    announce(backend.name, backend.describe(), backend.reason)
    return backend

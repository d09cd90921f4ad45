"""Ways to run a kernel: on one core, on all cores, or on a CUDA device."""

from antgpu import progress
from antgpu.backends.base import Backend, Kernel
from antgpu.backends.cuda import CudaBackend
from antgpu.backends.host import HostBackend, available_cores
from antgpu.backends.toolkit import DeviceUnusable

__all__ = ["Backend", "DeviceUnusable", "Kernel", "announce", "open_backend"]

# A GPU thread is far slower than a core at branchy code. The figure is a judgement, not a measurement.
JOBS_PER_CORE_FOR_CUDA = 320


def announce(name: str, hardware: str, reason: str) -> None:
    progress.note(f"Backend: {name} ({hardware})" + (f", chosen because {reason}" if reason else ""))


def _working_cuda(needed_bytes: int) -> Backend:
    backend = CudaBackend()
    backend.test_itself()
    if (free := backend.free_bytes()) < needed_bytes:
        raise DeviceUnusable(
            f"the GPU has {free / 1e6:,.0f} MB free, and the run needs {needed_bytes / 1e6:,.0f}"
        )
    return backend


def open_backend(
    name: str = "auto", threads: int | None = None, jobs: int | None = None, needed_bytes: int = 0
) -> Backend:
    """The backend of this name. Only `auto` falls back, and it records why.

    `jobs` is the most that run at once, for work whose every job is a long serial computation.
    """
    if name == "serial":
        return HostBackend("serial", 1)
    if name == "cpu":
        return HostBackend("cpu", threads or available_cores())
    if name == "cuda":
        return CudaBackend()
    if jobs is not None and jobs < JOBS_PER_CORE_FOR_CUDA * (threads or available_cores()):
        backend = open_backend("cpu", threads)
        backend.reason = f"at most {jobs:,} colonies are too few to keep a GPU busy"
        return backend
    try:
        backend = _working_cuda(needed_bytes)
        backend.reason = "a CUDA device was found"
    except DeviceUnusable as error:
        backend = open_backend("cpu", threads)
        backend.reason = error.cause if error.is_absent else str(error)
    return backend

"""Ways to run a kernel: on one core, on all cores, or on a CUDA device."""

from collections.abc import Callable

from antgpu import progress
from antgpu.backends.base import Backend, Kernel
from antgpu.backends.choice import Chooser, Workload, any_gpu, because
from antgpu.backends.cuda import CudaBackend
from antgpu.backends.host import HostBackend, available_cores
from antgpu.backends.toolkit import DeviceUnusable

__all__ = [
    "Backend",
    "DeviceUnusable",
    "Kernel",
    "Workload",
    "announce",
    "open_backend",
    "open_for_few_threads",
]


def announce(name: str, hardware: str, reason: str, subject: str = "Backend") -> None:
    progress.note(f"{subject}: {name} ({hardware})" + (f", chosen because {reason}" if reason else ""))


def open_backend(
    name: str = "auto",
    threads: int | None = None,
    workload: Workload | None = None,
    needed_bytes: int = 0,
    rehearse: Callable[[Backend], object] = lambda backend: None,
) -> Backend:
    """The backend of this name. Only `auto` falls back, and it records why.

    Without a workload to time, as on a cluster's worker, `auto` takes any GPU that has `needed_bytes` free,
    unless `rehearse` fails on it.
    """
    if name == "serial":
        return HostBackend("serial", 1)
    if name == "cuda":
        return CudaBackend()
    cpu = HostBackend("cpu", threads or available_cores())
    if name == "cpu":
        return cpu
    if workload:
        return Chooser(cpu, workload).choose()
    return any_gpu(cpu, needed_bytes, rehearse)


def open_for_few_threads(name: str, threads: int | None) -> Backend:
    """For work such as a search for a tour, which `auto` never gives to a GPU."""
    if name != "auto":
        return open_backend(name, threads)
    return because(open_backend("cpu", threads), "a GPU is slower at a few long threads of work")

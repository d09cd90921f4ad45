"""Ways to run a kernel: on one core, on all cores, or on a CUDA device."""

from antgpu import progress
from antgpu.backends.base import Backend, Kernel
from antgpu.backends.choice import Chooser, Workload, because, working_cuda
from antgpu.backends.cuda import CudaBackend
from antgpu.backends.host import HostBackend, available_cores
from antgpu.backends.toolkit import DeviceUnusable

__all__ = ["Backend", "DeviceUnusable", "Kernel", "Workload", "announce", "open_backend"]


def announce(name: str, hardware: str, reason: str) -> None:
    progress.note(f"Backend: {name} ({hardware})" + (f", chosen because {reason}" if reason else ""))


def open_backend(
    name: str = "auto", threads: int | None = None, workload: Workload | None = None, needed_bytes: int = 0
) -> Backend:
    """The backend of this name. Only `auto` falls back, and it records why.

    Without a workload to time, as on a cluster's worker, `auto` takes any GPU that has `needed_bytes` free.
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
    try:
        return because(working_cuda(needed_bytes), "a CUDA device was found")
    except DeviceUnusable as error:
        return because(cpu, error)

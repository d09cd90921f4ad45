"""Ways to run a kernel: on one core, on all cores, or on a CUDA device."""

from antgpu.backends.base import Backend, Kernel
from antgpu.backends.cuda import CudaBackend
from antgpu.backends.host import HostBackend, available_cores
from antgpu.errors import InputError

__all__ = ["Backend", "Kernel", "open_backend"]


def open_backend(name: str = "auto", threads: int | None = None) -> Backend:
    """The backend of this name. Only `auto` falls back, and it records why."""
    if name == "serial":
        return HostBackend("serial", 1)
    if name == "cpu":
        return HostBackend("cpu", threads or available_cores())
    if name == "cuda":
        return CudaBackend()
    try:
        backend = open_backend("cuda")
        backend.reason = "a CUDA device was found"
    except InputError as error:
        backend = open_backend("cpu", threads)
        backend.reason = str(error).partition(": ")[0]
    return backend

"""Compiling for a GPU that need not be there."""

from collections.abc import Callable
from typing import Any

from antgpu.backends.base import Backend, Kernel
from antgpu.backends.cubins import Cubin, build_cubin
from antgpu.backends.cuda import CudaBackend
from antgpu.backends.host import HostBackend


class OfflineCuda(HostBackend):
    """Lays arrays out as `cuda` does, and collects the cubins that a run would load. It cannot launch."""

    gang = CudaBackend.gang

    def __init__(self, capability: tuple[int, int]) -> None:
        super().__init__("cuda", threads=1)
        self.capability = capability
        self.cubins: dict[str, Cubin] = {}

    table_shape = staticmethod(CudaBackend.table_shape)

    def compile(self, kernel: Kernel, *arguments: Any) -> None:
        self.cubins[kernel.name] = build_cubin(kernel, arguments, self.capability)

    def prepared(
        self, kernel: Kernel, threads: int, *arguments: Any, heavy: bool = False
    ) -> Callable[[], None]:
        return Backend.prepared(self, kernel, threads, *arguments)

    def launch(self, kernel: Kernel, threads: int, *arguments: Any, **placement: Any) -> None:
        raise RuntimeError("there is no device to launch on")

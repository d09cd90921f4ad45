"""Every call to CuPy: the only code that needs a real GPU. Tests replace `cupy` with a stand-in."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Buffer = Any  # a one-dimensional, contiguous cupy.ndarray


def cuda_versions() -> tuple[tuple[int, int], tuple[int, int]]:
    """Those of CuPy's runtime and of the driver, which need no device. CUDA writes 12.4 as 12040."""
    import cupy

    own = cupy.cuda.runtime.runtimeGetVersion()
    driver = cupy.cuda.runtime.driverGetVersion()
    return (own // 1000, own % 1000 // 10), (driver // 1000, driver % 1000 // 10)


class Device:
    """CuPy's current device. All work goes to its default stream, in order."""

    def __init__(self) -> None:
        import cupy

        self._cupy = cupy
        self._device = cupy.cuda.Device()
        properties = cupy.cuda.runtime.getDeviceProperties(self._device.id)
        self.name: str = properties["name"].decode()
        self.capability: tuple[int, int] = properties["major"], properties["minor"]
        self.multiprocessors: int = properties["multiProcessorCount"]
        self.threads_per_multiprocessor: int = properties["maxThreadsPerMultiProcessor"]

    def free_bytes(self) -> int:
        return int(self._device.mem_info[0] + self._cupy.get_default_memory_pool().free_bytes())

    def empty_pool(self) -> None:
        """CuPy keeps freed buffers for later use, which denies their memory to PyTorch and other programs."""
        self._cupy.get_default_memory_pool().free_all_blocks()

    def allocate(self, size: int, zeroed: bool) -> Buffer:
        return (self._cupy.zeros if zeroed else self._cupy.empty)(size, dtype=np.uint8)

    def address(self, buffer: Buffer) -> int:
        return int(buffer.data.ptr)

    def write(self, buffer: Buffer, data: NDArray[np.uint8]) -> None:
        buffer[: data.size].set(data)

    def read(self, buffer: Buffer, size: int) -> NDArray[np.uint8]:
        return np.asarray(buffer[:size].get())

    def argsort(self, buffer: Buffer, count: int, dtype: np.dtype[Any]) -> Buffer:
        return self._cupy.argsort(buffer[: dtype.itemsize * count].view(dtype)).view(np.uint8)

    def load(self, cubin: Path, entry: str) -> Callable[[tuple[int], tuple[int], tuple], None]:
        return self._cupy.RawModule(path=str(cubin)).get_function(entry)

    def synchronize(self) -> None:
        self._device.synchronize()

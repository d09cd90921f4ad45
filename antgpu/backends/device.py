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
    """One device: CuPy's current one, unless another is named. All work goes to its current stream, in order.

    It is made current for each call alone, since PyTorch and the caller share that setting.
    """

    def __init__(self, ordinal: int | None = None) -> None:
        import cupy

        self._cupy = cupy
        self._device = cupy.cuda.Device(ordinal)
        self.ordinal: int = self._device.id
        properties = cupy.cuda.runtime.getDeviceProperties(self.ordinal)
        self.name: str = properties["name"].decode()
        self.capability: tuple[int, int] = properties["major"], properties["minor"]
        self.multiprocessors: int = properties["multiProcessorCount"]
        self.threads_per_multiprocessor: int = properties["maxThreadsPerMultiProcessor"]

    def _current(self) -> Any:
        """A new object each time, since one cannot be entered by two threads."""
        return self._cupy.cuda.Device(self.ordinal)

    def free_bytes(self) -> int:
        with self._current():
            return int(self._device.mem_info[0] + self._cupy.get_default_memory_pool().free_bytes())

    def empty_pool(self) -> None:
        """CuPy keeps freed buffers for later use, which denies their memory to PyTorch and other programs."""
        with self._current():
            self._cupy.get_default_memory_pool().free_all_blocks()

    def allocate(self, size: int, zeroed: bool) -> Buffer:
        with self._current():
            return (self._cupy.zeros if zeroed else self._cupy.empty)(size, dtype=np.uint8)

    def address(self, buffer: Buffer) -> int:
        return int(buffer.data.ptr)

    def write(self, buffer: Buffer, data: NDArray[np.uint8]) -> None:
        with self._current():
            buffer[: data.size].set(data)

    def read(self, buffer: Buffer, size: int) -> NDArray[np.uint8]:
        with self._current():
            return np.asarray(buffer[:size].get())

    def argsort(self, buffer: Buffer, count: int, dtype: np.dtype[Any]) -> Buffer:
        with self._current():
            return self._cupy.argsort(buffer[: dtype.itemsize * count].view(dtype)).view(np.uint8)

    def typed(self, buffer: Buffer, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
        return buffer.view(dtype).reshape(shape)

    def float64_copy(self, array: Any) -> Buffer:
        """Of another library's array. DLPack makes our stream wait for that library's current one."""
        with self._current():
            borrowed = self._cupy.from_dlpack(array)
            self.synchronize()  # and this for any other that it wrote on
            copy = borrowed.astype(np.float64, order="C")
            self.synchronize()  # before its owner may free it
            return copy.ravel().view(np.uint8)

    def load(self, cubin: Path, entry: str) -> Callable[[tuple[int], tuple[int], tuple], None]:
        with self._current():
            return self._cupy.RawModule(path=str(cubin)).get_function(entry)

    def launch(self, function: Callable[..., None], blocks: int, block: int, parameters: tuple) -> None:
        with self._current():
            function((blocks,), (block,), parameters)

    def synchronize(self) -> None:
        self._device.synchronize()

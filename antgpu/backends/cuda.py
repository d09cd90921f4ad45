"""The `cuda` backend."""

import math
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from antgpu.backends.base import WARP, Backend, Kernel, leaves
from antgpu.backends.cubins import build_cubin, type_key
from antgpu.backends.device import Buffer, Device
from antgpu.errors import InputError

INSTALL_HINT = (
    'in a clone of antgpu, run pip install ".[cuda13]" (or ".[cuda12]" if nvidia-smi shows CUDA 12)'
)
MOST_PARAMETER_BYTES = 4096
LARGEST_BLOCK = 128


class CudaArray:
    """A C-ordered array on the device."""

    def __init__(self, buffer: Buffer, address: int, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.buffer, self.shape, self.dtype = buffer, shape, np.dtype(dtype)
        self.flags = SimpleNamespace(writeable=True)
        item = self.dtype.itemsize
        strides = [item * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        # numba's layout of an array argument: owner, parent, size, item size, data, shape, strides.
        self.parameters = tuple(map(np.int64, (0, 0, math.prod(shape), item, address, *shape, *strides)))


def _parameters(arguments: tuple[Any, ...]) -> Iterator[np.generic]:
    for argument in leaves(arguments):
        yield from argument.parameters if isinstance(argument, CudaArray) else (argument,)


def open_device() -> Device:
    """The GPU, or an error that says what is missing and how to get it."""
    packages = {"CuPy": "cupy", "numba-cuda": "numba_cuda"}
    if missing := [name for name, module in packages.items() if not find_spec(module)]:
        raise InputError(f"the cuda backend needs {' and '.join(missing)}: {INSTALL_HINT}")
    try:
        return Device()
    except ImportError as error:
        raise InputError(f"CuPy is installed but does not load: {INSTALL_HINT}") from error
    except RuntimeError as error:
        raise InputError(
            f"no CUDA device was found ({str(error).partition(':')[0]}): "
            "on a machine with an NVIDIA GPU, install a driver for which nvidia-smi shows CUDA 12 or newer"
        ) from error


class CudaBackend(Backend):
    name = "cuda"
    gang = 1

    def __init__(self) -> None:
        self.device = open_device()
        self._loaded: dict[Kernel, Callable[..., None]] = {}
        self._loaded_types: dict[Kernel, str] = {}

    def describe(self) -> str:
        return "{}, sm_{}{}".format(self.device.name, *self.device.capability)

    def free_bytes(self) -> int:
        return self.device.free_bytes()

    def most_workers(self) -> int:
        return self.device.multiprocessors * self.device.threads_per_multiprocessor // 2

    @staticmethod
    def table_shape(slots: int, items: int) -> tuple[int, ...]:
        return math.ceil(slots / WARP), items, WARP

    def _allocate(self, shape: tuple[int, ...], dtype: DTypeLike, zeroed: bool) -> CudaArray:
        buffer = self.device.allocate(math.prod(shape) * np.dtype(dtype).itemsize, zeroed)
        return CudaArray(buffer, self.device.address(buffer), shape, dtype)

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> CudaArray:
        return self._allocate(shape, dtype, zeroed=False)

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> CudaArray:
        return self._allocate(shape, dtype, zeroed=True)

    def upload(self, array: NDArray[Any]) -> CudaArray:
        target = self.empty(array.shape, array.dtype)
        self.write(target, array)
        target.flags.writeable = False
        return target

    def write(self, target: CudaArray, rows: NDArray[Any]) -> None:
        if rows.size:
            self.device.write(target.buffer, np.ascontiguousarray(rows, target.dtype).ravel().view(np.uint8))

    def read(self, source: CudaArray, rows: int | None = None) -> NDArray[Any]:
        shape = source.shape if rows is None else (rows, *source.shape[1:])
        if not (size := math.prod(shape) * source.dtype.itemsize):
            return np.empty(shape, source.dtype)
        return self.device.read(source.buffer, size).view(source.dtype).reshape(shape)

    def argsort(self, values: CudaArray, count: int) -> CudaArray:
        order = self.device.argsort(values.buffer, count)
        return CudaArray(order, self.device.address(order), (count,), np.int64)

    def compile(self, kernel: Kernel, *arguments: Any) -> None:
        if self._loaded_types.get(kernel) == (types := type_key(arguments)):
            return
        cubin = build_cubin(kernel, arguments, self.device.capability, self.on_compile)
        # The driver copies whatever it is given, so a mismatch would corrupt memory without a word.
        sizes = [parameter.itemsize for parameter in _parameters((np.uint32(0), *arguments))]
        if sizes != cubin.parameter_sizes:
            raise RuntimeError(
                f"{kernel.name} takes parameters of {cubin.parameter_sizes} bytes, not {sizes}"
            )
        if 8 * len(sizes) > MOST_PARAMETER_BYTES:
            raise InputError(f"{kernel.name} has too many arrays for a CUDA launch: merge some of them")
        self._loaded[kernel] = self.device.load(cubin.path, cubin.entry)
        self._loaded_types[kernel] = types

    def launch(self, kernel: Kernel, threads: int, *arguments: Any, heavy: bool = False) -> None:
        # Blocks stay one warp wide until there are enough of them to reach every multiprocessor.
        warps = threads // (WARP * 8 * self.device.multiprocessors)
        block = min(LARGEST_BLOCK, WARP * max(1, warps))
        parameters = (np.uint32(threads), *_parameters(arguments))
        self._loaded[kernel]((math.ceil(threads / block),), (block,), parameters)

    def synchronize(self) -> None:
        self.device.synchronize()

    def close(self) -> None:
        """CuPy frees the memory and the modules with their last reference."""

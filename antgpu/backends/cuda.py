"""The `cuda` backend."""

import math
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any
from weakref import WeakSet

import numpy as np
from numpy.typing import DTypeLike, NDArray

from antgpu.backends.base import FULL_WARPS, WARP, Backend, Kernel, LaunchShape, leaves
from antgpu.backends.cubins import build_cubin
from antgpu.backends.device import Buffer, Device, cuda_versions
from antgpu.backends.signatures import array_words, type_of
from antgpu.backends.toolkit import (
    INSTALL_HINT,
    NEWER_DRIVER,
    DeviceUnusable,
    Versions,
    assembler_version,
    mismatch,
    older_driver,
)
from antgpu.backends.waiting import start_detached, wait_for
from antgpu.errors import InputError
from antgpu.kernels.self_test import negate

MOST_PARAMETER_BYTES = 4096
LARGEST_BLOCK = 128
LANE_COUNTS = (1, 2, 4, 8, 16, WARP)
AMPLE_WARPS = 8  # on a multiprocessor, to hide each other's waits for memory
GRACE_SECONDS = 2  # for an interrupted launch to end, before the device is given up
NEGATE = Kernel(negate)
BROKEN_COMPILER = "the CUDA compiler does not work"
BUSY_HINT = "see whether nvidia-smi shows it busy or full, and run antgpu doctor"
NO_DEVICE = ("cudaErrorNoDevice", "cudaErrorInsufficientDriver")


class CudaArray:
    """A C-ordered array on the device."""

    def __init__(self, buffer: Buffer, address: int, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.buffer = buffer
        self.shape = shape
        self.dtype = np.dtype(dtype)
        self.flags = SimpleNamespace(writeable=True)
        self.parameters = tuple(map(np.int64, array_words(address, shape, self.dtype.itemsize)))

    def release(self) -> None:
        """Its address goes too, so that no launch can be given freed memory."""
        del self.buffer, self.parameters


def _parameters(arguments: tuple[Any, ...]) -> Iterator[np.generic]:
    for argument in leaves(arguments):
        yield from argument.parameters if isinstance(argument, CudaArray) else (argument,)


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0] or type(error).__name__


def require_packages() -> None:
    packages = {"CuPy": "cupy", "numba-cuda": "numba_cuda"}
    if missing := [name for name, module in packages.items() if not find_spec(module)]:
        raise DeviceUnusable(f"the cuda backend needs {' and '.join(missing)}", INSTALL_HINT, is_absent=True)


def _why_it_does_not_start(error: RuntimeError) -> DeviceUnusable:
    status = str(error).partition(":")[0]
    if status not in NO_DEVICE:
        return DeviceUnusable(f"CUDA does not start ({first_line(error)})", "check nvidia-smi")
    with suppress(RuntimeError):  # with no driver, CUDA may not even tell its own version
        if fault := older_driver(*cuda_versions()):
            return fault
    fix = f"on a machine with an NVIDIA GPU, {NEWER_DRIVER}, and the extra of that version"
    return DeviceUnusable(f"no CUDA device was found ({status})", fix, is_absent=True)


def open_device(ordinal: int | None = None) -> Device:
    """The GPU, or an error that says what is missing and how to get it."""
    require_packages()
    try:
        return Device(ordinal)
    except ImportError as error:
        raise DeviceUnusable("CuPy is installed but does not load", INSTALL_HINT) from error
    except RuntimeError as error:
        raise _why_it_does_not_start(error) from error


class CudaBackend(Backend):
    name = "cuda"
    gang = 1

    def __init__(self, ordinal: int | None = None) -> None:
        self.device = open_device(ordinal)
        self.cuda_ordinal = self.device.ordinal
        self._loaded: dict[Kernel, Callable[..., None]] = {}
        self._loaded_types: dict[Kernel, Hashable] = {}
        self._arrays: WeakSet[CudaArray] = WeakSet()
        self._unpausable: list[Future[None]] = []  # the last launch, if it runs a user's function

    def versions(self) -> Versions:
        return Versions(assembler_version(), *cuda_versions(), self.device.capability)

    def _mismatch(self) -> DeviceUnusable | None:
        with suppress(Exception):  # a broken toolkit may not even tell its version
            return mismatch(self.versions())
        return None

    @contextmanager
    def _diagnosing(self, cause: str = "the GPU cannot be used", fix: str = BUSY_HINT) -> Iterator[None]:
        """Turn whatever the driver or the toolkit raises into its likely cause."""
        try:
            yield
        except DeviceUnusable:
            raise
        except InputError as error:  # the compiler refuses a device that is too old, as it does bad code
            raise self._mismatch() or error from error.__cause__
        except Exception as error:
            raise self._mismatch() or DeviceUnusable(f"{cause} ({first_line(error)})", fix) from error

    def test_itself(self) -> None:
        """Do once each thing that a run needs, since a device that exists may be busy, full or too old."""
        with self._diagnosing():
            values = self.empty((3,), np.float32)
            self.write(values, np.array([1, 3, 2]))
            try:
                self.compile(NEGATE, values)
            except DeviceUnusable:
                raise
            except InputError as error:
                raise DeviceUnusable(f"{BROKEN_COMPILER} ({error})", INSTALL_HINT) from error
            self.launch(NEGATE, 3, values)
            if self.read(self.argsort(values, 3)).tolist() != [1, 2, 0]:
                raise RuntimeError("it computes wrongly")

    def describe(self) -> str:
        return "{}, sm_{}{}".format(self.device.name, *self.device.capability)

    def free_bytes(self) -> int:
        with self._diagnosing():
            return self.device.free_bytes()

    def most_workers(self, shape: LaunchShape = FULL_WARPS) -> int:
        threads = self.device.multiprocessors * self.device.threads_per_multiprocessor // 2
        return threads // WARP * shape.lanes

    def launch_shapes(self, jobs: int) -> list[LaunchShape]:
        wanted = jobs / (AMPLE_WARPS * self.device.multiprocessors)
        likeliest = next((lanes for lanes in LANE_COUNTS if lanes >= wanted), WARP)
        by_nearness = sorted(LANE_COUNTS, key=lambda lanes: abs(math.log2(lanes / likeliest)))
        return [LaunchShape(lanes, block) for lanes in by_nearness for block in (WARP, LARGEST_BLOCK)]

    @staticmethod
    def table_shape(slots: int, items: int, shape: LaunchShape = FULL_WARPS) -> tuple[int, ...]:
        return math.ceil(slots / shape.lanes), items, shape.lanes

    def _array_in(self, buffer: Buffer, shape: tuple[int, ...], dtype: DTypeLike) -> CudaArray:
        array = CudaArray(buffer, self.device.address(buffer), shape, dtype)
        self._arrays.add(array)
        return array

    def _allocate(self, shape: tuple[int, ...], dtype: DTypeLike, zeroed: bool) -> CudaArray:
        with self._diagnosing():
            buffer = self.device.allocate(math.prod(shape) * np.dtype(dtype).itemsize, zeroed)
        return self._array_in(buffer, shape, dtype)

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
        if wait(self._unpausable, GRACE_SECONDS).not_done:
            raise KeyboardInterrupt  # a copy would wait for the abandoned launch, perhaps forever
        shape = source.shape if rows is None else (rows, *source.shape[1:])
        if not (size := math.prod(shape) * source.dtype.itemsize):
            return np.empty(shape, source.dtype)
        return self.device.read(source.buffer, size).view(source.dtype).reshape(shape)

    def argsort(self, values: CudaArray, count: int) -> CudaArray:
        order = self.device.argsort(values.buffer, count, values.dtype)
        return self._array_in(order, (count,), np.int64)

    def compile(self, kernel: Kernel, *arguments: Any) -> None:
        if self._loaded_types.get(kernel) == (types := type_of(arguments)):
            return
        with self._diagnosing(BROKEN_COMPILER, INSTALL_HINT):
            cubin = build_cubin(kernel, arguments, self.device.capability)
        # The driver copies whatever it is given, so a mismatch would corrupt memory without a word.
        sizes = [parameter.itemsize for parameter in _parameters((np.uint32(0), np.uint32(0), *arguments))]
        if sizes != cubin.parameter_sizes:
            raise RuntimeError(
                f"{kernel.name} takes parameters of {cubin.parameter_sizes} bytes, not {sizes}"
            )
        if 8 * len(sizes) > MOST_PARAMETER_BYTES:
            raise InputError(f"{kernel.name} has too many arrays for a CUDA launch: merge some of them")
        with self._diagnosing():
            self._loaded[kernel] = self.device.load(cubin.path, cubin.entry)
        self._loaded_types[kernel] = types

    def _usual_shape(self, threads: int) -> LaunchShape:
        """Blocks stay one warp wide until there are enough of them to reach every multiprocessor."""
        warps = threads // (WARP * AMPLE_WARPS * self.device.multiprocessors)
        return LaunchShape(WARP, min(LARGEST_BLOCK, WARP * max(1, warps)))

    def launch(
        self,
        kernel: Kernel,
        threads: int,
        *arguments: Any,
        heavy: bool = False,
        shape: LaunchShape | None = None,
    ) -> None:
        lanes, block = shape or self._usual_shape(threads)
        blocks = math.ceil(threads / (block // WARP * lanes))
        parameters = (np.uint32(threads), np.uint32(lanes), *_parameters(arguments))
        self.device.launch(self._loaded[kernel], blocks, block, parameters)
        if not kernel.pauses:

            def finish(_keep_alive: object = arguments) -> None:
                self.device.synchronize()

            self._unpausable = [start_detached(finish)]
            wait_for(self._unpausable, self.longest_wait)

    # Another library may work on any stream, so each of these waits for the whole device. That costs little,
    # since the host reads a few numbers in each generation anyway.

    def lend(self, shape: tuple[int, ...], dtype: DTypeLike, fill: Callable[[CudaArray], None]) -> Any:
        self.device.synchronize()  # the pool may hand out memory that an earlier borrower is still reading
        array = self.empty(shape, dtype)
        fill(array)
        self.device.synchronize()
        return self.device.typed(array.buffer, shape, array.dtype)

    def borrow(self, array: Any) -> CudaArray:
        return self._array_in(self.device.float64_copy(array), tuple(array.shape), np.float64)

    def synchronize(self) -> None:
        self.device.synchronize()

    def _release(self) -> None:
        """A job or a traceback may still refer to the arrays, so they are emptied, not just dropped."""
        for array in list(self._arrays):
            array.release()
        self._arrays.clear()
        self._loaded.clear()
        self._loaded_types.clear()
        self.device.empty_pool()

    def close(self) -> None:
        """Freeing waits for the device, so after an abandoned launch it is put off until that has ended."""
        if self._unpausable:
            self._unpausable[0].add_done_callback(lambda _: self._release())
        else:
            self._release()

"""The `serial` and `cpu` backends: the same compiled loop, on one thread or several."""

import math
import os
import platform
import weakref
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from numpy.typing import DTypeLike, NDArray

from antgpu.backends.base import FULL_WARPS, GANG, Backend, DeviceArray, Kernel, LaunchShape
from antgpu.backends.machine_code import host_loop
from antgpu.backends.waiting import start_detached, wait_for
from antgpu.text import counted

ALIGNMENT = 64  # bytes. JAX would copy an array that begins anywhere else


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def processor_name() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor() or platform.machine())


def prepared_call(kernel: Kernel, *arguments: Any, threads: int = 1) -> Callable[[], None]:
    """A kernel on one core, on the same NumPy arrays each time, without the cost of passing them."""
    loop, words = host_loop(kernel, arguments)
    return lambda _keep_alive=arguments: loop(0, threads, words)  # type: ignore[misc]


class HostBackend(Backend):
    gang = GANG

    def __init__(self, name: str, threads: int) -> None:
        self.name = name
        self.threads = threads
        # A pool per run, so that no thread or lock is inherited by a fork or shared between callers.
        self._pool = ThreadPoolExecutor(max(1, threads - 1), thread_name_prefix="antgpu")
        self._running: list[Future[None]] = []
        self._lent_memory = np.empty(0, np.uint8)
        self._lent: Callable[[], object] = lambda: None  # the array in that memory, while anything holds it

    def describe(self) -> str:
        return f"{processor_name()}, {counted(self.threads, 'thread')}"

    def free_bytes(self) -> int:
        return int(psutil.virtual_memory().available)

    def most_workers(self, shape: LaunchShape = FULL_WARPS) -> int:
        return self.threads

    def table_shape(self, slots: int, items: int, shape: LaunchShape = FULL_WARPS) -> tuple[int, ...]:
        return slots, items

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        return np.empty(shape, dtype)

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        return np.zeros(shape, dtype)

    def upload(self, array: NDArray[Any]) -> NDArray[Any]:
        view = np.ascontiguousarray(array).view()
        view.flags.writeable = False
        return view

    def write(self, target: NDArray[Any], rows: NDArray[Any]) -> None:
        target[: len(rows)] = rows

    def read(self, source: NDArray[Any], rows: int | None = None) -> NDArray[Any]:
        return source[:rows].copy()

    def on_host(self, group: Any) -> AbstractContextManager[Any]:
        return nullcontext(group)

    def argsort(self, values: NDArray[Any], count: int) -> NDArray[Any]:
        if values.dtype == np.float64:
            return values[:count].argsort(kind="stable")
        # Sorting (value, index) as one integer uses NumPy's vector sort, which a stable sort does not.
        bits = values[:count].view(np.int32)
        keys = (bits ^ ((bits >> 31) & 0x7FFFFFFF)).astype(np.int64) << 32
        keys |= np.arange(count)
        keys.sort()
        return keys & 0xFFFFFFFF

    def compile(self, kernel: Kernel, *arguments: Any) -> None:
        host_loop(kernel, arguments)

    def launch(
        self,
        kernel: Kernel,
        threads: int,
        *arguments: Any,
        heavy: bool = False,
        shape: LaunchShape | None = None,
    ) -> None:
        loop, words = host_loop(kernel, arguments)
        count = min(self.threads, threads) if heavy else 1
        chunks = list(pairwise(threads * chunk // count for chunk in range(count + 1)))

        def run(start: int, stop: int, _keep_alive: object = arguments) -> None:
            loop(start, stop, words)

        if kernel.pauses:
            self._running = [self._pool.submit(run, *chunk) for chunk in chunks[1:]]
            run(*chunks[0])
            self.synchronize()
        else:
            wait_for([start_detached(partial(run, *chunk)) for chunk in chunks])

    def prepared(
        self, kernel: Kernel, threads: int, *arguments: Any, heavy: bool = False
    ) -> Callable[[], None]:
        if heavy and self.threads > 1:
            return super().prepared(kernel, threads, *arguments, heavy=heavy)
        return prepared_call(kernel, *arguments, threads=threads)

    def run(self, kernel: Kernel, threads: int, *arguments: Any, heavy: bool = False) -> None:
        self.launch(kernel, threads, *arguments, heavy=heavy)

    def lend(self, shape: tuple[int, ...], dtype: DTypeLike, fill: Callable[[DeviceArray], None]) -> Any:
        """The last one's memory is used again if it is free, since fresh pages are slow."""
        count = math.prod(shape)
        size = count * np.dtype(dtype).itemsize + ALIGNMENT
        if self._lent() is not None or len(self._lent_memory) < size:
            self._lent_memory = np.empty(size, np.uint8)
        offset = -self._lent_memory.ctypes.data % ALIGNMENT
        # Through a memoryview, so that every view holds this array, and not just the memory behind it.
        flat = np.frombuffer(self._lent_memory.data, dtype, count, offset)
        self._lent = weakref.ref(flat)
        fill(flat.reshape(shape))
        return flat.reshape(shape)

    def synchronize(self) -> None:
        """A launch has finished when it returns, unless it was interrupted."""
        for chunk in self._running:
            chunk.result()

    def close(self) -> None:
        self._pool.shutdown()
        self._lent_memory = np.empty(0, np.uint8)

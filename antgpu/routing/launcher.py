"""Running a kernel once for each of a few long searches, on any backend."""

import math
from time import perf_counter
from typing import Any

import numpy as np

from antgpu.backends import Backend, Kernel
from antgpu.backends.base import leaves, map_arrays
from antgpu.engine.problem import ArraySpec
from antgpu.engine.scorer import adapted_budget, bytes_of
from antgpu.kernels.work_queue import WorkQueue
from antgpu.progress import Tick


class Launcher:
    """A kernel's data and scratch on a backend.

    The kernel is called as `kernel(thread, queue, data, scratch, *arguments)`, again and again until its
    queue is empty. Each launch takes about `launch_seconds`, or as long as one search.
    """

    def __init__(
        self,
        backend: Backend,
        kernel: Kernel,
        data: tuple,
        scratch: tuple,
        searches: int,
        launch_seconds: float = math.inf,
    ) -> None:
        """`scratch` has an ArraySpec for each thread, as a problem's does."""
        self._backend = backend
        self._kernel = kernel
        self._searches = searches
        self._launch_seconds = launch_seconds
        self._shape = backend.launch_shapes(searches)[0]
        self._threads = min(searches, backend.most_workers(self._shape))
        slots = math.prod(backend.table_shape(self._threads, 1, self._shape))
        backend.require_memory(sum(array.nbytes for array in leaves(data)) + slots * bytes_of(scratch))
        self._data = map_arrays(backend.upload, data)
        self._scratch = map_arrays(self._for_each_thread, scratch)
        self._claimed = backend.zeros((1,), np.int64)
        self._budget = 1

    def _for_each_thread(self, spec: ArraySpec) -> Any:
        if not spec.shape:
            return self._backend.zeros((self._threads,), spec.dtype)
        return self._backend.zeros(
            self._backend.table_shape(self._threads, spec.shape[0], self._shape), spec.dtype
        )

    def for_each_search(self, specs: tuple) -> Any:
        """Arrays of zeros on the backend, with a row for each search."""
        self._backend.require_memory(self._searches * bytes_of(specs))
        return map_arrays(lambda spec: self._backend.zeros((self._searches, *spec.shape), spec.dtype), specs)

    def _own_arguments(self, stream: np.uint64) -> tuple:
        queue = WorkQueue(self._claimed, np.int64(self._searches), np.int64(self._budget), stream)
        return queue, self._data, self._scratch

    def compile(self, *arguments: Any) -> None:
        self._backend.compile(self._kernel, *self._own_arguments(np.uint64(0)), *arguments)

    def run(self, stream: np.uint64, *arguments: Any, tick: Tick | None = None) -> None:
        backend = self._backend
        backend.write(self._claimed, np.zeros(1, np.int64))
        finished = 0
        while finished < self._searches:
            if tick:
                tick(finished / self._searches)
            started = perf_counter()
            own = self._own_arguments(stream)
            backend.launch(self._kernel, self._threads, *own, *arguments, heavy=True, shape=self._shape)
            finished = int(backend.read(self._claimed)[0])
            if finished < self._searches:
                self._budget = adapted_budget(self._budget, perf_counter() - started, self._launch_seconds)

"""Other processes that evaluate: on this machine, or on a Dask cluster."""

import os
import uuid
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from antgpu.backends.host import available_cores
from antgpu.engine.cluster import connect, count_threads
from antgpu.engine.measurements import Measurement
from antgpu.errors import InputError, Option
from antgpu.functions.modules import sent_whole
from antgpu.functions.objective import Objective
from antgpu.functions.values import Candidate
from antgpu.functions.worker_process import WorkerDied, WorkerProcess, unpickled
from antgpu.text import counted

THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


class Executor(NamedTuple):
    submit: Callable[[Sequence[Candidate]], "Future[list[Measurement]]"]
    size: Callable[[], int]  # how many evaluations can run at once, which on a cluster may change
    description: str
    death: type[Exception] = WorkerDied  # what a future raises if its worker has died
    backend_name: str = "cpu"


def _pickled(objective: Objective, option: str) -> bytes:
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(objective))
    except Exception as error:
        cause = f"the function cannot be sent to other processes ({error})"
        raise InputError(cause, ": open such things inside it, or leave out ", Option(option)) from error


def _close_all(processes: list[WorkerProcess]) -> None:
    for process in processes:
        process.close()


class ProcessPool:
    """Each call has a process to itself, so that a crash or a timeout costs that call alone."""

    def __init__(self, pickled: bytes, timeout: float | None, environment: dict[str, str]) -> None:
        self._arguments = pickled, timeout, environment
        self._processes: list[WorkerProcess] = []
        self._idle: SimpleQueue[WorkerProcess] = SimpleQueue()
        self.close = weakref.finalize(self, _close_all, self._processes)

    def __reduce__(self) -> tuple[type, tuple]:
        return ProcessPool, self._arguments

    def _new_process(self) -> WorkerProcess:
        process = WorkerProcess(*self._arguments)
        self._processes.append(process)
        return process

    def start(self, count: int) -> None:
        """So that starting up is not taken for a slow evaluation."""
        for process in [self._new_process() for _ in range(count)]:
            process.wait_until_ready()
            self._idle.put(process)

    def __call__(self, candidates: Sequence[Candidate]) -> list[Measurement]:
        try:
            process = self._idle.get_nowait()
        except Empty:
            process = self._new_process()
        try:
            return process.evaluate(candidates)
        finally:
            self._idle.put(process)


@contextmanager
def local_workers(objective: Objective, count: int, timeout: float | None) -> Iterator[Executor]:
    threads = str(max(1, available_cores() // count))
    environment = {name: os.environ.get(name, threads) for name in THREAD_LIMITS}
    pool = ProcessPool(_pickled(objective, "timeout" if count == 1 else "workers"), timeout, environment)
    with ThreadPoolExecutor(count, thread_name_prefix="antgpu") as waiters:
        try:
            pool.start(count)
            yield Executor(
                lambda candidates: waiters.submit(pool, candidates), lambda: count, counted(count, "worker")
            )
        finally:
            pool.close()


def _evaluate_on_dask(
    candidates: Sequence[Candidate], evaluate: Objective | ProcessPool
) -> list[Measurement]:
    return evaluate(candidates)


@contextmanager
def cluster_workers(objective: Objective, scheduler: Any, timeout: float | None) -> Iterator[Executor]:
    """A thread cannot be ended, so with a timeout each of the cluster's threads has a process of its own."""
    with sent_whole():
        pickled = _pickled(objective, "scheduler")
    with connect(scheduler) as client:
        from distributed import KilledWorker

        # A task, not scattered data: the scheduler can make it again if every holder dies.
        key = f"antgpu-function-{uuid.uuid4().hex}"
        make = partial(ProcessPool, pickled, timeout, {}) if timeout else partial(unpickled, pickled)
        on_workers = client.submit(make, key=key)
        description = f"Dask, {counted(count_threads(client), 'thread')}"
        executor = client.get_executor(pure=False)
        try:
            executor.submit(bool, on_workers).result()
            yield Executor(
                submit=lambda candidates: executor.submit(partial(_evaluate_on_dask, candidates), on_workers),
                size=lambda: count_threads(client),
                description=description,
                death=WorkerDied if timeout else KilledWorker,
                backend_name="cluster",
            )
        finally:
            executor.shutdown(wait=False)

"""Other processes that evaluate: on this machine, or on a Dask cluster."""

import os
import signal
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
import psutil

from antgpu.backends.host import available_cores
from antgpu.engine.cluster import connect, count_threads
from antgpu.engine.measurements import Floats, Reading
from antgpu.errors import InputError, Option
from antgpu.problems.functions.objective import Objective
from antgpu.text import counted

ORPHAN_CHECK_SECONDS = 0.5
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


class Workforce(NamedTuple):
    submit: Callable[[Sequence[Floats]], "Future[list[Reading]]"]
    size: Callable[[], int]  # how many evaluations can run at once, which on a cluster may change
    description: str


def _pickled(objective: Objective, option: str) -> bytes:
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(objective))
    except Exception as error:
        cause = f"the function cannot be sent to other processes ({error})"
        raise InputError(cause, ": open such things inside it, or leave out ", Option(option)) from error


def _unpickled(pickled: bytes) -> Objective:
    import cloudpickle

    return cloudpickle.loads(pickled)


# In a worker. If it cannot be unpickled, the first task tries again, where the error can be seen.
_own_objective: dict[str, Any] = {}


def _end_with(parent: int) -> None:
    """A run that is killed outright cannot end its workers."""
    while os.getppid() == parent:
        time.sleep(ORPHAN_CHECK_SECONDS)
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os._exit(1)


def _set_up_worker(pickled: bytes, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the run itself decides what Ctrl-C means
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    _own_objective["pickled"] = pickled
    with suppress(Exception):
        _own_objective["objective"] = _unpickled(pickled)


def _evaluate(rows: Sequence[Floats]) -> list[Reading]:
    objective = _own_objective.get("objective") or _unpickled(_own_objective["pickled"])
    return objective(rows) if len(rows) else []


@contextmanager
def local_workers(objective: Objective, count: int) -> Iterator[Workforce]:
    from loky import ProcessPoolExecutor

    threads = str(max(1, available_cores() // count))
    pool = ProcessPoolExecutor(
        count,
        initializer=_set_up_worker,
        initargs=(_pickled(objective, "workers"), os.getpid()),
        env={name: os.environ.get(name, threads) for name in THREAD_LIMITS},
    )
    try:
        pool.submit(_evaluate, []).result()  # so that starting up is not taken for a slow evaluation
        yield Workforce(lambda rows: pool.submit(_evaluate, rows), lambda: count, counted(count, "worker"))
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def cluster_workers(objective: Objective, scheduler: Any) -> Iterator[Workforce]:
    with connect(scheduler) as client:
        # A task, not scattered data: the scheduler can make it again if every holder dies.
        key = f"antgpu-function-{uuid.uuid4().hex}"
        on_workers = client.submit(_unpickled, _pickled(objective, "scheduler"), key=key)
        description = f"Dask, {counted(count_threads(client), 'thread')}"
        executor = client.get_executor(pure=False)
        try:
            executor.submit(bool, on_workers).result()
            yield Workforce(
                lambda rows: executor.submit(Objective.__call__, on_workers, np.array(rows)),
                lambda: count_threads(client),
                description,
            )
        finally:
            executor.shutdown(wait=False)

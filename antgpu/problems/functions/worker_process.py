"""One process that evaluates, and is replaced if it dies or takes too long."""

import multiprocessing
import os
import re
import signal
import threading
import time
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, wait
from contextlib import suppress
from functools import cache
from typing import Any

import psutil

from antgpu.engine.measurements import Reading
from antgpu.problems.functions.objective import Objective
from antgpu.problems.functions.values import Candidate, Failure

ORPHAN_CHECK_SECONDS = 0.5


class WorkerDied(RuntimeError):
    pass


def unpickled(pickled: bytes) -> Objective:
    import cloudpickle

    return cloudpickle.loads(pickled)


# In the worker

_received: list[bytes] = []


def _end_with(parent: int) -> None:
    """A run that is killed outright cannot end its workers."""
    while os.getppid() == parent:
        time.sleep(ORPHAN_CHECK_SECONDS)
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os._exit(1)


def _set_up(pickled: bytes, parent: int, start_method: str | None) -> None:
    """The run decides what Ctrl-C means. If it reached a worker's children, they would seem to fail."""
    if hasattr(os, "setsid"):
        os.setsid()
    else:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    multiprocessing.set_start_method(start_method, force=True)  # a function's own pools do not know loky's
    _received.append(pickled)


@cache
def _objective() -> Objective:
    """Unpickled in a task, where an error can be seen."""
    return unpickled(*_received)


def _evaluate(candidates: Sequence[Candidate]) -> list[Reading]:
    return _objective()(candidates)


# In the run


class WorkerProcess:
    """For one caller at a time, but `close` may come from any thread."""

    def __init__(self, pickled: bytes, timeout: float | None, environment: dict[str, str]) -> None:
        self._pickled = pickled
        self._timeout = timeout
        self._environment = environment
        self._lock = threading.Lock()
        self._is_closed = False
        self._start()

    def _start(self) -> None:
        from loky import ProcessPoolExecutor

        arguments = self._pickled, os.getpid(), multiprocessing.get_start_method(allow_none=True)
        self._executor: Any = ProcessPoolExecutor(
            1, initializer=_set_up, initargs=arguments, env=self._environment
        )
        self._ready = self._executor.submit(_evaluate, [])

    def _replace(self) -> None:
        with self._lock:
            self._executor.shutdown(kill_workers=True)
            if not self._is_closed:
                self._start()

    def wait_until_ready(self) -> None:
        self._ready.result()

    def evaluate(self, candidates: Sequence[Candidate]) -> list[Reading]:
        from loky.process_executor import TerminatedWorkerError

        self.wait_until_ready()
        try:
            future = self._executor.submit(_evaluate, candidates)
        except BrokenExecutor:  # it died while idle, which is no point's fault
            self._replace()
            return self.evaluate(candidates)
        if wait([future], self._timeout).not_done:
            self._replace()
            return [Failure.because(f"timeout after {self._timeout:g} s")] * len(candidates)
        if isinstance(error := future.exception(), TerminatedWorkerError):
            self._replace()
            status = re.search(r"exit codes of the workers are \{(.+?)\}", str(error))
            raise WorkerDied(status[1] if status else "")
        return future.result()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._executor.shutdown(kill_workers=True)

"""One process that evaluates, and is replaced if it dies or takes too long."""

import faulthandler
import math
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from multiprocessing.connection import Connection
from time import monotonic
from typing import Any, NamedTuple

from antgpu.engine.measurements import Measurement
from antgpu.functions.objective import Objective
from antgpu.functions.process_groups import kill_group, watchdog
from antgpu.functions.values import Candidate, Failure

LIFE_CHECK_SECONDS = 0.2


class WorkerDied(RuntimeError):
    pass


class RemoteTraceback(Exception):
    """The cause of a worker's error, since pickling drops the error's own traceback."""


class _Raised(NamedTuple):
    error: BaseException
    traceback: str


def unpickled(pickled: bytes) -> Objective:
    import cloudpickle

    return cloudpickle.loads(pickled)


# In the worker


def _set_up(connection: Connection, start_method: str | None) -> None:
    """The run decides what Ctrl-C means. If it reached a worker's children, they would seem to fail."""
    if hasattr(os, "setsid"):
        os.setsid()
        # A child that held the pipe open would leave the run waiting in the middle of a message.
        os.set_inheritable(connection.fileno(), False)
        os.register_at_fork(after_in_child=connection.close)
    else:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.stderr:
        faulthandler.enable()
    multiprocessing.current_process().daemon = False  # or the function could start no pool
    multiprocessing.set_start_method(start_method, force=True)  # a function's own pools do not know loky's


def _pickled_error(error: BaseException) -> bytes:
    import cloudpickle

    text = "\n" + "".join(traceback.format_exception(error))
    try:
        pickle.loads(pickled := cloudpickle.dumps(_Raised(error, text)))
    except Exception:  # it holds a lock, say, or its class cannot be called with its `args`
        return pickle.dumps(_Raised(RuntimeError(f"{type(error).__name__}: {error}"), text))
    return bytes(pickled)


def _serve(connection: Connection, pickled: bytes, start_method: str | None) -> None:
    _set_up(connection, start_method)
    objective = cache(partial(unpickled, pickled))  # within a call, whose error the run can show
    with suppress(EOFError, ConnectionError):
        while True:
            candidates = connection.recv()
            try:
                reply = pickle.dumps(objective()(candidates))
            except BaseException as error:
                reply = _pickled_error(error)
            connection.send_bytes(reply)


# In the run

_starting = threading.Lock()


@contextmanager
def _children_allowed() -> Iterator[None]:
    """A daemon, such as a Dask worker, may have none, lest they outlive it. The watchdog sees to that."""
    process = multiprocessing.current_process()
    with _starting:
        was_daemon, process.daemon = process.daemon, False
        try:
            yield
        finally:
            process.daemon = was_daemon


def _kill(process: Any) -> None:
    from loky.backend.utils import kill_process_tree

    if process.is_alive():  # its descendants that have left its group can be found only through it
        kill_process_tree(process)
    kill_group(process.pid)
    process.join()


def _cause_of_death(status: int | None) -> str:
    if status is None:
        return ""
    return f"exit status {status}" if status >= 0 else signal.strsignal(-status) or f"signal {-status}"


class WorkerProcess:
    """For one caller at a time, but `close` may come from any thread."""

    def __init__(self, pickled: bytes, timeout: float | None, environment: dict[str, str]) -> None:
        self._pickled = pickled
        self._timeout = timeout or math.inf
        self._environment = environment
        self._lock = threading.Lock()
        self._is_closed = False
        self._start()

    def _start(self) -> None:
        from loky.backend.process import LokyProcess

        self._connection, far_end = multiprocessing.Pipe()
        arguments = far_end, self._pickled, multiprocessing.get_start_method(allow_none=True)
        # Unlike multiprocessing's, it does not run the user's script again. No exit waits for a daemon.
        self._process = LokyProcess(target=_serve, args=arguments, env=self._environment, daemon=True)
        with ExitStack() as stack, far_end:
            watch = stack.enter_context(watchdog())
            with _children_allowed():
                self._process.start()
            stack.callback(_kill, self._process)
            watch(self._process.pid)
            self._end = stack.pop_all().close
        self._is_ready = False
        self._send([])

    def _replace(self) -> None:
        with self._lock:
            self._end()
            if not self._is_closed:
                self._start()

    def _send(self, candidates: Sequence[Candidate]) -> None:
        with suppress(ConnectionError):  # it has died, as `_receive` will find
            self._connection.send(candidates)

    def _receive(self, seconds: float) -> list[Measurement] | _Raised | None:
        """None if the time runs out. A child forked from C keeps the pipe open, so the process is watched."""
        process, deadline = self._process, monotonic() + seconds
        with suppress(EOFError, OSError):
            while process.is_alive():
                if self._connection.poll(min(LIFE_CHECK_SECONDS, max(0, deadline - monotonic()))):
                    return self._connection.recv()
                if monotonic() >= deadline:
                    return None
        self._replace()
        raise WorkerDied(_cause_of_death(process.exitcode))

    def _measurements(self, count: int, seconds: float) -> list[Measurement]:
        reply = self._receive(seconds)
        if reply is None:
            self._replace()
            return [Failure.because(f"timeout after {seconds:g} s")] * count
        if isinstance(reply, _Raised):
            raise reply.error from RemoteTraceback(reply.traceback)
        return reply

    def wait_until_ready(self) -> None:
        if not self._is_ready:
            self._is_ready = True
            self._measurements(0, math.inf)

    def evaluate(self, candidates: Sequence[Candidate]) -> list[Measurement]:
        if not self._process.is_alive():  # it died while idle, which is no point's fault
            self._replace()
        self.wait_until_ready()
        self._send(candidates)
        return self._measurements(len(candidates), self._timeout)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._end()

"""Waiting for code that cannot be paused, in a way that Ctrl-C can end."""

import math
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from time import monotonic

from antgpu.interrupts import raise_if_received

POLL_SECONDS = 0.2  # Windows does not interrupt a wait that has no timeout


def start_detached(work: Callable[[], None]) -> Future[None]:
    """Run `work` on a thread that does not keep the process alive."""
    outcome: Future[None] = Future()

    def run() -> None:
        try:
            work()
            outcome.set_result(None)
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="antgpu", daemon=True).start()
    return outcome


def wait_for(outcomes: list[Future[None]], seconds: float = math.inf) -> None:
    deadline = monotonic() + seconds
    while wait(outcomes, POLL_SECONDS).not_done:
        raise_if_received()
        if monotonic() > deadline:
            raise TimeoutError(f"a launch took over {seconds:.2g} s")
    for outcome in outcomes:
        outcome.result()

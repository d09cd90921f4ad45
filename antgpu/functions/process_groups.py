"""Ending a process with all that it has started, where the system has groups of processes."""

import os
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

# It is told a group of processes, and kills them if its input then ends without another line.
WATCHDOG = ("/bin/sh", "-c", 'read group && { read _ || kill -s KILL -- "-$group"; }')


def kill_group(leader: int) -> None:
    """The leader itself may have ended already."""
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of zombies
            os.killpg(leader, signal.SIGKILL)


@contextmanager
def watchdog() -> Iterator[Callable[[int], object]]:
    """Gives a function to name a group that must not outlive this process, however that ends."""
    if not hasattr(os, "killpg"):
        yield lambda group: None
        return
    quiet: Any = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(WATCHDOG, stdin=subprocess.PIPE, bufsize=0, start_new_session=True, **quiet) as dog:
        assert dog.stdin
        lifeline = dog.stdin
        yield lambda group: lifeline.write(b"%d\n" % group)
        with suppress(BrokenPipeError):  # a batch system signals every process of a job
            lifeline.write(b"done\n")

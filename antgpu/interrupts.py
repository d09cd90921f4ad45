"""Ctrl-C, and the signals that are made to act like it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]

received = threading.Event()  # stays set, since a library may turn the exception into another


def interrupt(*_: object) -> None:
    received.set()
    raise KeyboardInterrupt


def treat_all_as_ctrl_c() -> None:
    """For the command line. A signal that is ignored, as under nohup, stays so."""
    received.clear()
    for number in SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)


@contextmanager
def interrupts_held() -> Iterator[threading.Event]:
    """The first interrupt only sets the event, so that nothing is left half done. A second acts at once."""
    asked = threading.Event()
    handlers = {number: signal.getsignal(number) for number in SIGNALS}
    held = [number for number in SIGNALS if handlers[number] in (interrupt, signal.default_int_handler)]
    if threading.current_thread() is not threading.main_thread():
        held = []

    def release() -> None:
        for number in held:
            signal.signal(number, handlers[number])

    def hold(*_: object) -> None:
        release()
        asked.set()

    for number in held:
        signal.signal(number, hold)
    try:
        yield asked
    finally:
        release()

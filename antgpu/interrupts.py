"""Ctrl-C, and the signals that are made to act like it."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]

EXIT_STATUS = 130
REPEAT_SECONDS = 0.02

_received: list[signal.Signals] = []


def interrupt(number: int, _: object) -> None:
    _received.append(signal.Signals(number))
    raise KeyboardInterrupt


def _repeat_if_lost(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception that arises in a destructor or in a callback from C, as LLVM makes."""
    if isinstance(lost.exc_value, KeyboardInterrupt) and _received:
        again = threading.Timer(REPEAT_SECONDS, _thread.interrupt_main, _received[-1:])
        again.daemon = True
        again.start()
    elif not _received:  # an interrupt leaves half-built objects, whose destructors complain
        sys.__unraisablehook__(lost)


@contextmanager
def all_as_ctrl_c() -> Iterator[None]:
    """For the command line. A signal that is ignored, as under nohup, stays so."""
    heeded = [number for number in SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    handlers = {number: signal.signal(number, interrupt) for number in heeded}
    sys.unraisablehook = _repeat_if_lost
    try:
        yield
    except Exception:
        if _received:  # a library, above all one being imported, may turn it into another error
            raise KeyboardInterrupt from None
        raise
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        _received.clear()


def raise_if_received() -> None:
    """For code that would blame an error on the user, when a library may have made it of an interrupt."""
    if _received:
        raise KeyboardInterrupt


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

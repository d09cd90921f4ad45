"""Ctrl-C, and the signals that are made to act like it."""

import _thread
import math
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any, TypeVar

T = TypeVar("T")

SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
EXIT_STATUS = 130
ECHO_SECONDS = 0.5  # `timeout` and a closing terminal send their signal twice
REPEAT_SECONDS = 0.02


class _Received:
    """The last signal, if any."""

    number: signal.Signals | None = None
    time = -math.inf
    is_welcome = False  # whether even a first one may cut the work short

    def is_echo(self) -> bool:
        return monotonic() - self.time < ECHO_SECONDS

    def note(self, number: int) -> None:
        self.number = signal.Signals(number)
        self.time = monotonic()

    def forget(self) -> None:
        self.number = None
        self.time = -math.inf


_received = _Received()


def raise_if_received() -> None:
    """Act on an interrupt that was held, or that a library has turned into another error."""
    if _received.number and threading.current_thread() is threading.main_thread():
        raise KeyboardInterrupt


def _interrupt(number: int, _: object) -> None:
    if not _received.is_echo():
        _received.note(number)
        raise KeyboardInterrupt


def _hold(number: int, frame: object) -> None:
    if _received.number or _received.is_welcome:
        _interrupt(number, frame)
    else:
        _received.note(number)


def _repeat_if_lost(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception that arises in a destructor or in a callback from C, as LLVM makes."""
    if not _received.number:  # after an interrupt, the destructors of half-built objects only add noise
        sys.__unraisablehook__(lost)
    elif isinstance(lost.exc_value, KeyboardInterrupt):
        _received.time = -math.inf
        again = threading.Timer(REPEAT_SECONDS, _thread.interrupt_main, [_received.number])
        again.daemon = True
        again.start()


@contextmanager
def _handled_by(handler: Callable[[int, Any], None], numbers: list[int]) -> Iterator[None]:
    earlier = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, own in earlier.items():
            signal.signal(number, own)
        if earlier and _interrupt not in earlier.values():
            _received.forget()


@contextmanager
def all_as_ctrl_c() -> Iterator[None]:
    """For the command line. A signal that is ignored, as under nohup, stays so."""
    sys.unraisablehook = _repeat_if_lost
    numbers = [number for number in SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    with _handled_by(_interrupt, numbers):
        try:
            yield
        except Exception:
            raise_if_received()
            raise


@contextmanager
def interrupts_held() -> Iterator[None]:
    """A first interrupt waits for `raise_if_received`, so nothing is left half done. A second does not."""
    is_main = threading.current_thread() is threading.main_thread()
    usual = (_interrupt, signal.default_int_handler)
    with _handled_by(_hold, [number for number in SIGNALS if is_main and signal.getsignal(number) in usual]):
        yield
        raise_if_received()


def is_inside_evaluation() -> bool:
    """Whether this code was called by `interruptible`."""
    return _received.is_welcome and threading.current_thread() is threading.main_thread()


def interruptible(function: Callable[..., T], *arguments: Any) -> T:
    """Call a user's slow code, which no interrupt should have to wait for."""
    if threading.current_thread() is not threading.main_thread():
        return function(*arguments)
    was_welcome = _received.is_welcome
    _received.is_welcome = True
    try:
        raise_if_received()
        return function(*arguments)
    finally:
        _received.is_welcome = was_welcome

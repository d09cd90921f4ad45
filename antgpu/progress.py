"""How long work says what it is doing. Nobody listens unless a caller asks to, as with logging."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from contextvars import ContextVar
from time import monotonic
from typing import TypeVar

from antgpu.context import setting

T = TypeVar("T")
Tick = Callable[[float], None]  # is told the fraction done, and may raise to abandon the work

QUIET_SECONDS = 0.5  # work that is over sooner is not worth a progress bar
REPORT_SECONDS = 0.1


class Listener:
    """Is told how work is going. This one keeps quiet."""

    def note(self, line: str) -> None: ...

    def advance(self, stage: str, fraction: float, detail: str = "") -> None: ...


_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def listening(listener: Listener) -> AbstractContextManager[None]:
    return setting(_listener, listener)


def is_watched() -> bool:
    return _listener.get() is not None


def note(line: str) -> None:
    if listener := _listener.get():
        listener.note(line)


def advance(stage: str, fraction: float, detail: str = "") -> None:
    if listener := _listener.get():
        listener.advance(stage, fraction, detail)


def part_of(tick: Tick | None, start: float, share: float) -> Tick | None:
    """A tick for a piece of the work that begins at `start` and makes up `share` of it."""
    return tick and (lambda fraction: tick(start + share * fraction))


def tracked(
    items: Iterable[T], stage: str, total: int, size_of: Callable[[T], int] | None = None
) -> Iterator[T]:
    """The items, with progress once they have taken a while. Each counts as 1 of `total`, or its size."""
    due = monotonic() + QUIET_SECONDS
    done = 0
    shown = False
    for item in items:
        yield item
        done += size_of(item) if size_of else 1
        if monotonic() >= due:
            advance(stage, min(1, done / total))
            due = monotonic() + REPORT_SECONDS
            shown = True
    if shown:
        advance(stage, 1)

"""The clock of a run."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter


class Stopwatch:
    """Counts only the time that is spent on the work, so not compiling, saving or drawing."""

    def __init__(self) -> None:
        self._banked = 0.0
        self._since: float | None = None

    @property
    def seconds(self) -> float:
        return self._banked + (0 if self._since is None else perf_counter() - self._since)

    def add(self, seconds: float) -> None:
        self._banked += seconds

    def set(self, seconds: float) -> None:
        self.add(seconds - self.seconds)

    def start(self) -> None:
        self._since = self._since or perf_counter()

    def stop(self) -> None:
        self._banked = self.seconds
        self._since = None

    @contextmanager
    def running(self) -> Iterator[None]:
        self.start()
        try:
            yield
        finally:
            self.stop()

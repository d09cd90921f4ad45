"""Saving a result that is written once, at the end, and that must reach the user whatever the disk does."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from antgpu.errors import cause_of, warn
from antgpu.formats.run_folder import all_or_none, claimed, output_folder
from antgpu.interrupts import interrupts_held


class Delivery:
    """Holds the output folder. A failure to write is raised only on leaving, once the result is printed."""

    def __init__(self, out: Path | None, stem: str, names: tuple[str, ...]) -> None:
        self._request = out, stem
        self._names = names
        self._stack = ExitStack()
        self._folder: Path | None = None
        self._failure: BaseException | None = None

    def __enter__(self) -> Self:
        try:
            with ExitStack() as stack:
                folder = stack.enter_context(output_folder(*self._request))
                stack.enter_context(claimed(folder, self._names))
                self._stack = stack.pop_all()
            self._folder = folder
        except OSError as error:
            warn(f"nothing can be saved ({cause_of(error)}), so the result will only be printed")
            self._failure = error
        return self

    def save(self, write: Callable[[Path], None]) -> Path | None:
        """The folder, if all was written to it. A first interrupt waits for that."""
        if not self._folder:
            return None
        try:
            with interrupts_held() as interrupted, all_or_none(self._folder):
                write(self._folder)
        except OSError as error:
            self._failure = OSError(
                error.errno, f"nothing was saved ({error.strerror or error})", str(self._folder)
            )
            return None
        except KeyboardInterrupt as second:
            self._failure = second
            return None
        if interrupted.is_set():
            self._failure = KeyboardInterrupt()
        return self._folder

    def __exit__(self, kind: object, *_: object) -> None:
        self._stack.close()
        if self._failure and not kind:
            raise self._failure

"""What antgpu raises and warns with."""

import shlex
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from antgpu.context import setting


class Option(NamedTuple):
    """An option that a message points to. Python and the command line each spell it in their own way."""

    name: str
    value: object = None


def as_keyword(option: Option) -> str:
    return f"{option.name}=" if option.value is None else f"{option.name}={option.value!r}"


def as_flag(option: Option) -> str:
    flag = option.name.replace("_", "-")
    if isinstance(option.value, bool):
        return f"--{flag}" if option.value else f"--no-{flag}"
    return f"--{flag}" if option.value is None else f"--{flag} {shlex.quote(str(option.value))}"


def spelled(parts: Sequence[str | Option], spell: Callable[[Option], str]) -> str:
    return "".join(spell(part) if isinstance(part, Option) else str(part) for part in parts)


_source: ContextVar[str | None] = ContextVar("source", default=None)


class _Complaint(Exception):
    """One line about some input.

    Attributes:
        parts: The text, with an `Option` wherever it names one.
        source: The file that it is about, or None.
        line: The line in that file, or None.
    """

    def __init__(self, *parts: str | Option, line: int | None = None) -> None:
        self.parts = parts
        self.source = _source.get()
        self.line = line
        super().__init__(self.spelled(as_keyword))

    def spelled(self, spell: Callable[[Option], str]) -> str:
        text = spelled(self.parts, spell)
        place = ", ".join(filter(None, (self.source, f"line {self.line}" if self.line else None)))
        return f"{place}: {text}" if place else text


class InputError(_Complaint, ValueError):
    """A file, setting or request that cannot be used. The message is one line that names the cause."""


class InputWarning(_Complaint, UserWarning):
    """Input that can be used, but probably does not mean what was intended."""


class UnsavedResult(OSError):
    """A search ended, but its folder could not be written.

    Attributes:
        result: What the function would have returned.
    """

    def __init__(self, cause: OSError, result: Any) -> None:
        super().__init__(cause.errno, f"the result was not saved ({cause.strerror or cause})", cause.filename)
        self.result = result


USERS_NOTE = "antgpu: this arose in your own code, "


def mark_as_users(error: BaseException, place: str) -> None:
    """Say where an error of the user's own code arose. It keeps its type and its traceback."""
    error.add_note(USERS_NOTE + place)


def is_users(error: BaseException) -> bool:
    return any(str(note).startswith(USERS_NOTE) for note in getattr(error, "__notes__", ()))


class WarningLog:
    """A run's warnings, once each, as the command line spells them.

    Attributes:
        paths: Files that a warning may mention. They go by their names, since a summary gets passed on.
    """

    def __init__(self) -> None:
        self.paths: list[Path] = []
        self._texts: dict[str, None] = {}

    @property
    def texts(self) -> list[str]:
        return list(self._texts)

    def extend(self, texts: Iterable[str]) -> None:
        self._texts |= dict.fromkeys(texts)

    def note(self, warning: InputWarning) -> None:
        text = warning.spelled(as_flag)
        paths = [*self.paths, Path(warning.source or "")]
        for path in sorted(paths, key=lambda path: len(str(path)), reverse=True):
            if path.name:
                text = text.replace(str(path), path.name)
        self.extend([text])


_log: ContextVar[WarningLog | None] = ContextVar("log", default=None)
_is_muted: ContextVar[bool] = ContextVar("is_muted", default=False)


def noting_warnings(log: WarningLog) -> AbstractContextManager[None]:
    return setting(_log, log)


def noted_warnings() -> list[str]:
    """Those of the run in progress, with those from before it was resumed."""
    log = _log.get()
    return log.texts if log else []


def warnings_muted() -> AbstractContextManager[None]:
    """For a look at input that may not be used."""
    return setting(_is_muted, True)


def warn(*parts: str | Option, line: int | None = None) -> None:
    if _is_muted.get():
        return
    warning = InputWarning(*parts, line=line)
    if log := _log.get():
        log.note(warning)
    warnings.warn(warning, stacklevel=2)


def cause_of(error: OSError) -> str:
    cause = error.strerror or str(error)
    return f"{error.filename}: {cause}" if error.filename else cause


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Name a file in every error and warning that arises inside."""
    with setting(_source, str(source)):
        try:
            yield
        except OSError as error:
            raise InputError(error.strerror or str(error)) from error

"""Reading users' files, and writing ours so that a crash leaves the old file or the new."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from antgpu.errors import InputError, Option
from antgpu.progress import tracked

LARGEST_INPUT = 10**9
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def is_workbook(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in WORKBOOK_SIGNATURES


def check_input(path: Path) -> None:
    size = path.stat().st_size
    if size > LARGEST_INPUT:
        raise InputError(f"the file has {size / 1e9:.1f} GB, and the limit is {LARGEST_INPUT / 1e9:.0f} GB")
    with path.open("rb") as file:
        if not file.read(1):
            raise InputError("the file is empty")


def _not_text(encoding: str) -> InputError:
    advice = ("save it as UTF-8, or give ", Option("encoding"), ", such as cp1252 or utf-16")
    return InputError(f"this is not {encoding} text: ", *advice)


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """One at a time, so that a large file is never in memory twice."""
    try:
        with path.open(encoding=encoding) as file:
            for line in tracked(file, "Reading", path.stat().st_size, len):
                if "\0" in line:
                    raise _not_text(encoding)
                yield line.removeprefix("\ufeff")  # each of several joined files may have a byte-order mark
    except LookupError:
        raise InputError(f"there is no text encoding called {encoding!r}") from None
    except UnicodeError:
        raise _not_text(encoding) from None


def read_text(path: Path, encoding: str = "utf-8") -> str:
    check_input(path)
    text = "".join(read_lines(path, encoding))
    if not text.strip():
        raise InputError("the file is empty")
    return text


def read_toml(path: Path, encoding: str = "utf-8") -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, encoding))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"not valid TOML: {error}") from None


@contextmanager
def replacing(path: Path, mode: str = "w") -> Iterator[IO[Any]]:
    """Write a draft, and give it the file's name only once it is whole and on the disk."""
    draft = path.with_name(f".{path.name}.draft")
    options: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
    try:
        with draft.open(mode, **options) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

"""Standard output and standard error, made fit for a long run."""

import io
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

STANDARD_DESCRIPTORS = 3


class _LossyStream:
    """Progress is not worth a run: what cannot be written to this stream is lost in silence."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        with suppress(OSError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _fill_closed_descriptors() -> None:
    """Or the next file to be opened would take one's number, and get what libraries print."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) < STANDARD_DESCRIPTORS:
        pass
    os.close(descriptor)


def prepare_streams() -> None:
    _fill_closed_descriptors()
    sys.stderr = _LossyStream(sys.stderr or Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show

"""Named arrays plus JSON, in one NumPy archive with no pickles."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError
from antgpu.formats.files import replacing

RUN_FORMAT = 1
TRAINING_FORMAT = 2
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    NotImplementedError,
    RuntimeError,
    TypeError,
    ValueError,
    OSError,
)


def check_format(path: Path, version: int, newest: int) -> None:
    if version > newest:
        raise InputError(
            f"{path} is in a newer format ({version}) than this antgpu reads ({newest}): upgrade it"
        )


def write_archive(
    path: Path, version: int, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> None:
    text = json.dumps({"format": version, **header})
    with replacing(path, "wb") as file:
        np.savez(file, allow_pickle=False, header=np.frombuffer(text.encode(), np.uint8), **arrays)


@contextmanager
def read_archive(
    path: Path, newest: int, remedy: str
) -> Iterator[tuple[dict[str, Any], dict[str, NDArray[Any]]]]:
    """The header and the arrays. If the caller trips over them, the file is named as damaged too."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False, max_header_size=100_000) as archive:
            if archive.zip.testzip():
                raise zipfile.BadZipFile
            header = json.loads(archive["header"].tobytes())
            check_format(path, header["format"], newest)
            arrays = {name: archive[name] for name in archive if name != "header"}
        yield header, arrays
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged ({type(error).__name__}): {remedy}") from error

"""Named arrays plus JSON, in one NumPy archive with no pickles."""

import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from antgpu.errors import InputError, is_users
from antgpu.io.files import replacing

FORMAT_VERSION = 3  # of everything in a run folder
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


def _needs_array(value: object) -> bool:
    """Of NumPy's scalars, JSON holds only float64."""
    return isinstance(value, np.ndarray | np.generic) and not isinstance(value, float)


@dataclass(frozen=True)
class State:
    """What something needs to carry on from where it was.

    Attributes:
        values: Anything that JSON can hold.
        arrays: NumPy arrays, by name.
    """

    values: Mapping[str, Any] = field(default_factory=dict)
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)

    def __or__(self, other: "State") -> "State":
        return State({**self.values, **other.values}, {**self.arrays, **other.arrays})

    @classmethod
    def of(cls, values: Mapping[str, Any], parts: Mapping[str, "State"]) -> "State":
        """Some values, with other states by name."""
        state = cls(values)
        for name, part in parts.items():
            state |= part.named(name)
        return state

    @classmethod
    def of_attributes(cls, owner: object, names: Iterable[str]) -> "State":
        """Each is an array or a value, and is stored under its name without any leading underscore."""
        own = {name.lstrip("_"): getattr(owner, name) for name in names}
        arrays = {key: np.array(it) for key, it in own.items() if _needs_array(it)}
        return cls({key: it for key, it in own.items() if key not in arrays}, arrays)

    def set_attributes(self, owner: object, names: Iterable[str]) -> None:
        for name in names:
            key = name.lstrip("_")
            setattr(owner, name, self.arrays[key].copy()[()] if key in self.arrays else self.values[key])

    def named(self, name: str) -> "State":
        """This state as a part of a larger one."""
        return State({name: self.values}, {f"{name}/{key}": array for key, array in self.arrays.items()})

    def part(self, name: str) -> "State":
        """What was `named`."""
        prefix = f"{name}/"
        arrays = {key.removeprefix(prefix): it for key, it in self.arrays.items() if key.startswith(prefix)}
        return State(self.values.get(name, {}), arrays)


def check_format(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} is in a newer format ({version}) than this antgpu reads ({FORMAT_VERSION}): upgrade it"
        )


def write_arrays(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    """As `numpy.savez` does, which would take an array called `file` for its own argument."""
    with replacing(path, "wb") as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def write_archive(path: Path, state: State) -> None:
    header = json.dumps({"format": FORMAT_VERSION, **state.values}).encode()
    write_arrays(path, {"header": np.frombuffer(header, np.uint8), **state.arrays})


@contextmanager
def naming_damage(path: Path, remedy: str) -> Iterator[None]:
    """Code that trips over what an archive holds has found it damaged."""
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        if is_users(error):
            raise
        raise InputError(f"{path} is damaged ({type(error).__name__}): {remedy}") from error


def read_archive(path: Path) -> State:
    """To be called under `naming_damage`."""
    with path.open("rb") as file, np.load(file, allow_pickle=False, max_header_size=100_000) as archive:
        if archive.zip.testzip():
            raise zipfile.BadZipFile
        values = json.loads(archive["header"].tobytes())
        check_format(path, values["format"])
        return State(values, {name: archive[name] for name in archive if name != "header"})

"""A run folder: its files and its lock."""

import json
import math
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from antgpu.errors import InputError, Option
from antgpu.io.files import replacing
from antgpu.text import command_line

SCENARIO = "scenario.toml"
CHECKPOINT = "checkpoint.npz"
HISTORY = "history.csv"
RESULTS = "results.csv"
CONVERGENCE = "convergence.png"
SUMMARY = "summary.json"
WARNINGS = "warnings.json"
COMMON_FILES = (SCENARIO, CHECKPOINT, HISTORY, RESULTS, CONVERGENCE, SUMMARY, WARNINGS)
PICTURE_SUFFIXES = (".png", ".pdf", ".svg")
LOCK = ".lock"
RUNS = Path("runs")


class FreshFolder(NamedTuple):
    """Stands for a new folder under `runs/`."""

    stem: str

    def make(self, home: Path) -> Path:
        """No other run has it, even one that started in the same second."""
        name = f"{self.stem}-{datetime.now():%Y%m%d-%H%M%S}"
        (home / RUNS).mkdir(exist_ok=True)
        for attempt in count(1):
            folder = home / RUNS / (name if attempt == 1 else f"{name}-{attempt}")
            try:
                folder.mkdir()
            except FileExistsError:
                continue
            break
        return folder


def check_is_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder")


def _subfolders(folder: Path, own_files: Sequence[str]) -> set[Path]:
    return {(folder / name).parent for name in own_files} - {folder}


def check_unused(folder: Path, own_files: Sequence[str]) -> None:
    for each in folder, *_subfolders(folder, own_files):
        check_is_folder(each)
    if taken := [
        str(path.relative_to(folder)) for name in (*COMMON_FILES, *own_files) for path in folder.glob(name)
    ]:
        resume = f", or continue it with `{command_line('resume', folder)}`" if SCENARIO in taken else ""
        message = f"{folder} already holds {taken[0]}, and is never overwritten: choose another "
        raise InputError(message, Option("out"), resume)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system releases the lock when its process ends, however that happens."""
    try:
        lock = FileLock(folder / LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder} is in use by another antgpu run") from None
    with lock:
        yield


@contextmanager
def claimed(out: Path | FreshFolder, own_files: Sequence[str], home: Path = Path()) -> Iterator[Path]:
    """Make and lock a folder for new results. A fresh one goes again if nothing is left in it."""
    folder = out.make(home) if isinstance(out, FreshFolder) else home / out
    check_unused(folder, own_files)
    folder.mkdir(parents=True, exist_ok=True)
    new_subfolders = [path for path in _subfolders(folder, own_files) if not path.exists()]
    try:
        with locked(folder):
            check_unused(folder, own_files)  # another run may have come and gone meanwhile
            yield folder
    finally:
        for path in new_subfolders:
            with suppress(OSError):  # it goes only if it is empty
                path.rmdir()
        if isinstance(out, FreshFolder) and {path.name for path in folder.glob("*")} <= {LOCK}:
            shutil.rmtree(folder, ignore_errors=True)


def run_files(folder: Path, own_files: Sequence[str]) -> Iterator[Path]:
    """Those that exist, pictures in every format. A name may be a pattern, and lie in a subfolder."""
    for name in (*COMMON_FILES, *own_files):
        for suffix in PICTURE_SUFFIXES if name.endswith(".png") else [Path(name).suffix]:
            yield from folder.glob(str(Path(name).with_suffix(suffix)))


def json_text(value: Any) -> str:
    """Strict JSON: infinities and NaN become null."""

    def finite(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: finite(member) for key, member in item.items()}
        if isinstance(item, list | tuple):
            return [finite(member) for member in item]
        return None if isinstance(item, float) and not math.isfinite(item) else item

    return json.dumps(finite(value), indent=2)


def summary_of(result: Any, warnings: list[str]) -> dict[str, Any]:
    """What summary.json holds, and `--json` prints."""
    return {**result.summary(), "warnings": warnings}


def write_summary(folder: Path, summary: dict[str, Any]) -> None:
    """To be written last, since it marks the results as complete."""
    with replacing(folder / SUMMARY) as file:
        file.write(json_text(summary) + "\n")


@contextmanager
def naming_lost_results(path: Path) -> Iterator[None]:
    """For reading a file that can be made again from the rest of its run folder."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, OSError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is damaged: `{command_line('resume', path.parent)}` writes it again"
        ) from error

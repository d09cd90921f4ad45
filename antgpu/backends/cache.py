"""Compiled code on disk, under a hash of all that went into it. A damaged entry is built again."""

import atexit
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Mapping
from functools import cache
from importlib import metadata
from pathlib import Path

CHECKSUM = "sha256"

Files = Mapping[str, bytes]


@cache
def passing_folder() -> Path:
    """A folder that lasts as long as this process."""
    folder = tempfile.mkdtemp(prefix="antgpu-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def lasting_folder() -> Path:
    root = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    try:
        folder = Path(root).expanduser() / "antgpu"
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):  # read-only, or a user with no home
        return passing_folder()
    return folder if os.access(folder, os.W_OK) else passing_folder()


@cache
def versions(*packages: str) -> str:
    found = (each for name in packages for each in metadata.distributions(name=name))
    return " ".join(f"{each.name}={each.version}" for each in found)


def _checksum(files: Files) -> bytes:
    digest = hashlib.sha256()
    for name in sorted(files):
        digest.update(f"{name} {len(files[name])}".encode())
        digest.update(files[name])
    return digest.hexdigest().encode()


def _is_whole(entry: Path) -> bool:
    try:
        files = {path.name: path.read_bytes() for path in entry.iterdir()}
    except OSError:
        return False
    return files.pop(CHECKSUM, None) == _checksum(files)


def _store(entry: Path, files: Files) -> None:
    """The entry appears whole or not at all, and stays so if another process got there first."""
    with tempfile.TemporaryDirectory(dir=entry.parent) as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        for name, content in {**files, CHECKSUM: _checksum(files)}.items():
            (draft / name).write_bytes(content)
        if not _is_whole(entry):
            if entry.exists():
                entry.rename(Path(scratch, "damaged"))
            draft.rename(entry)


def cached(name: str, key: str, build: Callable[[], Files], lasting: bool = True) -> Path:
    """A folder with the files that `build` gives. It is called only if `key` has no whole entry."""
    folder_name = f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:20]}"
    entries = [passing_folder() / folder_name]
    if lasting:
        entries.insert(0, lasting_folder() / folder_name)
    if whole := next(filter(_is_whole, entries), None):
        return whole
    files = build()
    try:
        _store(entries[0], files)
    except OSError:  # a full disk, or another user's files, must not stop a run
        _store(entries[-1], files)
        return entries[-1]
    return entries[0]

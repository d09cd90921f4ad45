"""Compiled CUDA kernels, kept on disk under a hash of all that went into them."""

import atexit
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module, metadata
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from antgpu.backends.base import Kernel, map_arrays
from antgpu.backends.bind import fingerprint

PTX, CUBIN, REPORT = "kernel.ptx", "kernel.cubin", "report.txt"
# Newer devices assemble the same PTX, so the code that the tests run is the code that every device gets.
PTX_CAPABILITY = (7, 5)
_TOOLCHAIN = re.compile(r"numba|llvmlite|nvidia-(nvvm|nvjitlink|cuda-nvcc)")


@dataclass(frozen=True)
class Cubin:
    """A folder with a kernel's machine code and the assembler's report, inside the folder of its PTX."""

    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / CUBIN

    @property
    def ptx(self) -> str:
        return (self.folder.parent / PTX).read_text()

    @property
    def entry(self) -> str:
        """The kernel's mangled name, which changes from one compilation to the next."""
        return str(re.findall(r"\.entry\s+([\w$]+)", self.ptx)[0])

    @property
    def parameter_sizes(self) -> list[int]:
        declarations = self.ptx.partition(".entry")[2].partition(")")[0]
        return [int(bits) // 8 for bits in re.findall(r"\.param \.[a-z](\d+)", declarations)]

    @property
    def registers(self) -> int:
        return self._reported(r"Used (\d+) registers")

    @property
    def spilled_bytes(self) -> int:
        return self._reported(r"(\d+) bytes spill stores")

    @property
    def stack_bytes(self) -> int:
        return self._reported(r"(\d+) bytes stack frame")

    def _reported(self, pattern: str) -> int:
        return max(map(int, re.findall(pattern, (self.folder / REPORT).read_text())))


@cache
def _passing_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="antgpu-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _lasting_folder() -> Path:
    root = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    folder = Path(root) / "antgpu"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return _passing_folder()
    return folder if os.access(folder, os.W_OK) else _passing_folder()


@cache
def _toolchain() -> str:
    packages = sorted(
        f"{d.name} {d.version}" for d in metadata.distributions() if _TOOLCHAIN.match(d.name or "")
    )
    return f"{packages}{Path(__file__).with_name('cuda_compiler.py').read_text()}"


@lru_cache(maxsize=64)
def _source_hash(kernel: Kernel) -> str:
    return fingerprint(kernel.function)


def type_key(value: Any) -> str:
    if isinstance(value, tuple):
        return f"{getattr(value, '_fields', '')}({','.join(map(type_key, value))})"
    return f"{value.dtype}{len(value.shape)}{value.flags.writeable}"


def _cached(folder: Path, make: Callable[[], dict[str, bytes]]) -> Path:
    """A folder of the files that `make` gives, which appears whole or not at all."""
    if not folder.exists():
        files, draft = make(), Path(tempfile.mkdtemp(dir=folder.parent))
        for name, content in files.items():
            (draft / name).write_bytes(content)
        try:
            draft.rename(folder)
        except OSError:  # another process got there first
            shutil.rmtree(draft)
    return folder


def build_cubin(
    kernel: Kernel,
    arguments: tuple[Any, ...],
    capability: tuple[int, int],
    on_compile: Callable[[], None] | None = None,
) -> Cubin:
    """The kernel compiled for arguments like these. Arrays need `shape`, `dtype` and `flags`."""
    ptx_capability = min(capability, PTX_CAPABILITY)
    key = f"{_source_hash(kernel)}{type_key(arguments)}{ptx_capability}{_toolchain()}"
    root = _lasting_folder() if kernel.cache else _passing_folder()
    folder = root / f"{kernel.name}-{hashlib.sha256(key.encode()).hexdigest()[:20]}"

    def compiler() -> ModuleType:
        if on_compile:
            on_compile()
        return import_module("antgpu.backends.cuda_compiler")

    def compiled() -> dict[str, bytes]:
        return {PTX: compiler().compile_ptx(kernel, map_arrays(_example, arguments), ptx_capability).encode()}

    def assembled() -> dict[str, bytes]:
        cubin, report = compiler().assemble((folder / PTX).read_text(), capability)
        return {CUBIN: cubin, REPORT: report.encode()}

    return Cubin(_cached(_cached(folder, compiled) / "sm_{}{}".format(*capability), assembled))


def _example(array: Any) -> Any:
    example = np.empty((0,) * len(array.shape), array.dtype)
    example.flags.writeable = array.flags.writeable
    return example

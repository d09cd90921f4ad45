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
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from antgpu.backends.base import Kernel, map_arrays
from antgpu.backends.bind import fingerprint

_TOOLCHAIN = re.compile(r"numba|llvmlite|nvidia-(nvvm|nvjitlink|cuda-nvcc)")


@dataclass(frozen=True)
class Cubin:
    """A folder with a kernel's machine code, the PTX that it came from, and the assembler's report."""

    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / "kernel.cubin"

    @property
    def ptx(self) -> str:
        return (self.folder / "kernel.ptx").read_text()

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
        return max(map(int, re.findall(pattern, (self.folder / "report.txt").read_text())))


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


def build_cubin(
    kernel: Kernel,
    arguments: tuple[Any, ...],
    capability: tuple[int, int],
    on_compile: Callable[[], None] | None = None,
) -> Cubin:
    """The kernel compiled for arguments like these. Arrays need `shape`, `dtype` and `flags`."""
    key = f"{_source_hash(kernel)}{type_key(arguments)}{capability}{_toolchain()}"
    root = _lasting_folder() if kernel.cache else _passing_folder()
    folder = root / f"{kernel.name}-{hashlib.sha256(key.encode()).hexdigest()[:20]}"
    if not folder.exists():
        if on_compile:
            on_compile()
        from antgpu.backends import cuda_compiler

        ptx = cuda_compiler.compile_ptx(kernel, map_arrays(_example, arguments), capability)
        cubin, report = cuda_compiler.assemble(ptx, capability)
        draft = Path(tempfile.mkdtemp(dir=root))
        (draft / "kernel.cubin").write_bytes(cubin)
        (draft / "kernel.ptx").write_text(ptx)
        (draft / "report.txt").write_text(report)
        try:
            draft.rename(folder)
        except OSError:  # another process got there first
            shutil.rmtree(draft)
    return Cubin(folder)


def _example(array: Any) -> Any:
    example = np.empty((0,) * len(array.shape), array.dtype)
    example.flags.writeable = array.flags.writeable
    return example

"""A kernel compiled for a CUDA device."""

import re
import shutil
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from antgpu.backends.base import Kernel, announce_compiling
from antgpu.backends.cache import Files, cached, passing_folder, versions
from antgpu.backends.cache_keys import cache_key
from antgpu.backends.signatures import examples_of
from antgpu.backends.toolkit import DeviceUnusable

PTX = "kernel.ptx"
CUBIN = "kernel.cubin"
REPORT = "report.txt"
# Newer devices assemble the same PTX, so the code that the tests run is the code that every device gets.
PTX_CAPABILITY = (7, 5)
COMPILER_MODULES = ("backends.cuda_compiler",)
TOOLCHAIN = (
    "numba",
    "numba-cuda",
    "llvmlite",
    "cuda-bindings",
    "nvidia-nvvm",
    "nvidia-nvjitlink",
    "nvidia-cuda-nvcc-cu12",
    "nvidia-nvjitlink-cu12",
)


@dataclass(frozen=True)
class Cubin:
    """A folder with a kernel's machine code, the PTX that it came from, and the assembler's report."""

    folder: Path

    @property
    def path(self) -> Path:
        """In ASCII, since CuPy and the driver need not agree on how any other path is encoded."""
        folder = self.folder
        if not str(folder).isascii():
            folder = shutil.copytree(folder, passing_folder() / folder.name, dirs_exist_ok=True)
        if not str(folder).isascii():
            cause = f"the paths of both the cache and the temporary folder ({folder.parent}) are not ASCII"
            raise DeviceUnusable(cause, "set NUMBA_CACHE_DIR and TMPDIR to folders whose paths are")
        return folder / CUBIN

    @property
    def ptx(self) -> str:
        return (self.folder / PTX).read_text("utf-8")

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
        return max(map(int, re.findall(pattern, (self.folder / REPORT).read_text("utf-8"))))


def _compiler() -> ModuleType:
    announce_compiling()
    return import_module("antgpu.backends.cuda_compiler")


def build_cubin(kernel: Kernel, arguments: tuple[Any, ...], capability: tuple[int, int]) -> Cubin:
    """The kernel compiled for arguments like these. Arrays need `shape`, `dtype` and `flags`."""
    ptx_capability = min(capability, PTX_CAPABILITY)
    key = f"{cache_key(kernel, arguments, COMPILER_MODULES)}{ptx_capability}{versions(*TOOLCHAIN)}"

    def compiled() -> Files:
        return {PTX: _compiler().compile_ptx(kernel, examples_of(arguments), ptx_capability).encode()}

    def assembled() -> Files:
        ptx = (cached(f"{kernel.name}-ptx", key, compiled, kernel.cache) / PTX).read_bytes()
        cubin, report = _compiler().assemble(ptx, capability)
        return {PTX: ptx, CUBIN: cubin, REPORT: report.encode()}

    return Cubin(cached("{}-sm_{}{}".format(kernel.name, *capability), key, assembled, kernel.cache))

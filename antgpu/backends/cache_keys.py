"""All that decides what a kernel compiles to, as text. Stale code is never loaded, since its key differs."""

import os
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from antgpu.backends.base import Kernel
from antgpu.backends.bind import fingerprint
from antgpu.backends.signatures import source_hash, type_of

# What both compilers are built on: how functions are bound, how arguments are passed, and their constants.
SHARED_MODULES = (
    "backends.base",
    "backends.bind",
    "backends.catching",
    "backends.signatures",
    "kernels.primitives",
)
SETTINGS_FILE = ".numba_config.yaml"  # numba reads it from the working directory
SETTINGS = ("NUMBA_", "CUDA_HOME", "CUDA_PATH")  # how the names of such environment variables begin
# These change no code, and process pools set some of them for their workers.
IDLE_SETTINGS = ("NUMBA_CACHE_DIR", "NUMBA_NUM_THREADS", "NUMBA_THREADING_LAYER")


def _settings() -> str:
    """Such as NUMBA_CPU_NAME. They are read here, since numba is imported only to compile."""
    names = [name for name in os.environ if name.startswith(SETTINGS) and name not in IDLE_SETTINGS]
    file = Path(SETTINGS_FILE)
    from_file = file.read_bytes() if file.is_file() else b""
    return repr(([(name, os.environ[name]) for name in sorted(names)], from_file))


def source_of(module: str) -> str:
    """Of one of our modules, which need not be imported."""
    package, _, name = f"antgpu.{module}".rpartition(".")
    return files(package).joinpath(f"{name}.py").read_text("utf-8")


def cache_key(kernel: Kernel, arguments: tuple[Any, ...], compiler_modules: Sequence[str]) -> str:
    """Of the kernel's code, its helpers', its arguments' types, and our compiler's code and settings."""
    substitutes = [(theirs.__name__, fingerprint(ours)) for theirs, ours in kernel.substitutes]
    own = source_hash(kernel), kernel.checked, substitutes, kernel.switched_off, type_of(arguments)
    sources = map(source_of, (*SHARED_MODULES, *compiler_modules))
    return "".join((repr(own), np.__version__, _settings(), *sources))

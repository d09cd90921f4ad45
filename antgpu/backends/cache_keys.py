"""All that decides what a kernel compiles to, as text. Stale code is never loaded, since its key differs."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from antgpu.backends.base import Kernel
from antgpu.backends.bind import fingerprint
from antgpu.backends.signatures import source_hash, type_of

PACKAGE = Path(__file__).parents[1]
# What both compilers are built on: how functions are bound, how arguments are passed, and their constants.
SHARED_FILES = (
    "backends/base.py",
    "backends/bind.py",
    "backends/catching.py",
    "backends/signatures.py",
    "kernels/primitives.py",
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


def cache_key(kernel: Kernel, arguments: tuple[Any, ...], compiler_files: Sequence[str]) -> str:
    """Of the kernel's code, its helpers', its arguments' types, and our compiler's code and settings."""
    substitutes = [(theirs.__name__, fingerprint(ours)) for theirs, ours in kernel.substitutes]
    own = source_hash(kernel), kernel.checked, substitutes, type_of(arguments)
    sources = ((PACKAGE / name).read_text("utf-8") for name in (*SHARED_FILES, *compiler_files))
    return "".join((repr(own), np.__version__, _settings(), *sources))

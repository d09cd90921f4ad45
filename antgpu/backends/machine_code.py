"""A kernel compiled for this CPU. Code from the cache is loaded without importing numba."""

import ctypes
from collections.abc import Hashable
from importlib import import_module
from pathlib import Path
from time import perf_counter
from typing import Any

from llvmlite import binding as llvm

from antgpu.backends.base import Kernel, announce_compiling
from antgpu.backends.cache import Files, cached, versions
from antgpu.backends.cache_keys import cache_key
from antgpu.backends.host_arguments import pack
from antgpu.backends.signatures import examples_of

OBJECT = "kernel.o"
SYMBOL = "symbol"
COMPILER_MODULES = ("backends.host_arguments", "backends.host_compiler", "backends.host_lanes")

# numba's calling convention: a status; room for a result and for an exception; then our own arguments.
_Entry = ctypes.CFUNCTYPE(
    ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p
)
_Room = ctypes.c_void_p * 1
_SUCCESS = (0, -2)  # numba's statuses for a returned value, and for None


class KernelRaised(RuntimeError):
    """Compiled code raised an exception, such as an IndexError under bounds checks."""


class Loop:
    """Runs a range of a kernel's threads, without the GIL."""

    def __init__(self, address: int, owner: object) -> None:
        self._entry = _Entry(address)
        self._owner = owner  # of the memory that holds the code

    def __call__(self, start: int, stop: int, words: bytes) -> None:
        status = self._entry(_Room(), _Room(), start, stop, words)
        if status not in _SUCCESS:
            raise KernelRaised


def _load(entry: Path) -> Loop:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data((entry / OBJECT).read_bytes()))
    engine.finalize_object()
    return Loop(engine.get_function_address((entry / SYMBOL).read_text("utf-8")), engine)


def _toolchain() -> str:
    processor = (
        f"{llvm.get_process_triple()}{llvm.get_host_cpu_name()}{llvm.get_host_cpu_features().flatten()}"
    )
    return processor + versions("numba", "llvmlite")


_compilations: list[float] = []


def compiling_seconds() -> float:
    """So far, in this process."""
    return sum(_compilations)


def _build(kernel: Kernel, arguments: tuple[Any, ...]) -> Loop:
    def compiled() -> Any:
        announce_compiling()
        started = perf_counter()
        code = import_module("antgpu.backends.host_compiler").compile_loop(kernel, examples_of(arguments))
        _compilations.append(perf_counter() - started)
        return code

    def files() -> Files:
        code = compiled()
        return {OBJECT: code.object_code(), SYMBOL: code.symbol.encode()}

    if kernel.cache:
        return _load(
            cached(kernel.name, cache_key(kernel, arguments, COMPILER_MODULES) + _toolchain(), files)
        )
    code = compiled()  # it may refer to this process's memory, so it stays where numba put it
    return Loop(code.address(), code)


_loops: dict[tuple[Kernel, Hashable], Loop] = {}


def host_loop(kernel: Kernel, arguments: tuple[Any, ...]) -> tuple[Loop, bytes]:
    """The kernel's code for these arguments, and the words that pass them to it."""
    types, words = pack(arguments)
    if (kernel, types) not in _loops:
        _loops[kernel, types] = _build(kernel, arguments)
    return _loops[kernel, types], words

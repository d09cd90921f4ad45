"""Compile a kernel to PTX with numba-cuda, and assemble it with nvJitLink. No driver is needed.

This is the only module that imports numba-cuda.
"""

import math
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np

if not hasattr(np, "row_stack"):  # numba-cuda 0.30 needs it; NumPy 2.5 removed it
    np.row_stack = np.vstack  # type: ignore[attr-defined,unused-ignore]

from cuda.bindings import nvjitlink
from llvmlite import ir
from numba import cuda
from numba.cuda import dispatcher, libdevice, types
from numba.cuda.cudadrv import nvvm
from numba.cuda.extending import intrinsic
from numba.cuda.target import CUDATargetContext
from numba.cuda.typing.typeof import typeof

from antgpu.backends.base import WARP, Kernel
from antgpu.backends.bind import Binder
from antgpu.backends.catching import catching_call
from antgpu.backends.compile_errors import explaining
from antgpu.backends.toolkit import older_assembler
from antgpu.kernels import primitives

_SHIM_LOCK = threading.Lock()
_LANES = np.uint32(WARP)
_KNOWN_VERSION = re.compile(r"Unsupported \.version .*current version is '([\d.]+)'")
_STATED_VERSION = re.compile(rb"^\.version .*", re.MULTILINE)
_COMPILER_RELEASE = re.compile(rb"Cuda compilation tools, release (\d+)\.(\d+)")

_helper = cuda.jit(device=True, forceinline=True)
_in_caller = cuda.jit(device=True, inline="always")


def _set_cell(cells: Any, index: Any, value: Any) -> None:
    cells[index] = value


@_helper
def _own_warp() -> Any:
    return np.uint32(np.uint32(cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x) // _LANES)


@_helper
def _own_lane() -> Any:
    return np.uint32(np.uint32(cuda.threadIdx.x) % _LANES)


@intrinsic
def _raises(typing_context: Any, function: Any, arguments: Any) -> Any:
    return catching_call(typing_context, function, arguments, types.boolean)


@intrinsic
def _trap(_: Any) -> Any:
    """End the whole launch, with an error that the host's next call reports."""

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        builder.asm(ir.FunctionType(ir.VoidType(), []), "trap;", "", [], side_effect=True)
        return context.get_dummy_value()

    return types.none(), generate


_PRIMITIVES = {
    primitives.gang_size: _helper(lambda: 1),
    primitives.lane_array: _in_caller(lambda dtype: cuda.local.array(1, dtype)),
    primitives.lane_rows: _in_caller(lambda dtype: cuda.local.array((4, 1), dtype)),
    # A thread has one slot, and a warp one tile. So a single cubin serves every number of lanes.
    primitives.cell: _helper(lambda slot, item: (_own_warp(), item, _own_lane())),
    primitives.column: _in_caller(lambda table, slot: table[_own_warp(), :, _own_lane()]),
    primitives.fetch_and_add: _helper(
        lambda counters, index, amount: cuda.atomic.add(counters, index, amount)
    ),
    primitives.raises: _raises,
    primitives.bits_of: _helper(lambda value: np.uint32(libdevice.float_as_int(value))),
    primitives.float_from: _helper(lambda bits: libdevice.int_as_float(np.int32(bits))),
    primitives.spread: _helper(lambda value: value),
    primitives.lanes_at: _helper(lambda cells, first: cells[first]),
    primitives.set_lanes: _helper(_set_cell),
    # numba-cuda leaves these as floats, where Python and the CPU give integers, so later sums would differ.
    math.floor: _helper(lambda value: np.int64(math.floor(value))),
    math.ceil: _helper(lambda value: np.int64(math.ceil(value))),
    math.trunc: _helper(lambda value: np.int64(value)),
}


@contextmanager
def _shims(capability: tuple[int, int], checks_indexes: bool) -> Iterator[None]:
    compile_ir = nvvm.compile_ir

    def compile_unfused(module: Any, **options: Any) -> Any:
        return compile_ir(module, **options | {"fma": False})

    def device_without_a_driver() -> Any:
        return SimpleNamespace(compute_capability=capability)

    with (
        _SHIM_LOCK,
        patch.object(nvvm, "compile_ir", compile_unfused),
        patch.object(dispatcher, "get_current_device", device_without_a_driver),
        # A function's global arrays would go to constant memory, which holds only 64 KB.
        patch.object(nvvm, "ADDRSPACE_CONSTANT", nvvm.ADDRSPACE_GLOBAL),
        # numba-cuda has numba's code for these checks, but no option that turns it on.
        patch.object(CUDATargetContext, "enable_boundscheck", checks_indexes),
    ):
        yield


def compile_ptx(kernel: Kernel, examples: tuple[Any, ...], capability: tuple[int, int]) -> str:
    """PTX whose parameters are the thread count, a warp's working lanes, and the kernel's own arguments."""
    body = Binder(_helper, _in_caller, _PRIMITIVES, kernel.substitutes, kernel.switched_off).bind(
        kernel.function
    )

    def entry(threads: np.uint32, lanes: np.uint32, arguments: tuple) -> None:
        thread = np.uint32(_own_warp() * lanes + _own_lane())
        is_working = _own_lane() < lanes and thread < threads
        if is_working and _raises(body, (thread, *arguments)):
            _trap()  # or the thread would just return, and what it left would be taken for its result

    with _shims(capability, kernel.checked), explaining("CUDA"):
        count = typeof(np.uint32(0))
        ptx, _ = cuda.compile_ptx(entry, (count, count, typeof(examples)), cc=capability)
    return str(ptx)


class _Refusal(RuntimeError):
    """The assembler's own words."""


def _assemble(ptx: bytes, capability: tuple[int, int]) -> tuple[bytes, str]:
    options = ["-arch=sm_{}{}".format(*capability), "-Xptxas=-v", "-no-cache"]
    link = nvjitlink.create(len(options), options)
    try:
        nvjitlink.add_data(link, nvjitlink.InputType.PTX, ptx, len(ptx), "kernel")
        nvjitlink.complete(link)
        report = bytearray(nvjitlink.get_info_log_size(link))
        nvjitlink.get_info_log(link, report)
        cubin = bytearray(nvjitlink.get_linked_cubin_size(link))
        nvjitlink.get_linked_cubin(link, cubin)
    except nvjitlink.nvJitLinkError as error:
        log = bytearray(nvjitlink.get_error_log_size(link))
        nvjitlink.get_error_log(link, log)
        raise _Refusal(f"the assembler refused the kernel: {log.decode().strip(chr(0))}") from error
    finally:
        nvjitlink.destroy(link)
    return bytes(cubin), report.decode().rstrip("\0")


def _assemble_any_version(ptx: bytes, capability: tuple[int, int]) -> tuple[bytes, str]:
    """NVVM states its newest version of PTX, whatever the code needs, and PyTorch may pin an older assembler.

    So the code is offered again as the version that the assembler knows. It still refuses any newer feature.
    """
    try:
        return _assemble(ptx, capability)
    except _Refusal as refusal:
        if not (known := _KNOWN_VERSION.search(str(refusal))):
            raise
    return _assemble(_STATED_VERSION.sub(f".version {known[1]}".encode(), ptx), capability)


def assemble(ptx: bytes, capability: tuple[int, int]) -> tuple[bytes, str]:
    """The cubin, and the assembler's report on it. Drivers refuse PTX newer than themselves."""
    try:
        return _assemble_any_version(ptx, capability)
    except _Refusal as refusal:
        for major, minor in _COMPILER_RELEASE.findall(ptx):
            if fault := older_assembler(nvjitlink.version(), (int(major), int(minor))):
                raise fault from refusal
        raise

"""Compile a kernel to PTX with numba-cuda, and assemble it with nvJitLink. No driver is needed.

This is the only module that imports numba-cuda.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np

if not hasattr(np, "row_stack"):  # numba-cuda 0.30 needs it; NumPy 2.5 removed it
    np.row_stack = np.vstack  # type: ignore[attr-defined,unused-ignore]

from cuda.bindings import nvjitlink
from numba import cuda
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.cuda import dispatcher, libdevice
from numba.cuda.core import errors as cuda_errors
from numba.cuda.cudadrv import nvvm
from numba.cuda.typing.typeof import typeof

from antgpu.backends.base import WARP, Kernel
from antgpu.backends.bind import Binder
from antgpu.backends.compile_errors import readable
from antgpu.kernels import primitives

_COMPILE_ERRORS = (
    NumbaError,
    UnsupportedBytecodeError,
    cuda_errors.UnsupportedBytecodeError,
    NotImplementedError,
    ValueError,
)
_SHIM_LOCK = threading.Lock()
_LANES = np.uint32(WARP)

_helper = cuda.jit(device=True, forceinline=True)
_in_caller = cuda.jit(device=True, inline="always")


def _set_cell(cells: Any, index: Any, value: Any) -> None:
    cells[index] = value


_PRIMITIVES = {
    primitives.gang_size: _helper(lambda: 1),
    primitives.lane_array: _in_caller(lambda dtype: cuda.local.array(1, dtype)),
    primitives.lane_rows: _in_caller(lambda dtype: cuda.local.array((4, 1), dtype)),
    primitives.cell: _helper(lambda slot, item: (np.uint32(slot) // _LANES, item, np.uint32(slot) % _LANES)),
    primitives.column: _in_caller(lambda table, slot: table[slot // _LANES, :, slot % _LANES]),
    primitives.fetch_and_increment: _helper(lambda counters, index: cuda.atomic.add(counters, index, 1)),
    primitives.bits_of: _helper(lambda value: np.uint32(libdevice.float_as_int(value))),
    primitives.float_from: _helper(lambda bits: libdevice.int_as_float(np.int32(bits))),
    primitives.spread: _helper(lambda value: value),
    primitives.lanes_at: _helper(lambda cells, first: cells[first]),
    primitives.set_lanes: _helper(_set_cell),
}


@contextmanager
def _shims(capability: tuple[int, int]) -> Iterator[None]:
    """Name the architecture without asking a driver, and forbid fused multiply-add."""
    with _SHIM_LOCK:
        compile_ir, get_current_device = nvvm.compile_ir, dispatcher.get_current_device
        nvvm.compile_ir = lambda ir, **options: compile_ir(ir, **{**options, "fma": False})
        dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=capability)
        try:
            yield
        finally:
            nvvm.compile_ir, dispatcher.get_current_device = compile_ir, get_current_device


def compile_ptx(kernel: Kernel, examples: tuple[Any, ...], capability: tuple[int, int]) -> str:
    """PTX whose parameters are the thread count, then the kernel's own arguments."""
    body = Binder(_helper, _in_caller, _PRIMITIVES).bind(kernel.function)

    def entry(threads: np.uint32, arguments: tuple) -> None:
        thread = np.uint32(cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x)
        if thread < threads:
            body(thread, *arguments)

    with _shims(capability):
        try:
            ptx, _ = cuda.compile_ptx(entry, (typeof(np.uint32(0)), typeof(examples)), cc=capability)
        except _COMPILE_ERRORS as error:
            raise readable(error, "CUDA") from error
    return str(ptx)


def assemble(ptx: str, capability: tuple[int, int]) -> tuple[bytes, str]:
    """The cubin, and the assembler's report on it. Drivers refuse PTX newer than themselves."""
    options = ["-arch=sm_{}{}".format(*capability), "-Xptxas=-v", "-no-cache"]
    link = nvjitlink.create(len(options), options)
    try:
        source = ptx.encode()
        nvjitlink.add_data(link, nvjitlink.InputType.PTX, source, len(source), "kernel")
        nvjitlink.complete(link)
        report = bytearray(nvjitlink.get_info_log_size(link))
        nvjitlink.get_info_log(link, report)
        cubin = bytearray(nvjitlink.get_linked_cubin_size(link))
        nvjitlink.get_linked_cubin(link, cubin)
    except nvjitlink.nvJitLinkError as error:
        log = bytearray(nvjitlink.get_error_log_size(link))
        nvjitlink.get_error_log(link, log)
        raise RuntimeError(f"the assembler refused the kernel: {log.decode().strip(chr(0))}") from error
    finally:
        nvjitlink.destroy(link)
    return bytes(cubin), report.decode().rstrip("\0")

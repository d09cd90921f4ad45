"""Compile a kernel for the CPU with numba."""

import contextlib
import hashlib
import math
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from antgpu.backends import host_lanes
from antgpu.backends.base import Kernel
from antgpu.backends.bind import Binder
from antgpu.backends.host_lanes import GANG, LANE_PRIMITIVES
from antgpu.kernels import primitives

# Without numba's runtime there is no reference counting, and no allocation: as on the device.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


class _UnoptimisedLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """Leave loops to be vectorised after inlining, when their arrays are known not to overlap."""


class _HelperCompiler(Compiler):
    def __init__(self, typing_context: Any, target: Any, library: Any, *rest: Any) -> None:
        super().__init__(
            typing_context, target, library or _UnoptimisedLibrary(target.codegen(), "helper"), *rest
        )


_helper = numba.njit(pipeline_class=_HelperCompiler, forceinline=True, no_cpython_wrapper=True, **_OPTIONS)


def _stack_array(*shape: int) -> Any:
    """An intrinsic that takes a dtype and returns an array of this shape in the caller's frame."""

    def generate(context: Any, builder: Any, signature: Any, _: Any) -> Any:
        item = context.get_data_type(signature.return_type.dtype)
        size = context.get_abi_sizeof(item)
        data = cgutils.alloca_once(builder, item, size=math.prod(shape))
        data.align = 64
        strides = [size * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        array = context.make_array(signature.return_type)(context, builder)
        extents, steps = (list(map(cgutils.intp_t, values)) for values in (shape, strides))
        populate_array(array, data=data, shape=extents, strides=steps, itemsize=size, meminfo=None)
        return array._getvalue()

    return intrinsic(lambda _, dtype: (types.Array(dtype.dtype, len(shape), "C")(dtype), generate))


@intrinsic
def _fetch_and_increment(_: Any, counters: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        data = context.make_array(counters)(context, builder, args[0]).data
        one = context.get_constant(types.int64, 1)
        return builder.atomic_rmw("add", builder.gep(data, [args[1]]), one, "monotonic")

    return types.int64(counters, types.intp), generate


@intrinsic
def _select(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return (if_true(types.boolean, if_true, if_true), generate) if if_true == if_false else None


@intrinsic
def _keep_scalar(_: Any) -> Any:
    def generate(context: Any, builder: Any, *_: Any) -> Any:
        # The vectoriser gives up on a loop with assembly in it, even none.
        nothing = builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)
        nothing.attributes.add("nounwind")
        return context.get_dummy_value()

    return types.none(), generate


def _bitcast(source: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(target))

    return intrinsic(lambda _, value: (target(source), generate))


_PRIMITIVES = LANE_PRIMITIVES | {
    primitives.gang_size: _helper(lambda: GANG),
    primitives.lane_array: _stack_array(GANG),
    primitives.lane_rows: _stack_array(primitives.MOST_LANE_ROWS, GANG),
    primitives.fetch_and_increment: _fetch_and_increment,
    primitives.select: _select,
    primitives.keep_scalar: _keep_scalar,
    primitives.bits_of: _bitcast(types.float32, types.uint32),
    primitives.float_from: _bitcast(types.uint32, types.float32),
}


def _run_threads(start: int, stop: int, arguments: tuple) -> None:
    for thread in range(start, stop):
        body(np.uint32(thread), *arguments)  # type: ignore[name-defined]  # noqa: F821


@lru_cache(maxsize=64)
def host_loop(kernel: Kernel) -> Callable[[int, int, tuple], None]:
    """A function that runs a range of the kernel's threads without the GIL. It compiles on first call."""
    binder = Binder(_helper, numba.njit(inline="always"), _PRIMITIVES)
    # `body` is a global, not a closure cell, because numba puts cells into its cache key by identity.
    scope = {"__name__": __name__, "np": np, "body": binder.bind(kernel.function)}
    loop = FunctionType(_run_threads.__code__, scope)
    # numba's cache does not notice edits to helpers, but it does key its files by this name.
    compiler = b"".join(Path(file).read_bytes() for file in (__file__, host_lanes.__file__))
    version = hashlib.sha256(binder.fingerprint.encode() + compiler).hexdigest()
    loop.__qualname__ = f"{kernel.name}_{version[:20]}"
    compiled = numba.njit(nogil=True, **_OPTIONS)(loop)
    if kernel.cache:
        with contextlib.suppress(RuntimeError):  # nowhere to write: compile in every process
            compiled.enable_caching()
    return compiled

"""Compile a kernel for the CPU with numba."""

import math
from functools import partial
from types import SimpleNamespace
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.types.misc import CPointer, unliteral
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from antgpu.backends.base import GANG, Kernel
from antgpu.backends.bind import Binder
from antgpu.backends.catching import catching_call
from antgpu.backends.compile_errors import explaining
from antgpu.backends.host_lanes import LANE_PRIMITIVES
from antgpu.collector import collector_paused
from antgpu.kernels import primitives

# Without numba's runtime there is no reference counting, and no allocation: as on the device.
_jit = partial(numba.njit, error_model="numpy", _nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True)


class _HelperLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """Leave loops to be vectorised after inlining, when their arrays are known not to overlap."""


class _OwnHelperLibrary(_HelperLibrary):
    """Our helpers are only inlined, and need no machine code of their own. A user's does, to `print`."""

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def _optimize_functions(self, module: Any) -> None:
        """numba would also set up its passes for every function that is only declared."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def finalize(self) -> None:
        """The loop links every helper once. numba would copy each into all of its callers' callers."""
        self._finalized = True

    @property
    def codegen(self) -> Any:
        """numba would tell the machine code where its Python objects are."""
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


def _all_called_by(library: Any, found: dict[Any, None]) -> dict[Any, None]:
    for callee in library._linking_libraries:
        if callee not in found:
            found[callee] = None
            _all_called_by(callee, found)
    return found


class _LoopLibrary(JITCodeLibrary):
    def finalize(self) -> None:
        self._linking_libraries = list(_all_called_by(self, {}))
        super().finalize()

    def _optimize_final_module(self) -> None:
        """Without numba's first round, which is there to prune reference counts."""
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _HelperCompiler(Compiler):
    library_class = _HelperLibrary

    def __init__(self, typing_context: Any, target: Any, library: Any, *rest: Any) -> None:
        super().__init__(typing_context, target, self.library_class(target.codegen(), "helper"), *rest)


class _OwnHelperCompiler(_HelperCompiler):
    library_class = _OwnHelperLibrary


class _LoopCompiler(Compiler):
    def __init__(self, typing_context: Any, target: Any, library: Any, *rest: Any) -> None:
        library = _LoopLibrary(target.codegen(), "loop")
        library.enable_object_caching()
        super().__init__(typing_context, target, library, *rest)


_helper = partial(_jit, pipeline_class=_OwnHelperCompiler, forceinline=True)


def _own_helper(function: Any) -> Any:
    """numba would compile it again for each constant that it is called with, and each width of index."""
    dispatcher = _helper(forceinline=not function.rarely_called)(function)
    template_for = dispatcher.get_call_template

    def general(kind: Any) -> Any:
        return types.int64 if kind == types.int32 else unliteral(kind)

    dispatcher.get_call_template = lambda args, named: template_for(tuple(map(general, args)), named)
    return dispatcher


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
def _fetch_and_add(_: Any, counters: Any, index: Any, amount: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        data = context.make_array(counters)(context, builder, args[0]).data
        return builder.atomic_rmw("add", builder.gep(data, [args[1]]), args[2], "monotonic")

    return types.int64(counters, types.intp, types.int64), generate


@intrinsic
def _raises(typing_context: Any, function: Any, arguments: Any) -> Any:
    return catching_call(typing_context, function, arguments, types.boolean)


@intrinsic
def _select(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return (if_true(types.boolean, if_true, if_true), generate) if if_true == if_false else None


@intrinsic
def _keep_as_written(_: Any) -> Any:
    def generate(context: Any, builder: Any, *_: Any) -> Any:
        # LLVM will not vectorise, unroll in part or flatten code with assembly in it, even none.
        nothing = builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)
        nothing.attributes.add("nounwind")
        return context.get_dummy_value()

    return types.none(), generate


def _bitcast(source: Any, target: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(target))

    return intrinsic(lambda _, value: (target(source), generate))


_PRIMITIVES = LANE_PRIMITIVES | {
    primitives.gang_size: _helper()(lambda: GANG),
    primitives.lane_array: _stack_array(GANG),
    primitives.lane_rows: _stack_array(primitives.MOST_LANE_ROWS, GANG),
    primitives.fetch_and_add: _fetch_and_add,
    primitives.raises: _raises,
    primitives.select: _select,
    primitives.keep_scalar: _keep_as_written,
    primitives.keep_branch: _keep_as_written,
    primitives.bits_of: _bitcast(types.float32, types.uint32),
    primitives.float_from: _bitcast(types.uint32, types.float32),
}


def _unpacker(arguments: Any) -> Any:
    """An intrinsic that reads a tuple of this type from the words that `host_arguments.pack` wrote."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        packer = context.get_arg_packer([arguments])
        fields = [
            builder.load(builder.bitcast(builder.gep(args[0], [cgutils.intp_t(index)]), kind.as_pointer()))
            for index, kind in enumerate(packer.argument_types)
        ]
        return packer.from_arguments(builder, fields)[0]

    return intrinsic(lambda _, words: (arguments(words), generate))


class CompiledLoop:
    def __init__(self, result: Any) -> None:
        self._library = result.library
        self.symbol: str = result.fndesc.llvm_func_name

    def address(self) -> int:
        return int(self._library.get_pointer_to_function(self.symbol))

    def object_code(self) -> bytes:
        _, _, (code, _) = self._library.serialize_using_object_code()
        return bytes(code)


def compile_loop(kernel: Kernel, examples: tuple[Any, ...]) -> CompiledLoop:
    """A function of `start`, `stop` and packed arguments, which runs that range of the kernel's threads."""
    users_helper = _helper(pipeline_class=_HelperCompiler, boundscheck=kernel.checked)
    binder = Binder(
        _own_helper if kernel.cache else users_helper,
        numba.njit(inline="always"),
        _PRIMITIVES,
        kernel.substitutes,
        kernel.switched_off,
    )
    body = binder.bind(kernel.function)
    unpack = _unpacker(numba.typeof(examples))

    def loop(start: int, stop: int, words: Any) -> None:
        arguments = unpack(words)
        for thread in range(start, stop):
            body(np.uint32(thread), *arguments)

    signature = types.int64, types.int64, CPointer(types.uint64)
    with explaining("the CPU"), collector_paused():
        compiled = _jit([signature], pipeline_class=_LoopCompiler)(loop)
    return CompiledLoop(compiled.overloads[signature])

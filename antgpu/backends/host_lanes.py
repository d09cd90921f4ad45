"""`Lanes` on the CPU: an LLVM vector, since numba's loop vectoriser will not keep sums in registers."""

from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic, models, register_model

from antgpu.backends.base import GANG
from antgpu.kernels import primitives

_VECTOR = ir.VectorType(ir.FloatType(), GANG)
_CELLS = types.Array(types.float32, 1, "C")


class _LanesType(types.Type):
    pass


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: Any) -> None:
        super().__init__(manager, lanes_type, _VECTOR)


_LANES = _LanesType("Lanes")


def _address(context: Any, builder: Any, cells: Any, first: Any) -> Any:
    data = context.make_array(_CELLS)(context, builder, cells).data
    return builder.bitcast(builder.gep(data, [first]), _VECTOR.as_pointer())


@intrinsic
def _spread(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), GANG)(None))

    return _LANES(types.float32), generate


@intrinsic
def _lanes_at(_: Any, cells: Any, first: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, *args), align=4)

    return _LANES(_CELLS, types.uint64), generate


@intrinsic
def _set_lanes(_: Any, cells: Any, first: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, *args[:2]), align=4)
        return context.get_dummy_value()

    return types.none(_CELLS, types.uint64, _LANES), generate


@intrinsic
def _add_product(_: Any, total: Any, left: Any, right: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.fadd(args[0], builder.fmul(*args[1:]))

    return _LANES(_LANES, _LANES, _LANES), generate


LANE_PRIMITIVES = {
    primitives.spread: _spread,
    primitives.lanes_at: _lanes_at,
    primitives.set_lanes: _set_lanes,
    primitives.add_product: _add_product,
}

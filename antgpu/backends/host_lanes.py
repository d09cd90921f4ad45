"""`Lanes` on the CPU: an LLVM vector, since numba's loop vectoriser will not keep sums in registers."""

from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic, models, register_model

from antgpu.backends.base import GANG
from antgpu.kernels import primitives

_VECTOR = ir.VectorType(ir.FloatType(), GANG)
_INDEX = ir.IntType(64)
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


def _shuffled(builder: Any, left: Any, right: Any, picks: range) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(ir.IntType(32), len(picks))(list(picks)))


def _store_transposed(builder: Any, target: Any, sources: list[Any]) -> None:
    """One load for each lane and a few shuffles, which is far quicker than a load for each item."""
    row_type = ir.VectorType(ir.FloatType(), primitives.MOST_LANE_ROWS)
    vectors = [builder.load(builder.bitcast(source, row_type.as_pointer()), align=4) for source in sources]
    while vectors[0].type.count < GANG:
        picks = range(2 * vectors[0].type.count)
        vectors = [_shuffled(builder, *pair, picks) for pair in zip(vectors[::2], vectors[1::2], strict=True)]
    # Parting the even items from the odd, once for each bit of a row's number, sorts them by row.
    for _ in range(primitives.MOST_LANE_ROWS.bit_length() - 1):
        pairs = list(zip(vectors[::2], vectors[1::2], strict=True))
        vectors = [_shuffled(builder, *pair, range(odd, 2 * GANG, 2)) for odd in (0, 1) for pair in pairs]
    for row, vector in enumerate(vectors):
        cells = builder.gep(target, [_INDEX(row * GANG)])
        builder.store(vector, builder.bitcast(cells, _VECTOR.as_pointer()), align=4)


def _lane_indices(builder: Any, firsts: Any) -> list[Any]:
    return [
        builder.zext(builder.load(builder.gep(firsts.data, [_INDEX(lane)])), _INDEX) for lane in range(GANG)
    ]


@intrinsic
def _fetch_rows(_: Any, rows: Any, items: Any, firsts: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows, items, firsts = (
            context.make_array(kind)(context, builder, it)
            for kind, it in zip(signature.args, args, strict=True)
        )
        _store_transposed(
            builder, rows.data, [builder.gep(items.data, [at]) for at in _lane_indices(builder, firsts)]
        )
        return context.get_dummy_value()

    return types.none(rows, items, firsts), generate


@intrinsic
def _fetch_own_rows(_: Any, rows: Any, table: Any, first_slot: Any, firsts: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows, table, firsts = (
            context.make_array(signature.args[at])(context, builder, args[at]) for at in (0, 1, 3)
        )
        slot_size = builder.extract_value(table.shape, 1)
        slot = builder.gep(table.data, [builder.mul(args[2], slot_size)])
        sources = []
        for at in _lane_indices(builder, firsts):
            sources.append(builder.gep(slot, [at]))
            slot = builder.gep(slot, [slot_size])
        _store_transposed(builder, rows.data, sources)
        return context.get_dummy_value()

    return types.none(rows, table, types.uint64, firsts), generate


LANE_PRIMITIVES = {
    primitives.fetch_rows: _fetch_rows,
    primitives.fetch_own_rows: _fetch_own_rows,
    primitives.spread: _spread,
    primitives.lanes_at: _lanes_at,
    primitives.set_lanes: _set_lanes,
    primitives.add_product: _add_product,
}

"""SIMD operations on contiguous float32 arrays that the compiler does not find by itself."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from scopa_env.engine.machine import instruction

BLOCK = 64


def _repeat(builder: Any, value: Any, count: int) -> Any:
    vector = ir.VectorType(value.type, count)
    single = builder.insert_element(vector(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, _lanes([0] * count))


def _lanes(indices: list[int]) -> Any:
    return ir.Constant(ir.VectorType(ir.IntType(32), len(indices)), indices)


@instruction
def write_counts(_typing: Any, out: Any, start: Any, cards: Any, scale: Any) -> Any:
    """`out[start : start + 10]` = `scale` times the number of cards of each rank."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        zeros = ir.Constant(ir.VectorType(ir.FloatType(), 16), [0.0] * 16)
        total, each = zeros, _repeat(builder, args[3], 16)
        for suit in range(4):
            bits = builder.and_(builder.lshr(args[2], args[2].type(10 * suit)), args[2].type(1023))
            flags = builder.bitcast(
                builder.trunc(bits, ir.IntType(16)), ir.VectorType(ir.IntType(1), 16)
            )
            total = builder.fadd(total, builder.select(flags, each, zeros), flags=["nsz"])
        ten = builder.shuffle_vector(total, total, _lanes(list(range(10))))
        first = builder.gep(context.make_array(out)(context, builder, args[0]).data, [args[1]])
        builder.store(ten, builder.bitcast(first, ten.type.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.none(out, types.int64, types.int64, types.float32), generate


@instruction
def add_rows(
    _typing: Any, out: Any, weights: Any, column: Any, rows: Any, scales: Any, count: Any
) -> Any:
    """`out[:BLOCK] += scales[i] * weights[column + rows[i]:][:BLOCK]` for each i below `count`.

    Written as one wide vector, because only then does the running sum stay in registers.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def data(index: int) -> Any:
            return context.make_array(signature.args[index])(context, builder, args[index]).data

        block = ir.VectorType(ir.FloatType(), BLOCK)
        target = builder.bitcast(data(0), block.as_pointer())
        first, row_starts, factors = builder.gep(data(1), [args[2]]), data(3), data(4)
        total = cgutils.alloca_once(builder, block)
        builder.store(builder.load(target, align=4), total)
        with cgutils.for_range(builder, args[5]) as loop:
            row = builder.gep(first, [builder.load(builder.gep(row_starts, [loop.index]))])
            values = builder.load(builder.bitcast(row, block.as_pointer()), align=4)
            factor = builder.load(builder.gep(factors, [loop.index]))
            product = builder.fmul(_repeat(builder, factor, BLOCK), values, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        builder.store(builder.load(total), target, align=4)
        return context.get_dummy_value()

    return types.none(out, weights, types.int64, rows, scales, types.int64), generate

"""Processor instructions and stack memory that numba does not offer by name. For kernels only."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_WORD = ir.IntType(64)
_BYTE = ir.IntType(8)

# For a small index that is never negative: it spares the test for counting from the end.
unsigned: Any = np.uint8


def instruction(define: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(prefer_literal=True)(define))


@instruction
def count_cards(_typing: Any, cards: Any) -> Any:
    """The number of bits set."""
    return types.int64(types.int64), lambda _c, builder, _s, args: builder.ctpop(args[0])


@instruction
def lowest_card(_typing: Any, cards: Any) -> Any:
    """The position of the lowest bit set; 64 if none is."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.int64), generate


@instruction
def highest_card(_typing: Any, cards: Any) -> Any:
    """The position of the highest bit set; -1 if none is."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.sub(_WORD(63), builder.ctlz(args[0], cgutils.false_bit))

    return types.int64(types.int64), generate


@instruction
def either(_typing: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """`if_true if condition else if_false` for integers, without a branch."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), generate


@instruction
def claim(_typing: Any, counter: Any, amount: Any) -> Any:
    """Add to `counter[0]`, an int64 that threads share, and return what it held before."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        first = context.make_array(counter)(context, builder, args[0]).data
        return builder.atomic_rmw("add", first, args[1], "monotonic")

    return types.int64(counter, types.int64), generate


@instruction
def prefetch(_typing: Any, array: Any, offset: Any) -> Any:
    """Start loading the cache line `offset` bytes into an array. Past its end is harmless."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [args[1]])
        # To read, into the second-level cache, data. Into the first, large batches run slower.
        flags = [cgutils.int32_t(flag) for flag in (0, 2, 1)]
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(flag.type for flag in flags)])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, *flags])
        return context.get_dummy_value()

    return types.none(array, types.int64), generate


@instruction
def write_plane(_typing: Any, out: Any, start: Any, cards: Any) -> Any:
    """Spread a set of cards over `out[start : start + 40]`, a contiguous int8 array."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        first = builder.gep(context.make_array(out)(context, builder, args[0]).data, [args[1]])
        if _is_for_gpu(builder):
            _write_plane_in_words(builder, first, args[2])
            return context.get_dummy_value()
        for offset, width in ((0, 32), (32, 8)):
            bits = builder.trunc(builder.lshr(args[2], _WORD(offset)), ir.IntType(width))
            flags = builder.bitcast(bits, ir.VectorType(ir.IntType(1), width))
            values = builder.zext(flags, ir.VectorType(_BYTE, width))
            target = builder.bitcast(builder.gep(first, [_WORD(offset)]), values.type.as_pointer())
            builder.store(values, target, align=1)
        return context.get_dummy_value()

    return types.none(out, types.int64, types.int64), generate


def _is_for_gpu(builder: Any) -> Any:
    return builder.module.triple.startswith("nvptx")


def _write_plane_in_words(builder: Any, first: Any, cards: Any) -> None:
    """A GPU stores a word only at a multiple of 4: nine fit, and four bytes lie around them."""
    half = ir.IntType(32)
    head = builder.and_(builder.neg(builder.ptrtoint(first, _WORD)), _WORD(3))
    for index in map(_WORD, range(4)):
        in_head = builder.icmp_unsigned("<", index, head)
        card = builder.select(in_head, index, builder.add(index, _WORD(36)))
        flag = builder.and_(builder.lshr(cards, card), _WORD(1))
        builder.store(builder.trunc(flag, _BYTE), builder.gep(first, [card]))
    words = builder.bitcast(builder.gep(first, [head]), half.as_pointer())
    cards = builder.lshr(cards, head)
    for index in range(9):
        bits = builder.and_(builder.trunc(builder.lshr(cards, _WORD(4 * index)), half), half(15))
        flags = builder.and_(builder.mul(bits, half(0x00204081)), half(0x01010101))  # a bit a byte
        builder.store(flags, builder.gep(words, [_WORD(index)]))


def _copy_bytes(context: Any, builder: Any, target: Any, source: Any, size: int) -> Any:
    if _is_for_gpu(builder):  # where a memcpy goes byte by byte too
        to, start = (builder.bitcast(each, _WORD.as_pointer()) for each in (target, source))
        for word in map(_WORD, range(size // 8)):
            builder.store(builder.load(builder.gep(start, [word])), builder.gep(to, [word]))
    else:
        cgutils.raw_memcpy(builder, target, source, _WORD(size), 1)
    return context.get_dummy_value()


@instruction
def copy_record(_typing: Any, target: Any, source: Any) -> Any:
    """`target[...] = source` in wide moves: numba's own assignment goes byte by byte."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _copy_bytes(context, builder, args[0], args[1], source.size)

    return types.none(target, source), generate


@instruction
def copy_record_start(_typing: Any, target: Any, source: Any, size: Any) -> Any:
    """As `copy_record`, for a constant number of bytes."""
    if not isinstance(size, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _copy_bytes(context, builder, args[0], args[1], size.literal_value)

    return types.none(target, source, size), generate


@instruction
def local_record(_typing: Any, like: Any) -> Any:
    """An unset record of the same type as `like`, valid until the calling kernel returns."""

    def generate(context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        memory = cgutils.alloca_once(builder, _WORD, size=(like.size + 7) // 8)
        return builder.bitcast(memory, context.get_value_type(like))

    return like(like), generate


@instruction
def local_array(_typing: Any, length: Any, dtype: Any) -> Any:
    """An unset array of constant length, valid until the calling kernel returns."""
    if not isinstance(length, types.IntegerLiteral):
        return None
    element = dtype.dtype
    array_type = types.Array(element, 1, "C")

    def generate(context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        item = context.get_data_type(element)
        item_size = _WORD(context.get_abi_sizeof(item))
        array = context.make_array(array_type)(context, builder)
        memory = cgutils.alloca_once(builder, item, size=length.literal_value)
        memory.align = 8  # records are bytes to LLVM
        context.populate_array(
            array,
            data=memory,
            shape=[_WORD(length.literal_value)],
            strides=[item_size],
            itemsize=item_size,
            meminfo=None,
        )
        return array._getvalue()

    return array_type(length, dtype), generate

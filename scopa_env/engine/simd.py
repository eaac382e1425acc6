"""Vectors of float32 that stay in registers. For kernels only.

A vector's width is part of its type: give it as a constant, or as a vector of that width. Where an
operation takes two vectors, either may be a plain number.
"""

from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from scopa_env.engine.intrinsics import instruction

Operation: TypeAlias = Callable[[Any, Any, Any], Any]  # of a builder and two operands

_INDEX = ir.IntType(32)
_FLOAT = ir.FloatType()


class _Vector(types.Type):  # type: ignore[misc]
    """It is held in `parts` whose sizes are powers of two: LLVM would take any other apart."""

    def __init__(self, width: int) -> None:
        super().__init__(f"vector{width}")
        step = 8 if width % 16 else width
        self.width = width
        self.parts = [range(first, min(first + step, width)) for first in range(0, width, step)]
        self.held_as = ir.LiteralStructType(
            [ir.VectorType(_FLOAT, step if len(lanes) > 4 else 4) for lanes in self.parts]
        )

    def split(self, context: Any, builder: Any, value: Any, kind: Any) -> list[Any]:
        """The parts of a vector of this type, or of a number in every lane."""
        if kind == self:
            return [builder.extract_value(value, index) for index in range(len(self.parts))]
        number = context.cast(builder, value, kind, types.float32)
        single = builder.insert_element(ir.VectorType(_FLOAT, 1)(ir.Undefined), number, _INDEX(0))
        return [_shuffled(builder, single, [0] * part.count) for part in self.held_as]

    def join(self, builder: Any, parts: Iterable[Any]) -> Any:
        whole = self.held_as(ir.Undefined)
        for index, part in enumerate(parts):
            whole = builder.insert_value(whole, part, index)
        return whole


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.held_as)


def _of_width(width: Any) -> _Vector | None:
    if isinstance(width, types.IntegerLiteral):
        return _Vector(width.literal_value)
    return width if isinstance(width, _Vector) else None


def _shuffled(builder: Any, part: Any, lanes: Iterable[int], padding: float = 0.0) -> Any:
    """A lane beyond the part's end is `padding`."""
    count = part.type.count
    indices = [min(lane, count) for lane in lanes]
    mask = ir.VectorType(_INDEX, len(indices))(indices)
    return builder.shuffle_vector(part, part.type([padding] * count), mask)


def _addresses(context: Any, builder: Any, array: Any, args: Any, vector: _Vector) -> list[Any]:
    first = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
    return [
        builder.bitcast(
            builder.gep(first, [_INDEX(lanes.start)]),
            ir.VectorType(_FLOAT, len(lanes)).as_pointer(),
        )
        for lanes in vector.parts
    ]


@instruction
def load(_typing: Any, array: Any, start: Any, width: Any) -> Any:
    """`array[start : start + width]`."""
    if not (vector := _of_width(width)) or array.dtype != types.float32:
        return None

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        places = zip(_addresses(context, builder, array, args, vector), vector.held_as, strict=True)
        loaded = ((builder.load(address, align=4), part.count) for address, part in places)
        return vector.join(builder, (_shuffled(builder, each, range(n)) for each, n in loaded))

    return vector(array, types.int64, width), generate


@instruction
def store(_typing: Any, array: Any, start: Any, vector: Any) -> Any:
    if array.dtype != types.float32:
        return None

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        addresses = _addresses(context, builder, array, args, vector)
        parts = vector.split(context, builder, args[2], vector)
        for address, part, lanes in zip(addresses, parts, vector.parts, strict=True):
            builder.store(_shuffled(builder, part, range(len(lanes))), address, align=4)
        return context.get_dummy_value()

    return types.none(array, types.int64, vector), generate


@instruction
def full(_typing: Any, value: Any, width: Any) -> Any:
    if not (vector := _of_width(width)):
        return None

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return vector.join(builder, vector.split(context, builder, args[0], value))

    return vector(value, width), generate


@instruction
def where(_typing: Any, bits: Any, if_set: Any, if_clear: Any, width: Any) -> Any:
    """Lane i follows bit i."""
    if not (vector := _of_width(width)):
        return None

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        def flags(lanes: range, count: int) -> Any:
            word = builder.trunc(builder.lshr(args[0], args[0].type(lanes.start & 32)), _INDEX)
            single = builder.insert_element(ir.VectorType(_INDEX, 1)(ir.Undefined), word, _INDEX(0))
            words = _shuffled(builder, single, [0] * count, padding=0)
            own_bits = words.type([1 << (lanes.start + lane) % 32 for lane in range(count)])
            return builder.icmp_unsigned("==", builder.and_(words, own_bits), own_bits)

        chosen = map(flags, vector.parts, (part.count for part in vector.held_as))
        first = vector.split(context, builder, args[1], if_set)
        second = vector.split(context, builder, args[2], if_clear)
        return vector.join(builder, map(builder.select, chosen, first, second))

    return vector(types.int64, if_set, if_clear, width), generate


@instruction
def positive_lanes(_typing: Any, vector: Any) -> Any:
    """Bit i is set if lane i is above 0."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        word = ir.IntType(64)
        bits, parts = word(0), vector.split(context, builder, args[0], vector)
        for part, lanes in zip(parts, vector.parts, strict=True):
            flags = builder.fcmp_ordered(">", part, part.type([0.0] * part.type.count))
            own = builder.zext(builder.bitcast(flags, ir.IntType(part.type.count)), word)
            bits = builder.or_(bits, builder.shl(own, word(lanes.start)))
        return builder.and_(bits, word((1 << vector.width) - 1))

    return types.int64(vector), generate


@instruction
def by_card(_typing: Any, coins_and_cups: Any) -> Any:
    """40 values from 20: the swords and the batons get those of the cups."""
    vector = _Vector(40)

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        first, middle, last = coins_and_cups.split(context, builder, args[0], coins_and_cups)
        last = _shuffled(builder, last, range(8))
        lanes = [2 + lane % 10 for lane in range(-10, 30)]  # of the cups, in `middle` and `last`
        masks = (ir.VectorType(_INDEX, 8)(lanes[start : start + 8]) for start in (16, 24, 32))
        later = (builder.shuffle_vector(middle, last, mask) for mask in masks)
        return vector.join(builder, [first, middle, *later])

    return vector(coins_and_cups), generate


def _by_lane(operation: Operation) -> Callable[..., Any]:
    def define(_typing: Any, left: Any, right: Any) -> Any:
        vector = left if isinstance(left, _Vector) else right

        def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            operands = map(partial(vector.split, context, builder), args, (left, right))
            return vector.join(builder, map(partial(operation, builder), *operands))

        return vector(left, right), generate

    return instruction(define)


def _over_lanes(operation: Operation, neutral: float) -> Callable[..., Any]:
    """In an order that is the same on every processor."""

    def define(_typing: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            parts = vector.split(context, builder, args[0], vector)
            padded = [
                _shuffled(builder, part, [n if n < len(lanes) else 8 for n in range(8)], neutral)
                for part, lanes in zip(parts, vector.parts, strict=True)
            ]
            total = reduce(partial(operation, builder), padded)
            for half in (4, 2, 1):
                halves = (_shuffled(builder, total, range(n, n + half)) for n in (0, half))
                total = operation(builder, *halves)
            return builder.extract_element(total, _INDEX(0))

        return (types.float32(vector), generate) if vector.width % 16 else None

    return instruction(define)


def _add(builder: Any, left: Any, right: Any) -> Any:
    return builder.fadd(left, right, flags=["nsz", "contract"])


def _multiply(builder: Any, left: Any, right: Any) -> Any:
    return builder.fmul(left, right, flags=["contract"])


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _is_below(builder: Any, left: Any, right: Any) -> Any:
    ones, zeros = (left.type([value] * left.type.count) for value in (1.0, 0.0))
    return builder.select(builder.fcmp_ordered("<", left, right), ones, zeros)


def _modulo(builder: Any, left: Any, right: Any) -> Any:
    whole = builder.fptosi(builder.fdiv(left, right), ir.VectorType(_INDEX, left.type.count))
    return builder.fsub(left, _multiply(builder, builder.sitofp(whole, left.type), right))


add = _by_lane(_add)
subtract = _by_lane(lambda builder, left, right: builder.fsub(left, right, flags=["contract"]))
multiply = _by_lane(_multiply)
divide = _by_lane(lambda builder, left, right: builder.fdiv(left, right))
modulo = _by_lane(_modulo)  # with the sign of the first
larger = _by_lane(_larger)
is_below = _by_lane(_is_below)  # 1 or 0
sum_of = _over_lanes(_add, 0.0)
product_of = _over_lanes(_multiply, 1.0)
max_of = _over_lanes(_larger, 0.0)  # of values that are not negative

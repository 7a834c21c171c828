"""Short vectors of numbers for the kernels of the exact engine.

Numba vectorises simple loops, but it can't keep a row of numbers in registers from one turn of a loop to the next.
These operations can. Each is a portable LLVM vector instruction, which LLVM splits to fit the processor at hand
(SSE, AVX2, AVX-512, NEON). They can be called only from kernels, and each docstring gives the plain NumPy form.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.extending import models, overload, register_model

# Numba's annotations count the typing context, which callers don't pass, as an argument.
intrinsic: Any = extending.intrinsic

LANES = 16  # floats in a cache line


class Vector(types.Type):
    """Numba's type for ``lanes`` numbers of one ``dtype``, held in registers."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.lanes))


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, start: Any, vector: Vector) -> Any:
    """The address of a vector within a C-contiguous array, checked when numba's bounds checks are on."""
    fields = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, start.type(vector.lanes - 1))):
            cgutils.do_boundscheck(context, builder, index, fields.nitems)
    return builder.bitcast(builder.gep(fields.data, [start]), context.get_value_type(vector).as_pointer())


def _repeat(builder: Any, value: Any, lanes: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, 1)(None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(single, single, ir.VectorType(cgutils.int32_t, lanes)(None))


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """``array.flat[start : start + lanes]``, for a constant ``lanes``."""
    if array.layout != "C" or not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(array.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, array, arguments[0], arguments[1], vector), align=1)

    return vector(array, types.intp, lanes), emit


@intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """``array.flat[start : start + lanes] = vector``"""
    if array.layout != "C" or array.dtype != vector.dtype:
        return None

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        builder.store(arguments[2], _pointer(context, builder, array, arguments[0], arguments[1], vector), align=1)

    return types.void(array, types.intp, vector), emit


@intrinsic(prefer_literal=True)
def full(_: Any, lanes: Any, value: Any) -> Any:
    """``np.full(lanes, value)``, for a constant ``lanes``."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    dtype = types.unliteral(value)

    def emit(_context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return _repeat(builder, arguments[1], lanes.literal_value)

    return Vector(dtype, lanes.literal_value)(lanes, dtype), emit


@intrinsic(prefer_literal=True)
def fill_where(_: Any, bits: Any, first: Any, value: Any, vector: Any) -> Any:
    """``np.where(bits >> (first + np.arange(lanes)) & 1, value, vector)``, within one 32-bit half of ``bits``."""
    if not isinstance(first, types.IntegerLiteral):
        return None
    half, lowest = divmod(first.literal_value, 32)

    def emit(_context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        word = builder.trunc(builder.lshr(arguments[0], arguments[0].type(32 * half)), cgutils.int32_t)
        words = _repeat(builder, word, vector.lanes)
        # Each lane shifts its own bit into the sign, which is what a blend instruction reads.
        signs = builder.shl(words, words.type([31 - lowest - lane for lane in range(vector.lanes)]))
        chosen = builder.icmp_signed("<", signs, words.type(None))
        return builder.select(chosen, _repeat(builder, arguments[2], vector.lanes), arguments[3])

    return vector(types.int64, first, vector.dtype, vector), emit


@intrinsic
def where_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """``np.where(left > right, then, otherwise)``, for floats."""

    def emit(_context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return then(left, left, then, then), emit


@intrinsic
def multiply_add(_: Any, factor: Any, vector: Any, total: Any) -> Any:
    """``factor * vector + total``, in one instruction where the processor has it."""

    def emit(_context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        prototype = ir.FunctionType(arguments[1].type, [arguments[1].type] * 3)
        name = f"llvm.fmuladd.v{vector.lanes}f{vector.dtype.bitwidth}"
        fused = cgutils.get_or_insert_function(builder.module, prototype, name)
        return builder.call(fused, [_repeat(builder, arguments[0], vector.lanes), *arguments[1:]])

    return vector(vector.dtype, vector, vector), emit


@intrinsic
def where_nonzero(_: Any, vector: Any, value: Any) -> Any:
    """``np.where(vector, value, 0)``, for integers."""

    def emit(_context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        zeros = arguments[0].type(None)
        chosen = builder.icmp_signed("!=", arguments[0], zeros)
        return builder.select(chosen, _repeat(builder, arguments[1], vector.lanes), zeros)

    return vector(vector, vector.dtype), emit


@intrinsic
def any_nonzero(_: Any, vector: Any) -> Any:
    """``vector.any()``, for integers."""

    def emit(_context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        flags = builder.icmp_signed("!=", arguments[0], arguments[0].type(None))
        packed = builder.bitcast(flags, ir.IntType(vector.lanes))
        return builder.icmp_unsigned("!=", packed, packed.type(0))

    return types.boolean(vector), emit


@intrinsic
def count_ones(_: Any, bits: Any) -> Any:
    """The number of ones among 64 bits."""
    return types.int64(types.int64), lambda _context, builder, _, arguments: builder.ctpop(arguments[0])


@intrinsic
def lowest_one(_: Any, bits: Any) -> Any:
    """The place of the lowest one among 64 bits, of which one must be set."""
    return types.int64(types.int64), lambda _context, builder, _, arguments: builder.cttz(*arguments, cgutils.true_bit)


def _define_operator(symbol: Callable[[Any, Any], Any], instruction: str, kind: type) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        return left(left, right), lambda _context, builder, _, arguments: getattr(builder, instruction)(*arguments)

    @overload(symbol)
    def _(left: Any, right: Any) -> Any:
        def on_vectors(left: Any, right: Any) -> Any:
            return apply(left, right)

        return on_vectors if isinstance(left, Vector) and left == right and isinstance(left.dtype, kind) else None


_define_operator(operator.add, "fadd", types.Float)
_define_operator(operator.and_, "and_", types.Integer)
_define_operator(operator.or_, "or_", types.Integer)
_define_operator(operator.xor, "xor", types.Integer)

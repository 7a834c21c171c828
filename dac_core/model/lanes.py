"""Sixteen floats as one value, for use inside kernels.

Each function is one instruction on an LLVM vector, which LLVM maps to whatever registers the processor has. Numba's
own vectorizer can't do this job, because it keeps a running sum or maximum in memory and not in a register.

``load`` and ``store`` address a C-contiguous float32 array as if it were flat, and obey ``NUMBA_BOUNDSCHECK``.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

LANES = 16

_VECTOR = ir.VectorType(ir.FloatType(), LANES)

# A kernel calls an intrinsic without its first argument, and with values in place of their types.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_lanes = _LanesType()


def _instruction(signature: Any, emit: Callable[..., Any]) -> Any:
    return signature, lambda context, builder, _, arguments: emit(context, builder, *arguments)


def _is_flat(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    fields = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        for index in (offset, builder.add(offset, offset.type(LANES - 1))):
            cgutils.do_boundscheck(context, builder, index, fields.nitems)
    return builder.bitcast(builder.gep(fields.data, [offset]), _VECTOR.as_pointer())


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """``array.flat[offset : offset + LANES]``"""

    def emit(context: Any, builder: Any, *place: Any) -> Any:
        return builder.load(_address(context, builder, array, *place), align=4)

    return _instruction(_lanes(array, types.intp), emit) if _is_flat(array) else None


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """``array.flat[offset : offset + LANES] = value``"""

    def emit(context: Any, builder: Any, target: Any, start: Any, vector: Any) -> None:
        builder.store(vector, _address(context, builder, array, target, start), align=4)

    return _instruction(types.none(array, types.intp, _lanes), emit) if _is_flat(array) else None


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """The number in every lane."""

    def emit(_: Any, builder: Any, scalar: Any) -> Any:
        index = ir.IntType(32)
        first = builder.insert_element(_VECTOR(ir.Undefined), scalar, index(0))
        return builder.shuffle_vector(first, first, ir.VectorType(index, LANES)(None))

    return _instruction(_lanes(types.float32), emit)


@intrinsic
def add(_: Any, left: Any, right: Any) -> Any:
    """``left + right``"""
    return _instruction(_lanes(_lanes, _lanes), lambda _, builder, *terms: builder.fadd(*terms))


@intrinsic
def add_product(_: Any, total: Any, left: Any, right: Any) -> Any:
    """``total + left * right``, fused where the processor can."""

    def emit(_: Any, builder: Any, addend: Any, *factors: Any) -> Any:
        prototype = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        fused = cgutils.get_or_insert_function(builder.module, prototype, f"llvm.fmuladd.v{LANES}f32")
        return builder.call(fused, [*factors, addend])

    return _instruction(_lanes(_lanes, _lanes, _lanes), emit)


@intrinsic
def where_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """``np.where(left > right, then, otherwise)``"""

    def emit(_: Any, builder: Any, *values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values[:2]), *values[2:])

    return _instruction(_lanes(_lanes, _lanes, _lanes, _lanes), emit)

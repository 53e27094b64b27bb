"""Read bits as another type, inside kernels."""

from typing import Any

from llvmlite import ir
from numba import extending, types

_intrinsic: Any = extending.intrinsic


@_intrinsic
def bits_of(typing: Any, number: Any) -> Any:
    return types.int32(types.float32), lambda _, builder, __, given: builder.bitcast(
        given[0], ir.IntType(32)
    )


@_intrinsic
def from_bits(typing: Any, bits: Any) -> Any:
    return types.float32(types.int32), lambda _, builder, __, given: builder.bitcast(
        given[0], ir.FloatType()
    )


@_intrinsic
def word_at(typing: Any, array: Any, position: Any) -> Any:
    """The four bytes from any position of an array of bytes, as a uint32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.gep(data, [arguments[1]])
        return builder.load(builder.bitcast(address, ir.IntType(32).as_pointer()), align=1)

    return types.uint32(array, types.int64), generate

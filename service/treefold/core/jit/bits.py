"""Read a float32's bits as an int32, and back, inside kernels."""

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

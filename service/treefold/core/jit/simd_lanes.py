"""Four 64-bit lanes that a kernel holds in one vector register.

Operators work lane by lane. `+`, `-`, `*` and `/` read a lane as a float, and `&`, `|`, `^` and `<<`
read its bits. A comparison gives a mask: all bits where it holds, and none where it does not.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from treefold.core.jit.vectors import ARITHMETIC, define_vector

LANES = 4
_intrinsic: Any = extending.intrinsic
_FLOATS, _BITS = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(64), LANES)


def _on_bits(instruction: str) -> Callable[..., Any]:
    def build(builder: Any, *operands: Any) -> Any:
        bits = (builder.bitcast(each, _BITS) for each in operands)
        return builder.bitcast(getattr(builder, instruction)(*bits), _FLOATS)

    return build


def _as_mask(builder: Any, holds: Any) -> Any:
    return builder.bitcast(builder.sext(holds, _BITS), _FLOATS)


_KIND, load_lanes, store_lanes = define_vector(
    "Lanes",
    _FLOATS,
    8,
    ARITHMETIC
    | {
        operator.and_: _on_bits("and_"),
        operator.or_: _on_bits("or_"),
        operator.xor: _on_bits("xor"),
        operator.lshift: _on_bits("shl"),
        operator.gt: lambda builder, *pair: _as_mask(builder, builder.fcmp_ordered(">", *pair)),
    },
)


def _put(builder: Any, lanes: Any, lane: Any, number: Any) -> Any:
    return builder.insert_element(lanes, builder.bitcast(number, ir.DoubleType()), lane)


def _lane_type(number: Any) -> Any:
    return types.float64 if isinstance(number, types.Float) else types.int64


@_intrinsic
def all_lanes(typing: Any, number: Any) -> Any:
    """A float, or an integer's bits, in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = _FLOATS(ir.Undefined)
        for lane in range(LANES):
            lanes = _put(builder, lanes, ir.IntType(32)(lane), arguments[0])
        return lanes

    return _KIND(_lane_type(number)), generate


@_intrinsic
def with_lane(typing: Any, lanes: Any, lane: Any, number: Any) -> Any:
    signature = _KIND(_KIND, types.int64, _lane_type(number))
    return signature, lambda _, builder, __, given: _put(builder, *given)


@_intrinsic
def bits_in(typing: Any, lanes: Any, lane: Any) -> Any:
    return types.int64(_KIND, types.int64), lambda _, builder, __, given: builder.extract_element(
        builder.bitcast(given[0], _BITS), given[1]
    )


@_intrinsic
def float_in(typing: Any, lanes: Any, lane: Any) -> Any:
    signature = types.float64(_KIND, types.int64)
    return signature, lambda _, builder, __, given: builder.extract_element(*given)


@_intrinsic
def where(typing: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes where `mask` has any bit, and `other` in the rest."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], _BITS)
        return builder.select(builder.icmp_signed("!=", bits, _BITS([0] * LANES)), *arguments[1:])

    return _KIND(_KIND, _KIND, _KIND), generate


@_intrinsic
def in_order(typing: Any, one: Any, other: Any) -> Any:
    """The less and the greater in each lane, neither of which may be NaN.

    LLVM would turn a stored `where` into a masked store, which is slow on some AMD processors.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS, _FLOATS])
        ends = [
            builder.call(
                cgutils.get_or_insert_function(builder.module, kind, f"llvm.{end}num.v{LANES}f64"),
                arguments,
                fastmath=("nnan", "nsz"),
            )
            for end in ("min", "max")
        ]
        return context.make_tuple(builder, signature.return_type, ends)

    return types.UniTuple(_KIND, 2)(_KIND, _KIND), generate

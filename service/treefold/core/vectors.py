"""Vector operations that LLVM does not find by itself, each beside its plain meaning."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types

LANES = 16
intrinsic: Any = extending.intrinsic
overload: Any = extending.overload


def count_below(keys: np.ndarray, start: int, key: int) -> int:
    """How many of the LANES keys from `start` on are below `key`."""
    return int((keys[start : start + LANES] < key).sum())


def add_item(items: np.ndarray, total: int, part: int) -> None:
    """Add one item's weight and amount to another's."""
    for field in ("weight", "amount"):
        items[field][total] += items[field][part]


def _vector_at(context: Any, builder: Any, array_type: Any, array: Any, at: Any, kind: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), kind.as_pointer())


@intrinsic
def _count_below(typing: Any, keys: Any, start: Any, key: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(ir.IntType(32), LANES)
        address = _vector_at(context, builder, keys, arguments[0], arguments[1], kind)
        vector = builder.load(address, align=4)
        first = builder.insert_element(kind(ir.Undefined), arguments[2], ir.IntType(32)(0))
        repeated = builder.shuffle_vector(first, first, kind([0] * LANES))
        mask = builder.bitcast(builder.icmp_unsigned("<", vector, repeated), ir.IntType(LANES))
        return builder.ctpop(builder.zext(mask, ir.IntType(64)))

    return types.int64(keys, types.int64, types.uint32), generate


@intrinsic
def _add_item(typing: Any, items: Any, total: Any, part: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(ir.DoubleType(), 2)
        pair = [_vector_at(context, builder, items, arguments[0], at, kind) for at in arguments[1:]]
        builder.store(builder.fadd(*(builder.load(at, align=8) for at in pair)), pair[0], align=8)
        return context.get_dummy_value()

    return types.void(items, types.int64, types.int64), generate


_INLINE = {"forceinline": True, "_nrt": False}
overload(count_below, _INLINE, strict=False)(
    lambda keys, start, key: lambda keys, start, key: _count_below(keys, start, key)
)
overload(add_item, _INLINE, strict=False)(
    lambda items, total, part: lambda items, total, part: _add_item(items, total, part)
)

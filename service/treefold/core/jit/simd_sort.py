"""Vector operations that LLVM does not find by itself, for use inside kernels.

They are written for VECTOR_KEYS keys of 32 bits; LLVM splits them to fit narrower processors.
"""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import extending, types

VECTOR_KEYS = 16
_intrinsic: Any = extending.intrinsic
_KEYS = ir.VectorType(ir.IntType(32), VECTOR_KEYS)
_PAIR = ir.VectorType(ir.DoubleType(), 2)

# In a step of a sorting network, lane `i` meets lane `i ^ step` and the lower one keeps the less.
_MERGING_STEPS = (8, 4, 2, 1)
_SORTING_STEPS = (1, 3, 1, 7, 2, 1, 15, 4, 2, 1)


def _addresses(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> list[Any]:
    """The first argument is an array, and the others are positions in it."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return [builder.bitcast(builder.gep(data, [at]), kind.as_pointer()) for at in arguments[1:]]


def _swapped(builder: Any, keys: Any, step: int) -> Any:
    return builder.shuffle_vector(keys, keys, _KEYS([lane ^ step for lane in range(VECTOR_KEYS)]))


def _ordered(builder: Any, one: Any, other: Any) -> tuple[Any, Any]:
    is_less = builder.icmp_unsigned("<", one, other)
    return builder.select(is_less, one, other), builder.select(is_less, other, one)


def _network(steps: Sequence[int]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        [address] = _addresses(context, builder, signature, arguments, _KEYS)
        keys = builder.load(address, align=4)
        for step in steps:
            picks = [lane + VECTOR_KEYS * (lane > lane ^ step) for lane in range(VECTOR_KEYS)]
            less, more = _ordered(builder, keys, _swapped(builder, keys, step))
            keys = builder.shuffle_vector(less, more, _KEYS(picks))
        builder.store(keys, address, align=4)
        return context.get_dummy_value()

    return generate


def _exchange(step: int) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        low, high = _addresses(context, builder, signature, arguments, _KEYS)
        other = _swapped(builder, builder.load(high, align=4), step)
        less, more = _ordered(builder, builder.load(low, align=4), other)
        builder.store(less, low, align=4)
        builder.store(_swapped(builder, more, step), high, align=4)
        return context.get_dummy_value()

    return generate


@_intrinsic
def sort_lanes(typing: Any, keys: Any, start: Any) -> Any:
    """Sort the VECTOR_KEYS keys from `start` on."""
    return types.void(keys, types.int64), _network(_SORTING_STEPS)


@_intrinsic
def merge_lanes(typing: Any, keys: Any, start: Any) -> Any:
    """Sort VECTOR_KEYS keys that rise and then fall, or are a rotation of such keys."""
    return types.void(keys, types.int64), _network(_MERGING_STEPS)


@_intrinsic
def exchange(typing: Any, keys: Any, low: Any, high: Any) -> Any:
    """Lane by lane, leave the smaller key at `low` and the larger at `high`."""
    return types.void(keys, types.int64, types.int64), _exchange(0)


@_intrinsic
def exchange_mirrored(typing: Any, keys: Any, low: Any, high: Any) -> Any:
    """As `exchange`, but the first lane at `low` meets the last at `high`."""
    return types.void(keys, types.int64, types.int64), _exchange(VECTOR_KEYS - 1)


@_intrinsic
def add_item(typing: Any, items: Any, total: Any, part: Any) -> Any:
    """Add one item's weight and amount to another's."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pair = _addresses(context, builder, signature, arguments, _PAIR)
        builder.store(builder.fadd(*(builder.load(at, align=8) for at in pair)), pair[0], align=8)
        return context.get_dummy_value()

    return types.void(items, types.int64, types.int64), generate

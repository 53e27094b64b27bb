"""Eight floats that a kernel holds in vector registers. In plain Python they are an array.

`+`, `-`, `*` and `/` work between two Vec8s, place by place.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types

from treefold.core.jit.vectors import ARITHMETIC, define_vector

WIDTH = 8
_numba: Any = extending
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_PLACES = ir.VectorType(ir.IntType(32), WIDTH)


def load(table: np.ndarray, line: int) -> Any:
    """A line of a C-ordered table that is WIDTH wide."""
    return table[line].copy()


def store(table: np.ndarray, line: int, vec8: Any) -> None:
    table[line] = vec8


def repeat(number: float) -> Any:
    return np.full(WIDTH, number)


def total(vec8: Any) -> float:
    return float(vec8.sum())


_VEC8, _load, _store = define_vector("Vec8", _VECTOR, 8, ARITHMETIC)


@_numba.intrinsic
def _repeat(typing: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _PLACES([0] * WIDTH))

    return _VEC8(types.float64), generate


@_numba.intrinsic
def _total(typing: Any, vec8: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        for distance in (4, 2, 1):
            partners = _PLACES([place ^ distance for place in range(WIDTH)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float64(_VEC8), generate


def _compile_as(function: Any, body: Any) -> None:
    _numba.overload(function, {"forceinline": True, "_nrt": False}, strict=False)(lambda *_: body)


_compile_as(load, lambda table, line: _load(table, line))
_compile_as(store, lambda table, line, vec8: _store(table, line, vec8))
_compile_as(repeat, lambda number: _repeat(number))
_compile_as(total, lambda vec8: _total(vec8))

"""Four 32-bit integers that a kernel holds in one vector register. `+` and `-` work place by place."""

import operator
from typing import Any

from llvmlite import ir
from numba import extending

from treefold.core.jit.vectors import define_vector

_intrinsic: Any = extending.intrinsic
_VECTOR = ir.VectorType(ir.IntType(32), 4)
_INT4, load4, store4 = define_vector(
    "Int4", _VECTOR, 4, {operator.add: ir.IRBuilder.add, operator.sub: ir.IRBuilder.sub}
)


@_intrinsic
def zero4(typing: Any) -> Any:
    return _INT4(), lambda *_: _VECTOR([0] * 4)

"""Four 32-bit integers that a kernel holds in one vector register. `+` and `-` work place by place."""

import operator
from typing import Any

from llvmlite import ir
from numba import extending, types

_numba: Any = extending
_VECTOR = ir.VectorType(ir.IntType(32), 4)


class _Int4(types.Type):
    def __init__(self) -> None:
        super().__init__("Int4")


_INT4 = _Int4()


@_numba.register_model(_Int4)
class _InRegister(_numba.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [arguments[1]])


@_numba.intrinsic
def load4(typing: Any, records: Any, position: Any) -> Any:
    """One of an array of 16-byte records."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _INT4(records, types.int64), generate


@_numba.intrinsic
def store4(typing: Any, records: Any, position: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)
        return context.get_dummy_value()

    return types.void(records, types.int64, _INT4), generate


@_numba.intrinsic
def zero4(typing: Any) -> Any:
    return _INT4(), lambda *_: _VECTOR([0] * 4)


def _define_operator(function: Any, instruction: str) -> None:
    @_numba.type_callable(function)
    def result_type(context: Any) -> Any:
        return lambda left, right: _INT4 if left == right == _INT4 else None

    @_numba.lower_builtin(function, _Int4, _Int4)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments)


_define_operator(operator.add, "add")
_define_operator(operator.sub, "sub")

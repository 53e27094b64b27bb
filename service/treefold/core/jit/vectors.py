"""Types whose values a kernel holds in vector registers."""

import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from llvmlite import ir
from numba import extending, types

_numba: Any = extending
_Instruction = Callable[..., Any]  # Takes LLVM's builder and two vectors.

ARITHMETIC: dict[Any, _Instruction] = {
    operator.add: ir.IRBuilder.fadd,
    operator.sub: ir.IRBuilder.fsub,
    operator.mul: ir.IRBuilder.fmul,
    operator.truediv: ir.IRBuilder.fdiv,
}


class Vector(NamedTuple):
    kind: Any  # Its numba type.
    load: Any  # (array, position): an array is read as whole vectors, one after another.
    store: Any  # (array, position, value)


class _VectorType(types.Type):
    """Known by its name alone, since types are pickled into the cache."""


_IN_LLVM: dict[str, ir.VectorType] = {}


@_numba.register_model(_VectorType)
class _InRegisters(_numba.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _IN_LLVM[kind.name])


def define_vector(
    name: str, in_llvm: ir.VectorType, align: int, instructions: Mapping[Any, _Instruction]
) -> Vector:
    """`instructions` gives LLVM's code for each operator, which then works place by place."""
    kind = _VectorType(name)
    _IN_LLVM[name] = in_llvm

    def address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        return builder.gep(builder.bitcast(data, in_llvm.as_pointer()), [arguments[1]])

    @_numba.intrinsic
    def load(typing: Any, array: Any, position: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.load(address(context, builder, signature, arguments), align=align)

        return kind(array, types.int64), generate

    @_numba.intrinsic
    def store(typing: Any, array: Any, position: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            builder.store(
                arguments[2], address(context, builder, signature, arguments), align=align
            )
            return context.get_dummy_value()

        return types.void(array, types.int64, kind), generate

    for function, instruction in instructions.items():
        _define_operator(kind, function, instruction)
    return Vector(kind, load, store)


def _define_operator(kind: _VectorType, function: Any, instruction: _Instruction) -> None:
    @_numba.type_callable(function)
    def result_type(context: Any) -> Any:
        return lambda left, right: kind if left == right == kind else None

    @_numba.lower_builtin(function, kind, kind)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return instruction(builder, *arguments)

"""Pass a large named tuple between the functions of a kernel by its address.

Numba passes each word of each array in it separately, and writes and optimises code to do so in
every function, which slows compiling.
"""

from typing import TYPE_CHECKING, Any, TypeVar

from numba import extending, types
from numba.core import cgutils
from numba.core.typing import templates

Fields = TypeVar("Fields", bound=tuple[Any, ...])
_numba: Any = extending


class _Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(name=f"&{target}")


@_numba.register_model(_Reference)
class _Address(_numba.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_value_type().as_pointer())


def _field_type(kind: _Reference, name: str) -> Any:
    field = kind.target[kind.target.fields.index(name)]
    return _Reference(field) if isinstance(field, types.NamedTuple) else field


@_numba.infer_getattr
class _FieldTypes(templates.AttributeTemplate):
    key = _Reference

    def generic_resolve(self, kind: _Reference, name: str) -> Any:  # type: ignore[override]
        return _field_type(kind, name) if name in kind.target.fields else None


@_numba.lower_getattr_generic(_Reference)
def _read_field(context: Any, builder: Any, kind: _Reference, address: Any, name: str) -> Any:
    field = cgutils.gep_inbounds(builder, address, 0, kind.target.fields.index(name))
    return field if isinstance(_field_type(kind, name), _Reference) else builder.load(field)


@_numba.intrinsic
def _copy_to_stack(typing: Any, fields: Any) -> Any:
    return _Reference(fields)(fields), lambda _, builder, __, given: cgutils.alloca_once_value(
        builder, given[0]
    )


if TYPE_CHECKING:

    def by_reference(fields: Fields) -> Fields:
        """A copy that lasts until the caller returns, and whose fields can be read by name."""

else:
    by_reference = _copy_to_stack

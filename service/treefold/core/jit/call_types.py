"""Remember the types of built-in calls while a kernel compiles.

For each `+` or `[]`, and again in each pass over a function, numba tries every definition that it
knows. Like linking.py, this reaches into numba.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba import types
from numba.core.registry import cpu_target


@contextmanager
def remembering_call_types() -> Iterator[None]:
    """Hold numba's compiler lock meanwhile, since other code may have other options."""
    context: Any = cpu_target.typing_context
    resolve, known = context.resolve_function_type, dict[object, Any]()

    def resolve_once(function: Any, arguments: Any, keywords: Any) -> Any:
        is_built_in = type(function) is types.Function or not isinstance(function, types.Type)
        has_only_types = all(isinstance(each, types.Type) for each in arguments)
        if keywords or not (is_built_in and has_only_types):
            return resolve(function, arguments, keywords)
        key = function, *arguments
        if known.get(key) is None:
            known[key] = resolve(function, arguments, keywords)
        return known[key]

    context.resolve_function_type = resolve_once
    try:
        yield
    finally:
        context.resolve_function_type = resolve

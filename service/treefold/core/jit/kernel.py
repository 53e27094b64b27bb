"""How kernels are compiled and where their machine code is cached."""

import re
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from treefold.core.jit.cache import cache_folder, compile_lock
from treefold.core.jit.call_types import remembering_call_types
from treefold.core.jit.linking import LinkOnlyCompiler, SeparateCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCE_ROOT = Path(__file__).parents[3]
_CORE_IMPORT = re.compile(r"^from (treefold\.core[\w.]*) import", re.MULTILINE)

# Indexing with an unsigned number spares numba's check for negative indices.
unsigned: Any = np.uint64
signed: Any = np.int64
low_half: Any = np.uint32
_njit: Any = numba.njit

# Without numba's runtime a kernel cannot allocate, and passing arrays costs no reference counting.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_LINKED = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": LinkOnlyCompiler}


@cache
def _source_digest(module: str) -> str:
    """Numba watches only a kernel's own file, so the key also covers what that file imports."""
    path = _SOURCE_ROOT.joinpath(*module.split("."))
    if path.is_dir():
        parts = [_source_digest(f"{module}.{each.stem}") for each in sorted(path.glob("*.py"))]
    else:
        source = path.with_suffix(".py").read_text("utf-8")
        parts = [source, *map(_source_digest, _CORE_IMPORT.findall(source))]
    return sha256("".join(parts).encode()).hexdigest()[:16]


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. Its caller allocates all the memory."""
    folder = cache_folder(_source_digest(function.__module__))
    if folder is None:
        return cast(Function, _njit(**_OPTIONS)(function))
    config: Any = numba.config
    usual = config.CACHE_DIR
    config.CACHE_DIR = str(folder)
    try:
        dispatcher = _njit(cache=True, **_OPTIONS)(function)
    finally:
        config.CACHE_DIR = usual
    load_or_compile = dispatcher.compile

    def one_process_at_a_time(signature: object) -> object:
        name = f"{folder.name}-{function.__name__}"
        with global_compiler_lock, compile_lock(name), remembering_call_types():
            return load_or_compile(signature)

    dispatcher.compile = one_process_at_a_time
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """Compile a function that only kernels call, as a part of each caller."""
    return cast(Function, _njit(forceinline=True, **_LINKED)(function))


def called(function: Function) -> Function:
    """As `inlined`, for a large function that is called in several places and should exist once.

    It takes numbers and references only, since LLVM is told that no two of its pointers overlap.
    """
    # Left unsaid, `forceinline` would be inherited from the caller.
    options = _LINKED | {"pipeline_class": SeparateCompiler, "forceinline": False}
    return cast(Function, _njit(**options)(function))

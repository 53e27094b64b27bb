"""How kernels are compiled and where their machine code is cached."""

import os
import re
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

CACHE_ROOT = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("treefold") / "kernels")

# Indexing with an unsigned number spares numba's check for negative indices.
unsigned: Any = np.uint64
signed: Any = np.int64
low_half: Any = np.uint32
_njit: Any = numba.njit

# Without numba's runtime a kernel cannot allocate, and passing arrays costs no reference counting.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


@cache
def _source_digest(module: str) -> str:
    """Numba watches only a kernel's own file, so the key also covers what that file imports."""
    source = Path(__file__).with_name(f"{module}.py").read_bytes()
    imported = re.findall(rb"^from treefold\.core\.(\w+) import", source, re.MULTILINE)
    parts = [source, *(_source_digest(name.decode()).encode() for name in imported)]
    return sha256(b"".join(parts)).hexdigest()[:16]


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. Its caller allocates all the memory."""
    config: Any = numba.config
    usual = config.CACHE_DIR
    config.CACHE_DIR = str(CACHE_ROOT / _source_digest(function.__module__.rpartition(".")[2]))
    try:
        return cast(Function, _njit(cache=True, **_OPTIONS)(function))
    finally:
        config.CACHE_DIR = usual


def inlined(function: Function) -> Function:
    """Compile a function that only kernels call, as a part of each caller."""
    decorate = _njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
    return cast(Function, decorate(function))

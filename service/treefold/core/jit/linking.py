"""Compile a function that only kernels call as far as LLVM's code, and no further.

Numba would optimise each one and make its machine code, then do both again inside every caller.
That is a third of the time that a first job waits. This reaches into numba, whose version
pyproject.toml therefore bounds.
"""

from typing import Any

from numba.core import codegen, compiler

_numba: Any = codegen


class _LinkedLibrary(_numba.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """The kernel that links this in does so."""

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # Callers get this copy, as it is now.
        for function in self.get_defined_functions():
            function.linkage = "available_externally"  # LLVM makes no machine code for these.
        super()._finalize_final_module()


class LinkOnlyCompiler(compiler.Compiler):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        state: Any = self.state
        state.library = _LinkedLibrary(state.targetctx.codegen(), "linked")


class UnaliasedCompiler(LinkOnlyCompiler):
    """Without this, a loop would read a reference's fields again after each store."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        state: Any = self.state
        state.flags.noalias = True

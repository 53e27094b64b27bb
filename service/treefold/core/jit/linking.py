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
    library_type = _LinkedLibrary

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        state: Any = self.state
        state.library = self.library_type(state.targetctx.codegen(), "linked")


class _SeparateLibrary(_LinkedLibrary):
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration:
                function.attributes.add("noinline")
        super().add_ir_module(module)


class SeparateCompiler(LinkOnlyCompiler):
    """For a function that stays one, where LLVM would copy it into each caller."""

    library_type = _SeparateLibrary

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        state: Any = self.state
        state.flags.noalias = True  # Or a loop would read a reference's fields after each store.

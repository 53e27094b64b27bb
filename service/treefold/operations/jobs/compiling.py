"""Notice when numba compiles, which it does only for a kernel that its cache lacks."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from numba.core import event


def watch_compiler(on_change: Callable[[bool], None]) -> AbstractContextManager[object]:
    """`on_change` is told True when any thread starts to compile, and False when that ends."""
    return event.install_listener("numba:compile", _Listener(on_change))


class _Listener(event.Listener):
    """A kernel compiles those that it calls, so events nest. Numba's lock keeps them in order."""

    def __init__(self, on_change: Callable[[bool], None]) -> None:
        self._on_change, self._depth = on_change, 0

    def on_start(self, event: object) -> None:
        self._depth += 1
        if self._depth == 1:
            self._on_change(True)

    def on_end(self, event: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._on_change(False)

"""Child processes that read large bodies.

A JSON parser holds the interpreter's lock from the first byte to the last, so on a thread it would
stall every other request of its process.
"""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from treefold.errors import Unavailable

Result = TypeVar("Result")


class Children:
    """They start at first need, and again after one has died."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._pool: ProcessPoolExecutor | None = None

    async def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
        for _ in range(2):  # A child may have been killed while it was idle.
            pool = self._pool = self._pool or ProcessPoolExecutor(
                self._most, multiprocessing.get_context("spawn"), _follow_parent
            )
            try:
                return await asyncio.wrap_future(pool.submit(function, *arguments))
            except BrokenProcessPool:
                if self._pool is pool:
                    self._pool = None
        raise Unavailable(
            "reader_died",
            "The process that read this request died, most likely for lack of memory. "
            "Send fewer rows at a time.",
        )


def _follow_parent() -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=end_with_parent, daemon=True).start()

"""The one way to start a child process: it is spawned, has a pipe, and dies with its parent.

This module imports next to nothing, so that a command can start a child before its own imports.
"""

import atexit
import gc
import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

from treefold.errors import Unavailable

Result = TypeVar("Result")

_LOW_PRIORITY = 10
_SECONDS_BETWEEN_CHECKS = 0.05


class Child:
    """Runs `target(pipe, *arguments)`. On Linux, `top` shows it as `treefold-NAME`."""

    def __init__(self, name: str, target: Callable[..., None], *arguments: Any) -> None:
        spawning = multiprocessing.get_context("spawn")
        self.pipe, theirs = spawning.Pipe()
        self.process = spawning.Process(target=_main, args=(name, target, theirs, *arguments))
        with theirs:
            self.process.start()
        atexit.register(self.process.kill)  # Python would otherwise wait for it, as it exits.

    def kill(self) -> str:
        """Say how the process ended, which may have been before this call."""
        self.process.kill()
        self.process.join()
        self.pipe.close()
        atexit.unregister(self.process.kill)
        code = self.process.exitcode or 0
        return f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"


def _main(name: str, target: Callable[..., None], *arguments: Any) -> None:
    def die_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    # A terminal or systemd signals the whole group, and stopping in order is the parent's part.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=die_with_parent, daemon=True).start()
    with suppress(OSError):
        Path("/proc/self/comm").write_text(f"treefold-{name}")
    try:
        target(*arguments)
    except (EOFError, BrokenPipeError, ConnectionResetError):
        pass  # The parent has gone.
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)  # At once: unfinished threads would hold up an orderly exit.


def lower_priority() -> None:
    if hasattr(os, "nice"):
        os.nice(_LOW_PRIORITY)


def call_in_child(
    name: str,
    function: Callable[..., Result],
    arguments: tuple[Any, ...],
    if_died: tuple[str, str],
    check: Callable[[], None],
) -> Result:
    """Call a function in a child that ends with the call, or as soon as `check` raises."""
    # Much of its short life goes to imports, which make many objects and no garbage.
    child = Child(name, _answer_calls, partial(gc.set_threshold, 100_000))
    try:
        child.pipe.send((function, arguments))
        while not child.pipe.poll(_SECONDS_BETWEEN_CHECKS):
            check()
        result, error = child.pipe.recv()
    except (OSError, EOFError):
        raise Unavailable(*if_died) from None
    finally:
        child.kill()
    if error:
        raise error
    return result


class ChildPool:
    """Calls functions in up to `size` children, which start at first need and then stay warm."""

    def __init__(
        self,
        name: str,
        size: int,
        if_died: tuple[str, str],
        set_up: Callable[[], None] | None = None,
    ) -> None:
        """`if_died` is the code and the detail of the error for a child that dies during a call."""
        self._name, self._if_died, self._set_up = name, if_died, set_up
        self._children: set[Child] = set()
        self._idle: list[Child] = []
        self._turns = threading.Semaphore(size)

    def start_one(self) -> None:
        self._idle.append(self._spawn())

    def stop(self) -> None:
        self._idle.clear()
        for child in list(self._children):
            self._end(child)

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        with self._turns:
            child = self._send((function, arguments))
            try:
                result, error = child.pipe.recv()
            except (OSError, EOFError):
                self._end(child)
                raise Unavailable(*self._if_died) from None
            self._idle.append(child)
        if error:
            raise error
        return result

    def _send(self, call: object) -> Child:
        with suppress(IndexError):
            while child := self._idle.pop():
                with suppress(OSError):
                    child.pipe.send(call)
                    return child
                self._end(child)  # It died while it was idle.
        child = self._spawn()
        with suppress(OSError):  # Its death shows when the answer is awaited.
            child.pipe.send(call)
        return child

    def _spawn(self) -> Child:
        self._children.add(child := Child(self._name, _answer_calls, self._set_up))
        return child

    def _end(self, child: Child) -> None:
        self._children.discard(child)
        child.kill()


def _answer_calls(pipe: Connection, set_up: Callable[[], None] | None) -> None:
    if set_up:
        set_up()
    while True:
        pipe.send(_outcome(*pipe.recv()))


def _outcome(
    function: Callable[..., Any], arguments: tuple[Any, ...]
) -> tuple[Any, Exception | None]:
    try:
        return function(*arguments), None
    except Exception as error:
        return None, error

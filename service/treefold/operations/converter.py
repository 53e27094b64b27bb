"""Warm, low-priority child processes that read uploads, so that no file stalls or kills the API.

Run as a module, this is the child: it takes pickled requests on stdin and answers on stdout.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from treefold.errors import InvalidInput, TreefoldError, Unavailable

if TYPE_CHECKING:
    from treefold.operations.context import Context
    from treefold.schemas.datasets import ReadOptions
    from treefold.tables.stored import Converted

# With two, a small upload need not wait for a large one. The second starts when first needed.
_AT_A_TIME = 2
_LOW_PRIORITY = 10

Child = subprocess.Popen[bytes]


class Converters:
    """Until `start`, and so without a server, files are read in the calling process."""

    def __init__(self, context: "Context") -> None:
        self._settings = context.settings
        self._is_started = False
        self._children: set[Child] = set()
        self._idle: list[Child] = []
        self._turns = threading.Semaphore(_AT_A_TIME)
        # Uploads that wait their turn must not use up the threads that serve other requests.
        self.threads = ThreadPoolExecutor(2 * _AT_A_TIME, "upload")

    def start(self) -> None:
        self._is_started = True
        self._idle.append(self._spawn())

    def stop(self) -> None:
        self._is_started = False
        self._idle.clear()
        for child in list(self._children):
            self._end(child)

    def convert(self, upload: Path, folder: Path, options: "ReadOptions") -> "Converted":
        from treefold.tables.stored import convert

        if not self._is_started:
            return convert(upload, folder, options, self._settings)
        with self._turns:
            child = self._take()
            assert child.stdin and child.stdout
            try:
                pickle.dump(
                    (upload.absolute(), folder.absolute(), options, self._settings), child.stdin
                )
                child.stdin.flush()
                answer = pickle.load(child.stdout)
            except (OSError, EOFError, ValueError, pickle.UnpicklingError):
                self._end(child)
                raise Unavailable(
                    "reader_stopped",
                    "The process that read the file was stopped, most likely for lack of memory. "
                    "Nothing was stored. Try again, or send a smaller file.",
                ) from None
            self._idle.append(child)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _take(self) -> Child:
        with suppress(IndexError):
            while (child := self._idle.pop()).poll() is not None:
                self._end(child)
            return child
        return self._spawn()

    def _spawn(self) -> Child:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
        self._children.add(child)
        return child

    def _end(self, child: Child) -> None:
        self._children.discard(child)
        child.kill()
        with suppress(OSError), child:  # Closes its pipes, and waits for it.
            pass


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    if hasattr(os, "nice"):
        os.nice(_LOW_PRIORITY)
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    import pyarrow as pa

    from treefold.tables.reading import read_table
    from treefold.tables.stored import convert

    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    read_table(b"number,word\n1.5,warm\n")
    while True:
        answer: object
        try:
            answer = convert(*requests.get())
        except TreefoldError as error:
            answer = error.with_traceback(None)
        except OSError as error:
            answer = error
        except BaseException as error:  # A reader written in Rust panics with one of these.
            traceback.print_exc()
            answer = InvalidInput("unreadable_file", f"The file cannot be read: {error!r:.200}.")
        pickle.dump(answer, answers)
        answers.flush()
        del answer
        pa.default_memory_pool().release_unused()


def _listen(requests: "queue.SimpleQueue[Any]") -> None:
    """Stdin closes when the parent ends, however it ends, and this process goes with it."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


if __name__ == "__main__":
    _serve()

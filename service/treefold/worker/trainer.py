"""A warm child process that runs one job at a time."""

import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

from treefold.settings import Settings
from treefold.store.queue import Claim

_LOW_PRIORITY = 10


class Trainer:
    """The parent's handle. The child sends a message whenever it is free."""

    def __init__(self, settings: Settings) -> None:
        spawning = multiprocessing.get_context("spawn")
        self.pipe, theirs = spawning.Pipe()
        self._process = spawning.Process(target=_work, args=(settings, theirs), daemon=True)
        self._process.start()
        theirs.close()
        self.is_ready = False
        self.claim: Claim | None = None

    def start(self, claim: Claim) -> None:
        self.claim, self.is_ready = claim, False
        with suppress(OSError):  # A dead child shows at the next look at its pipe.
            self.pipe.send(claim)

    def kill(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


def _work(settings: Settings, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    if hasattr(os, "nice"):
        os.nice(_LOW_PRIORITY)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    from treefold.learning.warming import warm_training
    from treefold.operations.context import Context
    from treefold.operations.running import run_job

    context = Context(settings)
    warm_training()
    with suppress(EOFError, BrokenPipeError):
        while True:
            pipe.send(None)
            run_job(context, pipe.recv())


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)

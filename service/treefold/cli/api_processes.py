"""Further API processes, which share the first one's socket and its news of jobs."""

import logging
import multiprocessing
import os
import shutil
import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait

from treefold import logs
from treefold.operations.context import Context
from treefold.settings import Settings

logger = logging.getLogger(__name__)

_RESTART_SECONDS = 1
_STOP_SECONDS = 5


@contextmanager
def shared_metrics(context: Context, port: int) -> Iterator[None]:
    """Have processes count in files. Enter it before prometheus_client is imported."""
    # Named after the address, so that a restart clears what a killed service left.
    folder = context.settings.data_dir.resolve() / "metrics" / f"{socket.gethostname()}-{port}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)
    try:
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)


class ApiProcess(threading.Thread):
    """Keeps one child running, and starts another if it dies."""

    def __init__(self, context: Context, listener: socket.socket) -> None:
        super().__init__(name="api-process", daemon=True)
        self._context, self._listener = context, listener
        self._line: socket.socket | None = None
        self._is_stopping = False

    def run(self) -> None:
        spawning = multiprocessing.get_context("spawn")
        while not self._is_stopping:
            self._line, theirs = socket.socketpair()
            with self._line:
                arguments = (self._context.settings, self._listener, theirs)
                child = spawning.Process(target=_serve, args=arguments)
                with theirs:
                    child.start()
                if not self._is_stopping:
                    _share_job_news(self._context, self._line)
            child.join(_STOP_SECONDS)
            child.kill()
            if not self._is_stopping:
                time.sleep(_RESTART_SECONDS)  # Also lets a Ctrl-C that ended the child arrive here.
            if not self._is_stopping:
                logger.warning("An API process ended with %s; starting another", child.exitcode)

    def stop(self) -> None:
        self._is_stopping = True
        if self._line:
            with suppress(OSError):
                self._line.shutdown(socket.SHUT_RDWR)
        self.join()


def _share_job_news(context: Context, line: socket.socket) -> None:
    """Pass on `jobs_changed` in both directions, until the other process is gone."""

    def tell() -> None:
        with suppress(OSError):  # A full line has news enough.
            line.send(b".")

    line.setblocking(False)
    context.job_listeners.append(tell)
    with suppress(OSError):
        while wait([line]) and line.recv(4096):
            for listener in [each for each in context.job_listeners if each is not tell]:
                listener()
    context.job_listeners.remove(tell)


def _serve(settings: Settings, listener: socket.socket, line: socket.socket) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    from treefold.cli.serving import Server

    logs.set_up(settings.log_level)
    context = Context(settings)
    server = Server(context)

    def follow_parent() -> None:
        _share_job_news(context, line)
        server.should_exit = True

    threading.Thread(target=follow_parent, daemon=True).start()
    server.run([listener])

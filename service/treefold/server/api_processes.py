"""Further API processes, which share the first one's socket and its news of jobs."""

import logging
import os
import shutil
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait

from treefold import logs
from treefold.operations.context import Context
from treefold.processes import Child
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
    folder.mkdir(mode=0o700, parents=True)
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)
    try:
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)


class ApiProcess:
    """Keeps one child running, and starts another if it dies."""

    def __init__(self, context: Context, listener: socket.socket) -> None:
        self._thread = threading.Thread(target=self._run, name="api-process", daemon=True)
        self._context, self._listener = context, listener
        self._line: socket.socket | None = None
        self._is_stopping = False

    def start(self) -> None:
        self._thread.start()

    def _run(self) -> None:
        while not self._is_stopping:
            self._line, theirs = socket.socketpair()
            with self._line:
                with theirs:
                    child = Child("api", _serve, self._context.settings, self._listener, theirs)
                if not self._is_stopping:
                    with _sending_worker_faults(self._context, child.pipe):
                        _share_job_news(self._context, self._line)
            child.process.join(_STOP_SECONDS)
            ending = child.kill()
            if not self._is_stopping:
                time.sleep(_RESTART_SECONDS)  # Also lets a Ctrl-C that ended the child arrive here.
            if not self._is_stopping:
                logger.warning("An API process %s; starting another", ending)

    def stop(self) -> None:
        self._is_stopping = True
        if self._line:
            with suppress(OSError):
                self._line.shutdown(socket.SHUT_RDWR)
        self._thread.join()


@contextmanager
def _sending_worker_faults(context: Context, pipe: Connection) -> Iterator[None]:
    """The workers belong to the first process, and any process may be asked for readiness."""
    sent, lock = None, threading.Lock()

    def send_if_changed() -> None:
        nonlocal sent
        with lock, suppress(OSError):
            if sent != context.worker_fault:
                pipe.send(sent := context.worker_fault)

    context.job_listeners.append(send_if_changed)
    send_if_changed()
    yield
    context.job_listeners.remove(send_if_changed)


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


def _serve(
    pipe: Connection, settings: Settings, listener: socket.socket, line: socket.socket
) -> None:
    from treefold.server.http_server import Server, build_application

    logs.set_up(settings.log_level)
    context = Context(settings)
    server = Server(build_application(context))

    def follow_parent() -> None:
        _share_job_news(context, line)
        server.should_exit = True

    def follow_workers() -> None:
        with suppress(EOFError, OSError):
            while True:
                context.worker_fault = pipe.recv()

    for follow in (follow_parent, follow_workers):
        threading.Thread(target=follow, daemon=True).start()
    server.run([listener])

"""Run the service, or its workers alone, until a signal stops it."""

import signal
import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any

from treefold.api.middleware.origins import is_loopback
from treefold.errors import InvalidInput, Unavailable
from treefold.server.startup import open_context, read_settings
from treefold.worker.job_process import JobProcess

if TYPE_CHECKING:
    from treefold.operations.context import Context


def run_service(say: Callable[[str], None], **options: Any) -> None:
    # Before this process's own imports, so that the two load side by side.
    settings = read_settings(**options)
    first_process = JobProcess(settings) if settings.workers else None

    from treefold.operations.access.keys import read_keyring
    from treefold.server.api_processes import ApiProcess, shared_metrics
    from treefold.worker.supervisor import Supervisor

    context = open_context(**options)
    is_locked = read_keyring(context).is_locked
    with _listen(context, is_locked) as listener, ExitStack() as running:
        greeting = _greeting(context, listener, is_locked)
        if settings.api_processes > 1:
            running.enter_context(shared_metrics(context, listener.getsockname()[1]))
        from treefold.server.http_server import Server, build_application

        server = Server(build_application(context), on_ready=partial(say, greeting))
        # Uvicorn raises the signal again once it has shut down; the others must stop before we do.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, server.handle_exit)
        for _ in range(settings.api_processes - 1):
            other = ApiProcess(context, listener)
            other.start()
            running.callback(other.stop)
        supervisor = Supervisor(context, first_process)
        supervisor.start()
        running.callback(supervisor.stop)
        server.run([listener.dup()])


def run_worker(say: Callable[[str], None], **options: Any) -> None:
    from treefold.worker.supervisor import Supervisor

    context = open_context(**options)
    if not context.settings.workers:
        raise InvalidInput("invalid_setting", "A worker needs --workers of 1 or more.")
    supervisor = Supervisor(context)
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    supervisor.start()
    say(f"Treefold is running up to {context.settings.workers} jobs at a time.")
    stopping.wait()
    supervisor.stop()


def _listen(context: "Context", is_locked: bool) -> socket.socket:

    host, port = context.settings.host, context.settings.port
    if not (is_locked or is_loopback(host)):
        raise InvalidInput(
            "keys_needed",
            f"Without API keys the service listens on loopback only, not on {host!r}. First run "
            "`treefold keys create --scope admin` on the same data directory or database.",
        )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]
        raise Unavailable(
            "cannot_listen",
            f"Cannot listen on {host} port {port}: {reason}. Choose another --port or --host.",
        ) from error


def _greeting(context: "Context", listener: socket.socket, is_locked: bool) -> str:
    host, port = listener.getsockname()[:2]
    access = "API keys are needed" if is_locked else "this machine only, no API key needed"
    return (
        f"Treefold is listening on http://{f'[{host}]' if ':' in host else host}:{port} ({access}). "
        f"Its data directory is {context.settings.data_dir.resolve()}."
    )

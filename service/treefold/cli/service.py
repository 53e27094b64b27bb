"""Commands that run the service."""

import signal
import socket
import threading
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from treefold.cli.opening import DataDir, open_context, read_settings
from treefold.errors import InvalidInput, Unavailable

if TYPE_CHECKING:
    from treefold.operations.context import Context

commands = typer.Typer()

Workers = Annotated[int | None, typer.Option(min=0, help="Jobs to run at a time. [default: 2]")]


@commands.command()
def serve(
    host: Annotated[
        str | None, typer.Option(help="Any but loopback needs an API key. [default: 127.0.0.1]")
    ] = None,
    port: Annotated[int | None, typer.Option(help="0 takes a free one. [default: 8000]")] = None,
    data_dir: DataDir = None,
    workers: Workers = None,
    api_processes: Annotated[
        int | None, typer.Option(help="Processes that answer requests. [default: 1]")
    ] = None,
) -> None:
    """Migrate the database, then start the API, the dashboard and workers."""
    from treefold.worker.trainer import Trainer

    # Before this process's own imports, so that the two load side by side.
    settings = read_settings(data_dir=data_dir, workers=workers)
    first_trainer = Trainer(settings) if settings.workers else None

    from treefold.cli.api_processes import ApiProcess, shared_metrics
    from treefold.operations.keys import read_keyring
    from treefold.worker.supervisor import Supervisor

    context = open_context(
        host=host, port=port, data_dir=data_dir, workers=workers, api_processes=api_processes
    )
    is_locked = read_keyring(context).is_locked
    with _listen(context, is_locked) as listener, ExitStack() as running:
        greeting = _greeting(context, listener, is_locked)
        if context.settings.api_processes > 1:
            running.enter_context(shared_metrics(context, listener.getsockname()[1]))
        from treefold.cli.serving import Server

        server = Server(context, on_ready=lambda: typer.echo(greeting))
        # Uvicorn raises the signal again once it has shut down; the others must stop before we do.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, server.handle_exit)
        for _ in range(context.settings.api_processes - 1):
            other = ApiProcess(context, listener)
            other.start()
            running.callback(other.stop)
        supervisor = Supervisor(context, first_trainer)
        supervisor.start()
        running.callback(supervisor.stop)
        server.run([listener.dup()])


def _listen(context: "Context", is_locked: bool) -> socket.socket:
    from treefold.api.origins import is_loopback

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


@commands.command()
def worker(data_dir: DataDir = None, workers: Workers = None) -> None:
    """Run jobs, without the API."""
    from treefold.worker.supervisor import Supervisor

    context = open_context(data_dir=data_dir, workers=workers)
    if not context.settings.workers:
        raise InvalidInput("invalid_setting", "A worker needs --workers of 1 or more.")
    supervisor = Supervisor(context)
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    supervisor.start()
    typer.echo(f"Treefold is running up to {context.settings.workers} jobs at a time.")
    stopping.wait()
    supervisor.stop()

"""Commands that run the service."""

import signal
import threading
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from treefold.operations.context import Context

commands = typer.Typer()

DataDir = Annotated[Path | None, typer.Option(help="Where data is kept. [default: treefold-data]")]
Workers = Annotated[int | None, typer.Option(min=0, help="Jobs to run at a time. [default: 2]")]


def _open_context(**options: Any) -> "Context":
    from treefold.operations.context import Context
    from treefold.settings import Settings
    from treefold.store.migrating import migrate

    context = Context(
        Settings(**{name: value for name, value in options.items() if value is not None})
    )
    migrate(context.database)
    return context


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@commands.command()
def serve(
    host: Annotated[str | None, typer.Option(help="[default: 127.0.0.1]")] = None,
    port: Annotated[int | None, typer.Option(help="[default: 8000]")] = None,
    data_dir: DataDir = None,
    workers: Workers = None,
) -> None:
    """Migrate the database, then start the API and workers."""
    import uvicorn

    from treefold.api.app import create_app
    from treefold.worker.supervisor import Supervisor

    context = _open_context(host=host, port=port, data_dir=data_dir, workers=workers)
    settings = context.settings
    if not _is_loopback(settings.host):
        raise typer.BadParameter(
            "Without API keys the service listens on loopback only.", param_hint="--host"
        )
    supervisor = Supervisor(context)
    supervisor.start()
    # Uvicorn raises the signal again once it has shut down; the workers must stop before the process.
    signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        uvicorn.run(
            create_app(context),
            host=settings.host,
            port=settings.port,
            access_log=False,
            timeout_graceful_shutdown=2,
        )
    finally:
        supervisor.stop()


@commands.command()
def worker(data_dir: DataDir = None, workers: Workers = None) -> None:
    """Run jobs, without the API."""
    from treefold.worker.supervisor import Supervisor

    supervisor = Supervisor(_open_context(data_dir=data_dir, workers=workers))
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    supervisor.start()
    stopping.wait()
    supervisor.stop()

"""Commands that run the service."""

from typing import Annotated

import typer

from treefold.cli.options import DataDir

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
    from treefold.server.serve import run_service

    run_service(
        typer.echo,
        host=host,
        port=port,
        data_dir=data_dir,
        workers=workers,
        api_processes=api_processes,
    )


@commands.command()
def worker(data_dir: DataDir = None, workers: Workers = None) -> None:
    """Run jobs, without the API."""
    from treefold.server.serve import run_worker

    run_worker(typer.echo, data_dir=data_dir, workers=workers)

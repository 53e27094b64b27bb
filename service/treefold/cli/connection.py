"""Reach the service, and take the steps that several commands share."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from treefold.cli.options import Place, ReadingOptions
from treefold.cli.output.terminal import aside
from treefold.cli.quick_imports import quick_imports
from treefold.errors import Conflict, InvalidInput, NotFound, TreefoldError

if TYPE_CHECKING:
    from treefold.client import Client
    from treefold.schemas.datasets import Dataset
    from treefold.schemas.jobs import Job

INTERRUPTED = 130


@contextmanager
def connect(place: Place, *, stores: bool = False, runs_jobs: bool = False) -> Iterator["Client"]:
    """A client of the service at the URL, or else of one that lasts as long as this command."""
    if place.url and place.data_dir:
        raise InvalidInput("invalid_option", "Give --url or --data-dir, not both.")
    if url := place.url or (None if place.data_dir else os.environ.get("TREEFOLD_URL")):
        with quick_imports():
            from treefold.client import Client

        with Client(url) as client:
            yield client
    else:
        from treefold.cli.local_service import own_client

        with own_client(place.data_dir, stores, runs_jobs) as client:
            yield client


def is_dataset_id(file: str) -> bool:
    return bool(re.fullmatch(r"ds_[0-9a-f]+", file)) and not Path(file).exists()


def check_file(file: str) -> None:
    """Before anything starts, so that a slip of the fingers costs no wait."""
    if Path(file).is_dir():
        raise InvalidInput("not_a_file", f"{file!r} is a folder. Name a file.")
    if not (file == "-" or is_dataset_id(file) or Path(file).exists()):
        raise NotFound("file_not_found", f"There is no file {file!r}.")


def obtain_dataset(
    client: "Client", file: str, reading: ReadingOptions, name: str | None = None
) -> "Dataset":
    from treefold.client.waiting import ProgressLine

    with ProgressLine() as line:
        line.show("Reading the table")
        if not is_dataset_id(file):
            return client.upload(
                sys.stdin.buffer if file == "-" else file, name=name, **reading.given
            )
        if reading.given or name:
            return client.reread(file, name=name, **reading.given)
        return client.dataset(file)


def discard(client: "Client", dataset: "Dataset", file: str) -> None:
    """Delete a dataset if this command made it. Failing to must not hide the command's outcome."""
    if dataset.id != file:
        with suppress(TreefoldError):
            client.delete_dataset(dataset)


def see_through(client: "Client", job: "Job", news: str = "") -> "Job":
    """Wait for a job that this command started, and cancel it at Ctrl-C."""
    try:
        if news:
            aside(news)
        return client.wait(job)
    except KeyboardInterrupt:
        try:
            client.cancel(job)
            typer.echo(f"Cancelled {job.id}.", err=True)
        except Conflict as ended:
            typer.echo(ended, err=True)
        raise typer.Exit(INTERRUPTED) from None

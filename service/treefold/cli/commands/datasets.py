"""Commands on stored tables."""

from typing import TYPE_CHECKING, Annotated

import typer

from treefold.cli.connection import check_file, connect, obtain_dataset
from treefold.cli.options import (
    AsJson,
    File,
    Limit,
    ListsByDefault,
    Place,
    ReadingOptions,
    grouped,
    option,
)
from treefold.cli.output.terminal import print_json, print_list, print_table, say, warn

if TYPE_CHECKING:
    from treefold.schemas.datasets import Dataset

commands = typer.Typer(cls=ListsByDefault, help="List, upload, show and delete tables.")

DatasetId = Annotated[str, typer.Argument(help="As `treefold datasets` shows it.")]


@commands.command("list")
@grouped
def list_all(*, limit: Limit = None, as_json: AsJson = False, place: Place) -> None:
    """List datasets, newest first. The default."""
    with connect(place) as client:
        found = client.datasets(limit=limit)
        lines = [
            {"id": each.id, "name": each.name, "rows": each.n_rows, "columns": each.n_columns}
            | {"created": each.created_at}
            for each in found
        ]
        print_list(found, lines, as_json, "There is no dataset yet.")


@commands.command()
@grouped
def upload(
    file: File,
    *,
    name: Annotated[str | None, option("[default: the file's]")] = None,
    as_json: AsJson = False,
    reading: ReadingOptions,
    place: Place,
) -> None:
    """Store a table, and show how it was read."""
    check_file(file)
    with connect(place, stores=True) as client:
        _print_dataset(obtain_dataset(client, file, reading, name), as_json)


@commands.command()
@grouped
def show(dataset: DatasetId, *, as_json: AsJson = False, place: Place) -> None:
    """Show a dataset's columns."""
    with connect(place) as client:
        _print_dataset(client.dataset(dataset), as_json)


@commands.command()
@grouped
def delete(dataset: DatasetId, *, as_json: AsJson = False, place: Place) -> None:
    """Delete a dataset. Its models stay."""
    with connect(place) as client:
        client.delete_dataset(dataset)
        print_json({"deleted": dataset}) if as_json else say(f"Deleted {dataset}.")


def _print_dataset(dataset: "Dataset", as_json: bool) -> None:
    if as_json:
        return print_json(dataset)
    size = f"{dataset.n_rows:,} rows and {dataset.n_columns:,} columns"
    say(f"{dataset.id}: {dataset.name}, {size}", "bold")
    print_table(
        ["column", "type", "missing", "distinct"],
        [[each.name, each.type, each.n_missing, each.n_distinct] for each in dataset.columns],
    )
    return warn(dataset.warnings)

"""The sub-commands of `models` that describe, promote and tidy."""

from typing import TYPE_CHECKING, Annotated

import typer

from treefold.cli.connection import connect
from treefold.cli.options import AsJson, Limit, Model, Place, grouped, option
from treefold.cli.output.terminal import print_json, print_list, print_pruned, say, warn

if TYPE_CHECKING:
    from treefold.schemas.registry import PromotedModel

commands = typer.Typer()

Alias = Annotated[str, typer.Option(help="The bare name means `current`.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what would be deleted.")]
Force = Annotated[bool, typer.Option("--force", help="Even to a model of another target.")]


@commands.command()
@grouped
def describe(
    model: Model,
    description: Annotated[str | None, typer.Argument(help="What the version is for.")] = None,
    *,
    tags: Annotated[list[str] | None, option("May repeat.", "--tag", metavar="KEY=VALUE")] = None,
    untag: Annotated[list[str] | None, option("A tag to remove.", metavar="KEY")] = None,
    as_json: AsJson = False,
    place: Place,
) -> None:
    """Set a version's description and tags."""
    changes = dict(each.partition("=")[::2] for each in tags or ()) | dict.fromkeys(untag or ())
    with connect(place) as client:
        found = client.describe(model, description, tags=changes)
        print_json(found) if as_json else say(f"Updated {found.name}@{found.version}.")


@commands.command()
@grouped
def promote(
    model: Model,
    *,
    alias: Alias = "current",
    force: Force = False,
    as_json: AsJson = False,
    place: Place,
) -> None:
    """Point an alias at a version."""
    with connect(place) as client:
        _print_move(client.promote(model, alias, force=force), alias, as_json)


@commands.command()
@grouped
def rollback(
    name: str,
    *,
    alias: Alias = "current",
    force: Force = False,
    as_json: AsJson = False,
    place: Place,
) -> None:
    """Undo an alias's last move."""
    with connect(place) as client:
        _print_move(client.rollback(name, alias, force=force), alias, as_json)


def _print_move(found: "PromotedModel", alias: str, as_json: bool) -> None:
    warn(found.warnings)
    print_json(found) if as_json else say(f"{found.name}@{alias} is now version {found.version}.")


@commands.command()
@grouped
def history(
    name: str,
    *,
    alias: Alias = "current",
    limit: Limit = None,
    as_json: AsJson = False,
    place: Place,
) -> None:
    """List an alias's moves, newest first."""
    with connect(place) as client:
        found = client.history(name, alias, limit=limit)
        lines = [
            {"when": each.created_at, "from": each.previous_version, "to": each.version}
            | {"reason": each.reason.replace("_", " "), "by": each.by}
            for each in found
        ]
        print_list(found, lines, as_json, "No move of this alias is on record.")


@commands.command()
@grouped
def unalias(name: str, *, alias: Alias = "current", as_json: AsJson = False, place: Place) -> None:
    """Remove an alias. Its model stays."""
    with connect(place) as client:
        client.delete_alias(name, alias)
        print_json({"deleted": f"{name}@{alias}"}) if as_json else say(f"Removed {name}@{alias}.")


@commands.command()
@grouped
def prune(
    name: Annotated[str | None, typer.Argument(help="[default: every name]")] = None,
    *,
    keep: Annotated[int, typer.Option(help="A name's newest versions, which stay.")] = 3,
    older_than: Annotated[float, typer.Option(help="Only this old.", metavar="DAYS")] = 0,
    dry_run: DryRun = False,
    as_json: AsJson = False,
    place: Place,
) -> None:
    """Delete old versions that have no alias."""
    with connect(place) as client:
        pruned = client.prune_models(name, keep=keep, older_than_days=older_than, dry_run=dry_run)
        print_pruned(pruned, as_json)

"""Commands that manage API keys. They work on the database, so they need no key themselves."""

from typing import Annotated

import typer

from treefold.cli.options import DataDir
from treefold.server.startup import open_context

commands = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)


@commands.command()
def create(
    scopes: Annotated[
        list[str],
        typer.Option(
            "--scope", "--scopes", help="predict, read, write or admin. Repeat it, or use commas."
        ),
    ],
    name: Annotated[str, typer.Option(help="Who or what uses the key.")] = "unnamed",
    data_dir: DataDir = None,
) -> None:
    """Print a new key. From the first key on, the service needs one."""
    from pydantic import ValidationError

    from treefold.operations.access.keys import create_key
    from treefold.schemas.common import explain_invalid
    from treefold.schemas.keys import KeyRequest

    try:
        request = KeyRequest.model_validate(
            {"name": name, "scopes": ",".join(scopes).replace(",", " ").split()}
        )
    except ValidationError as error:
        raise explain_invalid(error.errors()) from None
    context = open_context(data_dir=data_dir)
    made = create_key(context, request)
    database = context.database.engine.url.database
    typer.echo(
        f"Created {made.id} ({', '.join(made.scopes)}) in {database}. The key is shown this once:",
        err=True,
    )
    typer.echo(made.key)


@commands.command("list")
def list_all(data_dir: DataDir = None) -> None:
    """Show every key's id, scopes, state and name, newest first."""
    from treefold.operations.access.keys import list_keys
    from treefold.schemas.common import Paging

    everything = Paging.model_construct(limit=2**31 - 1, offset=0)
    line = "{:<22}{:<26}{:<12}{:<9}{}".format
    keys = list_keys(open_context(data_dir=data_dir), everything).items
    typer.echo(line("ID", "SCOPES", "CREATED", "STATE", "NAME"))
    for key in keys:
        state = "revoked" if key.revoked_at else "active"
        typer.echo(
            line(key.id, ",".join(key.scopes), f"{key.created_at:%Y-%m-%d}", state, key.name)
        )


@commands.command()
def revoke(
    key_id: Annotated[str, typer.Argument(help="As `treefold keys list` shows it.")],
    data_dir: DataDir = None,
) -> None:
    """End a key, and the browser sessions that were opened with it."""
    from treefold.operations.access.keys import revoke_key

    typer.echo(f"Revoked {revoke_key(open_context(data_dir=data_dir), key_id).id}.")

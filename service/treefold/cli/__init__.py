"""The `treefold` command. Commands import what they need when they run, to keep `--help` quick."""

from typing import Any

import typer
from typer.core import TyperGroup

from treefold.cli import keys, service
from treefold.errors import TreefoldError


class _PlainErrors(TyperGroup):
    """What the user can put right gets one line, and no traceback."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # As after `| head`; typer ends quietly.
        except (TreefoldError, OSError) as error:
            typer.echo(f"Error: {' '.join(str(error).split())}", err=True)
            raise typer.Exit(1) from None


app = typer.Typer(
    cls=_PlainErrors,
    help="Decision trees and forests as a service.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(service.commands)
app.add_typer(keys.commands, name="keys")

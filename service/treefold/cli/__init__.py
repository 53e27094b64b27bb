"""The `treefold` command. Commands import what they need when they run, to keep `--help` quick."""

import typer

from treefold.cli import service

app = typer.Typer(
    help="Decision trees and forests as a service.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(service.commands)

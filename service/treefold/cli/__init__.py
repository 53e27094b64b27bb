"""The `treefold` command. Commands import what they need when they run, to keep `--help` quick."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from treefold import __version__
from treefold.cli.commands import datasets, jobs, keys, models, predict, serve, train, webhooks
from treefold.cli.output.terminal import harmless
from treefold.errors import TreefoldError


class _PlainErrors(TyperGroup):
    """What the user can put right gets one line, and no traceback."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # As after `| head`; typer ends quietly.
        except (TreefoldError, OSError) as error:
            reason = " ".join(str(error).split())
            if isinstance(error, OSError) and error.strerror and error.filename:
                reason = f"{error.strerror}: {str(error.filename)!r}."
            typer.echo(f"Error: {harmless(reason)}", err=True)
            raise typer.Exit(1) from None


app = typer.Typer(
    cls=_PlainErrors,
    help="Train, serve and monitor gradient boosting, forests and decision trees.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
)
app.command()(train.train)
app.command()(predict.predict)
app.add_typer(serve.commands)
app.add_typer(datasets.commands, name="datasets")
app.add_typer(jobs.commands, name="jobs")
app.add_typer(models.commands, name="models")
app.add_typer(webhooks.commands, name="webhooks")
app.add_typer(keys.commands, name="keys")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"treefold {__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass

"""Print for people and for programs. Nothing from a table can style or steer the terminal."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    from rich.console import Console

    from treefold.schemas.common import Notice
    from treefold.schemas.registry import Pruned

# Controls, the marks that reverse the direction of text, and what no encoding can write.
_STEERING = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NO_WRAPPING = 100_000
WIDTH = 100
# How an upload typed its columns is no news where a model reads them by its own types.
_ABOUT_TYPING = (
    "categories_merged",
    "dates_as_numbers",
    "mixed_types",
    "similar_categories",
    "values_merged",
)


def harmless(text: object) -> str:
    return _STEERING.sub(lambda found: repr(found[0])[1:-1], str(text))


def harmless_lines(text: str) -> str:
    return "\n".join(map(harmless, text.split("\n")))


def _console(is_aside: bool = False) -> "Console":
    from rich.console import Console

    stream = sys.stderr if is_aside else sys.stdout
    width = None if stream.isatty() else _NO_WRAPPING
    return Console(file=stream, width=width, markup=False, emoji=False, highlight=False)


def say(text: str = "", style: str | None = None) -> None:
    _console().print(harmless(text), style=style, soft_wrap=True)


def heading(text: str) -> None:
    say()
    say(text, "bold")


def aside(text: str, style: str | None = None) -> None:
    """On standard error, which keeps it out of what a pipe or a file receives."""
    _console(is_aside=True).print(harmless(text), style=style)


def warn(notices: Iterable["Notice"]) -> None:
    for notice in notices:
        aside(f"Warning: {notice.message}", "yellow")


def warn_of_rows_for_model(notices: Iterable["Notice"]) -> None:
    warn(notice for notice in notices if notice.code not in _ABOUT_TYPING)


def print_json(value: Any) -> None:
    from pydantic_core import to_jsonable_python

    typer.echo(json.dumps(to_jsonable_python(value), indent=2))


def figure(value: object) -> str:
    if isinstance(value, float):
        size = abs(value)
        return format(value, ",.0f" if size >= 1000 else ".3g" if 0 < size < 0.0001 else ".4f")
    if isinstance(value, datetime):
        return f"{value.astimezone():%Y-%m-%d %H:%M}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "" if value is None else str(value)


def setting(value: object) -> str:
    """As an option takes it."""
    return value if isinstance(value, str) else "none" if value is None else json.dumps(value)


def settings(params: Mapping[str, object]) -> str:
    return " ".join(f"{name}={setting(value)}" for name, value in params.items())


def print_table(
    headers: Sequence[object], rows: Iterable[Sequence[object]], most_width: int = _NO_WRAPPING
) -> None:
    """Numbers stand to the right, and a column that is empty throughout is left out."""
    from rich.table import Table

    cells = list(rows)
    shown = [n for n in range(len(headers)) if any(row[n] not in (None, "") for row in cells)]
    table = Table(box=None, header_style="dim", pad_edge=False, show_header=any(headers))
    for place in shown:
        is_number = all(isinstance(row[place], int | float | None) for row in cells)
        is_id = headers[place] == "id"  # It is there to be copied whole.
        justify: Any = "right" if is_number else "left"
        table.add_column(harmless(headers[place]), justify=justify, overflow="fold", no_wrap=is_id)
    for row in cells:
        table.add_row(*(harmless(figure(row[place])) for place in shown))
    console = _console()
    with console.capture() as drawn:
        console.print(table, width=most_width)
    typer.echo("\n".join(line.rstrip() for line in drawn.get().splitlines()))


def print_facts(facts: Mapping[str, object]) -> None:
    given = {name: figure(value) for name, value in facts.items()}
    print_table(("", ""), [(name, text) for name, text in given.items() if text])


def print_list(
    items: Sequence[Any], lines: Sequence[Mapping[str, object]], as_json: bool, none: str
) -> None:
    if as_json:
        print_json(items)
    elif lines:
        print_table(list(lines[0]), [list(line.values()) for line in lines])
    else:
        aside(none)


def print_pruned(pruned: "Pruned", as_json: bool) -> None:
    if as_json:
        return print_json(pruned)
    for each in pruned.deleted:
        say(f"{'Would delete' if pruned.dry_run else 'Deleted'} {each}.")
    for each, reason in pruned.spared.items():
        say(f"Kept {each}. {reason}")
    return None if pruned.deleted else aside("There is nothing to delete.")

"""Options that several commands share, and the small languages of their values."""

import functools
import inspect
import json
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from treefold.errors import InvalidInput

DataDir = Annotated[Path | None, typer.Option(help="Where data is kept. [default: treefold-data]")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Show only this many.")]
Model = Annotated[str, typer.Argument(help="An id, NAME, NAME@3 or NAME@ALIAS.")]
File = Annotated[
    str,
    typer.Argument(
        help="CSV, xlsx, ods, Parquet, JSON or ARFF; - for standard input; or a dataset's id."
    ),
]


def option(explanation: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=explanation, metavar=metavar, show_default=False)


@dataclass
class Place:
    """Where the data is."""

    url: Annotated[str | None, option("A running service. [default: TREEFOLD_URL]")] = None
    data_dir: DataDir = None


@dataclass
class ReadingOptions:
    """How a file is read. What is left out is worked out from the file."""

    header: Annotated[
        bool | None, option("Whether the first row holds the names.", "--header/--no-header")
    ] = None
    header_rows: Annotated[int | None, option("Rows that the header takes.", metavar="N")] = None
    separator: Annotated[str | None, option("One mark, or tab.", metavar="MARK")] = None
    quoting: Annotated[str | None, option("double, backslash or none.", metavar="STYLE")] = None
    encoding: Annotated[str | None, option("Such as cp1251.", metavar="NAME")] = None
    sheet: Annotated[str | None, option("A name, or a place from 1.", metavar="NAME")] = None
    skip_rows: Annotated[int | None, option("Lines above the table.", metavar="N")] = None
    skip_footer: Annotated[int | None, option("Rows to drop at the foot.", metavar="N")] = None
    skip_bad_lines: Annotated[
        bool | None, option("Leave out lines with too few or many cells.", "--skip-bad-lines")
    ] = None
    column_names: Annotated[str | None, option("Names to use.", metavar="A,B")] = None
    types: Annotated[str | None, option("Such as zip:category.", metavar="COLUMN:TYPE,...")] = None
    extra_missing: Annotated[
        str | None, option("More marks of a missing value.", metavar="A,B")
    ] = None
    missing: Annotated[str | None, option("Marks in place of the usual ones.", metavar="A,B")] = (
        None
    )
    decimal: Annotated[str | None, option("The decimal mark.", metavar="MARK")] = None
    percent: Annotated[str | None, option("fraction: 5% is 0.05; points: 5.", metavar="SCALE")] = (
        None
    )
    day_first: Annotated[
        bool | None, option("Whether 01/02 is in February.", "--day-first/--month-first")
    ] = None

    @property
    def given(self) -> dict[str, Any]:
        return without_none(vars(self))


def without_none(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Have a parameter that is a dataclass stand for one option for each of its fields."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}
    flat = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, each in own.items()
        for parameter in (members[name].values() if name in groups else [each])
    ]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field: given.pop(field) for field in members[name]})
        command(**given)

    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run


class ListsByDefault(TyperGroup):
    """`treefold models --json` is `treefold models list --json`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not args or (args[0].startswith("-") and args[0] not in ctx.help_option_names):
            args = ["list", *args]
        return super().parse_args(ctx, args)


def names_in(texts: Iterable[str] | None, whole: Collection[str] = ()) -> list[str]:
    """An option that repeats or holds commas. A name among `whole` may hold a comma itself."""
    return [
        name
        for text in texts or ()
        for name in ([text] if text in whole else map(str.strip, text.split(",")))
    ]


def read_value(text: str) -> Any:
    """JSON, with Python's three words for constants too; and failing that, the text itself."""
    words = {"none": None, "true": True, "false": False}
    if text.lower() in words:
        return words[text.lower()]
    try:
        return json.loads(f"0{text}" if text.startswith(".") else text, parse_constant=str)
    except ValueError:
        return text


def read_values(text: str) -> Any:
    """`1,5,none`, a JSON list, or the range `START:STOP[:STEP]`."""
    if isinstance(whole := read_value(text), list):
        return whole
    if text.count(":") in (1, 2):
        return dict(zip(("start", "stop", "step"), map(read_value, text.split(":")), strict=False))
    return [read_value(each) for each in names_in([text])]


def read_pairs(flag: str, texts: Iterable[str], read: Callable[[str], Any]) -> dict[str, Any]:
    """Each text is `NAME=VALUE`, or a JSON object."""
    pairs: dict[str, Any] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if isinstance(whole := read_value(text), dict):
            pairs |= whole
        elif equals:
            pairs[name.strip().replace("-", "_")] = read(value.strip())
        else:
            raise InvalidInput(
                "invalid_option", f"{flag} takes NAME=VALUE or a JSON object, not {text!r}."
            )
    return pairs

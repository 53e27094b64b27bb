"""Commands on stored models."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from treefold.cli.commands import monitoring, registry
from treefold.cli.connection import check_file, connect, discard, obtain_dataset, see_through
from treefold.cli.options import (
    AsJson,
    File,
    Limit,
    ListsByDefault,
    Model,
    Place,
    ReadingOptions,
    grouped,
    option,
)
from treefold.cli.output.reports import print_assessment, print_report
from treefold.cli.output.terminal import (
    figure,
    harmless_lines,
    print_facts,
    print_json,
    print_list,
    print_table,
    say,
    settings,
    warn,
    warn_of_rows_for_model,
)
from treefold.errors import InvalidInput, listed

commands = typer.Typer(cls=ListsByDefault, help="List, inspect, promote and download models.")
commands.add_typer(registry.commands)
commands.add_typer(monitoring.commands)

_FORMATS: dict[str, Literal["onnx", "portable"]] = {".onnx": "onnx", ".portable": "portable"}


@commands.command("list")
@grouped
def list_all(
    *,
    name: Annotated[str | None, option("Only the versions of this name.")] = None,
    tag: Annotated[str | None, option("Only those with this tag.", metavar="KEY[=VALUE]")] = None,
    limit: Limit = None,
    as_json: AsJson = False,
    place: Place,
) -> None:
    """List models, newest first. The default."""
    with connect(place) as client:
        found = client.models(limit=limit, name=name, tag=tag)
        lines = [
            {"model": f"{each.name}@{each.version}", "aliases": ", ".join(each.aliases)}
            | {"algorithm": each.algorithm, "task": each.task, "metric": each.scoring}
            | {"held out": each.holdout_score, "created": each.created_at, "tags": _tags(each.tags)}
            for each in found
        ]
        print_list(found, lines, as_json, "There is no such model yet; `treefold train` makes one.")


def _tags(tags: dict[str, str]) -> str:
    return ", ".join(f"{key}={value}" if value else key for key, value in tags.items())


@commands.command()
@grouped
def show(model: Model, *, as_json: AsJson = False, place: Place) -> None:
    """Show what a model is, and what made it."""
    with connect(place) as client:
        found = client.model(model)
        if as_json:
            return print_json(found)
        print_facts(
            {
                "model": f"{found.name}@{found.version}",
                "id": found.id,
                "aliases": ", ".join(found.aliases),
                "description": found.description,
                "tags": _tags(found.tags),
                "predicts": f"{listed(found.training_plan.targets)} ({found.task})",
                "from": listed(found.training_plan.features),
                "algorithm": found.algorithm,
                "parameters": settings(found.training_result.params),
                "bytes": found.n_bytes,
                "dataset": found.dataset_id,
                "job": found.job_id,
                "created": found.created_at,
            }
        )
        return warn(found.warnings)


@commands.command()
@grouped
def report(model: Model, *, as_json: AsJson = False, place: Place) -> None:
    """Show held-out scores and importances."""
    with connect(place) as client:
        found = client.report(model)
        if as_json:
            return print_json(found)
        warn(found.warnings)
        return print_report(found)


@commands.command()
@grouped
def evaluate(
    model: Model,
    file: File,
    *,
    compare_to: Annotated[str | None, option("Another model.", metavar="MODEL")] = None,
    as_json: AsJson = False,
    reading: ReadingOptions,
    place: Place,
) -> None:
    """Score a model on a labelled table."""
    from treefold.schemas.reports import EvaluationResult

    check_file(file)
    with connect(place, runs_jobs=True) as client:
        found = client.model(model)
        dataset = obtain_dataset(client, file, reading)
        job = see_through(client, client.evaluate(found, dataset, compare_to=compare_to))
        warn_of_rows_for_model(dataset.warnings)
        warn(job.warnings)
        if as_json:
            return print_json(job)
        result = EvaluationResult.model_validate(job.result)
        say(f"{found.name}@{found.version} on {result.n_rows:,} rows", "bold")
        print_assessment(result, result.scoring, {})
        if other := result.comparison:
            better = {None: "Neither", found.id: model}.get(other.better, compare_to)
            theirs = other.metrics.get(result.scoring)
            score = f"{result.scoring} {figure(theirs.value)}" if theirs else "no score"
            say()
            say(f"{compare_to} has {score}. {better} is clearly better.")
        return None


@commands.command()
@grouped
def effects(model: Model, feature: str, *, as_json: AsJson = False, place: Place) -> None:
    """Show how the mean prediction changes with a feature."""
    with connect(place) as client:
        effect = client.effects(model, feature)
        if as_json:
            return print_json(effect)
        lines = effect.lines()
        names = [name or effect.measure for name in lines]
        return print_table(
            [feature, *names], zip(map(str, effect.values), *lines.values(), strict=True)
        )


@commands.command()
@grouped
def tree(
    model: Model,
    *,
    format: Annotated[Literal["rules", "dot", "svg"], typer.Option(help="What to draw.")] = "rules",
    max_depth: Annotated[int | None, option("Levels to show.", metavar="N")] = None,
    member: Annotated[int | None, option("Which of a forest's trees, from 0.", metavar="N")] = None,
    as_json: AsJson = False,
    place: Place,
) -> None:
    """Print a tree as rules, DOT or SVG."""
    with connect(place) as client:
        if as_json:
            print_json(client.tree(model, max_depth=max_depth, member=member))
        else:
            drawn = client.draw(model, format, max_depth=max_depth, member=member)
            typer.echo(harmless_lines(drawn.rstrip("\n")))


@commands.command()
@grouped
def download(
    model: Model,
    *,
    output: Annotated[
        Path | None, option("[default: NAME-VERSION.FORMAT]", "--output", "-o", metavar="PATH")
    ] = None,
    format: Annotated[
        Literal["joblib", "onnx", "portable"] | None,
        option("[default: by the output's name, or joblib]"),
    ] = None,
    as_json: AsJson = False,
    place: Place,
) -> None:
    """Save a model as joblib or ONNX, or as a portable file for `import`."""
    format = format or _FORMATS.get(output.suffix if output else "", "joblib")
    with connect(place) as client:
        found = client.model(model)
        output = output or Path(Path(f"{found.name}-{found.version}.{format}").name)
        client.download_model(found, output, format=format)
        print_json({"id": found.id, "path": output}) if as_json else say(f"Wrote {output}.")


@commands.command("import")
@grouped
def import_file(
    file: Annotated[
        str, typer.Argument(help="From `download --format portable`; - for standard input.")
    ],
    *,
    name: Annotated[str | None, option("[default: the name that it had]")] = None,
    as_json: AsJson = False,
    place: Place,
) -> None:
    """Add a model from another installation, as the next version."""
    check_file(file)
    with connect(place, stores=True) as client:
        found = client.import_model(sys.stdin.buffer.read() if file == "-" else file, name)
        print_json(found) if as_json else say(f"Imported {found.name}@{found.version}.")


@commands.command()
@grouped
def retrain(
    model: Model,
    file: File,
    *,
    compare: Annotated[bool, option("Score it against the current version.", "--compare")] = False,
    promote: Annotated[
        bool, option("Compare, and promote it if it is no worse.", "--promote")
    ] = False,
    alias: registry.Alias = "current",
    as_json: AsJson = False,
    reading: ReadingOptions,
    place: Place,
) -> None:
    """Repeat a model's training on newer rows, as its next version."""
    check_file(file)
    with connect(place, runs_jobs=True) as client:
        found = client.model(model)
        dataset = obtain_dataset(client, file, reading)
        try:
            job = client.retrain(found, dataset, compare=compare, promote=promote, alias=alias)
        except InvalidInput:
            discard(client, dataset, file)
            raise
        job = see_through(client, job)
        warn([*dataset.warnings, *(each for each in job.warnings if each.code != "not_promoted")])
        if as_json:
            return print_json(job)
        new = client.model(job)
    held_out = "" if new.holdout_score is None else f": {new.scoring} {figure(new.holdout_score)}"
    say(f"Made {new.name}@{new.version}{held_out}", "bold")
    if comparison := new.training_result.comparison:
        refusals = [each.message for each in job.warnings if each.code == "not_promoted"]
        say(refusals[0] if refusals else comparison.reason)
        if comparison.promoted:
            say(f"{new.name}@{alias} is now version {new.version}.")
    return None


@commands.command()
@grouped
def delete(model: Model, *, as_json: AsJson = False, place: Place) -> None:
    """Delete a version that no alias points to."""
    with connect(place) as client:
        client.delete_model(model)
        print_json({"deleted": model}) if as_json else say(f"Deleted {model}.")

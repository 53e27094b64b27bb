"""The sub-commands of `models` that watch a live model."""

from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from treefold.cli.connection import check_file, connect, discard, obtain_dataset
from treefold.cli.options import AsJson, File, Model, Place, ReadingOptions, grouped, option
from treefold.cli.output.terminal import aside, figure, heading, print_json, print_table, say, warn
from treefold.errors import listed

if TYPE_CHECKING:
    from treefold.schemas.batches import FeatureDrift

commands = typer.Typer()

_FEATURES_SHOWN = 20


@commands.command()
@grouped
def monitor(
    model: Model,
    *,
    days: Annotated[float | None, option("The period's length. [default: 30]", metavar="N")] = None,
    since: Annotated[str | None, option("Such as 2027-01-31T09:00.", metavar="UTC")] = None,
    until: Annotated[str | None, option("[default: now]", metavar="UTC")] = None,
    as_json: AsJson = False,
    place: Place,
) -> None:
    """Show volume, drift and live scores."""
    with connect(place) as client:
        found = client.monitoring(model, days=days, since=since, until=until)
    if as_json:
        return print_json(found)
    if found.volume:
        first, last = found.volume[0].hour, found.volume[-1].hour + timedelta(hours=1)
        say(f"{found.n_rows:,} rows, predicted between {figure(first)} and {figure(last)}", "bold")
    else:
        say("No rows were predicted", "bold")
    say(f"Period covered: {figure(found.since)} to {figure(found.until)}")
    _print_drift("Inputs", found.drift)
    _print_drift("Predictions", found.prediction_drift)
    live = found.outcomes
    if live.n_answers:
        heading(f"Outcomes for {live.n_rows:,} of {live.n_answers:,} stored predictions")
    if live.metrics:
        lines = [
            (name, value, (live.holdout or {}).get(name)) for name, value in live.metrics.items()
        ]
        print_table(("metric", "live", "held out"), lines)
    return None


def _print_drift(title: str, drift: list["FeatureDrift"]) -> None:
    if not drift:
        return
    heading(f"{title}: {sum(each.drifted for each in drift):,} of {len(drift):,} have drifted")
    lines = [
        (
            *(each.feature, each.psi, each.level if each.drifted else ""),
            *(each.missing_share or None, each.training_missing_share or None),
            each.unseen_share or None,
        )
        for each in drift[:_FEATURES_SHOWN]
    ]
    print_table(("column", "PSI", "drift", "missing", "in training", "unseen"), lines)


@commands.command()
@grouped
def outcomes(
    model: Model,
    file: File,
    *,
    id_column: Annotated[str, typer.Option(help="Holds the ids of the predictions.")] = "id",
    new_classes: Annotated[
        bool, typer.Option("--new-classes", help="Count unknown labels as errors.")
    ] = False,
    as_json: AsJson = False,
    reading: ReadingOptions,
    place: Place,
) -> None:
    """Report what happened, from a table of ids and targets."""
    check_file(file)
    with connect(place) as client:
        found = client.model(model)
        dataset = obtain_dataset(client, file, reading)
        try:
            warn(dataset.warnings)
            recorded = client.outcomes(
                found, dataset_id=dataset.id, id_column=id_column, new_classes=new_classes
            )
        finally:
            discard(client, dataset, file)
    if as_json:
        return print_json(recorded)
    if recorded.unmatched_ids:
        aside(
            f"Warning: no prediction is stored for ids such as {listed(recorded.unmatched_ids[:5])}."
        )
    return say(f"Recorded {recorded.n_rows:,} outcomes; {recorded.n_matched:,} match a prediction.")

"""From a file to a model, in one command."""

import shlex
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from treefold.cli.connection import check_file, connect, discard, obtain_dataset, see_through
from treefold.cli.options import (
    AsJson,
    File,
    Place,
    ReadingOptions,
    grouped,
    names_in,
    option,
    read_pairs,
    read_value,
    read_values,
    without_none,
)
from treefold.cli.output.reports import (
    CANDIDATES_SHOWN,
    print_leaderboard,
    print_report,
    print_winner,
)
from treefold.cli.output.terminal import print_json, say, warn
from treefold.errors import InvalidInput, TreefoldError

if TYPE_CHECKING:
    from treefold.schemas.models import ModelDetails

Texts = list[str] | None


@dataclass
class Learning:
    """The common fields of a search or a training."""

    target: Annotated[list[str], option("What to predict.", "--target", "-t", metavar="COLUMN")]
    name: Annotated[
        str | None, option("Of the model. [default: the file's]", "--name", metavar="NAME")
    ] = None
    algorithm: Annotated[
        Texts,
        option(
            "auto, gradient_boosting, random_forest, extra_trees, voting_forest, cart, id3 or c45. "
            "Several are compared. [default: auto; random_forest with --param, --grid or --no-search]",
            *("--algorithm", "-a"),
            metavar="NAME",
        ),
    ] = None
    params: Annotated[
        Texts,
        option("Fix one, as max_depth=5.", "--param", "--params", "-p", metavar="NAME=VALUE"),
    ] = None
    grid: Annotated[
        Texts,
        option(
            "Search one, as max_depth=2,4,none or max_depth=1:20 (20 excluded).",
            *("--grid", "-g"),
            metavar="NAME=VALUES",
        ),
    ] = None
    search: Annotated[
        bool, option("Search a grid (default), or fit one model.", "--search/--no-search")
    ] = True
    max_candidates: Annotated[int | None, option("Try a sample of the grid.", metavar="N")] = None
    features: Annotated[Texts, option("Learn from only these.", metavar="COLUMNS")] = None
    exclude: Annotated[Texts, option("Leave these out.", metavar="COLUMNS")] = None
    categorical: Annotated[Texts, option("Numbers that are labels.", metavar="COLUMNS")] = None
    weight: Annotated[str | None, option("Holds row weights.", metavar="COLUMN")] = None
    task: Annotated[str | None, option("classification or regression.", metavar="NAME")] = None
    scoring: Annotated[str | None, option("Such as f1, roc_auc or mae.", metavar="METRIC")] = None
    positive_class: Annotated[str | None, option("[default: the rarer]", metavar="LABEL")] = None
    threshold: Annotated[
        float | None, option("Predict the positive class from this probability up.", metavar="P")
    ] = None
    costs: Annotated[
        str | None, option("Of a miss and of a false alarm, as 5:1.", metavar="MISS:ALARM")
    ] = None
    cv: Annotated[
        str | None,
        option("stratified, kfold, group, stratified_group, time or column.", metavar="KIND"),
    ] = None
    cv_column: Annotated[
        str | None, option("Holds each row's group, time or fold.", metavar="COLUMN")
    ] = None
    folds: Annotated[int | None, option("[default: 5]", metavar="N")] = None
    holdout: Annotated[
        str | None,
        option("Or none, or a column of train and test. [default: 0.2]", metavar="SHARE"),
    ] = None
    seed: Annotated[int | None, option("[default: 0]", metavar="N")] = None
    fields: Annotated[
        Texts,
        option("Any other field of the request, as nested=true.", "--set", metavar="FIELD=JSON"),
    ] = None

    def request(self, columns: list[str]) -> dict[str, Any]:
        cv = {"kind": self.cv, "column": self.cv_column, "folds": self.folds}
        request = {
            "target": _one_or_several(names_in(self.target, columns)),
            "model_name": self.name,
            "algorithm": _one_or_several(names_in(self.algorithm)),
            "params": read_pairs("--param", self.params or (), read_value) or None,
            "grid": read_pairs("--grid", self.grid or (), read_values) or None,
            "cv": without_none(cv) or None,
            "threshold": self.threshold,
            "costs": None if self.costs is None else _costs(self.costs),
        }
        for name in ("features", "exclude", "categorical"):
            request[name] = names_in(getattr(self, name), columns) or None
        for name in ("max_candidates", "weight", "task", "scoring", "positive_class", "seed"):
            request[name] = getattr(self, name)
        request = without_none(request)
        if self.holdout is not None:
            request["holdout"] = _holdout(self.holdout, columns)
        return request | read_pairs("--set", self.fields or (), read_value)


def _one_or_several(names: list[str]) -> str | list[str] | None:
    return names[0] if len(names) == 1 else names or None


def _costs(text: str) -> dict[str, float]:
    try:
        miss, alarm = map(float, text.split(":"))
    except ValueError:
        raise InvalidInput("invalid_option", "--costs takes two numbers, as in 5:1.") from None
    return {"false_negative": miss, "false_positive": alarm}


def _holdout(text: str, columns: list[str]) -> dict[str, Any] | None:
    value = text if text in columns else read_value(text)
    if isinstance(value, str):
        return {"column": text}
    return {"fraction": value} if value else None


@grouped
def train(
    file: File,
    learning: Learning,
    promote: Annotated[bool, option("Make this version the current one.", "--promote")] = False,
    as_json: AsJson = False,
    *,
    reading: ReadingOptions,
    place: Place,
) -> None:
    """Find a good model for a table, and report on it.

    Example: treefold train customers.csv --target churn --exclude notes
    """
    check_file(file)
    # This also refuses a malformed option before any work.
    if {"dataset", "dataset_id"} & learning.request([]).keys():
        raise InvalidInput("invalid_option", "Give the dataset's id in place of FILE.")
    with connect(place, stores=True, runs_jobs=True) as client:
        dataset = obtain_dataset(client, file, reading)
        try:
            request = learning.request([column.name for column in dataset.columns])
            job = (client.search if learning.search else client.train)(dataset, **request)
        except TreefoldError:
            warn(dataset.warnings)
            discard(client, dataset, file)
            raise
        assert job.training_plan
        news = (
            f"Read {dataset.n_rows:,} rows and {dataset.n_columns:,} columns. Learning "
            f"{', '.join(job.training_plan.targets)} ({job.training_plan.task}) as {job.id}."
        )
        job = see_through(client, job, news)
        warn([*dataset.warnings, *job.warnings])
        if promote:
            client.promote(job)
        model, report = client.model(job), client.report(job)
        if as_json:
            candidates = client.leaderboard(job)
            print_json(
                {"dataset": dataset, "job": job, "candidates": candidates}
                | {"report": report, "model": model}
            )
            return
        print_leaderboard(job, client.leaderboard(job, limit=CANDIDATES_SHOWN))
        print_report(report)
        print_winner(model)
        _print_next_steps(model, place)


def _print_next_steps(model: "ModelDetails", place: Place) -> None:
    ref = f"{model.name}@{model.version}"
    where = "".join(
        f" --{name.replace('_', '-')} {shlex.quote(str(value))}"
        for name, value in without_none(vars(place)).items()
    )
    if "current" in model.aliases:
        say(f"Predict:  treefold predict {model.name} FILE{where}")
    else:
        say(f"Predict:  treefold predict {ref} FILE{where}")
        say(f"Promote:  treefold models promote {ref}{where}")
        say(f"The plain name {model.name} will not use this version until you promote it.")

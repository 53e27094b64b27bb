"""Repeat the request that made a model, on another dataset."""

from typing import Any

from treefold.errors import InvalidInput, listed
from treefold.operations.context import Context
from treefold.operations.datasets.datasets import delete_dataset, get_dataset, reread_dataset
from treefold.operations.jobs.kinds import training
from treefold.operations.jobs.kinds.evaluation import require_columns, require_one_target
from treefold.operations.models.registry import get_model
from treefold.schemas.datasets import Column, ColumnType, Dataset, UploadOptions
from treefold.schemas.jobs import Job
from treefold.schemas.models import ModelDetails, RetrainRequest
from treefold.schemas.training import Plan, RelatedRows, SearchRequest, TrainingRequest
from treefold.store.idempotency import IdempotencyKey
from treefold.tables.features.feature import Feature
from treefold.tables.types.numbers import parse_plain
from treefold.tables.types.spellings import MISSING_MARKS

_WORDS: tuple[ColumnType, ...] = ("category", "text", "boolean")


def retrain(
    context: Context, ref: str, asked: RetrainRequest, once: IdempotencyKey | None = None
) -> Job:
    """If the upload was read otherwise than the model's data, the job gets a copy read alike."""
    model, dataset = get_model(context, ref), get_dataset(context, asked.dataset_id)
    rival = _rival(context, model, dataset, asked)
    shape = SearchRequest if model.job_kind == "search" else TrainingRequest
    request = shape.model_validate(_request_again(model) | {"dataset_id": dataset.id})
    options, earlier = _options_to_read_alike(model, dataset), _plan_to_keep(model, dataset)
    if not options:
        return training.submit_training(context, request, once, earlier, rival)
    copy = reread_dataset(context, dataset.id, UploadOptions(**options))
    try:
        return training.submit_training(
            context, request.model_copy(update={"dataset_id": copy.id}), once, earlier, rival
        )
    except Exception:
        delete_dataset(context, copy.id)
        raise


def _rival(
    context: Context, model: ModelDetails, dataset: Dataset, asked: RetrainRequest
) -> training.Rival | None:
    if not (asked.compare or asked.promote):
        return None
    current = get_model(context, f"{model.name}@{asked.alias}")
    require_one_target(model, current)
    require_columns(dataset, current)
    if model.training_plan.holdout is None:
        raise InvalidInput(
            "not_comparable",
            f"{model.name}@{model.version} was trained with no holdout, so a retraining has no rows "
            "to compare on. Train it with one.",
            field="promote" if asked.promote else "compare",
        )
    return training.Rival(current.id, asked.alias if asked.promote else None)


def _request_again(model: ModelDetails) -> dict[str, Any]:
    """What was inferred from the first dataset is now stated, so that it cannot come out otherwise."""
    # The stored request already holds the parameters that it took from another job.
    settled = {"exclude", "params_from_job"}
    request = {name: value for name, value in model.request.items() if name not in settled}
    return (
        {"algorithm": model.training_plan.algorithm}
        | request
        | {
            "features": model.training_plan.features,
            "categorical": [each["name"] for each in model.features if each["type"] == "category"],
            "task": model.task,
            "positive_class": model.training_plan.positive_class,
            "model_name": model.name,
        }
    )


def _plan_to_keep(model: ModelDetails, dataset: Dataset) -> Plan | None:
    """None where the dataset lacks a column that only the split used, so that it is chosen afresh."""
    plan = model.training_plan
    ways: list[tuple[str | None, str | None]] = [(plan.cv.kind, plan.cv.column)] if plan.cv else []
    ways += [(plan.holdout.kind, plan.holdout.by)] if plan.holdout else []
    dates = [name for kind, name in ways if kind == "time" and name is not None]
    if dates and plan.related_rows is None:  # Plans of release 0.1.0 say it in this way only.
        plan = plan.model_copy(update={"related_rows": RelatedRows(by="date", columns=dates[:1])})
    needed = plan.related_rows.columns if plan.related_rows else []
    return plan if set(needed) <= {column.name for column in dataset.columns} else None


def _options_to_read_alike(model: ModelDetails, dataset: Dataset) -> dict[str, Any]:
    columns = {column.name: column for column in dataset.columns}
    known = [Feature(**plain) for plain in (*model.features, *model.targets)]
    if absent := [feature.name for feature in known if feature.name not in columns]:
        raise InvalidInput(
            "unknown_column",
            f"The dataset lacks {listed(absent)}, which the model was trained on.",
            field="dataset_id",
        )
    stated = dataset.parsing.get("options", {})
    options: dict[str, Any] = {}
    for feature in known:
        column, is_target = columns[feature.name], feature.name in model.training_plan.targets
        if not _reads_alike(feature, column, is_target):
            options.setdefault("types", dict(stated.get("types") or {}))
            options["types"][feature.name] = _column_type(feature)
        for name in ("decimal", "day_first") if column.conventions.get("guessed") else ():
            if feature.conventions.get(name) not in (None, column.conventions.get(name)):
                options[name] = feature.conventions[name]
        is_fraction = "percent" in column.conventions
        are_percentages = (
            column.conventions.get("unit") == "%" and _column_type(feature) == "number"
        )
        if are_percentages and feature.for_file(dataset.parsing).has_fractions != is_fraction:
            options["percent"] = "points" if is_fraction else "fraction"
    return options if "missing" in stated else options | _marks_to_keep(known, stated)


def _marks_to_keep(known: list[Feature], stated: dict[str, Any]) -> dict[str, list[str]]:
    """The marks of a missing value that the first upload was given, such as -999."""
    # A column of numbers finds marks of its own, such as `-`, which may be a category elsewhere.
    given = {
        mark
        for feature in known
        for mark in feature.missing_marks - MISSING_MARKS
        if _column_type(feature) == "category" or parse_plain(mark) is not None
    }
    usual = {mark for feature in known for mark in feature.missing_marks & MISSING_MARKS}
    if usual != MISSING_MARKS:  # That upload replaced them, so `?` or `NA` may be a category.
        return {"missing": sorted(given | usual)}
    extra = set(stated.get("extra_missing") or ())
    return {} if given <= extra else {"extra_missing": sorted(given | extra)}


def _column_type(feature: Feature) -> ColumnType:
    """The type that the feature's column had, before training made categories of any."""
    if feature.type != "category":
        return feature.type
    if "dates" in feature.conventions:
        return "datetime"
    return (
        "category" if all(isinstance(each, str) for each in feature.categories or ()) else "number"
    )


def _reads_alike(feature: Feature, column: Column, is_target: bool) -> bool:
    before = _column_type(feature)
    if before == column.type or (before in _WORDS and column.type in _WORDS):
        return True
    # `categorical` makes categories of any feature, but a label must also keep its spelling.
    return feature.type == "category" and not is_target

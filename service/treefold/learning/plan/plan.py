"""Fill in a request's defaults and refuse what cannot work, before anything is queued."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, cast, get_args

import numpy as np
import pyarrow as pa

from treefold.errors import InvalidInput, about_field
from treefold.learning.algorithms.base import TableSize
from treefold.learning.plan.auto_search import auto_cv_rows, auto_ranking
from treefold.learning.plan.candidates import choose_grids
from treefold.learning.plan.columns import choose_columns
from treefold.learning.plan.cv_choice import choose_splitting, leaves_split_open, settle_folds
from treefold.learning.plan.identifiers import columns_to_inspect, find_identifiers
from treefold.learning.plan.targets import choose_task, rows_to_use, study_targets
from treefold.learning.plan.validate import check_candidates, check_targets
from treefold.learning.related.keys import relate_by_columns
from treefold.learning.search.expand_grid import count_candidates
from treefold.learning.search.job_data import JobData
from treefold.learning.search.row_splits import RowKeys, split_rows
from treefold.schemas.common import Label, Notice
from treefold.schemas.datasets import Dataset
from treefold.schemas.training import LearningRequest, Plan, SearchRequest, ThresholdMetric
from treefold.settings import Settings
from treefold.tables.features.feature import Feature
from treefold.tables.table import Table


class Planned(NamedTuple):
    plan: Plan
    warnings: list[Notice]


def make_plan(
    request: LearningRequest,
    dataset: Dataset,
    load: Callable[[Sequence[str]], Table],
    settings: Settings,
    earlier: Plan | None = None,
) -> Planned:
    """`load` reads the named columns: planning needs only a few. An `earlier` plan's split is kept."""
    try:
        return _make_plan(request, dataset, load, settings, earlier)
    except InvalidInput as error:
        error.field = error.field and _as_requested(error.field, request)
        raise


def _as_requested(field: str, request: LearningRequest) -> str:
    """Checks see a plan, where a grid's values are parameters and folds and holdout share a column."""
    grid = request.grid if isinstance(request, SearchRequest) else None
    name = field.removeprefix("params.")
    if name != field and isinstance(grid, dict) and name in grid:
        return f"grid.{name}"
    if name != field and isinstance(grid, list) and any(name in each for each in grid):
        return "grid"
    cv, holdout = request.cv, request.holdout
    if field == "holdout.by" and not (holdout and holdout.kind):
        return "cv.column"
    if field == "cv.column" and not (cv and (cv.kind or cv.column)):
        return "holdout.by"
    return field


def _make_plan(
    request: LearningRequest,
    dataset: Dataset,
    load: Callable[[Sequence[str]], Table],
    settings: Settings,
    earlier: Plan | None,
) -> Planned:
    targets = [request.target] if isinstance(request.target, str) else request.target
    if len(set(targets)) < len(targets):
        raise InvalidInput("invalid_target", "A target is named twice.", field="target")
    schema, special = Table(pa.table({}), dataset.columns), [*targets, *role_columns(request)]
    named = {field: [name] for field, name in _role_columns_by_field(request).items()}
    named |= {"exclude": request.exclude, "categorical": request.categorical}
    for field, names in {"target": targets, **named, "features": request.features or []}.items():
        with about_field(field):
            for name in names:
                schema.column(name)
    dates = [column.name for column in dataset.columns if column.type == "datetime"]
    special += earlier.related_rows.columns if earlier and earlier.related_rows else []
    table = load(list(dict.fromkeys([*special, *dates])))
    warnings: list[Notice] = []
    rows = rows_to_use(table, targets, request.weight, warnings)
    task = choose_task(request, table, targets, warnings)
    scoring, positive_class = study_targets(request, table, targets, rows, task)
    cv, holdout, related = choose_splitting(request, table, targets, task, earlier, warnings)
    strata = None
    if task == "classification":
        first = Feature.learn(table, targets[0], rows, as_category=True)
        strata = np.nan_to_num(first.encode_column(table.values(first.name))).astype(np.int64)
    keys = RowKeys(
        table, relate_by_columns(table, related) if related and related.columns else None
    )
    training = split_rows(keys, rows, strata, holdout, request.seed).train
    inspected = [name for name in columns_to_inspect(dataset, len(training)) if name not in targets]
    found = find_identifiers(dataset, load(inspected) if inspected else schema, training)
    features, identifier = choose_columns(request, table, targets, cv, holdout, found, warnings)
    n_slots = sum(
        table.column(name).n_distinct if task == "classification" else 1 for name in targets
    )
    size = TableSize(task, len(rows), len(features), len(targets), n_slots)
    algorithm, grids = choose_grids(request, size, settings.max_trees)
    search = request if isinstance(request, SearchRequest) else None
    n_in_grids, most = count_candidates(grids), search.max_candidates if search else None
    is_latest_held_out = holdout is not None and holdout.kind == "time"
    plan = Plan(
        dataset_id=dataset.id,
        targets=targets,
        features=features,
        categorical=request.categorical,
        weight=request.weight,
        identifier=identifier,
        task=task,
        algorithm=algorithm,
        params=request.params,
        grid=grids if len(grids) > 1 else grids[0],
        max_candidates=most,
        n_candidates=min(n_in_grids, most or n_in_grids),
        select=search.select if search else "best",
        cv=cv,
        cv_rows=auto_cv_rows(size, n_in_grids) if algorithm == "auto" and cv else None,
        nested=search.nested if search else False,
        holdout=holdout,
        split_choice=("kept" if earlier else "measured")
        if leaves_split_open(request)
        else "stated",
        related_rows=related,
        refit_on_all=is_latest_held_out if request.refit_on_all is None else request.refit_on_all,
        scoring=scoring,
        ranked_by=auto_ranking(task, request.params)
        if algorithm == "auto" and not request.scoring
        else None,
        positive_class=positive_class,
        tune_threshold=_threshold_metric(request, scoring, positive_class),
        threshold=request.threshold,
        costs=request.costs,
        intervals=request.intervals and task == "regression",
        seed=request.seed,
        model_name=request.model_name or _name_from(dataset.name),
    )
    job_data = JobData(table, plan, n_threads=1)
    check_targets(job_data, settings)
    job_data = settle_folds(job_data, request, warnings)
    check_candidates(job_data, settings, load)
    return Planned(job_data.plan, warnings)


def role_columns(asked: LearningRequest | Plan) -> list[str]:
    """The columns that give rows their weight, part, fold, group or time."""
    return list(_role_columns_by_field(asked).values())


def _role_columns_by_field(asked: LearningRequest | Plan) -> dict[str, str]:
    cv, holdout = asked.cv, asked.holdout
    names = {
        "weight": asked.weight,
        "cv.column": cv and cv.column,
        "holdout.column": holdout and holdout.column,
        "holdout.by": holdout and holdout.by,
    }
    return {field: name for field, name in names.items() if isinstance(name, str)}


def _threshold_metric(
    request: LearningRequest, scoring: str, positive_class: Label | None
) -> ThresholdMetric | None:
    if not request.tune_threshold:
        return None
    if positive_class is None:
        raise InvalidInput(
            "invalid_threshold",
            "tune_threshold needs one target with two classes.",
            field="tune_threshold",
        )
    if request.tune_threshold is not True:
        return request.tune_threshold
    return cast(ThresholdMetric, scoring) if scoring in get_args(ThresholdMetric) else "f1"


def _name_from(dataset_name: str) -> str:
    return (
        re.sub(r"[^A-Za-z0-9_]+", "-", dataset_name.partition(".")[0]).strip("-_")[:100] or "model"
    )

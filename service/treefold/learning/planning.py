"""Fill in a request's defaults and refuse what cannot work, before anything is queued."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from treefold.errors import InvalidInput, listed
from treefold.learning.grids import class_number, count_candidates, default_grid
from treefold.learning.metrics import FOR_TWO_CLASSES, metrics_for, plain_name
from treefold.learning.workbench import Workbench, labelled_rows
from treefold.schemas.common import Label, Notice
from treefold.schemas.datasets import Column, Dataset
from treefold.schemas.parameters import Task
from treefold.schemas.training import Folds, Grid, Plan, SearchRequest, TrainingRequest
from treefold.settings import Settings
from treefold.tables.features import Feature
from treefold.tables.table import Table

# A column of whole numbers with more values than this is taken for a quantity.
_MOST_INFERRED_CLASSES = 20


class Planned(NamedTuple):
    plan: Plan
    warnings: list[Notice]


def make_plan(
    request: TrainingRequest,
    dataset: Dataset,
    load: Callable[[Sequence[str]], Table],
    settings: Settings,
) -> Planned:
    """`load` reads the named columns: planning needs only a few."""
    targets = [request.target] if isinstance(request.target, str) else request.target
    markers = [each.column for each in (request.cv, request.holdout) if each and each.column]
    schema = Table(pa.table({}), dataset.columns)
    for name in (
        *targets,
        *markers,
        *request.exclude,
        *request.categorical,
        *(request.features or ()),
    ):
        schema.column(name)
    if len(set(targets)) < len(targets):
        raise InvalidInput("invalid_target", "A target is named twice.")
    table = load(list(dict.fromkeys(targets + markers)))
    rows = labelled_rows(table, targets)
    if len(rows) < 2:
        raise InvalidInput(
            "too_few_rows", f"Only {len(rows)} rows have a value for {listed(targets)}."
        )
    warnings = []
    if n_left_out := table.n_rows - len(rows):
        message = f"{n_left_out:,} rows have no value for {listed(targets)} and are left out."
        warnings.append(Notice(code="rows_without_target", message=message))
    task = _choose_task(request, table, targets)
    grid = _choose_grid(request, settings)
    plan = Plan(
        dataset_id=dataset.id,
        targets=targets,
        features=_choose_features(request, dataset.columns, {*targets, *markers}, warnings),
        categorical=request.categorical,
        task=task,
        algorithm=request.algorithm,
        params=request.params,
        grid=grid,
        n_candidates=count_candidates(grid),
        cv=_choose_folds(request, task),
        holdout=request.holdout,
        refit_on_all=bool(request.refit_on_all),
        scoring=request.scoring or ("r2" if task == "regression" else "accuracy"),
        positive_class=_choose_positive_class(request, table, targets, rows, task),
        seed=request.seed,
        model_name=request.model_name or _name_from(dataset.name),
    )
    _check(Workbench(table, plan, n_threads=1), settings)
    return Planned(plan, warnings)


def _choose_task(request: TrainingRequest, table: Table, targets: list[str]) -> Task:
    tasks: set[Task] = set()
    for name in targets:
        column = table.column(name)
        if column.type == "datetime" or (request.task == "regression" and column.type != "number"):
            raise InvalidInput(
                "invalid_target",
                f"Target {name!r} is a {column.type} column; classification takes labels, "
                "and regression takes numbers.",
            )
        is_quantity = column.type == "number" and name not in request.categorical
        if is_quantity and column.n_distinct <= min(
            _MOST_INFERRED_CLASSES, max(2, table.n_rows / 2)
        ):
            is_quantity = bool((table.values(name).drop_null().to_numpy() % 1).any())
        tasks.add(request.task or ("regression" if is_quantity else "classification"))
    if len(tasks) > 1:
        raise InvalidInput(
            "invalid_target",
            f"The targets {listed(targets)} mix classes and quantities. Set `task`.",
        )
    return tasks.pop()


def _choose_features(
    request: TrainingRequest, columns: list[Column], reserved: set[str], warnings: list[Notice]
) -> list[str]:
    if clashes := reserved.intersection(request.features or ()):
        raise InvalidInput(
            "invalid_features",
            f"{listed(sorted(clashes))} cannot be a feature and have another role.",
        )
    names = request.features
    if names is None:
        offered = [each for each in columns if each.name not in {*reserved, *request.exclude}]
        text = {each.name for each in offered if each.type == "text"} - {*request.categorical}
        if text:
            message = f"Left out as free text or identifiers: {listed(sorted(text))}."
            warnings.append(Notice(code="columns_left_out", message=message))
        names = [each.name for each in offered if each.name not in text]
    names = [name for name in dict.fromkeys(names) if name not in request.exclude]
    if not names:
        raise InvalidInput(
            "no_features", "No column is left to learn from. Name some in `features`."
        )
    return names


def _choose_grid(request: TrainingRequest, settings: Settings) -> Grid:
    if not isinstance(request, SearchRequest):
        return {}
    grid = request.grid
    if grid is None:
        offered = default_grid(request.algorithm)
        grid = {name: axis for name, axis in offered.items() if name not in request.params}
    if (count := count_candidates(grid)) > settings.max_candidates:
        raise InvalidInput(
            "too_many_candidates",
            f"The grid has {count:,} candidates, and TREEFOLD_MAX_CANDIDATES allows "
            f"{settings.max_candidates:,}.",
        )
    return grid


def _choose_folds(request: TrainingRequest, task: Task) -> Folds | None:
    cv = request.cv or (Folds() if isinstance(request, SearchRequest) else None)
    if cv is None:
        return None
    kind = cv.kind or ("column" if cv.column else "kfold" if task == "regression" else "stratified")
    if (kind == "column") != (cv.column is not None):
        raise InvalidInput(
            "invalid_folds", "cv.column goes with cv.kind 'column', and only with it."
        )
    if kind == "stratified" and task == "regression":
        raise InvalidInput("invalid_folds", "Stratified folds need classes. Use cv.kind 'kfold'.")
    return cv.model_copy(update={"kind": kind})


def _choose_positive_class(
    request: TrainingRequest, table: Table, targets: list[str], rows: np.ndarray, task: Task
) -> Label | None:
    if task == "classification" and len(targets) == 1:
        target = Feature.learn(table, targets[0], rows, as_category=True)
        if len(labels := target.categories or []) == 2:
            if request.positive_class is not None:
                return labels[class_number(target, request.positive_class, "positive_class")]
            codes = target.encode_column(table.values(target.name))[rows]
            return labels[int(codes.mean() <= 0.5)]
    if request.positive_class is not None:
        raise InvalidInput(
            "invalid_positive_class", "positive_class needs one target with two classes."
        )
    return None


def _name_from(dataset_name: str) -> str:
    return (
        re.sub(r"[^A-Za-z0-9_]+", "-", dataset_name.partition(".")[0]).strip("-_")[:100] or "model"
    )


def _check(bench: Workbench, settings: Settings) -> None:
    plan = bench.plan
    n_classes = [len(output.categories or ()) for output in bench.outputs]
    if sum(n_classes) > settings.max_classes:
        raise InvalidInput(
            "too_many_classes",
            f"{listed(plan.targets)} has {sum(n_classes):,} classes, and TREEFOLD_MAX_CLASSES allows "
            f"{settings.max_classes:,}.",
        )
    if 1 in n_classes:
        name = plan.targets[n_classes.index(1)]
        raise InvalidInput("one_class", f"Target {name!r} has only one class: nothing to learn.")
    fitting = metrics_for(plan.task == "regression", plan.positive_class is not None)
    if plain_name(plan.scoring) not in fitting:
        for_two = plan.task == "classification" and plan.scoring in FOR_TWO_CLASSES
        reason = "needs one target with two classes" if for_two else f"does not fit {plan.task}"
        raise InvalidInput(
            "invalid_metric", f"{plan.scoring!r} {reason}. Choose from {listed(fitting)}."
        )
    n_trees = max(recipe.n_trees for recipe in bench.recipes)
    if n_trees > settings.max_trees:
        raise InvalidInput(
            "too_many_trees",
            f"n_estimators is {n_trees:,}, and TREEFOLD_MAX_TREES allows {settings.max_trees:,}.",
        )
    n_rows = min((len(fold.train) for fold in bench.folds), default=len(bench.split.train))
    for name, most, unit in (
        ("max_features", len(plan.features), "features"),
        ("max_samples", n_rows, "rows"),
    ):
        for value in {getattr(recipe.parameters, name) for recipe in bench.recipes}:
            if isinstance(value, int) and value > most:
                raise InvalidInput(
                    "invalid_parameter",
                    f"{name} is {value:,}, but a tree has only {most:,} {unit}.",
                )

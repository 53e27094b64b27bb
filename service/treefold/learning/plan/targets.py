"""What a request's targets imply: the rows to use, the task, the metric and the positive class."""

import numpy as np
import pyarrow.compute as pc

from treefold.errors import InvalidInput, listed
from treefold.learning.search.expand_grid import class_number
from treefold.learning.search.job_data import labelled_rows, usable_rows
from treefold.schemas.common import Label, Notice, TaskType
from treefold.schemas.training import LearningRequest, Metric
from treefold.tables.features.feature import Feature
from treefold.tables.table import Table

# Whole numbers with more values than this are taken for a quantity.
_MOST_INFERRED_CLASSES = 10
# With this many values they could be either, so the choice is pointed out.
_DOUBTFUL = range(4, 51)
_NUMBER = r"^\s*[-+]?(\d[\d,]*\.?\d*|\.\d+)([eE][-+]?\d+)?\s*$"


def rows_to_use(
    table: Table, targets: list[str], weight: str | None, warnings: list[Notice]
) -> np.ndarray:
    if weight in targets:
        raise InvalidInput(
            "invalid_weight", f"{weight!r} cannot be a target and the weight.", field="weight"
        )
    rows, n_labelled = usable_rows(table, targets, weight)[0], len(labelled_rows(table, targets))
    if len(rows) < 2:
        also = " and a weight above zero" if weight else ""
        raise InvalidInput(
            "too_few_rows",
            f"Only {len(rows)} rows have a value for {listed(targets)}{also}.",
            field="target",
        )
    if n_left_out := table.n_rows - n_labelled:
        message = f"{n_left_out:,} rows have no value for {listed(targets)} and are left out."
        warnings.append(Notice(code="rows_without_target", message=message))
    if n_left_out := n_labelled - len(rows):
        message = f"{n_left_out:,} rows have a weight of zero and are left out."
        warnings.append(Notice(code="rows_without_weight", message=message))
    return rows


def choose_task(
    request: LearningRequest, table: Table, targets: list[str], warnings: list[Notice]
) -> TaskType:
    tasks: set[TaskType] = set()
    for name in targets:
        column = table.column(name)
        kind = column.type
        asked = request.task or ("classification" if name in request.categorical else None)
        if kind in ("category", "text") and asked != "classification":
            refuse_stray_text(table, name, is_number_for_sure=asked == "regression")
        is_many_dates = kind == "datetime" and column.n_distinct > _MOST_INFERRED_CLASSES
        if (is_many_dates and not asked) or (asked == "regression" and kind != "number"):
            raise InvalidInput(
                "invalid_target",
                f"Target {name!r} is a {kind} column, and regression takes numbers. If its "
                "values are labels, set task to 'classification'.",
                field="task",
            )
        if kind == "text" and column.n_distinct == table.n_rows - column.n_missing:
            raise InvalidInput(
                "invalid_target",
                f"Target {name!r} has another value in every row, like an identifier: "
                "nothing to learn.",
                field="target",
            )
        tasks.add(
            asked or (_infer(table, name, warnings) if kind == "number" else "classification")
        )
    if len(tasks) > 1:
        raise InvalidInput(
            "invalid_target",
            f"The targets {listed(targets)} mix classes and quantities. Set `task`.",
        )
    return tasks.pop()


def _infer(table: Table, name: str, warnings: list[Notice]) -> TaskType:
    n_values = table.column(name).n_distinct
    if n_values == 2:
        return "classification"
    if n_values >= _DOUBTFUL.stop or (table.values(name).drop_null().to_numpy() % 1).any():
        return "regression"
    is_classes = n_values <= min(_MOST_INFERRED_CLASSES, max(2, table.n_rows / 2))
    if n_values in _DOUBTFUL:
        advice = (
            "classes. If they are a count or a rating, set task to 'regression'."
            if is_classes
            else "a quantity. If they are labels, set task to 'classification'."
        )
        message = f"Target {name!r} holds {n_values} distinct whole numbers, taken for {advice}"
        warnings.append(Notice(code="task_inferred", message=message))
    return "classification" if is_classes else "regression"


def refuse_stray_text(table: Table, name: str, is_number_for_sure: bool) -> None:
    """One word among numbers makes a column text, and each of its numbers a class."""
    values = table.values(name)
    labels = pc.unique(values).drop_null()
    is_number = pc.match_substring_regex(labels, _NUMBER)
    words, n_numbers = labels.filter(pc.invert(is_number)), pc.sum(is_number).as_py() or 0
    if not len(words) or not (is_number_for_sure or n_numbers > _MOST_INFERRED_CLASSES):
        return
    rows = np.flatnonzero(pc.is_in(values, words).to_numpy())
    if is_number_for_sure or len(rows) <= 0.2 * (len(values) - values.null_count):
        raise InvalidInput(
            "invalid_target",
            f"Target {name!r} holds text in {len(rows):,} of its rows, first "
            f"{values[int(rows[0])].as_py()!r:.80} in row {rows[0]}, and regression takes numbers. "
            "Correct or empty those cells, or set task to 'classification'.",
            field="task",
        )


def study_targets(
    request: LearningRequest, table: Table, targets: list[str], rows: np.ndarray, task: TaskType
) -> tuple[Metric, Label | None]:
    """The metric and the positive class."""
    scoring: Metric = "r2" if task == "regression" else "accuracy"
    positive_class = None
    for name in targets if task == "classification" else ():
        target = Feature.learn(table, name, rows, as_category=True)
        counts = np.bincount(target.encode_column(table.values(name))[rows].astype(np.int64))
        is_binary = len(targets) == 1 and len(counts) == 2
        if counts.min() < counts.mean() / 2:
            scoring = "roc_auc" if is_binary else "balanced_accuracy"
        if is_binary and target.categories:
            given, rarer = request.positive_class, int(counts[1] <= counts[0])
            code = rarer if given is None else class_number(target, given, "positive_class")
            positive_class = target.categories[code]
    if request.positive_class is not None and positive_class is None:
        raise InvalidInput(
            "invalid_positive_class",
            "positive_class needs one target with two classes.",
            field="positive_class",
        )
    if request.costs or request.threshold is not None:
        if positive_class is None:
            field = "costs" if request.costs else "threshold"
            raise InvalidInput("invalid_threshold", f"`{field}` needs one target with two classes.")
        scoring = "roc_auc"  # Such a threshold gives up accuracy on purpose.
    return request.scoring or scoring, positive_class

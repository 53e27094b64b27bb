"""How a request's rows are held out and folded, and whether those parts can be scored."""

from typing import NamedTuple

import numpy as np

from treefold.errors import InvalidInput, about_field, listed
from treefold.learning.related.dates import (
    date_columns,
    is_nearly_sorted,
    read_times,
    sorts_by_time,
)
from treefold.learning.related.names import words_in
from treefold.learning.scores.metrics import FOR_TWO_CLASSES, plain_name
from treefold.learning.search.job_data import JobData
from treefold.learning.search.row_splits import GROUPED
from treefold.schemas.common import Notice, TaskType
from treefold.schemas.datasets import Column
from treefold.schemas.training import (
    FoldKind,
    Folds,
    Holdout,
    LearningRequest,
    Plan,
    RelatedRows,
    SearchRequest,
)
from treefold.tables.table import Table

# These describe one split, and are given afresh if the job chooses another.
SPLIT_WARNINGS = {
    *("time_ordered", "grouped_rows", "repeated_identifier"),
    *("fewer_folds", "rare_class", "class_not_held_out", "holdout_overlaps"),
}
_FOLD_WORDS = {"fold", "folds", "kfold", "cv", "split", "partition"}


class Splitting(NamedTuple):
    cv: Folds | None
    holdout: Holdout | None
    related: RelatedRows | None


def leaves_split_open(request: LearningRequest) -> bool:
    """Whether there are folds or a holdout to draw, and nothing says how."""
    cv, holdout = request.cv, request.holdout
    if (cv and (cv.kind or cv.column is not None)) or (holdout and holdout.kind):
        return False
    return _has_folds(request) or bool(holdout and holdout.fraction)


def _has_folds(request: LearningRequest) -> bool:
    is_tuned = request.tune_threshold or request.costs
    return bool(request.cv or isinstance(request, SearchRequest) or is_tuned)


def split_by(
    related: RelatedRows, cv: Folds | None, holdout: Holdout | None, task: TaskType
) -> tuple[Folds | None, Holdout | None]:
    column = related.columns[0] if len(related.columns) == 1 else None
    is_time, grouped = related.by == "date", "group" if task == "regression" else "stratified_group"
    if cv:
        changes = {"kind": "time", "repeats": 1} if is_time else {"kind": grouped}
        cv = cv.model_copy(update={**changes, "column": column})
    if holdout and holdout.fraction:
        holdout = holdout.model_copy(update={"kind": "time" if is_time else "group", "by": column})
    return cv, holdout


def describe_split(related: RelatedRows) -> Notice:
    names = listed(related.columns)
    done = {
        "copies": "Rows are split by group, keeping duplicates and near duplicates together",
        "identifier": f"Rows are split by group, keeping those with the same {names} together",
        "date": f"Rows are split by time ({names}): models learn from earlier rows and are "
        "scored on later ones",
    }[related.by]
    return Notice(
        code="time_ordered" if related.by == "date" else "grouped_rows",
        message=f"{done}. For a random split, set cv.kind 'kfold' or holdout.kind 'random'.",
    )


def choose_splitting(
    request: LearningRequest,
    table: Table,
    targets: list[str],
    task: TaskType,
    earlier: Plan | None,
    warnings: list[Notice],
) -> Splitting:
    """All that needs no measuring. `earlier` is the plan of a model whose split is to be kept."""
    date, related = _sorting_date(table, targets), None
    cv, holdout = _choose_folds(request, table, task), request.holdout
    if holdout and holdout.fraction and holdout.kind is None:
        if cv and cv.kind in (*GROUPED, "time"):
            drawn = {"kind": "time" if cv.kind == "time" else "group", "by": cv.column}
        elif date is not None and cv and cv.kind == "column":
            drawn = {"kind": "time", "by": date}
        else:
            drawn = {"kind": "random"}
        holdout = holdout.model_copy(update=drawn)
    if holdout and holdout.kind == "group" and holdout.by is None:
        raise InvalidInput(
            "invalid_split",
            "holdout.kind 'group' needs a column in holdout.by.",
            field="holdout.by",
        )
    ways = [("cv.column", cv.kind, cv.column)] if cv else []
    for field, kind, name in [
        *ways,
        *([("holdout.by", holdout.kind, holdout.by)] if holdout else []),
    ]:
        if name in targets:
            raise InvalidInput(
                "invalid_folds", f"{name!r} cannot be a target and split the rows.", field=field
            )
        if kind == "time" and name is not None:
            with about_field(field):
                _require_times(table, name)
    if leaves_split_open(request):
        by_date = None if date is None else RelatedRows(by="date", columns=[date])
        related = earlier.related_rows if earlier else by_date
        if related and related.by != "copies":  # Only the job looks for those.
            cv, holdout = split_by(related, cv, holdout, task)
            warnings.append(describe_split(related))
    elif date and {part.kind for part in (cv, holdout) if part} & {"random", "kfold", "stratified"}:
        message = (
            f"The rows are sorted by {date!r}, but are shuffled as asked. Such scores overstate how "
            "the model will do on later rows; cv.kind 'time' measures that."
        )
        warnings.append(Notice(code="time_order_ignored", message=message))
    return Splitting(cv, holdout, related)


def _sorting_date(table: Table, targets: list[str]) -> str | None:
    for column in (each for each in table.columns if each.name not in targets):
        times = read_times(table, [column.name]) if column.type == "datetime" else None
        if times is not None and is_nearly_sorted(times):
            return column.name
    return None


def marks_folds(column: Column) -> bool:
    """Whether it gives each row's fold. Two groups are too few to hold one out and fold the rest."""
    return bool(_FOLD_WORDS & set(words_in(column.name))) or column.n_distinct <= 2


def _kind_for(table: Table, name: str) -> FoldKind:
    """What `cv.column` means with no `cv.kind`."""
    if marks_folds(table.column(name)):
        return "column"
    is_date = [name] in date_columns([table.column(name)], ())
    return "time" if is_date and read_times(table, [name]) is not None else "group"


def _choose_folds(request: LearningRequest, table: Table, task: TaskType) -> Folds | None:
    if not _has_folds(request):
        return None
    is_search = isinstance(request, SearchRequest)
    if request.cv is None and "cv" in request.model_fields_set:
        need = "A search compares its candidates" if is_search else "tune_threshold and costs work"
        raise InvalidInput(
            "invalid_folds",
            f"{need} on folds, so cv cannot be null. Leave it out for the default folds; a plain "
            "POST /v1/trainings fits one model without any.",
            field="cv",
        )
    cv, holdout = request.cv or Folds(), request.holdout
    column, drawn = cv.column, holdout.kind if holdout else None
    kind: FoldKind
    if cv.kind:
        kind = cv.kind
    elif column is not None:
        kind = _kind_for(table, column)
    elif holdout and drawn in ("group", "time"):
        kind, column = "time" if drawn == "time" else "group", holdout.by
    else:
        kind = "kfold" if task == "regression" else "stratified"
    if kind != "time" and (kind in (*GROUPED, "column")) != (column is not None):
        verb = "needs" if column is None else "takes no"
        raise InvalidInput(
            "invalid_folds", f"cv.kind {kind!r} {verb} cv.column.", field="cv.column"
        )
    if kind.startswith("stratified") and task == "regression":
        plain = "kfold" if kind == "stratified" else "group"
        raise InvalidInput(
            "invalid_folds",
            f"Stratified folds need classes. Use cv.kind {plain!r}.",
            field="cv.kind",
        )
    if cv.repeats > 1 and kind in ("time", "column"):
        raise InvalidInput(
            "invalid_folds",
            f"Folds of kind {kind!r} come out the same each time. For cv.repeats set a cv.kind "
            "that shuffles.",
            field="cv.repeats",
        )
    return cv.model_copy(update={"kind": kind, "column": column})


def _require_times(table: Table, name: str) -> None:
    is_text = table.column(name).type not in ("number", "datetime")
    if is_text and not sorts_by_time(table.values(name)):
        raise InvalidInput(
            "invalid_folds", f"Column {name!r} gives no order in time; it takes dates or numbers."
        )


def settle_folds(job_data: JobData, request: LearningRequest, warnings: list[Notice]) -> JobData:
    """Refuse folds that cannot be scored. Where their number was left open, first try fewer."""
    cv = job_data.plan.cv
    is_open = not (request.cv and "folds" in request.cv.model_fields_set)
    try:
        _check_folds(job_data)
    except InvalidInput as error:
        if cv is None or not is_open or cv.kind == "column":
            raise
        for folds in range(cv.folds - 1, 1, -1):
            fewer = cv.model_copy(update={"folds": folds})
            try:
                _check_folds(job_data := job_data.with_cv(fewer))
            except InvalidInput:
                continue
            message = f"{folds} folds are used, not {cv.folds}: {error.detail.partition('. ')[0]}."
            warnings.append(Notice(code="fewer_folds", message=message))
            break
        else:
            raise
    if cv and cv.kind == "column":  # The plan says how many folds the column marks.
        job_data = job_data.with_cv(cv.model_copy(update={"folds": len(job_data.folds)}))
    _warn_of_rare_classes(job_data, warnings)
    _warn_of_crossing(job_data, warnings)
    return job_data


def _check_folds(job_data: JobData) -> None:
    plan, name = job_data.plan, plain_name(job_data.plan.scoring)
    targets = job_data.truth.targets.take(job_data.split.train)
    tests = [fold.test for outer in job_data.levels for fold in job_data.folds_within(outer)]
    if name == "r2" and any(len(test) < 2 for test in tests):
        raise InvalidInput(
            "undefined_score",
            "r2 is undefined on a fold of one row. Lower cv.folds, or score by 'mae' or 'rmse'.",
            field="cv.folds",
        )
    if name not in (*FOR_TWO_CLASSES, "roc_auc"):
        return
    for output, target in enumerate(job_data.outputs):
        classes, labels = targets.classes(output), target.categories or []
        totals = np.bincount(classes, minlength=len(labels))
        for test in tests:
            counts = np.bincount(classes[test], minlength=len(labels))
            lacking = int(np.where(counts == 0, totals, len(classes) + 1).argmin())
            if name != "roc_auc":
                lacking = job_data.truth.positive or 0
            if not counts[lacking] and (name != "roc_auc" or np.count_nonzero(counts) < 2):
                raise InvalidInput(
                    "class_too_rare",
                    f"Class {labels[lacking]!r} of {target.name!r} has {totals[lacking]:,} training "
                    f"rows and none in some fold, where {plan.scoring} is undefined. Lower "
                    "cv.folds, choose another cv.kind or scoring, or add rows of that class.",
                    field="cv.folds",
                )


def _warn_of_rare_classes(job_data: JobData, warnings: list[Notice]) -> None:
    split, cv = job_data.split, job_data.plan.cv
    n_folds = len(job_data.folds) // cv.repeats if cv else 1
    for output, target in enumerate(job_data.outputs):
        if (labels := target.categories) is None:
            continue
        classes = job_data.truth.targets.classes(output)
        trained, tested = (
            np.bincount(classes[rows], minlength=len(labels)) for rows in (split.train, split.test)
        )
        if np.count_nonzero(trained) < 2:
            raise InvalidInput(
                "one_class",
                f"The holdout leaves only class {labels[trained.argmax()]!r} of {target.name!r} to "
                f"train on, and no {labels[trained.argmin()]!r}. Hold out other rows, for instance "
                "with holdout.kind 'random'.",
                field="holdout",
            )
        few = f"fewer training rows than the {n_folds} folds" if cv else "no training row"
        for code, is_short, lack in (
            ("rare_class", trained < n_folds, few),
            ("class_not_held_out", (tested == 0) & tested.any(), "no held-out row"),
        ):
            if is_short.any():
                named = listed(labels[place] for place in np.flatnonzero(is_short))
                message = (
                    f"Scores say little about classes of {target.name!r} with {lack}: {named}."
                )
                warnings.append(Notice(code=code, message=message))


def _warn_of_crossing(job_data: JobData, warnings: list[Notice]) -> None:
    """A holdout that the request spells out is used as given, though it may defeat the folds' kind."""
    cv, (train, _, test) = job_data.plan.cv, job_data.split
    if cv is None or cv.kind not in (*GROUPED, "time") or not len(test):
        return
    numbers = np.zeros(job_data.table.n_rows, np.int64)
    numbers[job_data.rows] = job_data.keys.number(cv.column, job_data.rows, cv.kind == "time")
    if cv.kind == "time":
        crossing, fault = (
            numbers[test] <= numbers[train].max(),
            "are no later than the training rows",
        )
    else:
        crossing, fault = (
            np.isin(numbers[test], numbers[train]),
            f"share {cv.column!r} with training rows" if cv.column else "have copies in training",
        )
    if crossing.any():
        message = (
            f"{crossing.sum():,} of the held-out rows {fault}, so the held-out score may be too "
            "high. A plain holdout.fraction keeps them apart."
        )
        warnings.append(Notice(code="holdout_overlaps", message=message))

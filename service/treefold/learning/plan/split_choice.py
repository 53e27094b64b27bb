"""Settle, in the job, a split that the request left open."""

from treefold.errors import InvalidInput, listed
from treefold.learning.plan.cv_choice import (
    SPLIT_WARNINGS,
    describe_split,
    settle_folds,
    split_by,
)
from treefold.learning.related.dates import (
    date_columns,
)
from treefold.learning.related.names import is_named_as_id
from treefold.learning.related.relatives import Relatives, taken_columns
from treefold.learning.related.subjects import subject_columns
from treefold.learning.search.job_data import JobData
from treefold.schemas.common import Notice
from treefold.schemas.datasets import Dataset
from treefold.schemas.training import Folds, LearningRequest, Plan, RelatedRows


def columns_to_probe(dataset: Dataset, plan: Plan) -> set[str]:
    """Those that `choose_split` reads, beside the plan's own."""
    if not _is_measured(plan):
        return set()
    subjects = subject_columns(dataset.columns, dataset.n_rows, taken_columns(plan))
    dates = date_columns(dataset.columns, taken_columns(plan))
    return {*(column.name for column in subjects), *(name for date in dates for name in date)}


def _is_measured(plan: Plan) -> bool:
    return plan.split_choice == "measured" or (
        plan.split_choice == "kept" and not plan.related_rows
    )


def choose_split(
    job_data: JobData, request: LearningRequest, warnings: list[Notice]
) -> tuple[JobData, list[Notice]]:
    """The job with its final plan, and the plan's `warnings` brought up to date."""
    plan = job_data.plan
    related = Relatives(job_data).find() if _is_measured(plan) else plan.related_rows
    if related is None or (related == plan.related_rows and related.by != "copies"):
        return job_data, warnings
    # Planning may have lowered the number of folds, for a split that no longer applies.
    cv = plan.cv and plan.cv.model_copy(update={"folds": (request.cv or Folds()).folds})
    cv, holdout = split_by(related, cv, plan.holdout, plan.task)
    is_latest_held_out = holdout is not None and holdout.kind == "time"
    changes = {
        "cv": cv,
        "holdout": holdout,
        "related_rows": related,
        "features": _features_without(related, job_data, request),
        "refit_on_all": is_latest_held_out
        if request.refit_on_all is None
        else request.refit_on_all,
    }
    chosen = JobData(job_data.table, plan.model_copy(update=changes), job_data.n_threads)
    kept = [each for each in warnings if each.code not in SPLIT_WARNINGS]
    kept.append(describe_split(related))
    try:
        return settle_folds(chosen, request, kept), kept
    except InvalidInput as error:
        message = (
            f"Scores may be too high, since the rows could not be split by "
            f"{listed(related.columns) if related.columns else 'their copies'}. {error.detail}"
        )
        return job_data, [*warnings, Notice(code="related_rows_split", message=message)]


def _features_without(
    related: RelatedRows, job_data: JobData, request: LearningRequest
) -> list[str]:
    """New subjects bring new identifiers. A measurement that happens to identify still tells."""
    features = job_data.plan.features
    if related.by != "identifier" or request.features is not None:
        return features
    [name] = related.columns
    if job_data.table.column(name).type == "number" and not is_named_as_id(name):
        return features
    return [each for each in features if each != name] or features

"""The form that starts a search or a training."""

import json
from typing import Any, get_args

from fastapi import Request, Response

from treefold.dashboard.labels import CHOICES, TRAINING_LABELS
from treefold.dashboard.pages.datasets import chosen_target, possible_targets
from treefold.dashboard.rendering import render
from treefold.dashboard.routing import PageContext, page_router
from treefold.learning.algorithms.boosting.parameters import BoostingParameters
from treefold.learning.algorithms.registry import ALGORITHMS
from treefold.learning.algorithms.tree_fitting.parameters import TreeParameters
from treefold.learning.plan.cv_choice import marks_folds
from treefold.operations.context import Context
from treefold.operations.datasets.datasets import get_dataset
from treefold.operations.jobs.jobs import get_job, get_request
from treefold.schemas.training import ThresholdMetric

router = page_router()

# Each parameter, what it takes, and the algorithms that know it.
_FIELDS = TreeParameters.model_fields | {
    name: field
    for name, field in BoostingParameters.model_fields.items()
    if name not in TreeParameters.model_fields
}
_PARAMETERS = [
    (
        name,
        field.description,
        [each.name for each in ALGORITHMS.values() if name in each.accepted]
        + ["auto"] * (name in ("loss", "quantile", "monotonic_cst")),
    )
    for name, field in _FIELDS.items()
]
_EXAMPLES = {"monotonic_cst": 'Such as {"age": 1}'}


def _request_like(context: Context, job_id: str) -> tuple[str, dict[str, Any]] | None:
    """The route and the body that repeat a search or a training."""
    job = get_job(context, job_id)
    if job.training_plan is None:
        return None
    body = get_request(context, job_id)
    if job.kind == "training":
        return "/v1/trainings", body
    is_plain = not (body.get("algorithm") or body.get("params")) and body.get("grid") is None
    if is_plain and job.training_plan.algorithm != "auto":  # The default of release 0.1.0.
        body["algorithm"] = job.training_plan.algorithm
    return "/v1/searches", body


@router.get("/ui/datasets/{dataset_id}/train")
def show_form(
    request: Request, context: PageContext, dataset_id: str, target: str = "", like: str = ""
) -> Response:
    """`like` is a job whose request the form starts from."""
    dataset = get_dataset(context, dataset_id)
    route, body = (like and _request_like(context, like)) or (
        "/v1/searches",
        {"target": chosen_target(request, context, dataset, target), "algorithm": "auto"},
    )
    body.pop("dataset_id", None)
    return render(
        request,
        "dataset/train.html",
        dataset=dataset,
        targets=possible_targets(dataset),
        route=route,
        body=json.dumps({"dataset_id": dataset.id, **body}),  # `tojson` would sort a grid's axes.
        labels=TRAINING_LABELS,
        choices=CHOICES,
        parameters=_PARAMETERS,
        examples=_EXAMPLES,
        threshold_metrics=get_args(ThresholdMetric),
        marks_folds=marks_folds,
    )

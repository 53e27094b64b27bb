"""The form that starts a search or a training."""

from fastapi import Request, Response

from treefold.dashboard.pages.datasets import likely_target, possible_targets
from treefold.dashboard.rendering import render
from treefold.dashboard.routing import PageContext, page_router
from treefold.learning.algorithms.boosting.parameters import BoostingParameters
from treefold.learning.algorithms.registry import ALGORITHMS
from treefold.learning.algorithms.tree_fitting.parameters import TreeParameters
from treefold.operations.datasets.datasets import get_dataset
from treefold.operations.jobs.jobs import get_job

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


@router.get("/ui/datasets/{dataset_id}/train")
def show_form(
    request: Request, context: PageContext, dataset_id: str, target: str = "", like: str = ""
) -> Response:
    """`like` is a job whose targets, features, algorithm and model name the form starts from."""
    dataset = get_dataset(context, dataset_id)
    plan = get_job(context, like).training_plan if like else None
    chosen = plan.targets if plan else [target or likely_target(context, dataset)]
    names = {column.name for column in dataset.columns}
    return render(
        request,
        "dataset/train.html",
        dataset=dataset,
        targets=possible_targets(dataset),
        chosen=chosen,
        left_out=names - {*(plan.features if plan else names), *chosen},
        algorithm=plan.algorithm if plan else "auto",
        model_name=plan.model_name if plan else "",
        parameters=_PARAMETERS,
    )

"""The form that starts a search or a training."""

from fastapi import Request, Response

from treefold.dashboard.datasets import likely_target, possible_targets
from treefold.dashboard.rendering import render
from treefold.dashboard.routing import PageContext, page_router
from treefold.operations.datasets import get_dataset
from treefold.operations.jobs import get_job
from treefold.schemas.parameters import ACCEPTED, Parameters

router = page_router()

# Each parameter, what it takes, and the algorithms that know it.
_PARAMETERS = [
    (name, field.description, [algorithm for algorithm in ACCEPTED if name in ACCEPTED[algorithm]])
    for name, field in Parameters.model_fields.items()
]


@router.get("/ui/datasets/{dataset_id}/train")
def show_form(
    request: Request, context: PageContext, dataset_id: str, target: str = "", like: str = ""
) -> Response:
    """`like` is a job whose targets, features, algorithm and model name the form starts from."""
    dataset = get_dataset(context, dataset_id)
    plan = get_job(context, like).plan if like else {}
    chosen = plan.get("targets") or [target or likely_target(context, dataset)]
    names = {column.name for column in dataset.columns}
    return render(
        request,
        "dataset/train.html",
        dataset=dataset,
        targets=possible_targets(dataset),
        chosen=chosen,
        left_out=names - {*plan.get("features", names), *chosen},
        algorithm=plan.get("algorithm", "random_forest"),
        model_name=plan.get("model_name", ""),
        parameters=_PARAMETERS,
    )

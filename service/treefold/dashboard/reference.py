"""The API's reference: Swagger UI, with the examples pointed at things that exist."""

from fastapi import Request, Response

from treefold.dashboard.rendering import render
from treefold.dashboard.routing import PageContext, page_router, unless_deleted
from treefold.operations.context import Context
from treefold.operations.datasets import get_dataset
from treefold.operations.jobs import list_jobs
from treefold.operations.models import get_model
from treefold.schemas import examples
from treefold.schemas.jobs import JobFilters

router = page_router()


@router.get("/docs")
def show_reference(request: Request, context: PageContext) -> Response:
    return render(request, "reference.html", real_ids=_real_ids(context), examples=examples)


def _real_ids(context: Context) -> dict[str, str]:
    """For each made-up id in the examples, one that belongs to the model `iris`."""
    model = unless_deleted(get_model, context, "iris")
    if not model or not unless_deleted(get_dataset, context, model.dataset_id):
        return {}
    wanted = JobFilters(kind=["batch"], state=["succeeded"], dataset_id=model.dataset_id, limit=1)
    ids = {examples.DATASET_ID: model.dataset_id, examples.JOB_ID: model.job_id}
    if batches := list_jobs(context, wanted).items:
        ids[examples.BATCH_ID] = batches[0].id
    return ids

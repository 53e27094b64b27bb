"""The API's reference: Swagger UI, with the examples pointed at things that exist."""

from fastapi import Request, Response

from treefold.dashboard.rendering import render
from treefold.dashboard.routing import PageContext, page_router, unless_deleted
from treefold.operations.context import Context
from treefold.operations.datasets.datasets import get_dataset
from treefold.operations.jobs.jobs import list_jobs
from treefold.operations.models.registry import list_models
from treefold.schemas import examples
from treefold.schemas.jobs import JobFilters
from treefold.schemas.models import ModelFilter

router = page_router()

_VERSIONS_TRIED = 10


@router.get("/docs")
def show_reference(request: Request, context: PageContext) -> Response:
    return render(request, "reference.html", real_ids=_real_ids(context), examples=examples)


def _real_ids(context: Context) -> dict[str, str]:
    """For each made-up id in the examples, one that belongs to the examples' own dataset."""
    for model in list_models(context, ModelFilter(name=examples.NAME, limit=_VERSIONS_TRIED)).items:
        dataset = unless_deleted(get_dataset, context, model.dataset_id)
        if model.job_id and dataset and dataset.name == examples.NAME:
            ids = {examples.DATASET_ID: model.dataset_id, examples.JOB_ID: model.job_id}
            wanted = JobFilters(
                kind=["batch"], state=["succeeded"], dataset_id=model.dataset_id, limit=1
            )
            if batches := list_jobs(context, wanted).items:
                ids[examples.BATCH_ID] = batches[0].id
            return ids
    return {}

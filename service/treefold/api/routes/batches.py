"""Batch predictions, and their downloads."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from treefold.api.dependencies import AppContext, Once
from treefold.api.routes.jobs import accepted
from treefold.api.routes.models import Ref
from treefold.operations.jobs.kinds import batch, batch_download
from treefold.schemas.batches import BatchDownloadOptions, BatchFormat, BatchRequest
from treefold.schemas.jobs import Job

router = APIRouter(prefix="/v1", tags=["batches"])

_MEDIA_TYPES: dict[BatchFormat, str] = {
    "csv": "text/csv",
    "jsonl": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
}


@router.post("/models/{ref}/batches", status_code=202)
def submit_batch(
    ref: Ref, body: BatchRequest, response: Response, context: AppContext, once: Once
) -> Job:
    """Predict every row of a dataset, and measure each feature's drift from the training rows."""
    return accepted(batch.submit_batch(context, ref, body, once), response)


@router.get(
    "/jobs/{job_id}/download",
    response_class=StreamingResponse,
    responses={200: {"content": {kind: {} for kind in _MEDIA_TYPES.values()}}},
)
def download_batch(
    job_id: str, options: Annotated[BatchDownloadOptions, Query()], context: AppContext
) -> StreamingResponse:
    """A batch's predictions, in the dataset's order. In CSV, formulas are made plain text."""
    name = batch_download.file_name(context, job_id, options.format)
    return StreamingResponse(
        batch_download.download(context, job_id, options.format),
        headers={"Content-Disposition": _attachment(name)},
        media_type=_MEDIA_TYPES[options.format],
    )


def _attachment(name: str) -> str:
    """Browsers read the second form. `curl -OJ` knows only the first, which must be ASCII."""
    return f"attachment; filename=\"{quote(name)}\"; filename*=UTF-8''{quote(name)}"

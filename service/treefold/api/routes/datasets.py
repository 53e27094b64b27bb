import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from starlette.requests import ClientDisconnect

from treefold.api import upload_stream
from treefold.api.dependencies import AppContext, Once, PagingQuery
from treefold.errors import InvalidInput
from treefold.operations.datasets import datasets, profiles
from treefold.schemas.common import Page
from treefold.schemas.datasets import (
    Dataset,
    DatasetFilter,
    DatasetSummary,
    UploadOptions,
    UploadQuery,
)
from treefold.schemas.profiles import ColumnChoice, HistogramChoice, Histograms, Profile

_FILE = {"type": "string", "format": "binary"}
_UPLOAD_BODY = {
    "required": True,
    "content": {
        "multipart/form-data": {
            "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
        },
        "text/csv": {
            "schema": {"type": "string"},
            "example": "sepal_length,sepal_width,petal_length,petal_width,species\n"
            "5.1,3.5,1.4,0.2,setosa\n7.0,3.2,4.7,1.4,versicolor\n6.3,3.3,6.0,2.5,virginica\n",
        },
        "application/octet-stream": {"schema": _FILE},
    },
}


router = APIRouter(prefix="/v1/datasets", tags=["datasets"])


@router.post("", status_code=201, openapi_extra={"requestBody": _UPLOAD_BODY})
async def upload_dataset(
    request: Request,
    response: Response,
    options: Annotated[UploadQuery, Query()],
    context: AppContext,
    once: Once,
) -> Dataset:
    """Send the file as the multipart field `file`, or as the whole body.

    It may be CSV, TSV, xlsx, ods, Parquet, JSON, JSON Lines or ARFF, also in gzip or a zip.
    """
    try:
        dataset = await upload_stream.upload_dataset(context, request, options, once)
    except ClientDisconnect:
        raise InvalidInput("upload_cut_short", "The connection closed during the upload.") from None
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return dataset


@router.get("")
def list_datasets(
    chosen: Annotated[DatasetFilter, Query()], context: AppContext
) -> Page[DatasetSummary]:
    """Newest first."""
    return datasets.list_datasets(context, chosen)


@router.get("/{dataset_id}")
def get_dataset(dataset_id: str, context: AppContext) -> Dataset:
    """Its columns, and how the file was read."""
    return datasets.get_dataset(context, dataset_id)


@router.get("/{dataset_id}/rows")
def list_rows(dataset_id: str, paging: PagingQuery, context: AppContext) -> Page[dict[str, Any]]:
    """Typed rows, in file order."""
    return datasets.list_rows(context, dataset_id, paging)


@router.get("/{dataset_id}/profile")
def get_profile(
    dataset_id: str, choice: Annotated[ColumnChoice, Query()], context: AppContext
) -> Profile:
    """Each column's counts, quantiles, 10 most common values and histogram.

    Numbers and dates with over 20 distinct values get 20 bars of equal width. Other columns get a
    bar for each of their 20 most common values. Choose columns if the table has over 2,000, since
    it is then profiled on each request.
    """
    return profiles.get_profile(context, dataset_id, choice)


@router.get("/{dataset_id}/histograms")
def get_histograms(
    dataset_id: str, choice: Annotated[HistogramChoice, Query()], context: AppContext
) -> Histograms:
    """Each column's histogram, split by the values of `target`."""
    return profiles.get_histograms(context, dataset_id, choice)


@router.post("/{dataset_id}/reread", status_code=201)
async def reread_dataset(
    dataset_id: str, options: UploadOptions, response: Response, context: AppContext, once: Once
) -> Dataset:
    """Make a new dataset from the same bytes. An option left out stays; null clears it."""
    dataset = await asyncio.get_running_loop().run_in_executor(
        context.upload_reader.threads, datasets.reread_dataset, context, dataset_id, options, once
    )
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return dataset


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(dataset_id: str, context: AppContext) -> None:
    """Models trained on it stay. Refused while a job needs it."""
    datasets.delete_dataset(context, dataset_id)

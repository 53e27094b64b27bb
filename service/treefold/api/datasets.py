import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from treefold.api.dependencies import AppContext, PagingQuery
from treefold.errors import InvalidInput
from treefold.operations import datasets
from treefold.schemas.common import Page
from treefold.schemas.datasets import Dataset, DatasetSummary, UploadOptions

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])


@router.post("", status_code=201)
async def upload_dataset(
    request: Request, options: Annotated[UploadOptions, Query()], context: AppContext
) -> Dataset:
    """Send the file as the multipart field `file`, or as the whole body."""
    with TemporaryDirectory(dir=context.scratch_dir) as folder:
        path, file_name = Path(folder, "upload"), None
        with path.open("wb") as file:
            if request.headers.get("content-type", "").startswith("multipart/"):
                async with request.form() as form:
                    if not isinstance(part := form.get("file"), UploadFile):
                        raise InvalidInput("no_file", "The form has no file in its field `file`.")
                    await run_in_threadpool(shutil.copyfileobj, part.file, file)
                    file_name = part.filename
            else:
                async for chunk in request.stream():
                    file.write(chunk)
        return await run_in_threadpool(datasets.create_dataset, context, path, file_name, options)


@router.get("")
def list_datasets(paging: PagingQuery, context: AppContext) -> Page[DatasetSummary]:
    """Newest first."""
    return datasets.list_datasets(context, paging)


@router.get("/{dataset_id}")
def get_dataset(dataset_id: str, context: AppContext) -> Dataset:
    return datasets.get_dataset(context, dataset_id)


@router.get("/{dataset_id}/rows")
def list_rows(dataset_id: str, paging: PagingQuery, context: AppContext) -> Page[dict[str, Any]]:
    """Typed rows, in file order."""
    return datasets.list_rows(context, dataset_id, paging)


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(dataset_id: str, context: AppContext) -> None:
    datasets.delete_dataset(context, dataset_id)

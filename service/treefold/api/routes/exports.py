import asyncio
import os
from collections.abc import Iterator
from typing import IO, Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from treefold.api.dependencies import AppContext, KeyName, Once
from treefold.api.upload_stream import received_file
from treefold.operations.models import exports
from treefold.operations.models.portable import import_file
from treefold.schemas.models import ImportOptions, ModelDetails, ModelDownloadOptions

router = APIRouter(prefix="/v1/models", tags=["exports"])

_MEDIA_TYPE = "application/octet-stream"
_CHUNK_BYTES = 1 << 20
_CONTENT = {_MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}}
_PORTABLE_BODY = {"required": True, "content": _CONTENT}


@router.get(
    "/{ref}/download",
    response_class=StreamingResponse,
    responses={200: {"content": _CONTENT}},
)
def download_model(
    ref: str, options: Annotated[ModelDownloadOptions, Query()], context: AppContext
) -> StreamingResponse:
    """The model as a file for `treefold.load_model`, as ONNX, or for another installation.

    A model that ONNX cannot express exactly, such as `c45`, is refused with the reason.
    """
    model_id, file_name, file = exports.export_model(context, ref, options.format)
    headers = {
        "Content-Disposition": f'attachment; filename="{file_name}"',
        "Content-Length": str(file.seek(0, os.SEEK_END)),
        "Treefold-Model-Id": model_id,
    }
    return StreamingResponse(_chunks(file), media_type=_MEDIA_TYPE, headers=headers)


@router.post("", status_code=201, openapi_extra={"requestBody": _PORTABLE_BODY})
async def import_model(
    request: Request,
    response: Response,
    options: Annotated[ImportOptions, Query()],
    context: AppContext,
    by: KeyName,
    once: Once,
) -> ModelDetails:
    """Send a file from `download?format=portable` as the whole body. It becomes the next version."""
    async with received_file(context, request) as path:
        model = await asyncio.get_running_loop().run_in_executor(
            context.upload_reader.threads, import_file, context, path, options.name, by, once
        )
    response.headers["Location"] = f"{router.prefix}/{model.id}"
    return model


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk

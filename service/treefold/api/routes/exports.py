import os
from collections.abc import Iterator
from typing import IO, Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from treefold.api.dependencies import AppContext
from treefold.operations.models import exports
from treefold.schemas.models import ModelDownloadOptions

router = APIRouter(prefix="/v1/models", tags=["exports"])

_MEDIA_TYPE = "application/octet-stream"
_CHUNK_BYTES = 1 << 20


@router.get(
    "/{ref}/download",
    response_class=StreamingResponse,
    responses={200: {"content": {_MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}}}},
)
def download_model(
    ref: str, options: Annotated[ModelDownloadOptions, Query()], context: AppContext
) -> StreamingResponse:
    """The model as a file for `treefold.load_model`, or as ONNX.

    A model that ONNX cannot express exactly, such as `c45`, is refused with the reason.
    """
    model_id, file_name, file = exports.export_model(context, ref, options.format)
    headers = {
        "Content-Disposition": f'attachment; filename="{file_name}"',
        "Content-Length": str(file.seek(0, os.SEEK_END)),
        "Treefold-Model-Id": model_id,
    }
    return StreamingResponse(_chunks(file), media_type=_MEDIA_TYPE, headers=headers)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk

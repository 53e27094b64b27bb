"""A model as a file to take away."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple

from treefold.core.jit.threads import check_stop
from treefold.errors import MissingFile
from treefold.learning.model.file import unpickle_model
from treefold.learning.model.model import Model
from treefold.operations.context import Context
from treefold.operations.models.artifacts import model_key
from treefold.operations.models.registry import get_model, open_model
from treefold.processes import call_in_child, lower_priority
from treefold.schemas.models import ExportFormat, ModelDetails
from treefold.settings import Settings
from treefold.store.checksums import damaged, open_whole
from treefold.store.outages import disk_outages

# Converting holds the interpreter's lock. Up to this size, it does so for milliseconds.
_SMALL_MODEL_BYTES = 512 << 10
_CONVERTER_DIED = (
    "converter_died",
    "The process that converted the model died, most likely for lack of memory.",
)


class Export(NamedTuple):
    model_id: str
    file_name: str
    file: IO[bytes]  # Open; the caller closes it.


def export_model(context: Context, ref: str, file_format: ExportFormat) -> Export:
    details = get_model(context, ref)
    try:
        file = (_stored_file if file_format == "joblib" else _onnx_file)(context, details)
    except MissingFile:
        get_model(context, details.id)  # Raises NotFound if it has just been deleted.
        raise
    return Export(details.id, f"{details.name}-{details.version}.{file_format}", file)


def _stored_file(context: Context, details: ModelDetails) -> IO[bytes]:
    file = open_whole(context.artifacts, key := model_key(details.id))
    # A file from release 0.1.0 has no checksums, but its size is known.
    if (size := file.seek(0, io.SEEK_END)) != details.n_bytes:
        file.close()
        raise damaged(key, f"is damaged: it has {size:,} bytes of {details.n_bytes:,}")
    file.seek(0)
    return file


def _onnx_file(context: Context, details: ModelDetails) -> IO[bytes]:
    if details.n_bytes <= _SMALL_MODEL_BYTES:
        return io.BytesIO(_to_onnx(open_model(context, details.id)[1]))
    # On disk, so that slow downloads hold no memory. The open file outlives its name.
    with (
        disk_outages(),
        TemporaryDirectory(dir=context.scratch_dir, ignore_cleanup_errors=True) as folder,
    ):
        path = Path(folder, "model.onnx")
        arguments = (context.settings, details.id, path)
        call_in_child("export", _write_onnx, arguments, _CONVERTER_DIED, check_stop)
        return path.open("rb")


def _write_onnx(settings: Settings, model_id: str, path: Path) -> None:
    lower_priority()
    with Context(settings).artifacts.open(model_key(model_id)) as file:
        model = unpickle_model(file)
    path.write_bytes(_to_onnx(model))


def _to_onnx(model: Model) -> bytes:
    from treefold.learning.onnx.export import to_onnx  # Slow to import.

    return to_onnx(model)

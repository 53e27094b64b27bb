"""A model as a file to take away."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple

from treefold.core.jit.threads import check_stop
from treefold.errors import MissingFile
from treefold.operations.context import Context
from treefold.operations.models.artifacts import model_key
from treefold.operations.models.portable import write_portable_file
from treefold.operations.models.registry import get_model, open_model
from treefold.processes import call_in_child, lower_priority
from treefold.schemas.models import ExportFormat, ModelDetails
from treefold.settings import Settings
from treefold.store.files.checksums import damaged, open_whole
from treefold.store.outages import disk_outages

# Converting holds the interpreter's lock. Up to this size, it does so for milliseconds.
_SMALL_MODEL_BYTES = 4 << 20
# ONNX has a number for each leaf and class, so a small model of many classes makes a large file.
_MOST_ONNX_VOTES = 1 << 20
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
        if file_format == "joblib":
            file = _stored_file(context, details)
        else:
            file = _converted_file(context, details, file_format)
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


def _converted_file(
    context: Context, details: ModelDetails, file_format: ExportFormat
) -> IO[bytes]:
    if _is_small(context, details, file_format):
        _WRITERS[file_format](context, details.id, file := io.BytesIO())
        file.seek(0)
        return file
    # On disk, so that slow downloads hold no memory. The open file outlives its name.
    with (
        disk_outages(),
        TemporaryDirectory(dir=context.scratch_dir, ignore_cleanup_errors=True) as folder,
    ):
        path = Path(folder, "model")
        arguments = (context.settings, details.id, file_format, path)
        call_in_child("export", _write_apart, arguments, _CONVERTER_DIED, check_stop)
        return path.open("rb")


def _is_small(context: Context, details: ModelDetails, file_format: ExportFormat) -> bool:
    if details.n_bytes > _SMALL_MODEL_BYTES:
        return False
    trees = open_model(context, details.id)[1].ensemble.trees
    return file_format != "onnx" or trees.n_leaves * trees.n_slots <= _MOST_ONNX_VOTES


def _write_apart(settings: Settings, model_id: str, file_format: ExportFormat, path: Path) -> None:
    lower_priority()
    with path.open("wb") as file:
        _WRITERS[file_format](Context(settings), model_id, file)


def _write_onnx(context: Context, model_id: str, file: IO[bytes]) -> None:
    from treefold.learning.onnx.export import to_onnx  # Slow to import.

    file.write(to_onnx(open_model(context, model_id)[1]))


_WRITERS = {"onnx": _write_onnx, "portable": write_portable_file}

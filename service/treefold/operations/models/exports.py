"""A model as a file to take away."""

import threading
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from treefold.errors import NotFound
from treefold.operations.context import Context
from treefold.operations.models.artifacts import model_key
from treefold.operations.models.registry import get_model, open_model
from treefold.schemas.models import ExportFormat

# Converting a forest takes a few times its size in memory, so conversions take turns.
_converting = threading.Lock()


class Export(NamedTuple):
    model_id: str
    file_name: str
    file: IO[bytes]  # Open; the caller closes it.


def export_model(context: Context, ref: str, file_format: ExportFormat) -> Export:
    details = get_model(context, ref)
    if file_format == "joblib":
        try:
            file = context.artifacts.open(model_key(details.id))
        except FileNotFoundError:
            raise NotFound("model_not_found", f"Model {ref!r} has just been deleted.") from None
    else:
        from treefold.learning.onnx.export import to_onnx

        with _converting:
            content = to_onnx(open_model(context, details.id)[1])
            # On disk, so that slow downloads hold no memory.
            file = TemporaryFile(dir=context.scratch_dir)  # noqa: SIM115
            file.write(content)
            file.seek(0)
    return Export(details.id, f"{details.name}-{details.version}.{file_format}", file)

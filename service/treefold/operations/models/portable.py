"""Move a model between installations."""

from pathlib import Path
from typing import IO, Any

from treefold.errors import Unavailable
from treefold.learning.model.file import save_model
from treefold.learning.portable.archive import Archive
from treefold.learning.portable.file import Portable, read_portable, write_portable
from treefold.learning.portable.manifest import Origin
from treefold.learning.report.training_record import TrainingRecord, save_record
from treefold.operations.context import Context
from treefold.operations.models.artifacts import model_key, read_record
from treefold.operations.models.effects import get_effects, keep_effects
from treefold.operations.models.registry import get_model, open_model, register_model
from treefold.operations.models.reports import get_report, keep_report
from treefold.operations.monitoring.meters import read_bins, write_bins
from treefold.processes import call_in_child, lower_priority
from treefold.schemas.models import ModelDetails
from treefold.settings import Settings
from treefold.store.idempotency import IdempotencyKey, add_once
from treefold.store.rows.main import ModelRow, new_id, storable
from treefold.tables.features.encoder import Encoder

# Its own dataset is elsewhere, and its id must not lead to one that is here.
NO_DATASET = "imported"
# Checking a larger one could hold up other requests, or run the API process out of memory.
# JSON is checked under the interpreter's lock, and arrays mostly outside it.
_SMALL_JSON_BYTES, _SMALL_BYTES = 2 << 20, 8 << 20
_READER_DIED = (
    "reader_died",
    "The process that checked the model file died, most likely for lack of memory.",
)


def write_portable_file(context: Context, model_id: str, file: IO[bytes]) -> None:
    artifacts, model = context.artifacts, open_model(context, model_id)[1]
    portable = Portable(
        model,
        Origin.model_validate(dict(get_model(context, model_id))),
        get_report(context, model_id),
        read_bins(artifacts, model_id),
        read_record(artifacts, model_id, model).row_hashes,
        get_effects(context, model_id, model.encoder.names),
    )
    write_portable(file, portable)


def import_file(
    context: Context,
    path: Path,
    name: str | None,
    by: str | None = None,
    once: IdempotencyKey | None = None,
) -> ModelDetails:
    """As the next version of `name`, or of the name that it had."""
    model_id = new_id("model")
    with path.open("rb") as file:
        sizes = Archive(file, context.settings).sizes
    json_bytes = sum(size for member, size in sizes.items() if member.endswith(".json"))
    try:
        if json_bytes <= _SMALL_JSON_BYTES and sum(sizes.values()) <= _SMALL_BYTES:
            columns = _store_files(context, path, model_id)
        else:
            arguments = (context.settings, path, model_id)
            columns = call_in_child("import", _store_apart, arguments, _READER_DIED, lambda: None)
        row = ModelRow(**columns | ({"name": name} if name else {}))
        with context.database.begin() as db:
            register_model(db, row, by)
            add_once(db, row, once)
    except Exception as error:
        if not isinstance(error, Unavailable):  # Its commit may have got through. The sweep knows.
            context.artifacts.delete(f"models/{model_id}")
        raise
    return get_model(context, model_id)


def _store_apart(settings: Settings, path: Path, model_id: str) -> dict[str, Any]:
    lower_priority()
    return _store_files(Context(settings), path, model_id)


def _store_files(context: Context, path: Path, model_id: str) -> dict[str, Any]:
    """Gives the columns of the model's row."""
    with path.open("rb") as file:
        model, origin, report, bins, row_hashes, effects = read_portable(
            Archive(file, context.settings), context.settings
        )
    with context.artifacts.write(model_key(model_id)) as file:
        save_model(model, file)
        n_bytes = file.tell()
    with context.artifacts.write(model_key(model_id, "evidence.npz")) as file:
        save_record(TrainingRecord(row_hashes, None), file)
    write_bins(context.artifacts, model_id, bins)
    keep_effects(context, model_id, effects)
    keep_report(context, report.model_copy(update={"model_id": model_id}))
    origin.plan.dataset_id = NO_DATASET
    details = origin.model_dump(
        mode="json", exclude={"name", "version", "description", "tags", "job_kind"}
    )
    return {
        "id": model_id,
        "name": origin.name,
        "description": origin.description,
        "tags": {key: storable(tag) for key, tag in origin.tags.items()},
        "algorithm": model.algorithm,
        "task": origin.plan.task,
        "job_kind": origin.job_kind,
        "dataset_id": NO_DATASET,
        "n_bytes": n_bytes,
        "details": details
        | {"features": model.encoder.to_plain(), "targets": Encoder(model.outputs).to_plain()},
    }

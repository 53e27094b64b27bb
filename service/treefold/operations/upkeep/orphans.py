"""Delete the files that no row owns, as a crash between a write and its commit leaves behind."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterator

from sqlalchemy import func, select

from treefold.operations.context import Context
from treefold.operations.jobs.checkpoints import checkpoint_folder
from treefold.schemas.jobs import LIVE_STATES
from treefold.store.files.artifacts import PARTIAL, Artifacts, LocalArtifacts
from treefold.store.rows.main import DatasetRow, IdentityRow, JobRow, ModelRow

logger = logging.getLogger(__name__)

_OWNERS = {"datasets": DatasetRow.id, "models": ModelRow.id, "jobs": JobRow.id}
_CLAIMS = "databases"
_LEAST_SECONDS_FOR_AN_UPLOAD = 600


def claim_store(context: Context) -> list[str]:
    """Record that this database uses the store, and give the claims of any others that have."""
    with context.database.read() as db:
        own = f"{_CLAIMS}/{db.scalar(select(IdentityRow.id))}"
    claims = [key for key in context.artifacts.files(_CLAIMS) if not key.endswith(PARTIAL)]
    if own not in claims:
        with context.artifacts.write(own) as file:
            file.write(b"While a second file lies here, nothing in this store is swept.\n")
    return [key for key in claims if key != own]


def delete_orphans(context: Context) -> None:
    cutoff = _upload_cutoff(context)
    scratch = LocalArtifacts(context.scratch_dir.parent)
    for folder, files in _by_folder(scratch, context.scratch_dir.name).items():
        if max(files.values()) < cutoff:
            scratch.delete(folder)
    # To a database that was set by mistake, every file would look like an orphan.
    if others := claim_store(context):
        logger.warning(
            "Nothing is swept, since another database has used this file store. If its datasets "
            "and models may go, delete %s there.",
            ", ".join(others),
        )
        return
    for key in list(_orphans(context)):
        context.artifacts.delete(key)
        logger.info("Swept %s", key)


def _upload_cutoff(context: Context) -> float:
    """No row tells of an upload in progress, so only its files' age protects it."""
    return time.time() - max(context.settings.sweep_seconds, _LEAST_SECONDS_FOR_AN_UPLOAD)


def _by_folder(artifacts: Artifacts, kind: str) -> dict[str, dict[str, float]]:
    folders: dict[str, dict[str, float]] = defaultdict(dict)
    for key, changed in artifacts.files(kind).items():
        folders["/".join(key.split("/")[:2])][key] = changed
    return folders


def _orphans(context: Context) -> Iterator[str]:
    # Files are listed first, then running jobs, then rows: a job that publishes meanwhile is
    # seen as one or the other.
    folders = {
        name: files
        for kind in _OWNERS
        for name, files in _by_folder(context.artifacts, kind).items()
    }
    with context.database.read() as db:
        oldest = db.scalar(select(func.min(JobRow.started_at)).where(JobRow.state == "running"))
        live = set(db.scalars(select(JobRow.id).where(JobRow.state.in_(LIVE_STATES))))
        owned = {
            f"{kind}/{id_}" for kind, ids in _OWNERS.items() for id_ in db.scalars(select(ids))
        }
    age = context.settings.sweep_seconds
    cutoff = time.time() - age
    cutoffs = {"datasets": _upload_cutoff(context)}
    if oldest:  # A running job may have written its model long ago, and be waiting to publish it.
        cutoffs["models"] = min(cutoff, oldest.timestamp() - age)
    for folder, files in folders.items():
        kind, _, owner = folder.partition("/")
        if folder not in owned:
            if max(files.values()) < cutoffs.get(kind, cutoff):
                yield folder
        elif owner not in live:
            checkpoints = checkpoint_folder(owner)
            if any(f"{key}/".startswith(f"{checkpoints}/") for key in files):
                yield checkpoints
            yield from (key for key in files if key.endswith(PARTIAL) and files[key] < cutoff)

"""Delete ended jobs, and old versions that nothing uses."""

from collections import Counter
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from treefold.errors import Conflict, NotFound, suggest
from treefold.operations.context import Context, frees_space
from treefold.operations.jobs.jobs import job_row
from treefold.operations.models.registry import delete_model, job_needing
from treefold.operations.models.reports import keep_candidates
from treefold.operations.monitoring.counts import RECENT_HOURS, this_hour
from treefold.schemas.jobs import LIVE_STATES
from treefold.schemas.registry import JobPruning, ModelPruning, Pruned
from treefold.store.aliases import move_to_undo
from treefold.store.rows.main import AliasRow, JobRow, ModelRow, now
from treefold.store.rows.monitoring import DriftStateRow


@frees_space
def delete_job(context: Context, job_id: str) -> None:
    """Its candidates and predictions go with it. A model that it made stays whole."""
    with context.database.read() as db:
        job = job_row(db, job_id)
        made = db.scalar(select(ModelRow.id).filter_by(job_id=job.id))
    if job.state in LIVE_STATES:
        raise Conflict("job_live", f"Job {job.id} is {job.state}. Wait for it or cancel it first.")
    if made:
        keep_candidates(context, made, job.id)
    with context.database.begin() as db:
        db.connection().execute(delete(JobRow).filter_by(id=job.id))
    context.artifacts.delete(f"jobs/{job.id}")
    context.jobs_changed()


def prune_jobs(context: Context, request: JobPruning) -> Pruned:
    has_aged = JobRow.finished_at <= now() - timedelta(days=request.older_than_days)
    with context.database.read() as db:
        old = list(db.scalars(select(JobRow.id).where(has_aged).order_by(JobRow.finished_at)))
    for job_id in [] if request.dry_run else old:
        with suppress(NotFound):
            delete_job(context, job_id)
    return Pruned(dry_run=request.dry_run, deleted=old)


def prune_models(context: Context, request: ModelPruning) -> Pruned:
    pruned = Pruned(dry_run=request.dry_run, deleted=[])
    with context.database.read() as db:
        reasons = {
            f"{row.name}@{row.version}": _reason_to_spare(db, row) for row in _old(db, request)
        }
    for ref, reason in reasons.items():
        try:
            if not (reason or request.dry_run):
                with suppress(NotFound):
                    delete_model(context, ref)
        except Conflict as error:  # It has come into use meanwhile.
            reason = error.detail
        if reason:
            pruned.spared[ref] = reason
        else:
            pruned.deleted.append(ref)
    return pruned


def _old(db: Session, request: ModelPruning) -> list[ModelRow]:
    query = select(ModelRow).order_by(ModelRow.name, ModelRow.version)
    rows = db.scalars(query if request.name is None else query.filter_by(name=request.name)).all()
    if request.name is not None and not rows:
        hint = suggest(request.name, db.scalars(select(ModelRow.name).distinct()))
        raise NotFound("model_not_found", f"No model has the name {request.name!r}. {hint}")
    latest = now() - timedelta(days=request.older_than_days)
    n_newer, old = Counter(row.name for row in rows), []
    for row in rows:
        n_newer[row.name] -= 1
        if n_newer[row.name] >= request.keep and row.created_at <= latest and not row.aliases:
            old.append(row)
    return old


def _reason_to_spare(db: Session, row: ModelRow) -> str | None:
    for alias in db.scalars(select(AliasRow.alias).filter_by(name=row.name)).all():
        if (move := move_to_undo(db, row.name, alias)) and move.previous_version == row.version:
            return f"A rollback of {row.name}@{alias} would go to it."
    if job_id := job_needing(db, row.id):
        return f"Job {job_id} needs it."
    # A caller may name a version by its number, with no alias.
    if (asked := db.get(DriftStateRow, row.id)) and asked.hour >= this_hour() - RECENT_HOURS:
        return "It has predicted within the last day."
    return None

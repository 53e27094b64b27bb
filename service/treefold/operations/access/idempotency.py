"""Answer a repeated request with what the first one created."""

from treefold.errors import Conflict, InvalidInput, NotFound
from treefold.operations.context import Context
from treefold.operations.datasets.datasets import get_dataset
from treefold.operations.jobs.jobs import get_job
from treefold.schemas.datasets import Dataset
from treefold.schemas.jobs import Job
from treefold.store.access_rows import ApiKeyRow, IdempotencyRow
from treefold.store.idempotency import IdempotencyKey
from treefold.store.rows import JobRow, now
from treefold.store.webhook_rows import WebhookRow


def find_record(context: Context, once: IdempotencyKey) -> IdempotencyRow | None:
    with context.database.read() as db:
        record = db.get(IdempotencyRow, (once.caller, once.value))
    return record if record and record.expires_at > now() else None


def replay(context: Context, once: IdempotencyKey, record: IdempotencyRow) -> Dataset | Job:
    """What the first request created, as it is now."""
    if record.fingerprint != once.fingerprint():
        raise InvalidInput(
            "idempotency_key_reused",
            f"This Idempotency-Key belongs to another request, which created {record.created_id}. "
            "Use a new one for each new request.",
        )
    if record.created_table == ApiKeyRow.__tablename__:
        raise Conflict(
            "key_already_created",
            f"This request has created {record.created_id}, whose secret cannot be shown again. "
            "If it was lost, revoke that key and make another.",
        )
    if record.created_table == WebhookRow.__tablename__:
        raise Conflict(
            "webhook_already_created",
            f"This request has created {record.created_id}, whose secret is not shown again. "
            "If it was lost, delete that webhook and make another.",
        )
    try:
        if record.created_table == JobRow.__tablename__:
            return get_job(context, record.created_id)
        return get_dataset(context, record.created_id)
    except NotFound:
        raise Conflict(
            "created_and_deleted",
            f"This request created {record.created_id}, which has since been deleted. Use a new "
            "Idempotency-Key to create it again.",
        ) from None

"""Answer a repeated request with what the first one created."""

from collections.abc import Callable

from treefold.errors import Conflict, InvalidInput, NotFound
from treefold.operations.context import Context
from treefold.operations.datasets.datasets import get_dataset
from treefold.operations.jobs.jobs import get_job
from treefold.operations.models.aliases import rolled_back_to
from treefold.operations.models.registry import get_model
from treefold.schemas.datasets import Dataset
from treefold.schemas.jobs import Job
from treefold.schemas.models import ModelSummary
from treefold.store.idempotency import IdempotencyKey
from treefold.store.rows.access import ApiKeyRow, IdempotencyRow
from treefold.store.rows.alias_moves import AliasMoveRow
from treefold.store.rows.main import DatasetRow, JobRow, ModelRow, now
from treefold.store.rows.webhooks import WebhookRow

Replayed = Dataset | Job | ModelSummary
_READERS: dict[str, Callable[[Context, str], Replayed]] = {
    DatasetRow.__tablename__: get_dataset,
    JobRow.__tablename__: get_job,
    ModelRow.__tablename__: get_model,
    AliasMoveRow.__tablename__: rolled_back_to,
}


def find_record(context: Context, once: IdempotencyKey) -> IdempotencyRow | None:
    with context.database.read() as db:
        record = db.get(IdempotencyRow, (once.caller, once.value))
    return record if record and record.expires_at > now() else None


def replay(context: Context, once: IdempotencyKey, record: IdempotencyRow) -> Replayed:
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
        return _READERS[record.created_table](context, record.created_id)
    except NotFound:
        raise Conflict(
            "created_and_deleted",
            f"This request created {record.created_id}, which has since been deleted. Use a new "
            "Idempotency-Key to create it again.",
        ) from None

"""Record an event in the transaction that causes it, so that a crash leaves both or neither."""

from typing import Any

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from treefold.schemas.webhooks import EventType
from treefold.store.rows.main import JobRow, new_id, now
from treefold.store.rows.webhooks import DeliveryRow, WebhookRow

# The lock keeps a webhook's deletion from failing the transaction.
_WEBHOOKS = select(WebhookRow.id, WebhookRow.events).with_for_update(read=True, key_share=True)
_ABOUT_JOB = select(
    JobRow.id, JobRow.kind, JobRow.state, JobRow.dataset_id, JobRow.model_id, JobRow.error
).where(JobRow.id == bindparam("job"))


def record_event(db: Session, event: EventType, data: dict[str, Any]) -> None:
    db.add_all(
        DeliveryRow(
            id=new_id("msg"), webhook_id=webhook_id, event=event, data=data, next_attempt_at=now()
        )
        for webhook_id, events in db.connection().execute(_WEBHOOKS).all()
        if event in events
    )


def record_job_end(db: Session, job_id: str) -> None:
    job = db.connection().execute(_ABOUT_JOB, {"job": job_id}).one()
    event: Any = f"job.{job.state}"
    record_event(db, event, job._asdict())

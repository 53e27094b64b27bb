"""Record what a request with an Idempotency-Key created, in the transaction that creates it.

So a crash leaves both or neither, and of two concurrent tries one commits.
"""

from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import delete, insert
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from treefold.store.rows.access import ApiKeyRow, IdempotencyRow
from treefold.store.rows.alias_moves import AliasMoveRow
from treefold.store.rows.main import DatasetRow, JobRow, ModelRow, now
from treefold.store.rows.webhooks import WebhookRow

Created = DatasetRow | JobRow | ModelRow | AliasMoveRow | ApiKeyRow | WebhookRow

LIFETIME = timedelta(hours=24)


class IdempotencyKey(NamedTuple):
    caller: str
    value: str
    fingerprint: Callable[[], str]  # Of the request; known once its body has been read.


class AlreadyCreated(Exception):
    """Another try has committed first. This one's transaction is rolled back."""


def add_once(db: Session, row: Created, once: IdempotencyKey | None) -> None:
    db.add(row)
    if once is None:
        return
    db.execute(delete(IdempotencyRow).where(IdempotencyRow.expires_at <= now()))
    record = insert(IdempotencyRow).values(
        caller=once.caller,
        idempotency_key=once.value,
        fingerprint=once.fingerprint(),
        created_table=row.__tablename__,
        created_id=row.id,
        expires_at=now() + LIFETIME,
    )
    try:
        db.execute(record)
    except IntegrityError:
        raise AlreadyCreated from None

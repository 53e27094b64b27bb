"""Create a thing once, however often its request is sent.

Given a TicketedContext, an operation that inserts a dataset, a job or a key also inserts a receipt,
in the same transaction. So a crash leaves both or neither, and of two concurrent tries one commits.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, event, insert, inspect
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from treefold.errors import Conflict, InvalidInput, NotFound
from treefold.operations.context import Context, Part
from treefold.operations.datasets import get_dataset
from treefold.operations.jobs import get_job
from treefold.schemas.datasets import Dataset
from treefold.schemas.jobs import Job
from treefold.store.access_rows import ApiKeyRow, ReceiptRow
from treefold.store.database import Database
from treefold.store.rows import DatasetRow, JobRow, now

LIFETIME = timedelta(hours=24)


class Ticket(NamedTuple):
    caller: str
    idempotency_key: str
    fingerprint: Callable[[], str]  # Of the request; known once its body has been read.


class AlreadyCreated(Exception):
    """Another try has committed first. This one's transaction is rolled back."""


class TicketedContext(Context):
    """Shares everything with `context`, but its transactions carry the ticket, on any thread."""

    def __init__(self, context: Context, ticket: Ticket) -> None:
        vars(self).update(vars(context))
        self.database = _TicketedDatabase(context.database, ticket)
        self._plain = context

    def part(self, make: Callable[[Context], Part]) -> Part:
        return self._plain.part(
            make
        )  # Parts outlive the request, so they must not hold its ticket.


class _TicketedDatabase(Database):
    def __init__(self, database: Database, ticket: Ticket) -> None:
        vars(self).update(vars(database))
        self._ticket = ticket

    @contextmanager
    def begin(self, durable: bool = True) -> Iterator[Session]:
        with super().begin(durable) as db:
            db.info["ticket"] = self._ticket
            yield db


@event.listens_for(DatasetRow, "after_insert")
@event.listens_for(JobRow, "after_insert")
@event.listens_for(ApiKeyRow, "after_insert")
def _write_receipt(mapper: Any, connection: Connection, row: Any) -> None:
    if (ticket := inspect(row).session.info.get("ticket")) is None:
        return
    connection.execute(delete(ReceiptRow).where(ReceiptRow.expires_at <= now()))
    receipt = insert(ReceiptRow).values(
        caller=ticket.caller,
        idempotency_key=ticket.idempotency_key,
        fingerprint=ticket.fingerprint(),
        created_table=row.__tablename__,
        created_id=row.id,
        expires_at=now() + LIFETIME,
    )
    try:
        connection.execute(receipt)
    except IntegrityError:
        raise AlreadyCreated from None


def find_receipt(context: Context, ticket: Ticket) -> ReceiptRow | None:
    with context.database.read() as db:
        receipt = db.get(ReceiptRow, (ticket.caller, ticket.idempotency_key))
    return receipt if receipt and receipt.expires_at > now() else None


def redeem(context: Context, ticket: Ticket, receipt: ReceiptRow) -> Dataset | Job:
    """What the first request created, as it is now."""
    if receipt.fingerprint != ticket.fingerprint():
        raise InvalidInput(
            "idempotency_key_reused",
            f"This Idempotency-Key belongs to another request, which created {receipt.created_id}. "
            "Use a new one for each new request.",
        )
    if receipt.created_table == ApiKeyRow.__tablename__:
        raise Conflict(
            "key_already_created",
            f"This request has created {receipt.created_id}, whose secret cannot be shown again. "
            "If it was lost, revoke that key and make another.",
        )
    try:
        if receipt.created_table == JobRow.__tablename__:
            return get_job(context, receipt.created_id)
        return get_dataset(context, receipt.created_id)
    except NotFound:
        raise Conflict(
            "created_and_deleted",
            f"This request created {receipt.created_id}, which has since been deleted. Use a new "
            "Idempotency-Key to create it again.",
        ) from None

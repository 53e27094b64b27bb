"""Delete the counts, answers, outcomes and ended deliveries whose time is up."""

import time
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, select, tuple_

from treefold.operations.context import Context
from treefold.store.rows.main import ModelRow, Row, now
from treefold.store.rows.monitoring import AnswerRow, HourlyCountsRow, OutcomeRow
from treefold.store.rows.webhooks import DeliveryRow

_DELIVERY_DAYS = 30
_ROWS_AT_ONCE = 10_000


def delete_expired(context: Context) -> None:
    settings, seconds = context.settings, time.time()
    oldest_hour = int(seconds // 3600 - settings.monitoring_days * 24)
    _delete(context, HourlyCountsRow, HourlyCountsRow.hour < oldest_hour)
    oldest = seconds - settings.answer_days * 86_400
    by_index = AnswerRow.model_id.in_(select(ModelRow.id))
    _delete(context, AnswerRow, by_index & (AnswerRow.answered_at < oldest))
    _delete(context, OutcomeRow, OutcomeRow.posted_at < oldest)
    is_old = DeliveryRow.created_at < now() - timedelta(days=_DELIVERY_DAYS)
    _delete(context, DeliveryRow, is_old & (DeliveryRow.state != "pending"))


def _delete(context: Context, table: type[Row], is_expired: ColumnElement[bool]) -> None:
    """In short transactions, since on SQLite every other writer waits for each."""
    key = list(table.__table__.primary_key)
    some = select(*key).where(is_expired).limit(_ROWS_AT_ONCE)
    n_deleted = _ROWS_AT_ONCE
    while n_deleted == _ROWS_AT_ONCE:
        with context.database.begin(durable=False) as db:
            statement = delete(table).where(is_expired, tuple_(*key).in_(some.correlate(None)))
            n_deleted = db.connection().execute(statement).rowcount

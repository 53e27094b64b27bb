"""The tables of webhooks, and of the events that are owed to them."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from treefold.store.rows.main import Row, now


class WebhookRow(Row):
    __tablename__ = "webhooks"

    id: Mapped[str] = mapped_column(primary_key=True)
    url: Mapped[str]
    events: Mapped[list[Any]]
    secret: Mapped[str]  # Signing needs the secret itself, so a digest would not do.
    created_at: Mapped[datetime] = mapped_column(default=now)


class DeliveryRow(Row):
    """One event for one webhook."""

    __tablename__ = "deliveries"
    __table_args__ = (Index(None, "webhook_id", "created_at"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    webhook_id: Mapped[str] = mapped_column(ForeignKey("webhooks.id", ondelete="CASCADE"))
    event: Mapped[str]
    data: Mapped[dict[str, Any]]
    state: Mapped[str] = mapped_column(default="pending")
    attempts: Mapped[list[Any]] = mapped_column(default=list)
    # Null once it has ended. A sender takes it by moving this past the time that an attempt can last.
    next_attempt_at: Mapped[datetime | None] = mapped_column(index=True)
    created_at: Mapped[datetime] = mapped_column(default=now)

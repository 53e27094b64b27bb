"""The tables of API keys, browser sessions and idempotency keys. Secrets are kept as digests."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from treefold.store.rows.main import Row, now


class ApiKeyRow(Row):
    """A revoked key keeps its row, and so keeps the service closed."""

    __tablename__ = "api_keys"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    scopes: Mapped[list[Any]]
    created_at: Mapped[datetime] = mapped_column(default=now)
    revoked_at: Mapped[datetime | None]


class BrowserSessionRow(Row):
    __tablename__ = "browser_sessions"

    digest: Mapped[str] = mapped_column(primary_key=True)
    key_id: Mapped[str] = mapped_column(ForeignKey("api_keys.id"), index=True)
    expires_at: Mapped[datetime]


class IdempotencyRow(Row):
    """What a request with an Idempotency-Key created."""

    __tablename__ = "receipts"

    caller: Mapped[str] = mapped_column(primary_key=True)  # An API key's id; empty without keys.
    idempotency_key: Mapped[str] = mapped_column(primary_key=True)
    fingerprint: Mapped[str]
    created_table: Mapped[str]
    created_id: Mapped[str]
    expires_at: Mapped[datetime] = mapped_column(index=True)

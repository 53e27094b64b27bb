"""The base of every table, and the tables of datasets, jobs and models."""

import re
import secrets
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    CheckConstraint,
    DateTime,
    Double,
    ForeignKey,
    Index,
    MetaData,
    String,
    TypeDecorator,
    UniqueConstraint,
    false,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

_UNSTORABLE = re.compile(r"[\0\ud800-\udfff]")


def storable(text: str) -> str:
    """Postgres holds no NUL, and UTF-8 no lone surrogate, so each becomes U+FFFD."""
    return _UNSTORABLE.sub("\ufffd", text)


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(8)}"


def now() -> datetime:
    return datetime.now(UTC)


class UtcTime(TypeDecorator[datetime]):
    """SQLite forgets time zones."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class AnyText(TypeDecorator[str]):
    """Any string can be stored and looked for, with the same outcome on every database."""

    impl = String
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> str | None:
        return value and storable(value)


class Row(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
        }
    )
    type_annotation_map = {
        dict[str, Any]: JSON(none_as_null=True),
        list[Any]: JSON(none_as_null=True),
        datetime: UtcTime,
        float: Double,
        str: AnyText,
    }


class IdentityRow(Row):
    """One row, which tells this database from others that have used the same files."""

    __tablename__ = "identity"

    id: Mapped[str] = mapped_column(primary_key=True)


class DatasetRow(Row):
    __tablename__ = "datasets"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    n_rows: Mapped[int] = mapped_column(BigInteger)
    n_columns: Mapped[int]
    sha256: Mapped[str]
    columns: Mapped[list[Any]] = mapped_column(deferred=True, deferred_group="details")
    parsing: Mapped[dict[str, Any]] = mapped_column(deferred=True, deferred_group="details")
    warnings: Mapped[list[Any]] = mapped_column(deferred=True, deferred_group="details")
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)


class JobRow(Row):
    """Jobs and models outlive their datasets, so `dataset_id` is no foreign key."""

    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "state", "created_at"),
        CheckConstraint("(state = 'running') = (lease_ends IS NOT NULL)", name="lease"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]
    state: Mapped[str] = mapped_column(default="queued")
    dataset_id: Mapped[str] = mapped_column(index=True)
    is_short: Mapped[bool] = mapped_column(default=False, server_default=false())
    request: Mapped[dict[str, Any]]
    plan: Mapped[dict[str, Any]]
    attempt: Mapped[int] = mapped_column(default=0)
    attempts_lost: Mapped[int] = mapped_column(default=0, server_default="0")  # To dead processes.
    lease_ends: Mapped[float | None]  # Epoch seconds by the database's clock.
    progress: Mapped[dict[str, Any]] = mapped_column(default=dict)
    model_id: Mapped[str | None]
    result: Mapped[dict[str, Any] | None]
    warnings: Mapped[list[Any]] = mapped_column(default=list)
    error: Mapped[dict[str, Any] | None]
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class CandidateRow(Row):
    __tablename__ = "candidates"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)  # In grid order.
    params: Mapped[dict[str, Any]]
    rank: Mapped[int]
    mean: Mapped[float | None]
    std: Mapped[float | None]
    fold_scores: Mapped[list[Any]]
    train_mean: Mapped[float | None]


class ModelNameRow(Row):
    """Counts a name's versions, so that a deleted version's number never means another model."""

    __tablename__ = "model_names"

    name: Mapped[str] = mapped_column(primary_key=True)
    last_version: Mapped[int]


class ModelRow(Row):
    __tablename__ = "models"
    __table_args__ = (UniqueConstraint("name", "version"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(ForeignKey("model_names.name"))
    version: Mapped[int]
    algorithm: Mapped[str]
    task: Mapped[str]
    # A model outlives its job, so this is no foreign key. An imported one has none.
    job_id: Mapped[str | None] = mapped_column(unique=True)
    job_kind: Mapped[str] = mapped_column(server_default="training")
    dataset_id: Mapped[str]
    description: Mapped[str] = mapped_column(default="", server_default="")
    tags: Mapped[dict[str, Any]] = mapped_column(default=dict, server_default="{}")
    # The next four are copied from `details`, which is too large to read for a list.
    target_names: Mapped[list[Any]] = mapped_column(server_default="[]")
    scoring: Mapped[str] = mapped_column(server_default="")
    holdout_score: Mapped[float | None]
    warning_codes: Mapped[list[Any]] = mapped_column(server_default="[]")
    n_bytes: Mapped[int] = mapped_column(BigInteger)
    details: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)
    alias_rows: Mapped[list["AliasRow"]] = relationship(lazy="selectin", viewonly=True)

    @property
    def aliases(self) -> list[str]:
        return sorted(row.alias for row in self.alias_rows)


class AliasRow(Row):
    __tablename__ = "aliases"

    name: Mapped[str] = mapped_column(ForeignKey("model_names.name"), primary_key=True)
    alias: Mapped[str] = mapped_column(primary_key=True)
    model_id: Mapped[str] = mapped_column(ForeignKey("models.id"), index=True)

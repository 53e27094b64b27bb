"""The table of what each alias has pointed to."""

from datetime import datetime

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from treefold.store.rows.main import Row, now


class AliasMoveRow(Row):
    """It holds version numbers, which outlive their models and are never used again."""

    __tablename__ = "alias_moves"
    __table_args__ = (UniqueConstraint("name", "alias", "number"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(ForeignKey("model_names.name"))
    alias: Mapped[str]
    number: Mapped[int]  # Orders an alias's moves, whatever the machines' clocks say.
    version: Mapped[int | None]
    previous_version: Mapped[int | None]
    reason: Mapped[str]
    by: Mapped[str | None]
    is_undone: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=now)

"""The tables of what models were asked, what they answered, and what then happened."""

from typing import Any

from sqlalchemy import BigInteger, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from treefold.store.rows.main import Row


def _model_id() -> Mapped[str]:
    return mapped_column(ForeignKey("models.id", ondelete="CASCADE"), primary_key=True)


class HourlyCountsRow(Row):
    """Every process adds to the same row."""

    __tablename__ = "hourly_counts"

    model_id: Mapped[str] = _model_id()
    hour: Mapped[int] = mapped_column(primary_key=True)  # Since the epoch.
    n_rows: Mapped[int] = mapped_column(BigInteger)
    counts: Mapped[bytes]  # A DriftMeter's, as little-endian int64, deflated.


class DriftStateRow(Row):
    """The last check of a model's recent rows."""

    __tablename__ = "drift_states"

    model_id: Mapped[str] = _model_id()
    hour: Mapped[int]
    n_drifted: Mapped[int]  # Features.
    # What has been announced, each with the last hour at which it held.
    announced: Mapped[dict[str, Any]]


class PredictionTotalRow(Row):
    """Outlives versions and their hours, since a Prometheus counter must never fall."""

    __tablename__ = "prediction_totals"

    name: Mapped[str] = mapped_column(primary_key=True)
    n_rows: Mapped[int] = mapped_column(BigInteger)


class AnswerRow(Row):
    __tablename__ = "answers"
    __table_args__ = (Index(None, "model_id", "answered_at"),)

    model_id: Mapped[str] = _model_id()
    row_id: Mapped[str] = mapped_column(primary_key=True)
    answered_at: Mapped[float]  # Epoch seconds.
    slots: Mapped[bytes]  # One line of `Model.predict_values`, as little-endian float64.


class OutcomeRow(Row):
    """By name, since the alias may have moved by the time that an outcome is known."""

    __tablename__ = "outcomes"

    name: Mapped[str] = mapped_column(primary_key=True)
    row_id: Mapped[str] = mapped_column(primary_key=True)
    posted_at: Mapped[float] = mapped_column(index=True)  # Epoch seconds.
    by_target: Mapped[dict[str, Any]]

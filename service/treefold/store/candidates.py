"""Write a search's candidates in bulk."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy.orm import Session

from treefold.store.database import to_json

_FIELDS = "job_id, position, params, rank, mean, std, fold_scores, train_mean"


def add_candidates(db: Session, job_id: str, candidates: Sequence[dict[str, Any]]) -> None:
    """In grid order. SQLAlchemy's handling of each value would cost more than the insert itself."""
    lines = [
        (
            job_id,
            position,
            to_json(each["params"]),
            each["rank"],
            each["mean"],
            each["std"],
            to_json(each["fold_scores"]),
            each["train_mean"],
        )
        for position, each in enumerate(candidates)
    ]
    mark = "?" if db.get_bind().dialect.paramstyle == "qmark" else "%s"
    if lines:
        statement = (
            f"INSERT INTO candidates ({_FIELDS}) VALUES ({', '.join([mark] * len(lines[0]))})"
        )
        db.connection().exec_driver_sql(statement, lines)

"""The end of a retraining: compare the new version with an alias's, and move the alias."""

from sqlalchemy.orm import Session

from treefold.errors import Conflict
from treefold.operations.models.aliases import check_move
from treefold.schemas.common import Notice
from treefold.schemas.results import Challenge
from treefold.store.aliases import lock_alias, move_alias
from treefold.store.rows.main import ModelRow


def promote_if_no_worse(db: Session, row: ModelRow, alias: str, found: Challenge) -> list[Notice]:
    """In the transaction that adds the model. It records in `found` whether the alias moved."""
    locked, why_not = lock_alias(db, row.name, alias), found.reason
    if found.is_no_worse and (locked.model is None or locked.model.id != found.model_id):
        why_not = "The alias moved while the job ran, so the comparison no longer applies."
    elif found.is_no_worse:
        try:
            warnings = check_move(locked, row)
        except Conflict as error:
            why_not = error.detail
        else:
            move_alias(db, locked, row, "retraining", row.job_id)
            found.promoted = True
            return warnings
    return [Notice(code="not_promoted", message=f"{row.name}@{alias} stays as it is. {why_not}")]

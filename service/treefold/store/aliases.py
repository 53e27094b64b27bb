"""Move an alias. Every move goes through here, so that each is in the history and is announced."""

from typing import NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from treefold.schemas.registry import AliasMove, MoveReason
from treefold.store.events import record_event
from treefold.store.rows.alias_moves import AliasMoveRow
from treefold.store.rows.main import AliasRow, ModelNameRow, ModelRow, new_id


class LockedAlias(NamedTuple):
    name: str
    alias: str
    model: ModelRow | None  # Where it points now.


def lock_alias(db: Session, name: str, alias: str) -> LockedAlias:
    """The name is what is locked, since the alias may not exist yet. Lock any model after it."""
    db.get(ModelNameRow, name, with_for_update={"key_share": True})
    row = db.get(AliasRow, (name, alias))
    return LockedAlias(name, alias, db.get(ModelRow, row.model_id) if row else None)


def move_alias(
    db: Session, locked: LockedAlias, to: ModelRow | None, reason: MoveReason, by: str | None
) -> AliasMoveRow:
    """Without `to`, it is removed."""
    name, alias, before = locked
    if to is None:
        db.delete(db.get(AliasRow, (name, alias)))
    else:
        db.merge(AliasRow(name=name, alias=alias, model_id=to.id))
    n_earlier = select(func.count(AliasMoveRow.id)).filter_by(name=name, alias=alias)
    move = AliasMoveRow(
        id=new_id("move"),
        name=name,
        alias=alias,
        number=db.scalars(n_earlier).one() + 1,
        version=to and to.version,
        previous_version=before and before.version,
        reason=reason,
        by=by,
    )
    db.add(move)
    db.flush()
    data = AliasMove.model_validate(move).model_dump(mode="json")
    record_event(db, "alias.moved", data | {"model_id": to and to.id})
    return move


def move_to_undo(db: Session, name: str, alias: str) -> AliasMoveRow | None:
    """Rollbacks are not undone, so that several in a row go ever further back."""
    return db.scalar(
        select(AliasMoveRow)
        .filter_by(name=name, alias=alias, is_undone=False)
        .where(AliasMoveRow.reason != "rollback", AliasMoveRow.previous_version.is_not(None))
        .order_by(AliasMoveRow.number.desc())
        .limit(1)
    )

"""Promote, roll back and remove aliases, and list their history."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from treefold.errors import Conflict, InvalidInput, NotFound, listed, suggest
from treefold.operations.context import Context, frees_space
from treefold.schemas.common import Notice, Page, Paging
from treefold.schemas.registry import AliasMove, PromotedModel, Promotion, Rollback
from treefold.store.aliases import LockedAlias, lock_alias, move_alias, move_to_undo
from treefold.store.database import page_of
from treefold.store.idempotency import IdempotencyKey, add_once
from treefold.store.model_refs import model_row
from treefold.store.rows.alias_moves import AliasMoveRow
from treefold.store.rows.main import AliasRow, ModelRow


def set_alias(
    context: Context, name: str, alias: str, request: Promotion, by: str | None = None
) -> PromotedModel:
    """Create the alias or move it, and give the model that it now points to."""
    if alias.isdigit():
        raise InvalidInput(
            "invalid_alias", f"{name}@{alias} would mean a version. Put a letter in the alias."
        )
    with context.database.begin() as db:
        locked = lock_alias(db, name, alias)
        row = model_row(db, f"{name}@{request.version}", lock=True)
        warnings = check_move(locked, row, request.force)
        if row is not locked.model:
            move_alias(db, locked, row, "promotion", by)
        promoted = _promoted(db, row, warnings)
    context.model_cache.forget(name)
    return promoted


def roll_back(
    context: Context,
    name: str,
    alias: str,
    request: Rollback,
    by: str | None = None,
    once: IdempotencyKey | None = None,
) -> PromotedModel:
    with context.database.begin() as db:
        locked = lock_alias(db, name, alias)
        if (undone := move_to_undo(db, name, alias)) is None:
            if locked.model is None:
                raise _no_alias(db, name, alias)
            detail = f"{name}@{alias} has no earlier version to go back to. Promote one instead."
            raise Conflict("nothing_to_roll_back", detail)
        ref = f"{name}@{undone.previous_version}"
        try:
            row = model_row(db, ref, lock=True)
        except NotFound:
            detail = f"The version to go back to, {ref}, has been deleted. Promote another instead."
            raise Conflict("nothing_to_roll_back", detail) from None
        warnings, undone.is_undone = check_move(locked, row, request.force), True
        add_once(db, move_alias(db, locked, row, "rollback", by), once)
        promoted = _promoted(db, row, warnings)
    context.model_cache.forget(name)
    return promoted


def rolled_back_to(context: Context, move_id: str) -> PromotedModel:
    """For a request that is repeated."""
    with context.database.read() as db:
        move = db.get_one(AliasMoveRow, move_id)
        return _promoted(db, model_row(db, f"{move.name}@{move.version}"), [])


def _promoted(db: Session, row: ModelRow, warnings: list[Notice]) -> PromotedModel:
    db.expire(row, ["alias_rows"])
    return PromotedModel.model_validate(row).model_copy(update={"warnings": warnings})


def check_move(locked: LockedAlias, to: ModelRow, force: bool = False) -> list[Notice]:
    """Refuse a model that answers another question, and warn of what callers must change."""
    name, alias, before = locked
    if before is None:
        return []
    ref, messages = f"{name}@{to.version}", {}
    if (before.task, sorted(before.target_names)) != (to.task, sorted(to.target_names)):
        change = (
            f"{name}@{alias} is a {before.task} of {listed(before.target_names)}, and {ref} is a "
            f"{to.task} of {listed(to.target_names)}."
        )
        if not force:
            raise Conflict("other_target", f"{change} Set `force` if its callers expect that.")
        messages["other_target"] = change
    elif _labels(before) != _labels(to):
        messages["other_classes"] = (
            f"{ref} answers with {listed(_labels(to))}, and version {before.version} with "
            f"{listed(_labels(before))}."
        )
    old, new = (
        {each["name"]: each["type"] for each in row.details["features"]} for row in (before, to)
    )
    if added := [feature for feature in new if feature not in old]:
        messages["new_features"] = (
            f"{ref} needs {listed(added)}, which version {before.version} did not. Requests that "
            "leave any of them out are refused."
        )
    if retyped := [feature for feature, kind in new.items() if old.get(feature, kind) != kind]:
        messages["other_types"] = (
            f"{ref} reads {listed(retyped)} as another type than version {before.version} did."
        )
    return [Notice(code=code, message=message) for code, message in messages.items()]


def _labels(row: ModelRow) -> list[object]:
    targets = sorted(row.details["targets"], key=lambda each: each["name"])
    return [label for each in targets for label in each["categories"] or ()]


@frees_space
def delete_alias(context: Context, name: str, alias: str, by: str | None = None) -> None:
    with context.database.begin() as db:
        locked = lock_alias(db, name, alias)
        if locked.model is None:
            raise _no_alias(db, name, alias)
        move_alias(db, locked, None, "removal", by)
    context.model_cache.forget(name)


def _no_alias(db: Session, name: str, alias: str) -> NotFound:
    hint = suggest(alias, db.scalars(select(AliasRow.alias).filter_by(name=name)))
    return NotFound("alias_not_found", f"Model {name!r} has no alias {alias!r}. {hint}")


def list_moves(context: Context, name: str, alias: str | None, paging: Paging) -> Page[AliasMove]:
    """Of one alias or of all, newest first."""
    query = select(AliasMoveRow).filter_by(name=name)
    query = (
        query.filter_by(alias=alias) if alias else query.order_by(AliasMoveRow.created_at.desc())
    )
    with context.database.read() as db:
        rows, total = page_of(db, query.order_by(AliasMoveRow.number.desc()), paging)
        if alias and not total and db.get(AliasRow, (name, alias)) is None:
            raise _no_alias(db, name, alias)
        return Page(items=[AliasMove.model_validate(row) for row in rows], total=total)


def rollback_targets(context: Context, name: str, aliases: list[str]) -> dict[str, int]:
    """The version that each of these would go back to, if any."""
    with context.database.read() as db:
        moves = [move_to_undo(db, name, alias) for alias in aliases]
    return {move.alias: move.previous_version for move in moves if move and move.previous_version}

"""Find the model that a ref means."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from treefold.errors import NotFound, suggest
from treefold.store.database import Database
from treefold.store.rows.main import AliasRow, ModelRow

DEFAULT_ALIAS = "current"


class Version(NamedTuple):
    id: str
    name: str
    number: int


def model_row(db: Session, ref: str, lock: bool = False) -> ModelRow:
    """`ref` is an id, `name@3`, `name@alias` or `name`.

    `lock` keeps a deletion and a promotion of the same model from passing each other.
    """
    name, at, tag = ref.partition("@")
    query = select(ModelRow).filter_by(name=name)
    if tag.isascii() and tag.isdigit() and len(tag) < 10:
        query = query.filter_by(version=int(tag))
    else:
        query = query.join(AliasRow, AliasRow.model_id == ModelRow.id).filter_by(
            alias=tag if at else DEFAULT_ALIAS
        )
    row = db.get(ModelRow, ref, with_for_update=lock or None) or db.scalar(
        query.with_for_update(of=ModelRow) if lock else query
    )
    if row is None:
        versions = db.scalars(select(ModelRow).filter_by(name=name)).all()
        refs = [f"{name}@{tag}" for each in versions for tag in (each.version, *each.aliases)]
        hint = suggest(ref, refs or db.scalars(select(ModelRow.name).distinct()))
        raise NotFound("model_not_found", f"There is no model {ref!r}. {hint}")
    return row


def look_up(database: Database, ref: str) -> Version:
    with database.read() as db:
        row = model_row(db, ref)
        return Version(row.id, row.name, row.version)


def refs_to(database: Database, model_ids: Collection[str]) -> dict[str, str]:
    query = (
        select(ModelRow.id, ModelRow.name, ModelRow.version, AliasRow.alias)
        .outerjoin(AliasRow, AliasRow.model_id == ModelRow.id)
        .where(ModelRow.id.in_(model_ids))
    )
    meanings = {}
    with database.read() as db:
        for model_id, name, version, alias in db.execute(query):
            meanings[model_id] = meanings[f"{name}@{version}"] = model_id
            if alias is not None:
                meanings[f"{name}@{alias}"] = model_id
            if alias == DEFAULT_ALIAS:
                meanings[name] = model_id
    return meanings

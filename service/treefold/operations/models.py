"""The model registry: versions under a name, and aliases."""

from sqlalchemy import select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from treefold.errors import Conflict, NotFound, suggest
from treefold.learning.model import Model, load_model
from treefold.operations.context import Context
from treefold.schemas.common import Page, Paging
from treefold.schemas.models import ModelDetails, ModelSummary
from treefold.store.database import page_of
from treefold.store.rows import AliasRow, ModelNameRow, ModelRow

DEFAULT_ALIAS = "current"


def model_key(model_id: str) -> str:
    return f"models/{model_id}/model.joblib"


def register_model(db: Session, row: ModelRow) -> None:
    """Give the model its name's next version. The first version becomes `current`."""
    dialect = sqlite if db.get_bind().dialect.name == "sqlite" else postgresql
    row.version = db.execute(
        dialect.insert(ModelNameRow)
        .values(name=row.name, last_version=1)
        .on_conflict_do_update(
            index_elements=["name"], set_={"last_version": ModelNameRow.last_version + 1}
        )
        .returning(ModelNameRow.last_version)
    ).scalar_one()
    db.add(row)
    db.flush()
    if row.version == 1:
        db.add(AliasRow(name=row.name, alias=DEFAULT_ALIAS, model_id=row.id))


def model_row(db: Session, ref: str) -> ModelRow:
    """`ref` is an id, `name@3`, `name@alias` or `name`."""
    name, _, tag = ref.partition("@")
    query = select(ModelRow).filter_by(name=name)
    if tag.isascii() and tag.isdigit() and len(tag) < 10:
        query = query.filter_by(version=int(tag))
    else:
        query = query.join(AliasRow, AliasRow.model_id == ModelRow.id).filter_by(
            alias=tag or DEFAULT_ALIAS
        )
    row = db.get(ModelRow, ref) or db.scalar(query)
    if row is None:
        versions = db.scalars(select(ModelRow).filter_by(name=name)).all()
        refs = [f"{name}@{tag}" for each in versions for tag in (each.version, *each.aliases)]
        hint = suggest(ref, refs or db.scalars(select(ModelRow.name).distinct()))
        raise NotFound("model_not_found", f"There is no model {ref!r}. {hint}")
    return row


def get_model(context: Context, ref: str) -> ModelDetails:
    with context.database.read() as db:
        row = model_row(db, ref)
        return ModelDetails(**vars(ModelSummary.model_validate(row)), **row.details)


def list_models(context: Context, paging: Paging) -> Page[ModelSummary]:
    with context.database.read() as db:
        rows, total = page_of(db, select(ModelRow).order_by(ModelRow.created_at.desc()), paging)
        return Page(items=[ModelSummary.model_validate(row) for row in rows], total=total)


def open_model(context: Context, ref: str) -> tuple[str, Model]:
    """The model's id, and the model itself."""
    with context.database.read() as db:
        model_id = model_row(db, ref).id
    with context.artifacts.open(model_key(model_id)) as file:
        return model_id, load_model(file)


def delete_model(context: Context, ref: str) -> None:
    with context.database.begin() as db:
        row = model_row(db, ref)
        if row.aliases:
            raise Conflict("model_in_use", f"{row.name}@{row.aliases[0]} points to this model.")
        db.delete(row)
    context.artifacts.delete(f"models/{row.id}")

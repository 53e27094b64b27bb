"""The model registry: versions under a name, and aliases."""

from sqlalchemy import or_, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from treefold.errors import Conflict, InvalidInput, NotFound, suggest
from treefold.learning.model.model import Model
from treefold.operations.context import Context, frees_space
from treefold.schemas.common import Page
from treefold.schemas.jobs import LIVE_STATES
from treefold.schemas.models import ModelDetails, ModelFilter, ModelSummary
from treefold.store.database import page_of
from treefold.store.model_refs import DEFAULT_ALIAS, model_row
from treefold.store.rows import AliasRow, JobRow, ModelNameRow, ModelRow

_MODELS_IN_PLANS = ("model_id", "compare_to")


def _upsert(db: Session, table: type[ModelNameRow | AliasRow]) -> sqlite.Insert | postgresql.Insert:
    return (sqlite if db.get_bind().dialect.name == "sqlite" else postgresql).insert(table)


def register_model(db: Session, row: ModelRow) -> None:
    """Give the model its name's next version. A name's only model becomes `current`."""
    db.execute(
        _upsert(db, ModelNameRow)
        .values(name=row.name, last_version=1)
        .on_conflict_do_update(
            index_elements=["name"], set_={"last_version": ModelNameRow.last_version + 1}
        )
    )
    # A statement of its own, since SQLite before 3.35 has no RETURNING. The row is locked by now.
    row.version = db.scalars(select(ModelNameRow.last_version).filter_by(name=row.name)).one()
    is_alone = db.scalar(select(ModelRow.id).filter_by(name=row.name).limit(1)) is None
    db.add(row)
    db.flush()
    if is_alone:
        db.add(AliasRow(name=row.name, alias=DEFAULT_ALIAS, model_id=row.id))


def get_model(context: Context, ref: str) -> ModelDetails:
    with context.database.read() as db:
        row = model_row(db, ref)
        return ModelDetails(**vars(ModelSummary.model_validate(row)), **row.details)


def list_models(context: Context, wanted: ModelFilter) -> Page[ModelSummary]:
    columns = wanted.model_dump(exclude={"limit", "offset", "alias"}, exclude_none=True)
    query = select(ModelRow).filter_by(**columns).order_by(ModelRow.created_at.desc(), ModelRow.id)
    if wanted.alias is not None:
        query = query.where(ModelRow.alias_rows.any(alias=wanted.alias))
    with context.database.read() as db:
        rows, total = page_of(db, query, wanted)
        return Page(items=[ModelSummary.model_validate(row) for row in rows], total=total)


def list_versions(context: Context, name: str) -> list[int]:
    with context.database.read() as db:
        return sorted(db.scalars(select(ModelRow.version).filter_by(name=name)))


def set_alias(context: Context, name: str, alias: str, version: int) -> ModelSummary:
    """Create the alias or move it, and give the model that it now points to."""
    if alias.isdigit():
        raise InvalidInput(
            "invalid_alias", f"{name}@{alias} would mean a version. Put a letter in the alias."
        )
    with context.database.begin() as db:
        row = model_row(db, f"{name}@{version}", lock=True)
        db.execute(
            _upsert(db, AliasRow)
            .values(name=name, alias=alias, model_id=row.id)
            .on_conflict_do_update(index_elements=["name", "alias"], set_={"model_id": row.id})
        )
        db.expire(row, ["alias_rows"])
        promoted = ModelSummary.model_validate(row)
    context.model_cache.forget(name)
    return promoted


@frees_space
def delete_alias(context: Context, name: str, alias: str) -> None:
    with context.database.begin() as db:
        row = db.get(AliasRow, (name, alias), with_for_update=True)
        if row is None:
            hint = suggest(alias, db.scalars(select(AliasRow.alias).filter_by(name=name)))
            raise NotFound("alias_not_found", f"Model {name!r} has no alias {alias!r}. {hint}")
        db.delete(row)
    context.model_cache.forget(name)


@frees_space
def delete_model(context: Context, ref: str) -> None:
    with context.database.begin() as db:
        row = model_row(db, ref, lock=True)
        if row.aliases:
            raise Conflict(
                "model_in_use",
                f"{row.name}@{row.aliases[0]} points to this model. Move that alias, or remove it "
                f"with DELETE /v1/models/{row.name}/aliases/{row.aliases[0]}.",
            )
        names_it = (JobRow.plan[field].as_string() == row.id for field in _MODELS_IN_PLANS)
        needing = select(JobRow.id).where(JobRow.state.in_(LIVE_STATES), or_(*names_it))
        if job_id := db.scalar(needing.limit(1)):
            raise Conflict(
                "model_in_use", f"Job {job_id} needs this model. Wait for it or cancel it."
            )
        db.delete(row)
    context.model_cache.forget(row.name, deleted_id=row.id)
    context.artifacts.delete(f"models/{row.id}")


def open_model(context: Context, ref: str) -> tuple[str, Model]:
    """The model's id, and the model itself, which other requests share: change nothing in it."""
    version, model = context.model_cache.open(ref)
    return version.id, model

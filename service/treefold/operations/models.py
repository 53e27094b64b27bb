"""The model registry: versions under a name, and aliases."""

from collections.abc import Collection
from functools import cache, partial

from sqlalchemy import or_, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from treefold.errors import Conflict, InvalidInput, NotFound, suggest
from treefold.learning.model import Model, load_model
from treefold.learning.warming import warm_prediction
from treefold.operations.context import Context
from treefold.operations.model_cache import ModelCache, Version
from treefold.schemas.common import Page
from treefold.schemas.jobs import LIVE_STATES
from treefold.schemas.models import ModelDetails, ModelFilter, ModelSummary
from treefold.store.database import page_of
from treefold.store.rows import AliasRow, JobRow, ModelNameRow, ModelRow

DEFAULT_ALIAS = "current"
_MODELS_IN_PLANS = ("model_id", "compare_to")

_warm_kernels = cache(warm_prediction)


def model_key(model_id: str) -> str:
    return f"models/{model_id}/model.joblib"


def _upsert(db: Session, table: type[ModelNameRow | AliasRow]) -> sqlite.Insert | postgresql.Insert:
    return (sqlite if db.get_bind().dialect.name == "sqlite" else postgresql).insert(table)


def register_model(db: Session, row: ModelRow) -> None:
    """Give the model its name's next version. A name's only model becomes `current`."""
    row.version = db.execute(
        _upsert(db, ModelNameRow)
        .values(name=row.name, last_version=1)
        .on_conflict_do_update(
            index_elements=["name"], set_={"last_version": ModelNameRow.last_version + 1}
        )
        .returning(ModelNameRow.last_version)
    ).scalar_one()
    is_alone = db.scalar(select(ModelRow.id).filter_by(name=row.name).limit(1)) is None
    db.add(row)
    db.flush()
    if is_alone:
        db.add(AliasRow(name=row.name, alias=DEFAULT_ALIAS, model_id=row.id))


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
    model_cache(context).forget(name)
    return promoted


def delete_alias(context: Context, name: str, alias: str) -> None:
    with context.database.begin() as db:
        row = db.get(AliasRow, (name, alias), with_for_update=True)
        if row is None:
            hint = suggest(alias, db.scalars(select(AliasRow.alias).filter_by(name=name)))
            raise NotFound("alias_not_found", f"Model {name!r} has no alias {alias!r}. {hint}")
        db.delete(row)
    model_cache(context).forget(name)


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
    model_cache(context).forget(row.name, deleted_id=row.id)
    context.artifacts.delete(f"models/{row.id}")


def open_model(context: Context, ref: str) -> tuple[str, Model]:
    """The model's id, and the model itself, which other requests share: change nothing in it."""
    version, model = model_cache(context).open(ref)
    return version.id, model


def read_model(context: Context, model_id: str) -> Model:
    """Past the cache, for work that needs a model once."""
    with context.artifacts.open(model_key(model_id)) as file:
        model = load_model(file)
    # A first prediction loads kernels and builds look-up tables, which must not stall a later one.
    _warm_kernels()
    blank = dict.fromkeys(model.encoding.names)
    model.forest.predict(model.encoding.encode_rows([blank]).matrix)
    return model


def model_cache(context: Context) -> ModelCache:
    return context.part(_make_cache)


def _make_cache(context: Context) -> ModelCache:
    return ModelCache(
        context.settings.model_cache_bytes,
        partial(_look_up, context),
        partial(_refs_to, context),
        partial(read_model, context),
    )


def _look_up(context: Context, ref: str) -> Version:
    with context.database.read() as db:
        row = model_row(db, ref)
        return Version(row.id, row.name, row.version)


def _refs_to(context: Context, model_ids: Collection[str]) -> dict[str, str]:
    query = (
        select(ModelRow.id, ModelRow.name, ModelRow.version, AliasRow.alias)
        .outerjoin(AliasRow, AliasRow.model_id == ModelRow.id)
        .where(ModelRow.id.in_(model_ids))
    )
    meanings = {}
    with context.database.read() as db:
        for model_id, name, version, alias in db.execute(query):
            meanings[model_id] = meanings[f"{name}@{version}"] = model_id
            if alias is not None:
                meanings[f"{name}@{alias}"] = model_id
            if alias == DEFAULT_ALIAS:
                meanings[name] = model_id
    return meanings

"""The model registry: versions under a name."""

from sqlalchemy import bindparam, or_, select, update
from sqlalchemy.orm import Session

from treefold.errors import Conflict, InvalidInput
from treefold.learning.model.model import Model
from treefold.operations.context import Context, frees_space
from treefold.schemas.common import Page
from treefold.schemas.jobs import LIVE_STATES
from treefold.schemas.models import ModelDetails, ModelFilter, ModelSummary
from treefold.schemas.registry import MOST_TAGS, ModelChanges
from treefold.store.aliases import lock_alias, move_alias
from treefold.store.database import page_of
from treefold.store.model_refs import DEFAULT_ALIAS, model_row
from treefold.store.rows.main import JobRow, ModelNameRow, ModelRow, storable
from treefold.store.upserts import upsert

_MODELS_IN_PLANS = ("model_id", "compare_to")
# Building a statement takes longer than running it, and an upsert is compiled anew each time.
_NAMED = ModelNameRow.name == bindparam("model")
_COUNT_VERSION = (
    update(ModelNameRow).where(_NAMED).values(last_version=ModelNameRow.last_version + 1)
)
_LAST_VERSION = select(ModelNameRow.last_version).where(_NAMED)
_ANY_VERSION = select(ModelRow.id).where(ModelRow.name == bindparam("model")).limit(1)


def register_model(db: Session, row: ModelRow, by: str | None = None) -> None:
    """Give the model its name's next version. A name's only model becomes `current`."""
    connection, named = db.connection(), {"model": row.name}
    if not connection.execute(_COUNT_VERSION, named).rowcount:
        # Another transaction may be adding the name too.
        db.execute(
            upsert(db, ModelNameRow).values(name=row.name, last_version=0).on_conflict_do_nothing()
        )
        connection.execute(_COUNT_VERSION, named)
    # A statement of its own, since SQLite before 3.35 has no RETURNING. The row is locked by now.
    row.version = connection.execute(_LAST_VERSION, named).scalar_one()
    is_alone = connection.scalar(_ANY_VERSION, named) is None
    result = row.details["result"]
    row.target_names, row.scoring = row.details["plan"]["targets"], result["scoring"]
    row.holdout_score = (result["holdout"] or {}).get(row.scoring)
    row.warning_codes = sorted({each["code"] for each in row.details["warnings"]})
    db.add(row)
    db.flush()
    if is_alone:
        move_alias(
            db, lock_alias(db, row.name, DEFAULT_ALIAS), row, "first_version", by or row.job_id
        )


def get_model(context: Context, ref: str) -> ModelDetails:
    with context.database.read() as db:
        row = model_row(db, ref)
        return ModelDetails(**vars(ModelSummary.model_validate(row)), **row.details)


def list_models(context: Context, wanted: ModelFilter) -> Page[ModelSummary]:
    columns = wanted.model_dump(exclude={"limit", "offset", "alias", "tag"}, exclude_none=True)
    query = select(ModelRow).filter_by(**columns).order_by(ModelRow.created_at.desc(), ModelRow.id)
    if wanted.alias is not None:
        query = query.where(ModelRow.alias_rows.any(alias=wanted.alias))
    if wanted.tag is not None:
        key, has_value, value = wanted.tag.partition("=")
        tag = ModelRow.tags[key].as_string()
        query = query.where(tag == storable(value) if has_value else tag.is_not(None))
    with context.database.read() as db:
        rows, total = page_of(db, query, wanted)
        return Page(items=[ModelSummary.model_validate(row) for row in rows], total=total)


def list_versions(context: Context, name: str) -> list[int]:
    with context.database.read() as db:
        return sorted(db.scalars(select(ModelRow.version).filter_by(name=name)))


def change_model(context: Context, ref: str, changes: ModelChanges) -> ModelSummary:
    with context.database.begin() as db:
        row = model_row(db, ref, lock=True)
        if changes.description is not None:
            row.description = changes.description
        tags = row.tags | changes.tags
        row.tags = {key: storable(tag) for key, tag in tags.items() if tag is not None}
        if len(row.tags) > MOST_TAGS:
            raise InvalidInput(
                "too_many_tags", f"A version may have up to {MOST_TAGS} tags.", field="tags"
            )
        return ModelSummary.model_validate(row)


def job_needing(db: Session, model_id: str) -> str | None:
    names_it = (JobRow.plan[field].as_string() == model_id for field in _MODELS_IN_PLANS)
    return db.scalar(
        select(JobRow.id).where(JobRow.state.in_(LIVE_STATES), or_(*names_it)).limit(1)
    )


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
        if job_id := job_needing(db, row.id):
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

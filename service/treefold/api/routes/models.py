"""The model registry."""

from typing import Annotated

from fastapi import APIRouter, Body, Path, Query, Response

from treefold.api.dependencies import AppContext, KeyName, Once, PagingQuery
from treefold.api.routes.jobs import accepted
from treefold.operations.jobs.kinds import retraining
from treefold.operations.models import aliases, registry
from treefold.operations.upkeep import tidying
from treefold.schemas import examples
from treefold.schemas.common import Name, Page
from treefold.schemas.jobs import Job
from treefold.schemas.models import (
    ModelDetails,
    ModelFilter,
    ModelSummary,
    RetrainRequest,
)
from treefold.schemas.registry import (
    AliasMove,
    ModelChanges,
    ModelPruning,
    PromotedModel,
    Promotion,
    Pruned,
    Rollback,
)

router = APIRouter(prefix="/v1/models", tags=["models"])

Ref = Annotated[
    str,
    Path(
        description="An id, `name@3`, `name@alias`, or `name` for the alias `current`.",
        examples=[examples.NAME],
    ),
]
ModelName = Annotated[Name, Path(examples=[examples.NAME])]
Alias = Annotated[Name, Path(examples=["current"])]


@router.get("")
def list_models(wanted: Annotated[ModelFilter, Query()], context: AppContext) -> Page[ModelSummary]:
    """Newest first."""
    return registry.list_models(context, wanted)


@router.get("/{ref}")
def get_model(ref: Ref, context: AppContext) -> ModelDetails:
    """The model's features and scores, and the request, data and versions that made it."""
    return registry.get_model(context, ref)


@router.delete("/{ref}", status_code=204)
def delete_model(ref: Ref, context: AppContext) -> None:
    """Refused with 409 while an alias points to the model or a live job needs it."""
    registry.delete_model(context, ref)


@router.patch("/{ref}")
def change_model(ref: Ref, body: ModelChanges, context: AppContext) -> ModelSummary:
    """Set the version's description or tags."""
    return registry.change_model(context, ref, body)


@router.post("/prune")
def prune_models(body: ModelPruning, context: AppContext) -> Pruned:
    """Delete old versions that have no alias and are not in use."""
    return tidying.prune_models(context, body)


@router.put("/{name}/aliases/{alias}")
def set_alias(
    name: ModelName, alias: Alias, body: Promotion, context: AppContext, by: KeyName
) -> PromotedModel:
    """Promote a version. Every API process follows within a second."""
    return aliases.set_alias(context, name, alias, body, by)


@router.get("/{name}/aliases/{alias}/history")
def list_moves(
    name: ModelName, alias: Alias, paging: PagingQuery, context: AppContext
) -> Page[AliasMove]:
    """Newest first."""
    return aliases.list_moves(context, name, alias, paging)


@router.delete("/{name}/aliases/{alias}", status_code=204)
def delete_alias(name: ModelName, alias: Alias, context: AppContext, by: KeyName) -> None:
    """The model stays. Without `current`, the bare name leads nowhere."""
    aliases.delete_alias(context, name, alias, by)


@router.post("/{name}/aliases/{alias}/rollback")
def roll_back(
    name: ModelName,
    alias: Alias,
    context: AppContext,
    by: KeyName,
    once: Once,
    body: Annotated[Rollback, Body(default_factory=Rollback)],
) -> PromotedModel:
    """Undo the alias's last move or its removal. A second rollback goes further back."""
    return aliases.roll_back(context, name, alias, body, by, once)


@router.post("/{ref}/retrain", status_code=202)
def retrain(
    ref: Ref, body: RetrainRequest, response: Response, context: AppContext, once: Once
) -> Job:
    """Repeat the model's request on another dataset, as the next version.

    With `promote`, the alias moves to it if it is no worse than the version that has the alias.
    """
    return accepted(retraining.retrain(context, ref, body, once), response)

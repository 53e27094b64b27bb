"""The model registry."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from treefold.api.dependencies import AppContext, Once
from treefold.api.routes.jobs import accepted
from treefold.operations.jobs.kinds import retraining
from treefold.operations.models import registry
from treefold.schemas.common import Name, Page
from treefold.schemas.jobs import Job
from treefold.schemas.models import (
    ModelDetails,
    ModelFilter,
    ModelSummary,
    Promotion,
    RetrainRequest,
)

router = APIRouter(prefix="/v1/models", tags=["models"])

Ref = Annotated[
    str,
    Path(
        description="An id, `name@3`, `name@alias`, or `name` for the alias `current`.",
        examples=["iris"],
    ),
]
ModelName = Annotated[Name, Path(examples=["iris"])]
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


@router.put("/{name}/aliases/{alias}")
def set_alias(name: ModelName, alias: Alias, body: Promotion, context: AppContext) -> ModelSummary:
    """Promote or roll back. Every API process follows within a second."""
    return registry.set_alias(context, name, alias, body.version)


@router.delete("/{name}/aliases/{alias}", status_code=204)
def delete_alias(name: ModelName, alias: Alias, context: AppContext) -> None:
    """The model stays. Without `current`, the bare name leads nowhere."""
    registry.delete_alias(context, name, alias)


@router.post("/{ref}/retrain", status_code=202)
def retrain(
    ref: Ref, body: RetrainRequest, response: Response, context: AppContext, once: Once
) -> Job:
    """Repeat the model's request on another dataset, as the next version. No alias moves."""
    return accepted(retraining.retrain(context, ref, body.dataset_id, once), response)

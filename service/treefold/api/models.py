from fastapi import APIRouter

from treefold.api.dependencies import AppContext, PagingQuery
from treefold.operations import models
from treefold.schemas.common import Page
from treefold.schemas.models import ModelDetails, ModelSummary

router = APIRouter(prefix="/v1/models", tags=["models"])


@router.get("")
def list_models(paging: PagingQuery, context: AppContext) -> Page[ModelSummary]:
    """Newest first."""
    return models.list_models(context, paging)


@router.get("/{ref}")
def get_model(ref: str, context: AppContext) -> ModelDetails:
    """`ref` is an id, `name@3`, `name@alias`, or `name` for the alias `current`."""
    return models.get_model(context, ref)


@router.delete("/{ref}", status_code=204)
def delete_model(ref: str, context: AppContext) -> None:
    models.delete_model(context, ref)

from typing import Literal

from fastapi import APIRouter

from treefold.api.callers import KeyringCopy
from treefold.api.dependencies import AppContext
from treefold.schemas.common import Response

router = APIRouter(prefix="/health", tags=["health"])


class Health(Response):
    status: Literal["live", "ready"]


@router.get("/live")
async def live() -> Health:
    """The process is running."""
    return Health(status="live")


@router.get("/ready")
async def ready(context: AppContext) -> Health:
    """The database answers, so requests can be served. Otherwise 503."""
    await context.part(KeyringCopy).refresh()
    return Health(status="ready")

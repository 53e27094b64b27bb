from typing import Literal

from fastapi import APIRouter

from treefold.api.dependencies import AppServices
from treefold.schemas.common import Response

router = APIRouter(prefix="/health", tags=["health"])


class Health(Response):
    status: Literal["live", "ready"]


@router.get("/live")
async def live() -> Health:
    """The process is running."""
    return Health(status="live")


@router.get("/ready")
async def ready(services: AppServices) -> Health:
    """The database answers, so requests can be served. Otherwise 503."""
    await services.keys.refresh()
    return Health(status="ready")

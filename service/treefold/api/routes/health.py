from typing import Literal

from fastapi import APIRouter

from treefold.api.dependencies import AppServices
from treefold.errors import Unavailable
from treefold.schemas.common import Response
from treefold.store.queue import WORKERS_FAILING

router = APIRouter(prefix="/health", tags=["health"])


class Health(Response):
    status: Literal["live", "ready"]


@router.get("/live")
async def live() -> Health:
    """The process is running."""
    return Health(status="live")


@router.get("/ready")
async def ready(services: AppServices) -> Health:
    """The database answers and this service's workers can run jobs. Otherwise 503, with the cause."""
    await services.keys.refresh()
    if fault := services.context.worker_fault:
        raise Unavailable(WORKERS_FAILING, fault)
    return Health(status="ready")

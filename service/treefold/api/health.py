from fastapi import APIRouter
from sqlalchemy import select

from treefold.api.dependencies import AppContext

router = APIRouter(prefix="/health", tags=["health"])


@router.get("/live")
async def live() -> dict[str, str]:
    """The process is running."""
    return {"status": "live"}


@router.get("/ready")
def ready(context: AppContext) -> dict[str, str]:
    """The database answers."""
    with context.database.read() as db:
        db.execute(select(1))
    return {"status": "ready"}

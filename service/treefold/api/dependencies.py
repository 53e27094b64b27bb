"""What routes ask to be given."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query, Request

from treefold.api.job_waiter import JobWaiter
from treefold.api.middleware.key_cache import KeyCache
from treefold.api.middleware.request_state import state_of
from treefold.api.predict.dispatch import PredictionService
from treefold.operations.context import Context
from treefold.schemas.common import Paging
from treefold.store.idempotency import IdempotencyKey


@dataclass(frozen=True)
class Services:
    """What one API process keeps between requests."""

    context: Context
    keys: KeyCache
    jobs: JobWaiter
    predictions: PredictionService


async def _services(request: Request) -> Services:
    return request.app.state.services


async def _context(request: Request) -> Context:
    return request.app.state.context


async def _once(request: Request) -> IdempotencyKey | None:
    return state_of(request.scope).get("once")


async def _key_name(request: Request) -> str | None:
    caller = state_of(request.scope)["caller"]
    return caller.name if caller else None


AppServices = Annotated[Services, Depends(_services)]
AppContext = Annotated[Context, Depends(_context)]
# Every route that creates something passes this on.
Once = Annotated[IdempotencyKey | None, Depends(_once)]
KeyName = Annotated[str | None, Depends(_key_name)]
PagingQuery = Annotated[Paging, Query()]

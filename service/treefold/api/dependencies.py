"""What routes ask to be given."""

from typing import Annotated

from fastapi import Depends, Query, Request

from treefold.operations.context import Context
from treefold.schemas.common import Paging


async def _context(request: Request) -> Context:
    """A request with an Idempotency-Key has one of its own."""
    context: Context = request.scope["state"].get("context") or request.app.state.context
    return context


AppContext = Annotated[Context, Depends(_context)]
PagingQuery = Annotated[Paging, Query()]

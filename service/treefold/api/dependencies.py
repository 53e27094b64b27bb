"""What routes ask to be given."""

from typing import Annotated

from fastapi import Depends, Query, Request

from treefold.operations.context import Context
from treefold.schemas.common import Paging


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


AppContext = Annotated[Context, Depends(_context)]
PagingQuery = Annotated[Paging, Query()]

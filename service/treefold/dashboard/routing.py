"""What all pages' routes share: their arguments, and errors that a person can read."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute

from treefold.dashboard.rendering import render
from treefold.errors import NotFound, TreefoldError
from treefold.operations.context import Context
from treefold.schemas.common import explain_invalid

Found = TypeVar("Found")

PAGE_SIZE = 25


async def _context(request: Request) -> Context:
    return request.app.state.context


PageContext = Annotated[Context, Depends(_context)]
Offset = Annotated[int, Query(ge=0, le=2**31)]


class _PageRoute(APIRoute):
    """A browser gets an error as a page. A script gets the API's problem."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_or_explain(request: Request) -> Response:
            try:
                return await handle(request)
            except (TreefoldError, RequestValidationError) as raised:
                if "text/html" not in request.headers.get("accept", ""):
                    raise
                error = (
                    raised
                    if isinstance(raised, TreefoldError)
                    else explain_invalid(raised.errors())
                )
                return render(request, "error.html", error.status, error=error)

        return handle_or_explain


def page_router(prefix: str = "") -> APIRouter:
    return APIRouter(prefix=prefix, route_class=_PageRoute)


def unless_deleted(
    get: Callable[[Context, str], Found], context: Context, key: str
) -> Found | None:
    """Jobs and models outlive what they were made from."""
    try:
        return get(context, key)
    except NotFound:
        return None

"""Have a child process find fault with a large JSON body, before FastAPI parses it.

FastAPI does that on the event loop, where a few megabytes keep every other request waiting.
"""

from collections.abc import Sequence

import anyio
from anyio.to_thread import run_sync
from fastapi.routing import iter_route_contexts
from pydantic import BaseModel
from starlette.requests import Request
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from treefold.api.middleware.body_limits import replaying
from treefold.api.middleware.request_state import state_of
from treefold.errors import TooLarge
from treefold.processes import ChildPool
from treefold.schemas.json_check import check_json

_SMALL_BYTES = 128 << 10  # Parsed in a few milliseconds.
# These bound the parsing of a body that has no fault. Each value follows a comma or a bracket.
_MOST_VALUES, _MOST_CONTAINERS = 2_500_000, 200_000
_DIED = ("reader_died", "The process that read this request died, most likely for lack of memory.")


class LargeJson:
    def __init__(self, app: ASGIApp, routes: Sequence[BaseRoute]) -> None:
        self._app, self._routes = app, routes
        self._child, self._own_thread = ChildPool("json", 1, _DIED), anyio.CapacityLimiter(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and _may_be_large(scope) and (shape := self._shape_for(scope)):
            body = await _read_within_limits(Request(scope, receive))
            if len(body) > _SMALL_BYTES:
                await run_sync(self._child.call, check_json, shape, body, limiter=self._own_thread)
            receive = replaying(body, receive)
        await self._app(scope, receive, send)

    def _shape_for(self, scope: Scope) -> type[BaseModel] | None:
        """None for a route that reads its own body, as predictions and uploads do."""
        for route in iter_route_contexts(self._routes):
            if scope["method"] in (route.methods or ()) and route.path_regex.match(scope["path"]):
                field = getattr(route, "body_field", None)
                return field.field_info.annotation if field else None
        return None


def _may_be_large(scope: Scope) -> bool:
    headers = state_of(scope)["headers"]
    is_long = int(headers.get(b"content-length", 0)) > _SMALL_BYTES
    return scope["path"].startswith("/v1/") and (is_long or b"transfer-encoding" in headers)


async def _read_within_limits(request: Request) -> bytes:
    pieces, n_commas, n_containers = [], 0, 0
    async for piece in request.stream():
        pieces.append(piece)
        n_commas += piece.count(b",")
        n_containers += piece.count(b"[") + piece.count(b"{")
        if n_commas + n_containers > _MOST_VALUES or n_containers > _MOST_CONTAINERS:
            raise TooLarge(
                "request_too_large",
                f"The request's body holds over {_MOST_VALUES:,} values, or over "
                f"{_MOST_CONTAINERS:,} lists and objects; send fewer.",
            )
    return b"".join(pieces)

"""Give each request an id, then count it and log it."""

import itertools
import logging
import re
import secrets
from collections.abc import Awaitable
from http import HTTPMethod
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from treefold import logs
from treefold.api.errors import problem_response
from treefold.api.middleware.request_state import state_of
from treefold.api.routes.metrics import durations_of

logger = logging.getLogger("treefold.api.observing")  # Users filter the log by this name.

_USABLE_ID = re.compile(rb"[\w.:=-]{1,100}")
_METHODS = frozenset(method.value for method in HTTPMethod)


class RequestLog:
    """The outermost middleware. It leaves the headers, as a mapping, for those within."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._numbers = itertools.count(secrets.randbits(32) << 32)
        self._logs_everything = logger.isEnabledFor(logging.DEBUG)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        began = perf_counter()
        headers = scope.setdefault("state", {})["headers"] = dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if not (request_id and _USABLE_ID.fullmatch(request_id)):
            request_id = b"req_%016x" % next(self._numbers)
        token = logs.request_id.set(request_id.decode())
        start: Message = {}

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal start
            if not start:
                # A copy, since a sender may use its message again.
                sent = [*message.get("headers", ()), (b"x-request-id", request_id)]
                message = start = {**message, "headers": sent}
            return send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception as error:
            response = problem_response(error, scope["path"])
            if start or response.status_code == 500:
                logger.exception("A request failed")
            if not start:  # Otherwise the server drops the connection, which tells the client.
                await response(scope, receive, send_with_id)
        finally:
            seconds, status = perf_counter() - began, start.get("status", 499)
            # Labels come from a fixed set, so that no caller can make the metrics grow.
            method = scope["method"] if scope["method"] in _METHODS else "OTHER"
            route = getattr(scope.get("route"), "path", "none")
            durations_of(method, route, status).observe(seconds)
            if status >= 400 or state_of(scope).get("is_change"):
                _log(logging.WARNING if status >= 500 else logging.INFO, scope, start, seconds)
            elif self._logs_everything:
                _log(logging.DEBUG, scope, start, seconds)
            logs.request_id.reset(token)


def _log(level: int, scope: Scope, start: Message, seconds: float) -> None:
    """Queries, headers and bodies stay out: they may hold keys and rows."""
    location = dict(start.get("headers", ())).get(b"location", b"").decode("latin-1")
    job = re.search(r"/v1/jobs/(job_\w+)", location or scope["path"])
    caller = state_of(scope).get("caller")
    fields = {
        "method": scope["method"],
        "path": scope["path"][:300],
        "status": start.get("status"),
        "milliseconds": round(seconds * 1000, 1),
        "key_id": caller and caller.key_id,
        "job_id": job and job[1],
    }
    logger.log(level, "Request answered", extra=fields)

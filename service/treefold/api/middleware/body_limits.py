"""Refuse a body that is too large, before it is read."""

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from treefold.api.errors import problem_response
from treefold.api.middleware.origins import Headers
from treefold.api.middleware.request_state import state_of
from treefold.api.middleware.scopes import SAFE_METHODS
from treefold.errors import TooLarge

UPLOAD_PATHS = ("/v1/datasets", "/v1/models")

_SIGN_IN_BYTES = 16_384  # Anyone may send this form.

# What `curl -d`, `fetch` and their like send when nobody names a type.
_UNCHOSEN_TYPES = (b"", b"application/x-www-form-urlencoded", b"text/plain")


class BodyLimits:
    """Uploads have a limit of their own, which their route applies."""

    def __init__(self, app: ASGIApp, max_bytes: int) -> None:
        self._app, self._max_bytes = app, max_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] in UPLOAD_PATHS:
            return await self._app(scope, receive, send)
        state = state_of(scope)
        headers = state["headers"]
        try:
            if state["scope_needed"] == "none":
                receive = _limited(receive, headers, _SIGN_IN_BYTES, "this route's limit")
            else:
                receive = _limited(receive, headers, self._max_bytes, "TREEFOLD_MAX_REQUEST_BYTES")
        except TooLarge as error:
            return await problem_response(error, scope["path"])(scope, receive, send)
        if scope["method"] not in SAFE_METHODS and scope["path"].startswith("/v1/"):
            _assume_json(scope, headers)
        return await self._app(scope, receive, send)


def _assume_json(scope: Scope, headers: Headers) -> None:
    """FastAPI reads no other body, for fear of other sites' forms. Those are refused by now."""
    if headers.get(b"content-type", b"").partition(b";")[0].lower() in _UNCHOSEN_TYPES:
        others = [header for header in scope["headers"] if header[0] != b"content-type"]
        scope["headers"] = [*others, (b"content-type", b"application/json")]


def _limited(receive: Receive, headers: Headers, limit: int, source: str) -> Receive:
    if length := headers.get(b"content-length"):
        if int(length) > limit:
            raise _too_large(limit, source)
        return receive  # The server holds the sender to its word.
    return limit_body(receive, limit, source)


def limit_body(receive: Receive, limit: int, source: str) -> Receive:
    """Raises TooLarge as soon as the body passes the limit."""
    n_bytes = 0

    async def receive_within_limit() -> Message:
        nonlocal n_bytes
        message = await receive()
        n_bytes += len(message.get("body", b""))
        if n_bytes > limit:
            raise _too_large(limit, source)
        return message

    return receive_within_limit


def replaying(body: bytes, afterwards: Receive) -> Receive:
    """For the layers within, once a middleware has read the body."""
    unread = [{"type": "http.request", "body": body}]

    async def receive_again() -> Message:
        return unread.pop() if unread else await afterwards()

    return receive_again


def _too_large(limit: int, source: str) -> TooLarge:
    return TooLarge(
        "request_too_large", f"The request's body is over {limit:,} bytes ({source}); send less."
    )

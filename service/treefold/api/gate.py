"""Let a request in, or refuse it before its body is read."""

from urllib.parse import quote, urlencode

from starlette.requests import cookie_parser
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from treefold.api.callers import KeyringCopy
from treefold.api.origins import (
    Headers,
    cors_origins,
    is_from_own_page,
    is_loopback,
    names_loopback,
)
from treefold.api.problems import problem_response
from treefold.api.scopes import SAFE_METHODS, is_page, scope_needed
from treefold.errors import Forbidden, InvalidInput, TooLarge, TreefoldError, Unauthorized, listed
from treefold.operations.context import Context
from treefold.operations.keys import Caller, Keyring, digest_of
from treefold.operations.sessions import COOKIE, SIGN_IN_PATH

UPLOAD_PATH = "/v1/datasets"
_SIGN_IN_BYTES = 16_384  # Anyone may send this form.
# What `curl -d`, `fetch` and their like send when nobody names a type.
_UNCHOSEN_TYPES = (b"", b"application/x-www-form-urlencoded", b"text/plain")


class Gate:
    """Leaves the Caller in `request.state.caller`: None while no key is needed."""

    def __init__(self, app: ASGIApp, context: Context) -> None:
        self._app, self._copy = app, context.part(KeyringCopy)
        self._max_bytes = context.settings.max_request_bytes
        self._is_exposed = not is_loopback(context.settings.host)
        self._origins = {origin.encode() for origin in cors_origins(context.settings)} - {b"*"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        state, method, path = scope["state"], scope["method"], scope["path"]
        headers: Headers = state["headers"]
        needed = scope_needed(method, path)
        state["is_change"] = needed != "predict" and method not in SAFE_METHODS
        try:
            _refuse_control_characters(path, scope["query_string"])
            if needed != "none" and self._copy.is_stale:
                await self._copy.refresh()
            state["caller"] = None
            if not (self._copy.keyring.is_locked or self._is_exposed):
                self._refuse_foreign(headers)
            elif needed != "none":
                caller = _find(self._copy.keyring, headers) or await self._look_again(headers)
                state["caller"] = caller
                if needed not in caller.scopes:
                    raise _missing_scope(caller, needed)
                if method not in SAFE_METHODS and not _bearer_token(headers):
                    _refuse_other_sites(headers)
            elif method not in SAFE_METHODS and b"origin" in headers:  # Signing in or out.
                _refuse_other_sites(headers)
            if needed == "none":
                receive = _limited(receive, headers, _SIGN_IN_BYTES, "this route's limit")
            elif path != UPLOAD_PATH:
                receive = _limited(receive, headers, self._max_bytes, "TREEFOLD_MAX_REQUEST_BYTES")
                if method not in SAFE_METHODS and path.startswith("/v1/"):
                    _assume_json(scope, headers)
        except TreefoldError as error:
            return await _refusal(error, scope, headers)(scope, receive, send)
        return await self._app(scope, receive, send)

    def _refuse_foreign(self, headers: Headers) -> None:
        host = headers.get(b"host", b"")
        if not names_loopback(host):
            raise Forbidden(
                "foreign_host",
                "Without API keys the service answers only as localhost or a loopback address. "
                "Make a key with `treefold keys create` to use another name.",
            )
        origin = headers.get(b"origin")
        if origin is not None and origin != b"http://" + host and origin not in self._origins:
            raise Forbidden(
                "foreign_origin",
                "Pages of other origins may not call the service. To allow one, name it in "
                "TREEFOLD_CORS_ORIGINS.",
            )

    async def _look_again(self, headers: Headers) -> Caller:
        """The key or session may be newer than this process's copy."""
        if not (_bearer_token(headers) or _session_token(headers)):
            raise Unauthorized(
                "key_needed",
                "Send an API key as `Authorization: Bearer KEY`; `treefold keys create` makes one.",
            )
        await self._copy.refresh()
        if caller := _find(self._copy.keyring, headers):
            return caller
        if _bearer_token(headers):
            raise Unauthorized("invalid_key", "That API key is unknown or has been revoked.")
        raise Unauthorized("session_ended", f"The session has ended; sign in at {SIGN_IN_PATH}.")


def is_still_admitted(context: Context, scope: Scope) -> bool:
    """For a request that stays open while keys are made and revoked."""
    keyring = context.part(KeyringCopy).keyring
    return not keyring.is_locked or _find(keyring, scope["state"]["headers"]) is not None


def _bearer_token(headers: Headers) -> bytes:
    given = headers.get(b"authorization", b"")
    return given[7:].lstrip() if given[:7].lower() == b"bearer " else b""


def _session_token(headers: Headers) -> bytes:
    return cookie_parser(headers.get(b"cookie", b"").decode("latin-1")).get(COOKIE, "").encode()


def _find(keyring: Keyring, headers: Headers) -> Caller | None:
    if token := _bearer_token(headers):
        return keyring.keys.get(digest_of(token))
    return keyring.sessions.get(digest_of(_session_token(headers)))


def _missing_scope(caller: Caller, needed: str) -> Forbidden:
    return Forbidden(
        "missing_scope",
        f"This needs a key with the scope {needed!r}; the key {caller.name!r} has "
        f"{listed(sorted(caller.scopes))}.",
    )


def _refuse_other_sites(headers: Headers) -> None:
    if not is_from_own_page(headers):
        raise Forbidden(
            "cross_site_request",
            "A browser's session works only from the service's own pages. From anywhere else, "
            "send an API key as a bearer token.",
        )


def _refuse_control_characters(path: str, query: bytes) -> None:
    # Postgres takes no NUL, and the router would overlook a line feed at the end of a path.
    if "\0" in path or "\n" in path or (query and b"%00" in query):
        raise InvalidInput(
            "invalid_character", "A URL may not hold NUL (%00), nor its path a line feed (%0A)."
        )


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
    return counted(receive, limit, source)


def counted(receive: Receive, limit: int, source: str) -> Receive:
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


def _too_large(limit: int, source: str) -> TooLarge:
    return TooLarge(
        "request_too_large", f"The request's body is over {limit:,} bytes ({source}); send less."
    )


def _refusal(error: TreefoldError, scope: Scope, headers: Headers) -> Response:
    is_browser = b"text/html" in headers.get(b"accept", b"")
    if not (isinstance(error, Unauthorized) and is_browser and is_page(scope["path"])):
        return problem_response(error)
    wanted = "/"
    if scope["method"] in SAFE_METHODS:
        wanted = f"{quote(scope['path'])}?{scope['query_string'].decode('latin-1')}".rstrip("?")
    return RedirectResponse(f"{SIGN_IN_PATH}?{urlencode({'next': wanted})}", 303)

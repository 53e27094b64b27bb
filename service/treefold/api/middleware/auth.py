"""Check a request's API key or session, its host and its origin."""

from urllib.parse import quote, urlencode

from starlette.requests import cookie_parser
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from treefold.api.errors import problem_response
from treefold.api.middleware.key_cache import KeyCache
from treefold.api.middleware.origins import (
    Headers,
    cors_origins,
    is_from_own_page,
    is_loopback,
    names_loopback,
)
from treefold.api.middleware.proxies import sign_of_proxy
from treefold.api.middleware.request_state import state_of
from treefold.api.middleware.scopes import SAFE_METHODS, is_page, scope_needed
from treefold.errors import Forbidden, InvalidInput, TreefoldError, Unauthorized, listed
from treefold.operations.access.keys import Caller, Keyring, digest_of
from treefold.operations.access.sessions import COOKIE, SIGN_IN_PATH
from treefold.settings import Settings


class Auth:
    def __init__(self, app: ASGIApp, settings: Settings, keys: KeyCache) -> None:
        self._app, self._keys = app, keys
        self._is_exposed = not is_loopback(settings.host)
        self._origins = {origin.encode() for origin in cors_origins(settings)} - {b"*"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        state, method, path = state_of(scope), scope["method"], scope["path"]
        headers = state["headers"]
        needed = state["scope_needed"] = scope_needed(method, path)
        state["is_change"] = needed != "predict" and method not in SAFE_METHODS
        try:
            _refuse_control_characters(path, scope["query_string"])
            if needed != "none" and self._keys.is_stale:
                await self._keys.refresh()
            state["caller"] = None
            if not (self._keys.keyring.is_locked or self._is_exposed):
                _refuse_proxied(scope)
                self._refuse_foreign(headers)
            elif needed != "none":
                caller = _find(self._keys.keyring, headers) or await self._look_again(headers)
                state["caller"] = caller
                if needed not in caller.scopes:
                    raise _missing_scope(caller, needed)
                if method not in SAFE_METHODS and not _bearer_token(headers):
                    _refuse_other_sites(headers)
            elif method not in SAFE_METHODS and b"origin" in headers:  # Signing in or out.
                _refuse_other_sites(headers)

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
        await self._keys.refresh()
        if caller := _find(self._keys.keyring, headers):
            return caller
        if _bearer_token(headers):
            raise Unauthorized("invalid_key", "That API key is unknown or has been revoked.")
        raise Unauthorized("session_ended", f"The session has ended; sign in at {SIGN_IN_PATH}.")


def is_still_admitted(keys: KeyCache, scope: Scope) -> bool:
    """For a request that stays open while keys are made and revoked."""
    keyring = keys.keyring
    return not keyring.is_locked or _find(keyring, state_of(scope)["headers"]) is not None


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


def _refuse_proxied(scope: Scope) -> None:
    """Through a proxy on this machine, every caller would pass for a local one."""
    if sign := sign_of_proxy(scope):
        raise Forbidden(
            "proxy_needs_key",
            f"This request seems to come through a proxy ({sign}), and the service has no API keys. "
            "Make a key with `treefold keys create --scope admin`, and send it as a bearer token.",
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


def _refusal(error: TreefoldError, scope: Scope, headers: Headers) -> Response:
    is_browser = b"text/html" in headers.get(b"accept", b"")
    if not (isinstance(error, Unauthorized) and is_browser and is_page(scope["path"])):
        return problem_response(error, scope["path"])
    wanted = "/"
    if scope["method"] in SAFE_METHODS:
        wanted = f"{quote(scope['path'])}?{scope['query_string'].decode('latin-1')}".rstrip("?")
    return RedirectResponse(f"{SIGN_IN_PATH}?{urlencode({'next': wanted})}", 303)

"""Recognise a reverse proxy, and give addresses that hold on its far side."""

import re
from collections.abc import Awaitable

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from treefold.api.middleware.origins import is_loopback, names_loopback
from treefold.api.middleware.request_state import state_of

_PROXY_HEADERS = (b"forwarded", b"x-forwarded-", b"via", b"x-real-ip")
# It goes into pages and redirects, so it can be nothing but a plain path.
_PREFIX = re.compile(rb"(?:/[\w~-][\w.~-]*){1,10}")
_ORIGIN = re.compile(rb"^https?://[^/]*")


def sign_of_proxy(scope: Scope) -> str | None:
    if scope["http_version"] == "1.0":  # A plain nginx `proxy_pass` shows itself by nothing else.
        return "it is HTTP/1.0"
    for name in state_of(scope)["headers"]:
        if name.startswith(_PROXY_HEADERS):
            return f"it has the header {name.decode('latin-1').title():.40}"
    return None


def is_from_this_machine(scope: Scope) -> bool:
    """By a loopback address, under a loopback name, and through no proxy."""
    peer, host = scope.get("client"), state_of(scope)["headers"].get(b"host", b"")
    return bool(peer and is_loopback(peer[0]) and names_loopback(host) and not sign_of_proxy(scope))


class PublicAddresses:
    """Each `Location` becomes a path without scheme or host, under the proxy's prefix if any.

    The prefix is not made the scope's `root_path`: the router would then strip it from a path,
    and serve another route than the one whose scope was checked.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        prefix = state_of(scope)["headers"].get(b"x-forwarded-prefix", b"").rstrip(b"/")
        if prefix and not _PREFIX.fullmatch(prefix):
            prefix = b""
        state_of(scope)["url_prefix"] = prefix.decode()

        def send_with_path(message: Message) -> Awaitable[None]:
            if 200 < message.get("status", 0) < 400:
                headers = [
                    (name, prefix + _ORIGIN.sub(b"", value) if name == b"location" else value)
                    for name, value in message["headers"]
                ]
                message = {**message, "headers": headers}
            return send(message)

        return await self._app(scope, receive, send_with_path)

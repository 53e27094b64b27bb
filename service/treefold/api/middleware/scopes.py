"""What each request needs, decided by its method and path alone, so that no route is forgotten."""

import re
from typing import Literal

from treefold.operations.access.sessions import SIGN_IN_PATH, SIGN_OUT_PATH
from treefold.schemas.keys import KeyScope

SAFE_METHODS = frozenset({"GET", "HEAD"})

_PREDICTION = re.compile(r"/v1/models/[^/]+/(?:predict|invocations|explain)")
_PING = re.compile(r"/v1/models/[^/]+/ping")
_HEALTH = re.compile(r"/(?:v2/)?health/\w+")
_SIGN_IN_FILE = re.compile(r"/static/public/\w[\w.-]*")


def scope_needed(method: str, path: str) -> KeyScope | Literal["none"]:
    if method == "POST" and _PREDICTION.fullmatch(path):
        return "predict"
    is_safe = method in SAFE_METHODS
    if is_safe and (_HEALTH.fullmatch(path) or _SIGN_IN_FILE.fullmatch(path)):
        return "none"
    if path in (SIGN_IN_PATH, SIGN_OUT_PATH):
        return "none"
    if path.startswith(("/v1/keys", "/ui/keys", "/v1/webhooks", "/ui/webhooks")):
        return "admin"
    if path == "/v2" or path.startswith("/v2/") or (is_safe and _PING.fullmatch(path)):
        return "predict"
    return "read" if is_safe else "write"


def is_page(path: str) -> bool:
    return path in ("/", "/ui", "/docs") or path.startswith("/ui/")

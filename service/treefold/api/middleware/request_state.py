"""What the middleware leaves in a request's scope, for the layers within."""

from typing import Literal, TypedDict

from starlette.types import Scope

from treefold.operations.access.keys import Caller
from treefold.schemas.keys import KeyScope
from treefold.store.idempotency import IdempotencyKey


class RequestState(TypedDict, total=False):
    headers: dict[bytes, bytes]  # From RequestLog.
    url_prefix: str  # From PublicAddresses: the path under which a proxy serves the service.
    scope_needed: KeyScope | Literal["none"]  # This and the next two, from Auth.
    is_change: bool
    caller: Caller | None  # None while no key is needed.
    once: IdempotencyKey  # From Idempotency, if the request has a key.


def state_of(scope: Scope) -> RequestState:
    return scope["state"]

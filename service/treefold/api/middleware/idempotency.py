"""Answer a repeated POST with what the first one created."""

import hashlib
import re
from urllib.parse import parse_qsl

from fastapi.concurrency import run_in_threadpool
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from treefold.api.middleware.body_limits import UPLOAD_PATHS, limit_body, replaying
from treefold.api.middleware.request_state import state_of
from treefold.errors import InvalidInput
from treefold.operations.access import idempotency
from treefold.operations.context import Context
from treefold.schemas.datasets import Dataset
from treefold.schemas.jobs import Job
from treefold.schemas.models import ModelDetails
from treefold.schemas.registry import PromotedModel
from treefold.store.idempotency import AlreadyCreated, IdempotencyKey

_USABLE_KEY = re.compile(rb"[ -~]{1,255}")
_FORM_OVERHEAD_BYTES = 1 << 20
_ANSWERS = {
    Dataset: (201, "/v1/datasets"),
    Job: (202, "/v1/jobs"),
    ModelDetails: (201, "/v1/models"),
    PromotedModel: (200, "/v1/models"),
}


class Idempotency:
    def __init__(self, app: ASGIApp, context: Context) -> None:
        self._app, self._context = app, context

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_creation = scope.get("method") == "POST" and state_of(scope)["is_change"]
        if is_creation and b"idempotency-key" in state_of(scope)["headers"]:
            await self._create_once(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    async def _create_once(self, scope: Scope, receive: Receive, send: Send) -> None:
        fingerprint = _Fingerprint(scope, receive)
        once = _key_of(scope, fingerprint)
        record = await run_in_threadpool(idempotency.find_record, self._context, once)
        if record is None:
            # A route that takes no body never reads one. Uploads are too large to read ahead.
            is_upload = scope["path"] in UPLOAD_PATHS
            body = (
                fingerprint.receive if is_upload else await _read_ahead(scope, fingerprint.receive)
            )
            state_of(scope)["once"] = once
            try:
                await self._app(scope, body, send)
                return
            except AlreadyCreated:
                record = await run_in_threadpool(idempotency.find_record, self._context, once)
                if record is None:
                    raise
        else:
            await self._read_to_end(scope, fingerprint.receive)
        created = await run_in_threadpool(idempotency.replay, self._context, once, record)
        await _replay(created)(scope, receive, send)

    async def _read_to_end(self, scope: Scope, receive: Receive) -> None:
        if scope["path"] in UPLOAD_PATHS:  # The route, which enforces the limit, is skipped.
            limit = self._context.settings.max_upload_bytes + _FORM_OVERHEAD_BYTES
            receive = limit_body(receive, limit, "TREEFOLD_MAX_UPLOAD_BYTES")
        async for _ in Request(scope, receive).stream():
            pass


async def _read_ahead(scope: Scope, receive: Receive) -> Receive:
    return replaying(await Request(scope, receive).body(), receive)


def _replay(created: idempotency.Replayed) -> Response:
    status, home = _ANSWERS[type(created)]
    headers = {"Location": f"{home}/{created.id}", "Idempotent-Replayed": "true"}
    return Response(created.model_dump_json(), status, headers, "application/json")


class _Fingerprint:
    """A digest of the request, taken as its body streams past. Multipart boundaries are left out."""

    def __init__(self, scope: Scope, receive: Receive) -> None:
        self._receive = receive
        options = sorted(parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True))
        self.digest = hashlib.sha256(repr((scope["path"], options)).encode())
        self._form = None
        kind, parameters = parse_options_header(state_of(scope)["headers"].get(b"content-type"))
        if kind.lower().startswith(b"multipart/") and parameters.get(b"boundary"):
            self._form = MultipartParser(
                parameters[b"boundary"],
                {
                    "on_header_value": self._add,
                    "on_headers_finished": lambda: self.digest.update(b"\0"),
                    "on_part_data": self._add,
                },
            )

    def _add(self, data: bytes, start: int, stop: int) -> None:
        self.digest.update(data[start:stop])

    async def receive(self) -> Message:
        message = await self._receive()
        (self._form.write if self._form else self.digest.update)(message.get("body", b""))
        return message


def _key_of(scope: Scope, fingerprint: _Fingerprint) -> IdempotencyKey:
    key, caller = state_of(scope)["headers"][b"idempotency-key"], state_of(scope)["caller"]
    if not _USABLE_KEY.fullmatch(key):
        raise InvalidInput(
            "invalid_idempotency_key",
            "An Idempotency-Key is 1 to 255 printable ASCII characters, such as a UUID.",
        )
    return IdempotencyKey(
        caller.key_id if caller else "", key.decode(), fingerprint.digest.hexdigest
    )

"""Answer a repeated POST with what the first one created."""

import hashlib
import re
from urllib.parse import parse_qsl

from fastapi.concurrency import run_in_threadpool
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from treefold.api.gate import UPLOAD_PATH, counted
from treefold.errors import InvalidInput
from treefold.operations import receipts
from treefold.operations.context import Context
from treefold.schemas.datasets import Dataset
from treefold.schemas.jobs import Job

_USABLE_KEY = re.compile(rb"[ -~]{1,255}")
_FORM_OVERHEAD_BYTES = 1 << 20


class Idempotency:
    def __init__(self, app: ASGIApp, context: Context) -> None:
        self._app, self._context = app, context

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_creation = scope.get("method") == "POST" and scope["state"]["is_change"]
        if is_creation and b"idempotency-key" in scope["state"]["headers"]:
            await self._create_once(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    async def _create_once(self, scope: Scope, receive: Receive, send: Send) -> None:
        fingerprint = _Fingerprint(scope, receive)
        ticket = _ticket_of(scope, fingerprint)
        receipt = await run_in_threadpool(receipts.find_receipt, self._context, ticket)
        if receipt is None:
            # A route that takes no body never reads one. Uploads are too large to read ahead.
            is_upload = scope["path"] == UPLOAD_PATH
            body = (
                fingerprint.receive if is_upload else await _read_ahead(scope, fingerprint.receive)
            )
            scope["state"]["context"] = receipts.TicketedContext(self._context, ticket)
            try:
                await self._app(scope, body, send)
                return
            except receipts.AlreadyCreated:
                receipt = await run_in_threadpool(receipts.find_receipt, self._context, ticket)
                if receipt is None:
                    raise
        else:
            await self._read_to_end(scope, fingerprint.receive)
        created = await run_in_threadpool(receipts.redeem, self._context, ticket, receipt)
        await _replay(created)(scope, receive, send)

    async def _read_to_end(self, scope: Scope, receive: Receive) -> None:
        if scope["path"] == UPLOAD_PATH:  # The route, which enforces the limit, is skipped.
            limit = self._context.settings.max_upload_bytes + _FORM_OVERHEAD_BYTES
            receive = counted(receive, limit, "TREEFOLD_MAX_UPLOAD_BYTES")
        async for _ in Request(scope, receive).stream():
            pass


async def _read_ahead(scope: Scope, receive: Receive) -> Receive:
    unread = [{"type": "http.request", "body": await Request(scope, receive).body()}]

    async def receive_again() -> Message:
        return unread.pop() if unread else await receive()

    return receive_again


def _replay(created: Dataset | Job) -> Response:
    status, home = (202, "/v1/jobs") if isinstance(created, Job) else (201, UPLOAD_PATH)
    headers = {"Location": f"{home}/{created.id}", "Idempotent-Replayed": "true"}
    return Response(created.model_dump_json(), status, headers, "application/json")


class _Fingerprint:
    """A digest of the request, taken as its body streams past. Multipart boundaries are left out."""

    def __init__(self, scope: Scope, receive: Receive) -> None:
        self._receive = receive
        options = sorted(parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True))
        self.digest = hashlib.sha256(repr((scope["path"], options)).encode())
        self._form = None
        kind, parameters = parse_options_header(scope["state"]["headers"].get(b"content-type"))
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


def _ticket_of(scope: Scope, fingerprint: _Fingerprint) -> receipts.Ticket:
    key, caller = scope["state"]["headers"][b"idempotency-key"], scope["state"]["caller"]
    if not _USABLE_KEY.fullmatch(key):
        raise InvalidInput(
            "invalid_idempotency_key",
            "An Idempotency-Key is 1 to 255 printable ASCII characters, such as a UUID.",
        )
    return receipts.Ticket(
        caller.key_id if caller else "", key.decode(), fingerprint.digest.hexdigest
    )

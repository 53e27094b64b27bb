"""Answer small predictions ahead of the router, which would take longer than the prediction."""

import re
from functools import partial
from types import SimpleNamespace

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from treefold.api.errors import problem_response
from treefold.api.middleware.request_state import state_of
from treefold.api.predict.dispatch import (
    SMALL_BYTES,
    PredictionService,
    ResponseWriter,
    write_predictions,
)
from treefold.api.predict.native_bodies import read_json
from treefold.errors import TreefoldError
from treefold.schemas.common import PredictionOptions

_ROUTE = SimpleNamespace(path="/v1/models/{ref}/predict")
_PATH = re.compile(r"/v1/models/([^/]+)/predict")
_WRITERS: dict[bytes, ResponseWriter] = {
    b"": partial(write_predictions, PredictionOptions()),
    b"probabilities=true": partial(write_predictions, PredictionOptions()),
    b"probabilities=false": partial(write_predictions, PredictionOptions(probabilities=False)),
}


class FastPredict:
    """Calls what the route calls, and leaves to the route whatever is not plainly the usual."""

    def __init__(self, app: ASGIApp, predictions: PredictionService) -> None:
        self._app, self._predictions = app, predictions

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (
            scope.get("method") == "POST"
            and (path := _PATH.fullmatch(scope["path"]))
            and (write := _WRITERS.get(scope["query_string"]))
            and _is_small_json(state_of(scope)["headers"])
        ):
            await self._app(scope, receive, send)
            return
        scope["route"] = _ROUTE
        try:
            body = await _body(receive)
            read = self._predictions.reader_for(scope, body, read_json)
            response = await self._predictions.answer(path[1], body, read, write)
        except (TreefoldError, ClientDisconnect) as error:
            response = problem_response(error)
        await response(scope, receive, send)


def _is_small_json(headers: dict[bytes, bytes]) -> bool:
    return (
        headers.get(b"content-type", b"application/json").startswith(b"application/json")
        and 0 < int(headers.get(b"content-length", 0)) <= SMALL_BYTES
        and b"content-encoding" not in headers
    )


async def _body(receive: Receive) -> bytes:
    body = b""
    while (message := await receive())["type"] == "http.request":
        body += message.get("body", b"")
        if not message.get("more_body"):
            return body
    raise ClientDisconnect

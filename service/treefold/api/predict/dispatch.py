"""Take a prediction request of any protocol from its body to its response.

Each step runs where its size allows: on the event loop, on a thread, or in a child process. A JSON
parser holds the interpreter's lock from the first byte to the last, so on a thread a large body would
stall every other request of its process.
"""

import asyncio
import contextvars
import logging
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import anyio
import numpy as np
import orjson
from anyio.to_thread import run_sync
from pydantic import BaseModel
from starlette.responses import Response
from starlette.types import Scope

from treefold.api.middleware.request_state import state_of
from treefold.api.predict.gathering import Gatherer
from treefold.api.predict.native_bodies import FileReader, RowIds, is_table_file
from treefold.errors import Unavailable
from treefold.learning.model.outputs import answers, intervals, keyed_values
from treefold.operations.context import Context
from treefold.operations.models.cache import Served
from treefold.operations.models.predict import predict_within_limit
from treefold.operations.monitoring.recorder import Recorder
from treefold.processes import ChildPool
from treefold.schemas.common import Notice, PredictionOptions
from treefold.schemas.datasets import FileOptions
from treefold.tables.features.encoder import Encoded, Encoder

logger = logging.getLogger(__name__)

# Each of these three keeps the event loop waiting for about a millisecond.
SMALL_BYTES = 32 << 10
_SMALL_WORK = 8192  # Rows, times the trees walked and the values written for each.
_VALUES_PER_PIECE = 8192

_LARGE_BYTES = 512 << 10
_LARGE_AT_ONCE = 2
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"  # The one format that cannot be measured before it is unpacked.
_READER_DIED = (
    "reader_died",
    "The process that read this request died, most likely for lack of memory. "
    "Send fewer rows at a time.",
)
_OPENING_AT_ONCE = 64
_LOOKUP_SECONDS = 5
_SECONDS_BETWEEN_CHECKS = 0.25
# The loop waits this long for a busy thread each time it has let go of the interpreter's lock,
# which it does several times in a request. Python's default is five times as long.
_SWITCH_SECONDS = 0.001


class Predicted(NamedTuple):
    served: Served
    matrix: np.ndarray
    values: np.ndarray
    warnings: list[Notice]
    asked: Any  # What the reader kept of the request, for the writer.


BodyReader = Callable[[bytes, Encoder], tuple[Encoded, Any]]
ResponseWriter = Callable[[Predicted], Response]


class PredictionService:
    def __init__(self, context: Context) -> None:
        self._settings = context.settings
        self._models = context.model_cache
        self.recorder = Recorder(context)
        self._gatherer = Gatherer()
        self._children = ChildPool("body", _LARGE_AT_ONCE, _READER_DIED)
        # Waiting for either takes none of the threads that other routes share.
        self._large = anyio.CapacityLimiter(_LARGE_AT_ONCE)
        self._opening = anyio.CapacityLimiter(_OPENING_AT_ONCE)
        self._following: asyncio.Task[None] | None = None
        sys.setswitchinterval(_SWITCH_SECONDS)

    def reader_for(
        self, scope: Scope, body: bytes, read: BodyReader, options: FileOptions | None = None
    ) -> BodyReader:
        """`read`, unless the body is a file."""
        # As the client sent it: by now the scope has JSON in place of a client's default.
        content_type = state_of(scope)["headers"].get(b"content-type", b"").decode("latin-1")
        return FileReader(self._settings, options) if is_table_file(content_type, body) else read

    async def answer(
        self, ref: str, body: bytes, read: BodyReader, write: ResponseWriter
    ) -> Response:
        served = self._models.peek(ref) or await self.open(ref)
        encoder, trees = served.model.encoder, served.model.ensemble.trees
        if len(body) > _LARGE_BYTES or body.startswith(_OLD_EXCEL):
            async with self._large:
                reading = await run_sync(self._children.call, read, body, encoder)
                return await run_sync(self._respond, served, write, *reading)
        if len(body) > SMALL_BYTES or isinstance(read, FileReader):
            return await run_sync(lambda: self._respond(served, write, *read(body, encoder)))
        encoded, asked = read(body, encoder)
        if len(encoded.matrix) * (trees.n_trees + trees.n_slots) > _SMALL_WORK:
            return await run_sync(self._respond, served, write, encoded, asked)
        values = await self._gatherer.predict_values(served.model, encoded.matrix)
        return self._write(
            write, Predicted(served, encoded.matrix, values, encoded.warnings, asked)
        )

    async def open(self, ref: str) -> Served:
        if self._following is None or self._following.done():
            # In a context of its own, or it would log under this request's id.
            self._following = asyncio.create_task(self._follow(), context=contextvars.Context())
        with anyio.move_on_after(_LOOKUP_SECONDS) as waiting:
            await run_sync(self._models.resolve, ref, abandon_on_cancel=True)
        if waiting.cancelled_caught:
            raise Unavailable(
                "database_unavailable",
                f"The database did not say within {_LOOKUP_SECONDS} s what {ref!r} means. "
                "Try again once it is back.",
            )
        return await run_sync(self._models.open, ref, limiter=self._opening)

    async def _follow(self) -> None:
        """Follow other processes' promotions and deletions. In an outage, refs keep their meaning."""
        check, own_thread = self._models.forget_what_changed, anyio.CapacityLimiter(1)
        was_failing = False
        with self._models.remembering_refs():
            while True:
                await asyncio.sleep(_SECONDS_BETWEEN_CHECKS)
                try:
                    await run_sync(check, abandon_on_cancel=True, limiter=own_thread)
                    was_failing = False
                except Exception as error:
                    if not was_failing:
                        logger.warning(
                            "Aliases cannot be checked for now (%s)", type(error).__name__
                        )
                    was_failing = True

    def _respond(
        self, served: Served, write: ResponseWriter, encoded: Encoded, asked: Any
    ) -> Response:
        values = predict_within_limit(served.model, encoded.matrix)
        return self._write(
            write, Predicted(served, encoded.matrix, values, encoded.warnings, asked)
        )

    def _write(self, write: ResponseWriter, answer: Predicted) -> Response:
        response = write(answer)
        (version, model), matrix, values, warnings, asked = answer
        ids = asked if type(asked) is RowIds else None
        self.recorder.note(version.id, model, matrix, values, warnings, ids)
        return response


def write_predictions(options: PredictionOptions, answer: Predicted) -> Response:
    (version, model), values = answer.served, answer.values
    model = model.with_threshold(options.threshold)
    content = {
        "model_id": version.id,
        "predictions": json_list(values, partial(answers, model)),
    }
    if options.probabilities and not model.is_regression:
        content["probabilities"] = json_list(values, partial(keyed_values, model))
    if options.interval is not None:
        bounds = np.stack(model.intervals(answer.matrix, values, options.interval), axis=1)
        content["intervals"] = json_list(bounds, partial(intervals, model))
    if model.deciding_threshold is not None:
        content["threshold"] = model.deciding_threshold
    content["warnings"] = answer.warnings
    return Response(
        orjson.dumps(content, default=BaseModel.model_dump), media_type="application/json"
    )


def json_list(rows: np.ndarray, to_items: Callable[[np.ndarray], list[Any]]) -> Any:
    """A list for orjson. A long one is written in pieces, between which other threads get a turn."""
    if rows.size <= _VALUES_PER_PIECE:
        return to_items(rows)
    step = max(1, _VALUES_PER_PIECE * len(rows) // rows.size)
    pieces = [b"["]
    for start in range(0, len(rows), step):
        pieces += orjson.dumps(to_items(rows[start : start + step]))[1:-1], b","
    return orjson.Fragment(b"".join([*pieces[:-1], b"]"]))

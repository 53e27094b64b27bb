"""Let only a few costly requests work at a time, and give one up when its caller leaves."""

import asyncio
import re
import threading
from contextlib import suppress
from typing import NamedTuple

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from treefold.api.middleware.body_limits import replaying
from treefold.core.jit.threads import Stopped, stop_signal


class _Lane(NamedTuple):
    """Each kind of work waits only for its own kind."""

    path: re.Pattern[str]
    at_once: int
    is_kept: bool = False  # Its result is stored, so finishing spares the next caller the wait.


_DOWNLOADS = _Lane(re.compile(r"/v1/models/[^/]+/download"), 1)
_LANES = (
    _Lane(re.compile(r"/v1/models/[^/]+/explain"), 2),
    _Lane(re.compile(r"/(?:v1|ui)/models/[^/]+/(?:tree/nodes/[^/]+/splits|effects)"), 2),
    _Lane(re.compile(r"/v1/models/[^/]+/tree|/ui/models/[^/]+/drawing"), 2),
    _Lane(re.compile(r"/(?:v1|ui)/datasets/[^/]+/histograms"), 2),
    _Lane(re.compile(r"/(?:v1|ui)/models/[^/]+/(?:report|curves)"), 4, is_kept=True),
    _DOWNLOADS,
)


class HeavyWork:
    """A request waits here without a thread, so the other routes always find one free."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._turns = {lane: asyncio.Semaphore(lane.at_once) for lane in _LANES}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        lane = _lane_of(scope)
        if lane is None:
            return await self._app(scope, receive, send)
        body = await Request(scope, receive).body()
        has_left = threading.Event()
        leaving = asyncio.ensure_future(receive())  # After the body, only a disconnection can come.
        leaving.add_done_callback(lambda _: has_left.set())
        receive_again = replaying(body, lambda: asyncio.shield(leaving))
        turn = _Turn(self._turns[lane])

        async def send_after_turn(message: Message) -> None:
            turn.end()  # The work is done, and a slow download must not hold up the next.
            await send(message)

        token = stop_signal.set(None if lane.is_kept else has_left)
        try:
            await asyncio.wait([turn.coming, leaving], return_when=asyncio.FIRST_COMPLETED)
            if not leaving.done():
                with suppress(Stopped):
                    await self._app(scope, receive_again, send_after_turn)
        finally:
            stop_signal.reset(token)
            turn.end()
            leaving.cancel()
        return None


class _Turn:
    def __init__(self, turns: asyncio.Semaphore) -> None:
        self._turns, self._has_ended = turns, False
        self.coming = asyncio.ensure_future(turns.acquire())

    def end(self) -> None:
        """Give the turn back, or stop waiting for it."""
        if not (self._has_ended or self.coming.cancel() or self.coming.cancelled()):
            self._turns.release()
        self._has_ended = True


def _lane_of(scope: Scope) -> _Lane | None:
    lane = next((each for each in _LANES if each.path.fullmatch(scope.get("path", ""))), None)
    if (
        lane is _DOWNLOADS
        and QueryParams(scope["query_string"]).get("format", "joblib") == "joblib"
    ):
        return None  # The stored file needs no converting.
    return lane

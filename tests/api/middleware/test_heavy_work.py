"""The middleware around a route whose work lasts until it is stopped or let go."""

import asyncio
import threading

from fastapi import FastAPI

from treefold.api.middleware.heavy_work import HeavyWork
from treefold.core.jit.threads import ordered_map


class Caller:
    def __init__(self, app, path):
        self._messages, self.statuses = asyncio.Queue(), []
        self._messages.put_nowait({"type": "http.request", "body": b""})
        scope = {"type": "http", "method": "GET", "path": path, "query_string": b"", "headers": []}
        self.call = asyncio.create_task(app(scope, self._messages.get, self._take))

    async def _take(self, message):
        if "status" in message:
            self.statuses.append(message["status"])

    def hang_up(self):
        self._messages.put_nowait({"type": "http.disconnect"})


class Routes:
    def __init__(self):
        self.begun, self.finished, self.let_go = [], [], threading.Event()
        routes = FastAPI()

        @routes.get("/v1/models/{ref}/{kind}")
        def work(ref: str):
            self.begun.append(ref)
            any(ordered_map(self.let_go.wait, [0.01] * 6000, n_threads=1))
            self.finished.append(ref)

        routes.get("/v1/jobs")(lambda: None)
        self.app = HeavyWork(routes)

    async def until_begun(self, count):
        while len(self.begun) < count:
            await asyncio.sleep(0.01)


def run(scenario):
    routes = Routes()
    try:
        asyncio.run(asyncio.wait_for(scenario(routes), 30))
    finally:
        routes.let_go.set()
    return routes


def test_callers_who_hang_up_stop_their_work_and_block_no_other_route():
    async def scenario(routes):
        callers = [Caller(routes.app, f"/v1/models/{number}/explain") for number in range(45)]
        await routes.until_begun(2)
        other = Caller(routes.app, "/v1/jobs")
        await other.call
        assert (other.statuses, len(routes.begun)) == ([200], 2)
        for some in (callers[2:], callers[:2]):
            for caller in some:
                caller.hang_up()
            await asyncio.gather(*(caller.call for caller in some))
        assert (len(routes.begun), routes.finished) == (2, [])

        later = [Caller(routes.app, "/v1/models/later/explain") for _ in range(3)]
        await routes.until_begun(4)  # Both turns were given back.
        routes.let_go.set()
        await asyncio.gather(*(caller.call for caller in later))
        assert [caller.statuses for caller in later] == [[200]] * 3

    run(scenario)


def test_a_report_is_finished_for_the_next_caller():
    async def scenario(routes):
        caller = Caller(routes.app, "/v1/models/kept/report")
        await routes.until_begun(1)
        caller.hang_up()
        await asyncio.sleep(0.1)
        routes.let_go.set()
        await caller.call

    assert run(scenario).finished == ["kept"]

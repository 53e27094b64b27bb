"""Put the API and the dashboard together, and serve them from one process."""

import gc
import socket
from collections.abc import Callable

import uvicorn
from fastapi import FastAPI

from treefold.api.app import create_app
from treefold.api.dependencies import Services
from treefold.api.job_waiter import JobWaiter
from treefold.api.middleware.key_cache import KeyCache
from treefold.api.middleware.proxies import is_from_this_machine
from treefold.dashboard import add_dashboard
from treefold.operations.context import Context
from treefold.server.connections import WatchedConnection

_TICKS_PER_SECOND = 10


def build_application(
    context: Context, keys: KeyCache | None = None, jobs: JobWaiter | None = None
) -> FastAPI:
    app = create_app(context, keys, jobs)
    add_dashboard(app, is_from_this_machine)
    return app


class Server(uvicorn.Server):
    def __init__(
        self, app: FastAPI, on_ready: Callable[[], None] = lambda: None, small_upload_bytes: int = 0
    ) -> None:
        self._services: Services = app.state.services
        self._idle_seconds = self._services.context.settings.idle_seconds
        config = uvicorn.Config(
            app,
            http=WatchedConnection,
            lifespan="on",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=self._idle_seconds,
            timeout_graceful_shutdown=2,
        )
        super().__init__(config)
        self._on_ready, self._small_upload_bytes = on_ready, small_upload_bytes

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self._services.context.upload_reader.start(self._small_upload_bytes)
        await super().startup(sockets)
        gc.freeze()  # A full collection would otherwise stall requests to walk every module.
        self._on_ready()

    async def on_tick(self, counter: int) -> bool:
        if counter % _TICKS_PER_SECOND == 0:
            for connection in list(self.server_state.connections):
                assert isinstance(connection, WatchedConnection)
                connection.close_if_quiet_for(self._idle_seconds)
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._services.jobs.close()
        await super().shutdown(sockets)
        self._services.context.upload_reader.stop()

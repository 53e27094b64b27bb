"""Put the API and the dashboard together, and serve them from one process."""

import gc
import socket
from collections.abc import Callable

import uvicorn
from fastapi import FastAPI

from treefold.api.app import create_app
from treefold.api.watching import JobWatcher
from treefold.dashboard import add_dashboard
from treefold.operations.context import Context


def build_application(context: Context) -> FastAPI:
    app = create_app(context)
    add_dashboard(app)
    return app


class Server(uvicorn.Server):
    def __init__(self, context: Context, on_ready: Callable[[], None] = lambda: None) -> None:
        config = uvicorn.Config(
            build_application(context),
            lifespan="on",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,  # Longer than proxies keep an idle connection.
            timeout_graceful_shutdown=2,
        )
        super().__init__(config)
        self._context, self._on_ready = context, on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        gc.freeze()  # A full collection would otherwise stall requests to walk every module.
        self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._context.part(JobWatcher).close()
        await super().shutdown(sockets)

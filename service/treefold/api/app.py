"""The application."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI

import treefold
from treefold.api import (
    batches,
    datasets,
    explanations,
    exports,
    health,
    inference_protocol,
    jobs,
    models,
    predictions,
    reports,
    training,
)
from treefold.api.problems import DOCUMENTED, answer_errors_as_problems
from treefold.api.shortcut import PredictionShortcut
from treefold.api.watching import JobWatcher
from treefold.learning.warming import warm_prediction
from treefold.operations.context import Context

ROUTERS = [
    health.router,
    datasets.router,
    training.router,
    jobs.router,
    models.router,
    predictions.router,
    reports.router,
    batches.router,
    inference_protocol.router,
    explanations.router,
    exports.router,
]


def create_app(context: Context) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        threading.Thread(target=warm_prediction, daemon=True).start()
        app.state.watcher = JobWatcher(context)
        watching = asyncio.create_task(app.state.watcher.run())
        yield
        watching.cancel()

    app = FastAPI(
        title="Treefold", version=treefold.__version__, lifespan=lifespan, responses=DOCUMENTED
    )
    app.state.context = context
    answer_errors_as_problems(app)
    app.add_middleware(PredictionShortcut, context=context)
    for router in ROUTERS:
        app.include_router(router)
    return app

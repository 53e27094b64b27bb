"""The application."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

import treefold
from treefold.api import (
    batches,
    datasets,
    explanations,
    exports,
    health,
    inference_protocol,
    jobs,
    keys,
    metrics,
    models,
    predictions,
    reports,
    training,
)
from treefold.api.callers import KeyringCopy
from treefold.api.description import complete_description
from treefold.api.gate import Gate
from treefold.api.idempotency import Idempotency
from treefold.api.observing import Observer
from treefold.api.origins import cors_origins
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
    keys.router,
    metrics.router,
]


def create_app(context: Context) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        threading.Thread(target=warm_prediction, daemon=True).start()
        await context.part(KeyringCopy).refresh()
        chores = [
            asyncio.create_task(context.part(JobWatcher).run()),
            asyncio.create_task(context.part(KeyringCopy).keep_fresh()),
        ]
        yield
        for chore in chores:
            chore.cancel()

    app = FastAPI(
        title="Treefold",
        version=treefold.__version__,
        lifespan=lifespan,
        responses=DOCUMENTED,
        docs_url=None,  # FastAPI's own pages load from a CDN; the dashboard serves /docs.
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.context = context
    answer_errors_as_problems(app)
    _add_middleware(app, context)
    for router in ROUTERS:
        app.include_router(router)
    complete_description(app)
    return app


def _add_middleware(app: FastAPI, context: Context) -> None:
    """From the inside out."""
    app.add_middleware(PredictionShortcut, context=context)
    app.add_middleware(Idempotency, context=context)
    app.add_middleware(Gate, context=context)
    if origins := cors_origins(context.settings):
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["*"],
        )
    app.add_middleware(Observer)

"""The application."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.routing import iter_route_contexts

import treefold
from treefold.api.dependencies import Services
from treefold.api.errors import DOCUMENTED, answer_errors_as_problems
from treefold.api.job_waiter import JobWaiter
from treefold.api.middleware.auth import Auth
from treefold.api.middleware.body_limits import BodyLimits
from treefold.api.middleware.fast_predict import FastPredict
from treefold.api.middleware.heavy_work import HeavyWork
from treefold.api.middleware.idempotency import Idempotency
from treefold.api.middleware.key_cache import KeyCache
from treefold.api.middleware.large_json import LargeJson
from treefold.api.middleware.origins import cors_origins
from treefold.api.middleware.proxies import PublicAddresses
from treefold.api.middleware.request_log import RequestLog
from treefold.api.openapi import complete_openapi
from treefold.api.predict import oip_routes
from treefold.api.predict import routes as predict_routes
from treefold.api.predict.dispatch import PredictionService
from treefold.api.routes import (
    batches,
    datasets,
    explanations,
    exports,
    health,
    jobs,
    keys,
    metrics,
    models,
    monitoring,
    reports,
    training,
    webhooks,
)
from treefold.learning.algorithms.warm_up import warm_up_prediction
from treefold.operations.access.keys import read_keyring
from treefold.operations.context import Context
from treefold.operations.webhooks.sender import keep_sending

ROUTERS = [
    health.router,
    datasets.router,
    training.router,
    jobs.router,
    models.router,
    predict_routes.router,
    reports.router,
    batches.router,
    oip_routes.router,
    explanations.router,
    exports.router,
    monitoring.router,
    webhooks.router,
    keys.router,
    metrics.router,
]


def create_app(
    context: Context, keys: KeyCache | None = None, jobs: JobWaiter | None = None
) -> FastAPI:
    keys = keys or KeyCache(partial(read_keyring, context))
    services = Services(context, keys, jobs or JobWaiter(context), PredictionService(context))

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        # FastAPI builds a route at its first use, while predictions wait. Building changes the
        # process's warning filters, which is safe only before other threads are at work.
        list(iter_route_contexts(app.routes))
        threading.Thread(target=warm_up_prediction, daemon=True).start()
        await services.keys.refresh()
        chores = [
            asyncio.create_task(services.jobs.run()),
            asyncio.create_task(services.keys.keep_fresh()),
            asyncio.create_task(keep_sending(context)),
        ]
        services.predictions.recorder.start()
        yield
        for chore in chores:
            chore.cancel()
        services.predictions.recorder.stop()

    app = FastAPI(
        title="Treefold",
        version=treefold.__version__,
        lifespan=lifespan,
        responses=DOCUMENTED,
        docs_url=None,  # FastAPI's own pages load from a CDN; the dashboard serves /docs.
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.context, app.state.services = context, services
    answer_errors_as_problems(app)
    _add_middleware(app, services)
    for router in ROUTERS:
        app.include_router(router)
    complete_openapi(app)
    return app


def _add_middleware(app: FastAPI, services: Services) -> None:
    """From the inside out."""
    context = services.context
    app.add_middleware(LargeJson, routes=app.routes)
    app.add_middleware(HeavyWork)
    app.add_middleware(FastPredict, predictions=services.predictions)
    app.add_middleware(Idempotency, context=context)
    app.add_middleware(BodyLimits, max_bytes=context.settings.max_request_bytes)
    app.add_middleware(Auth, settings=context.settings, keys=services.keys)
    if origins := cors_origins(context.settings):
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["*"],
        )
    app.add_middleware(PublicAddresses)
    app.add_middleware(RequestLog)

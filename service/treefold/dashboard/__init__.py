"""Server-rendered pages. They read through `operations`; their scripts change things by the API."""

from collections.abc import Callable

from fastapi import FastAPI, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from treefold.dashboard.pages import (
    datasets,
    jobs,
    models,
    overview,
    reference,
    samples,
    sign_in,
    training,
    webhooks,
)


class _Files(StaticFiles):
    """Browsers keep a file but ask whether it has changed, so an upgrade shows at once."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        return response


def add_dashboard(app: FastAPI, is_local: Callable[[Scope], bool]) -> None:
    """Pages find the Context in `app.state.context`, and the Caller in `request.state.caller`."""
    app.state.is_local = is_local
    # The overview comes last, since it answers for every page that does not exist.
    for pages in (
        sign_in,
        samples,
        datasets,
        training,
        jobs,
        models,
        webhooks,
        reference,
        overview,
    ):
        app.include_router(pages.router, include_in_schema=False)
    app.mount("/static/swagger", _Files(packages=[("fastapi_swagger", "resources")]))
    app.mount("/static", _Files(packages=[("treefold.dashboard", "static")]))

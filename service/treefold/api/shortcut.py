"""Answer small predictions ahead of the router."""

from starlette.types import ASGIApp, Receive, Scope, Send

from treefold.operations.context import Context


class PredictionShortcut:
    def __init__(self, app: ASGIApp, context: Context) -> None:
        self._app, self._context = app, context

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(scope, receive, send)

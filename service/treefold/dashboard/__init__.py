"""Server-rendered pages."""

from fastapi import FastAPI

from treefold.dashboard import sign_in


def add_dashboard(app: FastAPI) -> None:
    """Pages find the Context in `app.state.context`, and the Caller in `request.state.caller`."""
    app.include_router(sign_in.router, include_in_schema=False)

"""Trade an API key for a session cookie, and give it up again."""

import re
import shlex
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import RedirectResponse

from treefold.dashboard.rendering import render
from treefold.errors import Forbidden, Unauthorized
from treefold.operations.access import sessions
from treefold.operations.access.sessions import COOKIE, SIGN_IN_PATH, SIGN_OUT_PATH

router = APIRouter()

# Browsers take `//host` and `/\host` for another site, even with a tab or a line break inside.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


def _page(request: Request, wanted: str, status: int = 200, error: str | None = None) -> Response:
    """Anyone may see this page, so only a visitor on this machine is told where the data is."""
    settings, is_local = (
        request.app.state.context.settings,
        request.app.state.is_local(request.scope),
    )
    return render(
        request,
        "sign_in.html",
        status,
        wanted=wanted,
        error=error,
        data_dir=shlex.quote(str(settings.data_dir.resolve())) if is_local else None,
        has_database_url=settings.database_url is not None,
    )


@router.get(SIGN_IN_PATH)
def show_sign_in(request: Request, wanted: Annotated[str, Query(alias="next")] = "/") -> Response:
    return _page(request, wanted)


@router.post(SIGN_IN_PATH)
def sign_in(
    request: Request,
    key: Annotated[str, Form()] = "",
    wanted: Annotated[str, Form(alias="next")] = "/",
) -> Response:
    try:
        token = sessions.sign_in(request.app.state.context, key)
    except (Unauthorized, Forbidden) as error:
        return _page(request, wanted, error.status, error.detail)
    response = RedirectResponse(wanted if _OWN_PATH.fullmatch(wanted) else "/", 303)
    response.set_cookie(
        COOKIE,
        token,
        max_age=int(sessions.LIFETIME.total_seconds()),
        httponly=True,
        samesite="lax",
        # Behind a proxy, only the browser knows that it speaks HTTPS.
        secure=request.headers.get("origin", "").startswith("https://"),
    )
    return response


@router.post(SIGN_OUT_PATH)
def sign_out(request: Request) -> Response:
    if token := request.cookies.get(COOKIE):
        sessions.sign_out(request.app.state.context, token)
    response = RedirectResponse(SIGN_IN_PATH, 303)
    response.delete_cookie(COOKIE, httponly=True)
    return response

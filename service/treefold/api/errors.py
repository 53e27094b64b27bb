"""Every error as an RFC 9457 problem."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from python_multipart.exceptions import FormParserError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from treefold.errors import InvalidInput, TreefoldError
from treefold.schemas.common import Problem, explain_invalid

MEDIA_TYPE = "application/problem+json"
DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {
        "description": "A problem",
        "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
    }
    for status in ("4XX", "5XX")
}
_HEADERS: dict[int, Mapping[str, str]] = {
    401: {"WWW-Authenticate": "Bearer"},
    503: {"Retry-After": "1"},
}
_ROUTER_DETAILS = {
    404: "There is no such route; /openapi.json lists them all.",
    405: "This route does not take that method; /openapi.json lists those it takes.",
}


def problem_response(error: Exception, path: str = "") -> Response:
    status, code, field, headers = 500, "internal_error", None, None
    detail = "The service met an unexpected error; its log has more."
    if isinstance(error, RequestValidationError):
        error = explain_invalid(error.errors())
    elif isinstance(error, HTTPException) and isinstance(error.__cause__, TreefoldError):
        error = error.__cause__  # FastAPI wraps whatever is raised while it reads a body.
    elif isinstance(error, FormParserError):
        error = InvalidInput("invalid_form", f"The multipart body is malformed: {error}")
    elif isinstance(error, ClientDisconnect):
        error = HTTPException(400, "The connection closed before the whole request had come.")
    if isinstance(error, TreefoldError):
        status, code, detail, field = error.status, error.code, error.detail, error.field
        headers = _HEADERS.get(status)
    elif isinstance(error, HTTPException):
        status, detail, headers = error.status_code, error.detail, error.headers
        code = HTTPStatus(status).name.lower()
        if detail == HTTPStatus(status).phrase:
            detail = _ROUTER_DETAILS.get(status, detail)
    problem = Problem(
        title=HTTPStatus(status).phrase,
        status=status,
        code=code,
        detail=_encodable(detail),
        field=field and _encodable(field),
    )
    if path == "/v2" or path.startswith("/v2/"):
        # Clients of the Open Inference Protocol look for the cause under `error`, in plain JSON.
        return JSONResponse(
            problem.model_dump(exclude_none=True) | {"error": detail}, status, headers
        )
    return Response(problem.model_dump_json(exclude_none=True), status, headers, MEDIA_TYPE)


def _encodable(text: str) -> str:
    """A request can hold lone surrogates, which a message then quotes."""
    return text.encode(errors="backslashreplace").decode()


def answer_errors_as_problems(app: FastAPI) -> None:
    """Any other error reaches the RequestLog, which logs it under the request's id."""

    async def answer(request: Request, error: Exception) -> Response:
        return problem_response(error, request.scope["path"])

    for kind in (TreefoldError, RequestValidationError, HTTPException, ClientDisconnect):
        app.add_exception_handler(kind, answer)

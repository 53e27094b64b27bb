"""Add to the OpenAPI document what the middleware does for every route."""

from functools import cache
from typing import Any

from fastapi import FastAPI

from treefold.api.problems import DOCUMENTED
from treefold.api.scopes import scope_needed

_BEARER = {"type": "http", "scheme": "bearer", "description": "Needed once a key has been made."}
_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Sending the same request with the same value again creates nothing new.",
    "schema": {"type": "string", "minLength": 1, "maxLength": 255},
}


def describe_middleware(app: FastAPI) -> None:
    describe_routes = app.openapi

    @cache
    def describe() -> dict[str, Any]:
        document = describe_routes()
        document["components"]["securitySchemes"] = {"key": _BEARER}
        for path, operations in document["paths"].items():
            for method, operation in operations.items():
                # A route may have errors of its own shape, but the gate's are always problems.
                for status, problem in DOCUMENTED.items():
                    operation["responses"][status]["content"] |= problem["content"]
                needed = scope_needed(method.upper(), path)
                if needed != "none":
                    operation["security"] = [{"key": [needed]}]
                if method == "post" and operation["responses"].keys() & {"201", "202"}:
                    operation.setdefault("parameters", []).append(_IDEMPOTENCY_KEY)
        return document

    app.openapi = describe  # type: ignore[method-assign]

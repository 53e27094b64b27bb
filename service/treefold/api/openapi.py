"""Add to the OpenAPI document what the middleware does, and an example for every route."""

from functools import cache
from typing import Any

from fastapi import FastAPI

from treefold.api.errors import DOCUMENTED
from treefold.api.middleware.scopes import scope_needed
from treefold.schemas import examples

_BEARER = {"type": "http", "scheme": "bearer", "description": "Needed once a key has been made."}
_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Sending the same request with the same value again creates nothing new.",
    "schema": {"type": "string", "minLength": 1, "maxLength": 255},
}
# An alias other than `current`, so that trying its removal leaves the other examples working.
_EXAMPLES = {
    "dataset_id": examples.DATASET_ID,
    "job_id": examples.JOB_ID,
    "key_id": examples.KEY_ID,
    "ref": examples.NAME,
    "alias": "staging",
    "node": 0,
}
_EXAMPLES_BY_ROUTE = {
    ("get", "/v1/jobs/{job_id}/download"): {"job_id": examples.BATCH_ID},
    ("delete", "/v1/models/{ref}"): {"ref": f"{examples.NAME}@2"},
}


def complete_openapi(app: FastAPI) -> None:
    describe_routes = app.openapi

    @cache
    def describe() -> dict[str, Any]:
        document = describe_routes()
        document["components"]["securitySchemes"] = {"key": _BEARER}
        for path, operations in document["paths"].items():
            for method, operation in operations.items():
                # A route may have errors of its own shape, but the middleware's are always problems.
                for status, problem in DOCUMENTED.items():
                    operation["responses"][status]["content"] |= problem["content"]
                _add_examples(operation, _EXAMPLES_BY_ROUTE.get((method, path), {}), document)
                needed = scope_needed(method.upper(), path)
                if needed != "none":
                    operation["security"] = [{"key": [needed]}]
                if method == "post" and operation["responses"].keys() & {"201", "202"}:
                    operation.setdefault("parameters", []).append(_IDEMPOTENCY_KEY)
        return document

    app.openapi = describe  # type: ignore[method-assign]


def _add_examples(operation: dict[str, Any], own: dict[str, str], document: dict[str, Any]) -> None:
    """Put them where every OpenAPI tool looks: few read those inside a schema."""
    values = _EXAMPLES | own
    for parameter in operation.get("parameters", ()):
        if parameter.get("required"):
            choices = [values.get(parameter["name"]), *parameter["schema"].get("examples", ())]
            parameter["example"] = next((each for each in choices if each is not None), "")
    if body := operation.get("requestBody"):
        for media in body["content"].values():
            name = media["schema"].get("$ref", "").rpartition("/")[2]
            if listed := document["components"]["schemas"].get(name, {}).get("examples"):
                ids = {"dataset_id": examples.DATASET_ID} if "dataset_id" in listed[0] else {}
                media["example"] = listed[0] | ids
        # Swagger UI offers the first.
        body["content"] = dict(sorted(body["content"].items(), key=lambda e: "example" not in e[1]))

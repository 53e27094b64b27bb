"""Predictions in Treefold's own shapes, and in MLflow's."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel

from treefold.api.dependencies import AppServices, Services
from treefold.api.predict.dispatch import (
    BodyReader,
    ResponseWriter,
    write_predictions,
)
from treefold.api.predict.mlflow_bodies import read_invocation
from treefold.api.predict.native_bodies import read_json
from treefold.api.routes.models import Ref
from treefold.schemas.common import PredictionOptions
from treefold.schemas.datasets import FileQuery
from treefold.schemas.models import PredictionRequest, Predictions
from treefold.schemas.protocols import Invocation, InvocationOptions, ModelReadiness

router = APIRouter(prefix="/v1/models", tags=["predictions"])

EXAMPLE_ROW = {"sepal_length": 5.1, "sepal_width": 3.5, "petal_length": 1.4, "petal_width": 0.2}
_EXAMPLE_CSV = f"{','.join(EXAMPLE_ROW)}\n{','.join(map(str, EXAMPLE_ROW.values()))}\n"


class PredictionQuery(FileQuery, PredictionOptions):
    """The options for reading count where the body is a file."""


class InvocationQuery(FileQuery, InvocationOptions):
    """The same for MLflow's route."""


def documented_body(shape: type[BaseModel], example: object, takes_csv: bool) -> dict[str, Any]:
    """OpenAPI for a body that FastAPI does not read. Its parts are written out in place."""
    schema = shape.model_json_schema()
    parts = schema.pop("$defs", {})

    def written_out(node: Any) -> Any:
        if isinstance(node, list):
            return [written_out(each) for each in node]
        if not isinstance(node, dict):
            return node
        node = parts[node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        return {key: written_out(each) for key, each in node.items()}

    content = {"application/json": {"schema": written_out(schema), "example": example}}
    if takes_csv:
        content["text/csv"] = {"schema": {"type": "string"}, "example": _EXAMPLE_CSV}
    return {"requestBody": {"required": True, "content": content}}


async def answer_request(
    services: Services, request: Request, ref: str, read: BodyReader, write: ResponseWriter
) -> Response:
    if request.headers.get("content-encoding", "identity") != "identity":
        raise HTTPException(
            415, "Send a prediction request uncompressed, with no Content-Encoding."
        )
    return await services.predictions.answer(ref, await request.body(), read, write)


async def _answer_json_or_file(
    services: Services,
    request: Request,
    ref: str,
    read: BodyReader,
    options: PredictionQuery | InvocationQuery,
) -> Response:
    read = services.predictions.reader_for(request.scope, await request.body(), read, options)
    write = partial(write_predictions, options)
    return await answer_request(services, request, ref, read, write)


@router.post(
    "/{ref}/predict",
    response_model=Predictions,
    openapi_extra=documented_body(PredictionRequest, {"rows": [EXAMPLE_ROW]}, takes_csv=True),
)
async def predict(
    ref: Ref,
    options: Annotated[PredictionQuery, Query()],
    request: Request,
    services: AppServices,
) -> Response:
    """Features are matched by name, and `null` means missing. Rows are answered in order."""
    return await _answer_json_or_file(services, request, ref, read_json, options)


@router.post(
    "/{ref}/invocations",
    response_model=Predictions,
    openapi_extra=documented_body(Invocation, {"dataframe_records": [EXAMPLE_ROW]}, takes_csv=True),
)
async def invoke(
    ref: Ref,
    options: Annotated[InvocationQuery, Query()],
    request: Request,
    services: AppServices,
) -> Response:
    """Predict from any body that an MLflow scoring server takes, if it names its columns."""
    return await _answer_json_or_file(services, request, ref, read_invocation, options)


@router.get("/{ref}/ping")
async def ping(ref: Ref, services: AppServices) -> ModelReadiness:
    """Load the model, and answer once it can predict. MLflow's client waits on this route."""
    served = await services.predictions.open(ref)
    return ModelReadiness(name=served.version.name, ready=True)

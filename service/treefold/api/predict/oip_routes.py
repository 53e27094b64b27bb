"""Open Inference Protocol v2 over REST, with its binary tensor extension."""

from functools import partial
from typing import Annotated, Any

import numpy as np
import orjson
from fastapi import APIRouter, Depends, Path, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

import treefold
from treefold.api.dependencies import AppServices
from treefold.api.predict.dispatch import Predicted, json_list
from treefold.api.predict.native_bodies import validate
from treefold.api.predict.oip_bodies import (
    JSON_LENGTH_HEADER,
    datatype_of,
    pack_tensor,
    read_tensors,
)
from treefold.api.predict.routes import EXAMPLE_ROW, answer_request, documented_body
from treefold.api.routes import health
from treefold.api.routes.models import Ref
from treefold.errors import InvalidInput, suggest
from treefold.operations.models.registry import list_versions
from treefold.schemas import examples
from treefold.schemas.common import PredictionOptions, Problem
from treefold.schemas.protocols import (
    Datatype,
    InferenceRequest,
    InferenceResponse,
    ModelMetadata,
    ModelReadiness,
    RequestedOutput,
    ServerMetadata,
    TensorMetadata,
)
from treefold.tables.features.feature import Feature

router = APIRouter(
    prefix="/v2",
    tags=["open inference protocol"],
    responses={
        status: {"model": Problem, "description": "A problem, with `detail` again as `error`"}
        for status in ("4XX", "5XX")
    },
)

_EXAMPLE = {
    "inputs": [
        {"name": name, "shape": [1], "datatype": "FP64", "data": [value]}
        for name, value in EXAMPLE_ROW.items()
    ]
}
_INFERENCE: dict[str, Any] = {
    "response_model": InferenceResponse,
    "openapi_extra": documented_body(InferenceRequest, _EXAMPLE, takes_csv=False),
}


async def _versioned(
    name: Annotated[str, Path(examples=[examples.NAME])],
    version: Annotated[str, Path(description="A number or an alias.", examples=["1"])],
) -> str:
    return f"{name}@{version}"


VersionedRef = Annotated[str, Depends(_versioned)]


@router.get("")
async def server_metadata() -> ServerMetadata:
    """The server's name, version and protocol extensions."""
    return ServerMetadata(
        name="treefold", version=treefold.__version__, extensions=["binary_tensor_data"]
    )


@router.get("/health/live")
async def server_live() -> dict[str, bool]:
    """The process is running."""
    return {"live": True}


@router.get("/health/ready", dependencies=[Depends(health.ready)])
async def server_ready() -> dict[str, bool]:
    """The same check as /health/ready."""
    return {"ready": True}


@router.get("/models/{ref}")
async def model_metadata(ref: Ref, services: AppServices) -> ModelMetadata:
    """One input for each feature. The first output is the prediction."""
    version, model = await services.predictions.open(ref)
    return ModelMetadata(
        name=version.name,
        versions=list(
            map(str, await run_in_threadpool(list_versions, services.context, version.name))
        ),
        platform=f"treefold_{model.algorithm}",
        inputs=[
            TensorMetadata(name=feature.name, datatype=_datatype_for(feature), shape=[-1, 1])
            for feature in model.encoder.features
        ],
        outputs=[
            TensorMetadata(name=name, datatype=datatype_of(dtype), shape=[-1, 1])
            for name, dtype in model.answer_types().items()
        ],
    )


@router.get("/models/{ref}/ready")
async def model_ready(ref: Ref, services: AppServices) -> ModelReadiness:
    """Load the model, and answer once it can predict."""
    served = await services.predictions.open(ref)
    return ModelReadiness(name=served.version.name, ready=True)


@router.post("/models/{ref}/infer", **_INFERENCE)
async def infer(ref: Ref, request: Request, services: AppServices) -> Response:
    """Takes one input for each feature, by name, as JSON or binary."""
    read = partial(read_tensors, request.headers.get(JSON_LENGTH_HEADER))
    return await answer_request(services, request, ref, read, _write_tensors)


@router.get("/models/{name}/versions/{version}")
async def version_metadata(ref: VersionedRef, services: AppServices) -> ModelMetadata:
    """The metadata of `name@version`."""
    return await model_metadata(ref, services)


@router.get("/models/{name}/versions/{version}/ready")
async def version_ready(ref: VersionedRef, services: AppServices) -> ModelReadiness:
    """The readiness of `name@version`."""
    return await model_ready(ref, services)


@router.post("/models/{name}/versions/{version}/infer", **_INFERENCE)
async def infer_with_version(
    ref: VersionedRef, request: Request, services: AppServices
) -> Response:
    """Infer with `name@version`."""
    return await infer(ref, request, services)


def _datatype_for(feature: Feature) -> Datatype:
    """Other types are taken too. Numbers are FP64 even if whole, so that NaN can mark a missing value."""
    is_coded = any(type(label) in (int, float) for label in feature.categories or ())
    return "FP64" if feature.type == "number" or is_coded else "BYTES"


def _write_tensors(answer: Predicted) -> Response:
    (version, model), request = answer.served, answer.asked
    given = request.parameters or {}
    options = validate(
        PredictionOptions,
        {name: given[name] for name in given.keys() & PredictionOptions.model_fields},
    )
    model = model.with_threshold(options.threshold)
    columns = model.answer_columns(answer.values, options.probabilities)
    if options.interval is not None:
        columns |= model.interval_columns(answer.matrix, answer.values, options.interval)
    all_binary = given.get("binary_data_output", False)
    wanted = request.outputs or [RequestedOutput(name=name) for name in columns]
    outputs, packed = [], []
    for name, each in {each.name: each for each in wanted}.items():
        if name not in columns:
            raise InvalidInput(
                "unknown_output", f"The model has no output {name!r:.80}. {suggest(name, columns)}"
            )
        values = columns[name]
        datatype = datatype_of(values.dtype)
        parameters: dict[str, Any] = {"content_type": "str"} if datatype == "BYTES" else {}
        tensor = {"name": name, "datatype": datatype, "shape": [len(values), 1]}
        if (each.parameters or {}).get("binary_data", all_binary):
            packed.append(pack_tensor(values))
            parameters["binary_data_size"] = len(packed[-1])
        else:
            tensor["data"] = json_list(values, np.ndarray.tolist)
        outputs.append(tensor | {"parameters": parameters})
    content = {
        "model_name": version.name,
        "model_version": str(version.number),
        **({} if request.id is None else {"id": request.id}),
        "parameters": {"model_id": version.id},
        "outputs": outputs,
        "warnings": answer.warnings,
    }
    if model.deciding_threshold is not None:  # As text: not every client takes a fraction here.
        content["parameters"]["threshold"] = str(model.deciding_threshold)
    if answer.warnings:  # Most clients keep `parameters`, and drop a field that they do not know.
        content["parameters"]["warnings"] = " ".join(each.message for each in answer.warnings)
    text = orjson.dumps(content, default=BaseModel.model_dump)
    if not packed:
        return Response(text, media_type="application/json")
    headers = {JSON_LENGTH_HEADER: str(len(text))}
    return Response(b"".join([text, *packed]), 200, headers, "application/octet-stream")

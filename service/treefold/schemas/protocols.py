"""The shapes of other systems' prediction protocols: Open Inference Protocol v2, and MLflow's."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from treefold.schemas.common import Notice, PredictionOptions, Request, Response

Datatype = Literal[
    "BOOL",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "FP16",
    "FP32",
    "FP64",
    "BYTES",
]


class InputTensor(Request):
    name: str = Field(description="A feature.")
    shape: list[Annotated[int, Field(ge=0)]] = Field(description="`[N]` or `[N, 1]`.")
    datatype: Datatype
    parameters: dict[str, Any] | None = None
    data: list[Any] | None = Field(None, description="Absent if it follows the JSON as bytes.")


class RequestedOutput(Request):
    name: str
    parameters: dict[str, Any] | None = None


class InferenceRequest(Request):
    id: str | None = None
    model_name: str | None = Field(None, description="KServe sends it; the path alone counts.")
    parameters: dict[str, Any] | None = None
    inputs: list[InputTensor]
    outputs: list[RequestedOutput] | None = Field(None, description="Default: all.")


class TensorMetadata(Response):
    name: str
    datatype: Datatype
    shape: list[int]


class OutputTensor(TensorMetadata):
    parameters: dict[str, Any] = {}
    data: list[Any] | None = None


class InferenceResponse(Response):
    id: str | None = None
    model_name: str
    model_version: str
    parameters: dict[str, str] = Field(
        description="`model_id`, and any `threshold` and `warnings`."
    )
    outputs: list[OutputTensor]
    warnings: list[Notice]


class ModelMetadata(Response):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ModelReadiness(Response):
    name: str
    ready: bool


class ServerMetadata(Response):
    name: str
    version: str
    extensions: list[str]


class SplitFrame(Request):
    columns: list[str]
    data: list[list[Any]]
    index: list[Any] | None = Field(None, description="Ignored.")


class InvocationOptions(PredictionOptions):
    probabilities: bool = Field(False, description="Whether to give each class's probability.")


class Invocation(Request):
    """Give one of the four. `instances` and `inputs` hold named rows or named columns."""

    dataframe_split: SplitFrame | None = None
    dataframe_records: list[dict[str, Any]] | None = None
    instances: list[Any] | dict[str, Any] | None = None
    inputs: list[Any] | dict[str, Any] | None = None
    params: dict[str, Any] | None = Field(None, max_length=0, description="A model takes none.")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        shapes = (self.dataframe_split, self.dataframe_records, self.instances, self.inputs)
        if sum(shape is not None for shape in shapes) != 1:
            raise ValueError("Give one of dataframe_split, dataframe_records, instances and inputs")
        return self

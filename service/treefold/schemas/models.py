"""Stored models and their predictions."""

from datetime import datetime
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from treefold.schemas.common import (
    AlgorithmName,
    Label,
    Notice,
    Paging,
    Request,
    Response,
    TaskType,
)
from treefold.schemas.monitoring import RowId
from treefold.schemas.training import Plan, TrainingResult


class ModelSummary(Response):
    id: str
    name: str
    version: int
    aliases: list[str]
    algorithm: AlgorithmName
    task: TaskType
    job_id: str
    dataset_id: str
    n_bytes: int
    created_at: datetime


class ModelDetails(ModelSummary):
    features: list[dict[str, Any]]
    targets: list[dict[str, Any]]
    request: dict[str, Any] = Field(description="The request that made the model, as it was sent.")
    plan: dict[str, Any]
    result: dict[str, Any]
    warnings: list[Notice]
    data_sha256: str
    versions: dict[str, str]

    @cached_property
    def training_plan(self) -> Plan:
        return Plan.model_validate(self.plan)

    @cached_property
    def training_result(self) -> TrainingResult:
        return TrainingResult.model_validate(self.result)


class ModelFilter(Paging):
    name: str | None = None
    alias: str | None = Field(None, description="Only models that this alias points to.")
    dataset_id: str | None = None
    job_id: str | None = None
    algorithm: AlgorithmName | None = None
    task: TaskType | None = None


class Promotion(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"version": 1}]})

    version: int = Field(ge=1, lt=10**9, strict=True)


class RetrainRequest(Request):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"dataset_id": "ds_0123456789abcdef"}]}
    )

    dataset_id: str


class PredictionOptions(Request):
    probabilities: bool = Field(True, description="Whether to give each class's probability.")


class PredictionRequest(Request):
    """Give `rows` or `columns`. Names that are not features are ignored."""

    rows: list[dict[str, Any]] | None = None
    columns: dict[str, list[Any]] | None = None
    ids: list[RowId] | None = Field(
        None, description="One for each row. Its answer is kept, to be scored against its outcome."
    )

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.rows is None) == (self.columns is None):
            raise ValueError(
                "Give either `rows`, a list of objects, or `columns`, an object of lists"
            )
        return self


class Predictions(Response):
    """With several targets, each prediction and each set of probabilities is keyed by target."""

    model_id: str
    predictions: list[Label | dict[str, Label]]
    probabilities: list[dict[str, float] | dict[str, dict[str, float]]] | None = None
    warnings: list[Notice]


ExportFormat = Literal["joblib", "onnx"]


class ModelDownloadOptions(Request):
    format: ExportFormat = "joblib"

"""Stored models and their predictions."""

from datetime import datetime
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from treefold.schemas.common import (
    AlgorithmName,
    Label,
    Name,
    Notice,
    Paging,
    Request,
    Response,
    TaskType,
)
from treefold.schemas.monitoring import RowId
from treefold.schemas.results import TrainingResult
from treefold.schemas.training import Metric, Plan


class ModelSummary(Response):
    id: str
    name: str
    version: int
    aliases: list[str]
    description: str
    tags: dict[str, str]
    algorithm: AlgorithmName
    task: TaskType
    target_names: list[str]
    scoring: Metric
    holdout_score: float | None = Field(description="By `scoring`. Null if no row was held out.")
    warning_codes: list[str] = Field(description="Of its training's warnings.")
    job_id: str | None = Field(description="Null for a model that was imported.")
    job_kind: Literal["search", "training"]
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
    tag: str | None = Field(
        None, pattern=r"^[A-Za-z0-9._-]+(=|$)", description="`team` for any value, or `team=web`."
    )
    dataset_id: str | None = None
    job_id: str | None = None
    algorithm: AlgorithmName | None = None
    task: TaskType | None = None


class RetrainRequest(Request):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"dataset_id": "ds_0123456789abcdef"}]}
    )

    dataset_id: str
    compare: bool = Field(False, description="Score it against the version that `alias` points to.")
    promote: bool = Field(
        False, description="Compare, and move `alias` if the new one is no worse."
    )
    alias: Name = "current"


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
    intervals: list[list[float] | dict[str, list[float]]] | None = Field(
        None, description="Each row's `[low, high]`, if `interval` was given."
    )
    threshold: float | None = Field(None, description="Of two classes: what decided between them.")
    warnings: list[Notice]


ExportFormat = Literal["joblib", "onnx", "portable"]


class ModelDownloadOptions(Request):
    format: ExportFormat = "joblib"


class ImportOptions(Request):
    name: Name | None = Field(None, description="Default: the name that the model had.")

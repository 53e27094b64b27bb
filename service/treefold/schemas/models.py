"""Stored models and their predictions."""

from datetime import datetime
from typing import Any

from pydantic import Field

from treefold.schemas.common import Label, Notice, Request, Response
from treefold.schemas.parameters import Algorithm, Task


class ModelSummary(Response):
    id: str
    name: str
    version: int
    aliases: list[str]
    algorithm: Algorithm
    task: Task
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


class PredictionRequest(Request):
    rows: list[dict[str, Label | None]]


class Predictions(Response):
    """With several targets, each prediction and each set of probabilities is keyed by target."""

    model_id: str
    predictions: list[Label | dict[str, Label]]
    probabilities: list[dict[str, float] | dict[str, dict[str, float]]] | None = None
    warnings: list[Notice]

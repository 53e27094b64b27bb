"""Predictions for a whole dataset, made by a job."""

from typing import Literal

from pydantic import ConfigDict, Field

from treefold.schemas.common import PredictionOptions, Request, Response

BatchFormat = Literal["csv", "jsonl", "parquet"]
DriftLevel = Literal["none", "moderate", "major"]


class BatchColumns(PredictionOptions):
    """What a batch answers with."""

    reasons: int = Field(0, ge=0, le=100, description="Add this many of each row's top reasons.")


class BatchRequest(BatchColumns):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"dataset_id": "ds_0123456789abcdef", "keep_columns": ["species"]}]
        }
    )

    dataset_id: str
    keep_columns: list[str] = Field([], description="Columns to pass through, such as an id.")
    id_column: str | None = Field(None, description="Keep each answer under this id, for outcomes.")


class BatchPlan(BatchColumns):
    """The ref is settled when the job is accepted, so a later promotion does not change it."""

    dataset_id: str
    model_id: str
    keep_columns: list[str]
    id_column: str | None = None


class FeatureDrift(Response):
    feature: str
    psi: float = Field(description="The population stability index against the training rows.")
    drifted: bool = Field(description="Whether `psi` is over 0.1, and more than chance gives.")
    # Results that 0.1.0 stored have no level, and only its major drift was flagged.
    level: DriftLevel = Field(
        default_factory=lambda fields: "major" if fields.get("drifted") else "none",
        description="`major` where it has drifted and `psi` is over 0.25.",
    )
    missing_share: float
    training_missing_share: float
    unseen_share: float | None = Field(description="Of rows whose category training did not see.")


class BatchResult(Response):
    model_id: str
    n_rows: int = Field(
        description="Of the download, which also has those that the upload skipped."
    )
    columns: list[str] = Field(description="Of the download.")
    threshold: float | None = Field(None, description="Of two classes: what decided between them.")
    drift: list[FeatureDrift] = Field(description="Greatest first.")


class BatchDownloadOptions(Request):
    format: BatchFormat = "csv"

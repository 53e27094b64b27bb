"""Predictions for a whole dataset, made by a job."""

from typing import Literal

from pydantic import ConfigDict, Field

from treefold.schemas.common import Request, Response

BatchFormat = Literal["csv", "jsonl", "parquet"]


class BatchRequest(Request):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"dataset_id": "ds_0123456789abcdef", "keep_columns": ["species"]}]
        }
    )

    dataset_id: str
    keep_columns: list[str] = Field([], description="Columns to pass through, such as an id.")
    probabilities: bool = Field(True, description="Whether to add a column for each class.")


class BatchPlan(Response):
    """The ref is settled when the job is accepted, so a later promotion does not change it."""

    dataset_id: str
    model_id: str
    keep_columns: list[str]
    probabilities: bool


class FeatureDrift(Response):
    feature: str
    psi: float = Field(description="The population stability index against the training rows.")
    drifted: bool = Field(description="Whether `psi` is over 0.25, and more than chance gives.")
    missing_share: float
    training_missing_share: float
    unseen_share: float | None = Field(description="Of rows whose category training did not see.")


class BatchResult(Response):
    model_id: str
    n_rows: int = Field(
        description="Of the download, which also has those that the upload skipped."
    )
    columns: list[str] = Field(description="Of the download.")
    drift: list[FeatureDrift] = Field(description="Greatest first.")


class BatchDownloadOptions(Request):
    format: BatchFormat = "csv"

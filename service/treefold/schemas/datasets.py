"""Datasets and how they were read."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from treefold.schemas.common import Notice, Request, Response

ColumnType = Literal["number", "category", "boolean", "datetime", "text"]


class UploadOptions(Request):
    name: str | None = Field(None, max_length=200, description="Default: the file's name.")
    header: bool | None = Field(None, description="Whether the first row holds the names.")
    separator: str | None = Field(None, min_length=1, max_length=1)
    column_names: str | None = Field(None, description="Names to use, parted by commas.")


class Column(Response):
    name: str
    type: ColumnType
    n_missing: int
    n_distinct: int
    conventions: dict[str, Any] = Field({}, description="How the file spelt this column's values.")


class DatasetSummary(Response):
    id: str
    name: str
    n_rows: int
    n_columns: int
    sha256: str = Field(description="Of the uploaded bytes.")
    created_at: datetime


class Dataset(DatasetSummary):
    columns: list[Column]
    parsing: dict[str, Any]
    warnings: list[Notice]

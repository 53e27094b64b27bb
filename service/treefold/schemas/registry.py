"""Describing models, moving their aliases, and tidying."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from treefold.schemas.common import Name, Notice, Request, Response
from treefold.schemas.models import ModelSummary

MoveReason = Literal["first_version", "promotion", "retraining", "rollback", "removal"]
Description = Annotated[str, Field(max_length=10_000)]
TagValue = Annotated[str, Field(max_length=200)]
Days = Annotated[float, Field(ge=0, le=36_500)]

MOST_TAGS = 50


class ModelChanges(Request):
    """What is left out stays as it is."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"description": "For the app.", "tags": {"team": "web"}}]}
    )

    description: Description | None = None
    tags: dict[Name, TagValue | None] = Field(
        {}, description="Added to the others. `null` removes one."
    )


class Rollback(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"force": False}]})

    force: bool = Field(False, description="Move even to a model of another target.")


class Promotion(Rollback):
    model_config = ConfigDict(json_schema_extra={"examples": [{"version": 1}]})

    version: int = Field(ge=1, lt=10**9, strict=True)


class PromotedModel(ModelSummary):
    warnings: list[Notice] = Field([], description="What callers of the alias must change.")


class AliasMove(Response):
    name: str
    alias: str
    version: int | None = Field(description="Null where it was removed.")
    previous_version: int | None
    reason: MoveReason
    by: str | None = Field(description="The API key's name, or the id of the job that moved it.")
    created_at: datetime


class ModelPruning(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"keep": 3, "dry_run": True}]})

    name: str | None = Field(None, description="Default: every name.")
    keep: int = Field(3, ge=0, description="A name's newest versions, which stay.")
    older_than_days: Days = 0
    dry_run: bool = Field(False, description="Only say what would be deleted.")


class JobPruning(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"dry_run": True}]})

    older_than_days: Days = Field(30, description="Since the job ended.")
    dry_run: bool = Field(False, description="Only say what would be deleted.")


class Pruned(Response):
    dry_run: bool
    deleted: list[str] = Field(description="As `name@version`, or jobs' ids.")
    spared: dict[str, str] = Field({}, description="Old versions that stay, each with the reason.")

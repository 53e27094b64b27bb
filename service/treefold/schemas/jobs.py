"""Background jobs."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field, PlainSerializer

from treefold.schemas.common import Notice, Paging, Request, Response
from treefold.schemas.training import Plan, TrainingResult

JobKind = Literal["search", "training", "evaluation", "batch"]
JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
LIVE_STATES = ("queued", "running")

# Both stay plain mappings, as they were stored; the other types are there for the OpenAPI document.
JobPlan = Annotated[dict[str, Any], PlainSerializer(dict, return_type=Plan | dict[str, Any])]
JobResult = Annotated[
    dict[str, Any], PlainSerializer(dict, return_type=TrainingResult | dict[str, Any])
]


class Progress(Response):
    done: int = 0
    total: int = 0
    best_score: float | None = Field(None, description="Of the candidates scored so far.")
    seconds_left: float | None = Field(None, description="An estimate, while the job runs.")


class JobError(Response):
    code: str
    detail: str


class Job(Response):
    id: str
    kind: JobKind
    state: JobState
    progress: Progress
    attempt: int
    dataset_id: str
    model_id: str | None
    plan: JobPlan = Field(description="The request with every default filled in.")
    result: JobResult | None = Field(description="Its shape depends on the job's kind.")
    warnings: list[Notice]
    error: JobError | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class Waiting(Request):
    wait: float = Field(0, ge=0, le=3600, description="Seconds to wait for the job's end.")


class JobFilters(Paging):
    state: list[JobState] = Field([], description="Repeat it for any of several states.")
    kind: list[JobKind] = Field([], description="Repeat it for any of several kinds.")
    dataset_id: str | None = None
